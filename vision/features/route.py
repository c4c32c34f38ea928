"""The features route, a stage at a time: coarse to fine, then from the side."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tiepoint.algorithms.arrays import Floats
from tiepoint.vision.features.lookup import Matches, look_up, most_distinctive
from tiepoint.vision.features.sift import NO_FEATURES, Features
from tiepoint.vision.features.views import Views, detect_in_views
from tiepoint.vision.features.voting import vote
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid

_WORTH_A_CLOSER_LOOK = 1.6  # times finer than the fine stage
_WHOLE_KEYPOINTS = 1500  # of one image, looked up in the other's detail
_FLIPPED_KEYPOINTS = 400  # looked up in the tilted views in a mirror and in negative too
_DISTINCT = 0.75  # ratio

COARSE = Views("Finding coarse features", 220, voters=800)
FINE = Views("Finding fine features", 480)
CLOSE = Views("Finding the finest features", 900)
TILTED = Views("Trying tilted views", 320, tilt=2.8, directions=6, voters=2400)
STEEP = Views("Trying steep views", 420, tilt=6, directions=12, voters=3200)
_FINEST = Views("Looking for a small part", 1700)


class FeatureRoute:
    """Keeps each stage's keypoints, as later stages are compared with them too."""

    def __init__(self, pair: ImagePair) -> None:
        self._pair, self._progress = pair, pair.progress
        self._frontal = self._tilted = (NO_FEATURES, NO_FEATURES)
        self._tilted_matches: list[Matches] = []
        self._detected: dict[Views, list[Features]] = {}
        self._found: dict[Views, list[Matches]] = {}
        self.latest: Views | None = None
        """The views whose matches voted last."""

    @property
    def keypoints(self) -> tuple[Floats, Floats] | None:
        a, b = (found.strongest(None).points for found in self._frontal)
        return (a, b) if len(a) and len(b) else None

    def frontal(self, views: Views) -> Iterator[Hypothesis]:
        """Both ways, since the copies of a repeated part are distinctive only from their side."""
        a, b = map(self._limited, self._in_both(views))
        self._frontal = a, b
        found = self._both_ways(a.forms(), b, b.forms(), a)
        forms = zip(found[: len(found) // 2], found[len(found) // 2 :], strict=True)
        likeliest = max(forms, key=lambda form: sum((m.ratio < _DISTINCT).sum() for m in form))
        self._remember(views, likeliest)
        return vote(most_distinctive(found, views.voters))

    def oblique(self, views: Views) -> Iterator[Hypothesis]:
        """The new views against each other and all before: both cameras may be off to one side."""
        a, b = map(self._limited, self._in_both(views))
        old_a, old_b = map(Features.joined, self._frontal, self._tilted)
        if not self._tilted_matches:
            flips_a, flips_b = (f.strongest(_FLIPPED_KEYPOINTS).forms()[1:] for f in self._frontal)
            self._tilted_matches = self._both_ways(flips_a, b, flips_b, a)
        self._tilted = self._tilted[0].joined(a), self._tilted[1].joined(b)
        self._tilted_matches += self._both_ways([a], old_b.joined(b), [b], old_a)
        self._remember(views, self._tilted_matches)
        return vote(most_distinctive(self._tilted_matches, views.voters))

    def in_detail(self) -> Iterator[Hypothesis]:
        """All of one image against the detail of a large one, of which it may show a little."""
        matches = self._in_detail(self._frontal[0], self._pair.b)
        matches += [found.swapped() for found in self._in_detail(self._frontal[1], self._pair.a)]
        return vote(most_distinctive(matches, _FINEST.voters)) if matches else iter(())

    def tentative(self, views: Views, count: int) -> Matches:
        """The most distinctive matches of some views. Those yet to vote get a quick look only."""
        if views not in self._found:
            a, b = self._in_both(views)
            if views.tilt == 1:
                found = self._both_ways([a], b, [], a)
            else:
                front_a, front_b = self._in_both(FINE)
                found = self._both_ways([a], front_b, [b], front_a)
            self._found[views] = found
        return most_distinctive(self._found[views], count)

    def _remember(self, views: Views, found: Sequence[Matches]) -> None:
        self.latest = views
        if not self._pair.options.keypoints:  # the few that were asked for make too few seeds
            self._found[views] = [*found]

    def _in_both(self, views: Views) -> list[Features]:
        if views not in self._detected:
            self._detected[views] = detect_in_views(
                [self._pair.a, self._pair.b], views, self._progress
            )
        return self._detected[views]

    def _limited(self, features: Features) -> Features:
        return features.strongest(self._pair.options.keypoints)

    def _both_ways(
        self, a: list[Features], in_b: Features, b: list[Features], in_a: Features
    ) -> list[Matches]:
        found = self._looked_up([*product(a, [in_b]), *product(b, [in_a])])
        return found[: len(a)] + [each.swapped() for each in found[len(a) :]]

    def _looked_up(self, jobs: Iterable[tuple[Features, Features]]) -> list[Matches]:
        return in_parallel(lambda job: look_up(*job), jobs, "Comparing descriptors", self._progress)

    def _in_detail(self, whole: Features, image: Pyramid) -> list[Matches]:
        if image.step_for(FINE.side) < _WORTH_A_CLOSER_LOOK * image.step_for(_FINEST.side):
            return []
        (detail,) = map(self._limited, detect_in_views([image], _FINEST, self._progress))
        return self._looked_up(product(whole.strongest(_WHOLE_KEYPOINTS).forms(), [detail]))
