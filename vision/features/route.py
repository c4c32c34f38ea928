"""The features route, a stage at a time: coarse to fine, then from the side."""

from collections.abc import Iterator
from dataclasses import dataclass

from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.lookup import Matches, look_up, most_distinctive
from tiepoint.vision.features.seeds import propose
from tiepoint.vision.features.sift import NO_FEATURES, Features, joined
from tiepoint.vision.features.views import (
    detect_in_views,
    frontal_features,
    frontal_views,
    tilted_views,
)
from tiepoint.vision.patches.growth import Seed
from tiepoint.vision.pyramid import Pyramid

_WORTH_A_CLOSER_LOOK = 2.2  # times finer; SIFT itself sees detail at twice the size given
_WHOLE_KEYPOINTS = 1500
_FLIPPED_KEYPOINTS = 400  # tried in a mirror and in negative against the tilted views


@dataclass(frozen=True)
class Stage:
    name: str
    side: int
    """The images are reduced to about side² pixels."""
    matches: int
    """How many tentative pairs vote."""
    patience: int
    """How many seeds may lead nowhere."""
    tilt: float = 1
    directions: int = 1


COARSE = Stage("Finding coarse features", 220, 800, 4)
FINE = Stage("Finding fine features", 480, 1600, 6)
FINEST = Stage("Looking for a small part", 1700, 1600, 6)
TILTED = Stage("Trying tilted views", 320, 2400, 8, tilt=2.8, directions=6)
STEEP = Stage("Trying steep views", 420, 3200, 10, tilt=6, directions=12)


class FeatureSearch:
    """Keeps each stage's keypoints, as later stages are compared with them too."""

    def __init__(self, a: Pyramid, b: Pyramid, limit: int | None, progress: Progress) -> None:
        self._images, self._limit, self._progress = (a, b), limit, progress
        self.frontal = (NO_FEATURES, NO_FEATURES)
        self._tilted = (NO_FEATURES, NO_FEATURES)
        self._tilted_matches: list[Matches] = []

    def seeds(self, stage: Stage) -> Iterator[Seed]:
        if stage == FINEST:
            return self._small_part()
        views = [
            frontal_views(image, stage.side)
            if stage.tilt == 1
            else tilted_views(image, stage.side, stage.tilt, stage.directions)
            for image in self._images
        ]
        found = detect_in_views(views, self._images, stage.name, self._progress)
        a, b = (features.strongest(self._limit) for features in found)
        matches = self._match_frontal(a, b) if stage.tilt == 1 else self._match_tilted(a, b)
        return propose(most_distinctive(matches, stage.matches))

    def _small_part(self) -> Iterator[Seed]:
        """Each large image in detail against all of the other, which may show a little of it."""
        matches = []
        for index, image in enumerate(self._images):
            if image.step_for(FINE.side) > _WORTH_A_CLOSER_LOOK * image.step_for(FINEST.side):
                detail = frontal_features(image, FINEST.side, self._progress).strongest(self._limit)
                whole = self.frontal[1 - index].strongest(_WHOLE_KEYPOINTS)
                found = [look_up(form, detail, self._progress) for form in whole.forms()]
                matches += found if index else [m.swapped() for m in found]
        return propose(most_distinctive(matches, FINEST.matches)) if matches else iter(())

    def _match_frontal(self, a: Features, b: Features) -> list[Matches]:
        self.frontal = a, b
        forward = [look_up(a, form, self._progress) for form in b.forms()]
        return forward + [look_up(b, form, self._progress).swapped() for form in a.forms()]

    def _match_tilted(self, a: Features, b: Features) -> list[Matches]:
        is_first = not self._tilted_matches
        old_a, old_b = map(joined, zip(self.frontal, self._tilted, strict=True))
        self._tilted = joined([self._tilted[0], a]), joined([self._tilted[1], b])
        self._tilted_matches += [
            look_up(a, joined([old_b, b]), self._progress),
            look_up(b, old_a, self._progress).swapped(),
        ]
        if is_first:
            whole_a, whole_b = (found.strongest(_FLIPPED_KEYPOINTS) for found in self.frontal)
            self._tilted_matches += [
                look_up(joined(whole_a.forms()[1:]), b, self._progress),
                look_up(joined(whole_b.forms()[1:]), a, self._progress).swapped(),
            ]
        return self._tilted_matches
