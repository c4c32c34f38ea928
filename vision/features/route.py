"""The features route, a stage at a time: coarse to fine, then from the side."""

from collections.abc import Iterator
from dataclasses import dataclass

from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.lookup import Matches, look_up, most_distinctive
from tiepoint.vision.features.seeds import propose
from tiepoint.vision.features.sift import NO_FEATURES, Features, joined
from tiepoint.vision.features.views import Views, detect_in_views
from tiepoint.vision.patches.growth import Seed
from tiepoint.vision.pyramid import Pyramid

_WORTH_A_CLOSER_LOOK = 1.6  # times finer than the fine stage
_WHOLE_KEYPOINTS = 1500  # of one image, looked up in the other's detail
_FLIPPED_KEYPOINTS = 400  # looked up in the tilted views in a mirror and in negative too


@dataclass(frozen=True)
class Stage:
    views: Views
    matches: int
    """How many tentative pairs vote."""
    patience: int
    """How many seeds may lead nowhere."""


COARSE = Stage(Views("Finding coarse features", 220), 800, 4)
FINE = Stage(Views("Finding fine features", 480), 1600, 6)
TILTED = Stage(Views("Trying tilted views", 320, tilt=2.8, directions=6), 2400, 8)
STEEP = Stage(Views("Trying steep views", 420, tilt=6, directions=12), 3200, 10)
FINEST = Stage(Views("Looking for a small part", 1700), 1600, 6)


class FeatureSearch:
    """Keeps each stage's keypoints, as later stages are compared with them too."""

    def __init__(self, a: Pyramid, b: Pyramid, limit: int | None, progress: Progress) -> None:
        self._a, self._b, self._limit, self._progress = a, b, limit, progress
        self.frontal = (NO_FEATURES, NO_FEATURES)
        self._tilted = (NO_FEATURES, NO_FEATURES)
        self._tilted_matches: list[Matches] = []

    def seeds(self, stage: Stage) -> Iterator[Seed]:
        if stage == FINEST:
            matches = self._in_detail(self.frontal[0], self._b)
            matches += [found.swapped() for found in self._in_detail(self.frontal[1], self._a)]
        else:
            a, b = self._detect([self._a, self._b], stage.views)
            matches = self._frontally(a, b) if stage.views.tilt == 1 else self._aslant(a, b)
        if matches:
            yield from propose(most_distinctive(matches, stage.matches))

    def _detect(self, images: list[Pyramid], views: Views) -> list[Features]:
        found = detect_in_views(images, views, self._progress)
        return [features.strongest(self._limit) for features in found]

    def _both_ways(
        self, a: list[Features], in_b: Features, b: list[Features], in_a: Features
    ) -> list[Matches]:
        forward = [look_up(queries, in_b, self._progress) for queries in a]
        return forward + [look_up(queries, in_a, self._progress).swapped() for queries in b]

    def _frontally(self, a: Features, b: Features) -> list[Matches]:
        """Both ways, since the copies of a repeated part are distinctive only from their side."""
        self.frontal = a, b
        return self._both_ways(a.forms(), b, b.forms(), a)

    def _aslant(self, a: Features, b: Features) -> list[Matches]:
        """The new views against each other and all before: both cameras may be off to one side."""
        old_a, old_b = map(joined, zip(self.frontal, self._tilted, strict=True))
        if not self._tilted_matches:
            flips_a, flips_b = (f.strongest(_FLIPPED_KEYPOINTS).forms()[1:] for f in self.frontal)
            self._tilted_matches = self._both_ways(flips_a, b, flips_b, a)
        self._tilted = joined([self._tilted[0], a]), joined([self._tilted[1], b])
        self._tilted_matches += self._both_ways([a], joined([old_b, b]), [b], old_a)
        return self._tilted_matches

    def _in_detail(self, whole: Features, image: Pyramid) -> list[Matches]:
        """All of one image against the detail of a large one, of which it may show a little."""
        fine, finest = (image.step_for(stage.views.side) for stage in (FINE, FINEST))
        if fine < _WORTH_A_CLOSER_LOOK * finest:
            return []
        (detail,) = self._detect([image], FINEST.views)
        forms = whole.strongest(_WHOLE_KEYPOINTS).forms()
        return [look_up(queries, detail, self._progress) for queries in forms]
