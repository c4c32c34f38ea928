"""Whether pairs lie on detail that occurs once, which epipolar geometry needs for a proof.

A pair is free to slide along its epipolar line. Two different brick walls or pages of music
therefore pair up piece by piece. A real scene has pairs that fit nowhere else.
"""

from itertools import islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.patches.correlation import normalised
from tiepoint.vision.patches.guided_matching import SEARCH, band_pass
from tiepoint.vision.pyramid import Pyramid

_TRIED, _ENOUGH = 48, 12  # pairs
_SIDE, _RADIUS = 200, 8  # of the reduced image, and of a patch on it
_LOOKALIKE = 0.8  # ZNCC
_BLANK = 1e-6  # share of the mean variance, below which a correlation is rounding error


def are_distinct(image: Pyramid, points: Floats) -> bool:
    """Whether a fair share of these points have no lookalike elsewhere in the image."""
    view = image.reduced(_SIDE)
    detail = _Searchable(band_pass(view))
    tried = np.random.default_rng(0).permutation(points)[:_TRIED]
    places = apply(view.from_full, tried).round().astype(int)
    places = places.clip(0, np.array(view.grey.shape[::-1]) - 1)
    distinct = (x for x, y in places.tolist() if not detail.has_lookalike(x, y))
    return len(list(islice(distinct, _ENOUGH))) >= _ENOUGH * len(tried) / _TRIED


class _Searchable:
    """ZNCC of its patches with all of an image, which is transformed once for them all."""

    def __init__(self, detail: Floats) -> None:
        self._shape, side = detail.shape, 2 * _RADIUS + 1
        room = [cv2.getOptimalDFTSize(length + 2 * _RADIUS) - length for length in detail.shape]
        self._padded = np.pad(detail, [(_RADIUS, each - _RADIUS) for each in room])
        self._spectrum = cv2.dft(self._padded)
        mean, square = (
            cv2.blur(each, (side, side), borderType=cv2.BORDER_CONSTANT)
            for each in (detail, np.square(detail))
        )
        self._lengths = side * np.sqrt(np.maximum(square - mean**2, _BLANK * square.mean()))

    def has_lookalike(self, x: int, y: int) -> bool:
        patch, side = np.zeros_like(self._padded), 2 * _RADIUS + 1
        patch[:side, :side] = normalised(self._padded[None, y : y + side, x : x + side])[0]
        product = cv2.mulSpectrums(self._spectrum, cv2.dft(patch, nonzeroRows=side), 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
        excess = sums[: self._shape[0], : self._shape[1]] - _LOOKALIKE * self._lengths
        cv2.circle(excess, (x, y), SEARCH, 0, cv2.FILLED)
        return bool(excess.max() > 0)
