"""An image's keypoints for matching by position: its spots, or else SIFT's."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.choices import Detector
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.views import frontal_features
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.detection import Spots, detect_spots, spottiness
from tiepoint.vision.spots.full_size import centred, is_hot_pixel

_MOST_SPOTS = 5000
_SIFT_SIDE = 800


@dataclass(frozen=True, eq=False)
class Keypoints:
    image: Pyramid
    spots: Spots
    polarity: int
    """1 for bright spots, −1 for dark ones, 0 for SIFT's keypoints."""

    def centres(self, rows: Indices, progress: Progress) -> Floats:
        """These keypoints' positions, as exactly as the full-size image gives them."""
        if self.polarity and self.image.base.step > 1:
            return centred(self.image.plane, self.spots.take(rows), self.polarity, progress)
        return self.spots.points[rows]


def keypoints_of(
    image: Pyramid, options: Options, progress: Progress, opposite: bool = False
) -> Keypoints:
    """The keypoints that the options ask for; spots of the likelier polarity, or the opposite."""
    limit = options.keypoints or _MOST_SPOTS
    if options.detector == Detector.SIFT:
        found = frontal_features(image, _SIFT_SIDE, progress).strongest(None)
        # SIFT repeats a keypoint for each of its orientations.
        rows = np.sort(np.unique(found.points, axis=0, return_index=True)[1])[:limit]
        spots = Spots(found.points[rows], np.zeros(len(rows)), found.strength[rows])
        return Keypoints(image, spots, 0)
    polarity = 1 if (spottiness(image) >= 0) != opposite else -1
    spots = detect_spots(image.base, polarity, progress).take(slice(limit + _MOST_SPOTS))
    spots = spots.take(~is_hot_pixel(image.plane, spots, polarity, image.base.step))
    return Keypoints(image, spots.take(slice(limit)), polarity)
