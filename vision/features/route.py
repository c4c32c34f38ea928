"""The features route, a stage at a time."""

from dataclasses import dataclass
from itertools import islice

from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.seeds import match_descriptors, propose
from tiepoint.vision.features.sift import NO_FEATURES
from tiepoint.vision.features.views import detect_in_views, frontal_views, tilted_views
from tiepoint.vision.patches.growth import Seed
from tiepoint.vision.pyramid import Pyramid

_SEEDS = 12


@dataclass(frozen=True)
class Stage:
    name: str
    side: int
    """The images are reduced to about side² pixels."""
    tilt: float = 1
    directions: int = 1


COARSE = Stage("Finding coarse features", 220)
FINE = Stage("Finding fine features", 480)
TILTED = Stage("Trying tilted views", 360, 2.8, 7)
STEEP = Stage("Trying steep views", 360, 5.6, 14)


class FeatureSearch:
    """Keeps the frontal keypoints of each stage, as later stages are compared with them too."""

    def __init__(self, a: Pyramid, b: Pyramid, limit: int | None, progress: Progress) -> None:
        self._images, self._limit, self._progress = (a, b), limit, progress
        self.frontal = [NO_FEATURES, NO_FEATURES]

    def seeds(self, stage: Stage) -> list[Seed]:
        views = [
            frontal_views(image, stage.side)
            if stage.tilt == 1
            else tilted_views(image, stage.side, stage.tilt, stage.directions)
            for image in self._images
        ]
        found = detect_in_views(views, self._images, stage.name, self._progress)
        a, b = (features.strongest(self._limit) for features in found)
        if stage.tilt == 1:
            self.frontal = [a, b]
        matches = match_descriptors(a, self.frontal[1], b, self.frontal[0], self._progress)
        return list(islice(propose(matches), _SEEDS))
