"""Whether pairs lie on detail that occurs once, which epipolar geometry needs for a proof.

A pair is free to slide along its epipolar line. Two different brick walls or pages of music
therefore pair up piece by piece. A real scene has pairs that fit nowhere else.
"""

from itertools import islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.patches.guided_matching import SEARCH, band_pass
from tiepoint.vision.pyramid import Pyramid

_TRIED, _ENOUGH = 64, 8  # pairs; a façade of windows has about twice that share
_SIDE, _RADIUS = 200, 8  # of the reduced image, and of a patch on it
_LOOKALIKE = 0.8  # ZNCC


def are_distinct(image: Pyramid, points: Floats) -> bool:
    """Whether a fair share of these points have no lookalike elsewhere in the image."""
    view = image.reduced(_SIDE)
    detail = np.pad(band_pass(view), _RADIUS)
    tried = np.random.default_rng(0).permutation(points)[:_TRIED]
    places = apply(view.from_full, tried).round().astype(int)
    places = places.clip(0, np.array(view.grey.shape[::-1]) - 1)
    distinct = (x for x, y in places.tolist() if not _has_lookalike(detail, x, y))
    return len(list(islice(distinct, _ENOUGH))) >= _ENOUGH * len(tried) / _TRIED


def _has_lookalike(detail: Floats, x: int, y: int) -> bool:
    patch = detail[y : y + 2 * _RADIUS + 1, x : x + 2 * _RADIUS + 1]
    scores = cv2.matchTemplate(detail, patch, cv2.TM_CCOEFF_NORMED)
    cv2.circle(scores, (x, y), SEARCH, 0, cv2.FILLED)
    return bool(scores.max() > _LOOKALIKE)
