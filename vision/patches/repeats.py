"""Other maps that a repeating pattern would allow.

Descriptors pair the cells of a grid at random, so they may suggest one of its maps and no other.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from tiepoint.algorithms.matrices import apply, translation
from tiepoint.vision.patches.growth import Seed, Support
from tiepoint.vision.patches.survey import RADIUS, SEARCH, cut

_SAMPLE_RADIUS = RADIUS + SEARCH  # all that the canvas has room for around a patch
_A_COPY = 0.8  # correlation
_AS_STRONG = 0.25  # share of the sample's variance
_ELSEWHERE = 3  # canvas pixels
_COPIES = 4


def repeats(support: Support) -> Iterator[Seed]:
    """The support's map, moved to each of the nearest copies of a central piece of A."""
    canvas = support.survey
    agreeing = canvas.sought[support.agrees]
    at = agreeing[np.linalg.norm(agreeing - agreeing.mean(0), axis=1).argmin()]
    sample = cut(canvas.detail_a, at[None], _SAMPLE_RADIUS)[0]
    scores = cv2.matchTemplate(canvas.detail_a, sample, cv2.TM_CCOEFF_NORMED)
    # On a blank, the correlation is rounding error over zero.
    inner = np.s_[_SAMPLE_RADIUS:-_SAMPLE_RADIUS]
    energy = cv2.blur(np.square(canvas.detail_a), sample.shape)[inner, inner]
    scores[energy < _AS_STRONG * np.square(sample).mean()] = 0
    tops = (scores > _A_COPY) & (scores == cv2.dilate(scores, np.ones((5, 5))))
    moves = np.argwhere(tops)[:, ::-1] + _SAMPLE_RADIUS - at
    lengths = np.linalg.norm(moves, axis=1)
    anchors = at + 2 * _SAMPLE_RADIUS * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    for row in [row for row in np.argsort(lengths) if lengths[row] > _ELSEWHERE][:_COPIES]:
        matrix = support.matrix @ canvas.to_a @ translation(moves[row])
        a, b = apply(canvas.to_a, anchors), apply(matrix, anchors)
        yield Seed(matrix @ np.linalg.inv(canvas.to_a), a, b, among=_COPIES)
