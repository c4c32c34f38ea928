"""An image's keypoints for matching by position: its spots, or else SIFT's."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, first_of_each
from tiepoint.algorithms.choices import Detector
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.features.views import Views, detect_in_views
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.detection import Spots, detect_spots
from tiepoint.vision.spots.full_size import centred, is_hot_pixel

STRONGEST = 500  # the keypoints that a quick search takes
_MOST_SPOTS = 5000
_REACH = 3  # sizes
_SIFT_VIEWS = Views("Finding features", 800)


@dataclass(frozen=True, eq=False)
class Keypoints:
    image: Pyramid
    spots: Spots
    with_lone: Spots
    """The same and the lone pixels, which are taken for defects at first."""
    polarity: int
    """1 for bright spots, −1 for dark ones, 0 for SIFT's keypoints."""

    def centres(self, rows: Indices, progress: Progress) -> Floats:
        """These keypoints' positions, as exactly as the full-size image gives them."""
        if self.polarity and self.image.base.step > 1:
            return centred(self.image.plane, self.spots.take(rows), self.polarity, progress)
        return self.spots.points[rows]

    def are_whole(self, rows: Indices) -> Mask:
        """Whether each is clear of the frame's edge, which would shift its centre."""
        spots = self.spots.take(rows)
        gaps = np.minimum(spots.points, self.image.size - 1 - spots.points).min(1)
        return np.asarray(gaps >= _REACH * spots.sizes)


def keypoints_of(image: Pyramid, polarity: int, options: Options) -> Keypoints:
    """Spots of this polarity, unless the options ask for SIFT."""
    limit = options.keypoints or _MOST_SPOTS
    if options.detector == Detector.SIFT:
        found = detect_in_views([image], _SIFT_VIEWS, silent)[0].strongest(None)
        # SIFT repeats a keypoint for each of its orientations.
        rows = first_of_each(found.points)[:limit]
        spots = Spots(found.points[rows], np.zeros(len(rows)), found.strength[rows])
        return Keypoints(image, spots, spots, 0)
    spots = detect_spots(image.base, polarity).take(slice(limit + _MOST_SPOTS))
    wide = spots.take(~is_hot_pixel(image.plane, spots, polarity, image.base.step))
    return Keypoints(image, wide.take(slice(limit)), spots.take(slice(limit)), polarity)
