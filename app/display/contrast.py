"""How an image's values become shades on screen."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats

_CLIPPED_PERCENT = 0.1  # at each end: enough to disregard hot and dead pixels

Tint = tuple[bool, bool, bool]
"""Which of red, green and blue carry an image's brightness."""


@dataclass(frozen=True)
class Contrast:
    black: float
    white: float
    gamma: float = 1.0
    """Above 1 brightens the faint parts."""
    inverted: bool = False


def automatic_contrast(values: Floats) -> Contrast:
    """The stretch that makes a sample of finite pixel values fill the screen's range."""
    for clipped in (_CLIPPED_PERCENT, 0):
        black, white = np.percentile(values, [clipped, 100 - clipped]).tolist()
        if white > black:
            return Contrast(black, white)
    return Contrast(min(black, 0), max(black, 1))
