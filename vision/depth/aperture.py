"""The aperture test for epipolar geometry.

A pair is free to slide along its epipolar line. Two different brick walls therefore pair up
joint by joint, on lines that follow their courses. A real scene has pairs that fit nowhere else.
"""

from itertools import islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.vision.pyramid import Pyramid

_TRIED, _ENOUGH = 36, 9  # pairs
_REACH, _RADIUS = 150, 12  # along the line, and of a patch, on a canvas twice that reach across
_LOOKALIKE = 0.68  # ZNCC


def is_distinct_along_lines(b: Pyramid, fundamental: Floats, pairs: Floats) -> bool:
    """Whether a fair share of the pairs (n×4) have no lookalike on their lines in B."""
    rows = np.random.default_rng(0).permutation(len(pairs))[:_TRIED]
    distinct = (row for row in rows if not _has_lookalike(b, fundamental, pairs[row]))
    return len(list(islice(distinct, _ENOUGH))) >= _ENOUGH * len(rows) / _TRIED


def _has_lookalike(b: Pyramid, fundamental: Floats, pair: Floats) -> bool:
    x, y, _ = fundamental @ [*pair[:2], 1]
    axes = np.array([[y, x], [-x, y]]) * b.step_for(2 * _REACH) / np.hypot(x, y)
    size = 2 * _REACH + 1, 2 * _RADIUS + 3
    strip = b.render(affine(axes, pair[2:] - axes @ [_REACH, _RADIUS + 1]), size).grey
    # Only what changes along the line tells places on it apart.
    changes = cv2.Sobel(cv2.GaussianBlur(strip, (0, 0), 0.8), -1, 1, 0)
    own = _REACH - _RADIUS
    scores = cv2.matchTemplate(changes, changes[1:-1, own:-own], cv2.TM_CCOEFF_NORMED).max(0)
    scores[own - 3 : own + 4] = 0
    return bool(scores.max() > _LOOKALIKE)
