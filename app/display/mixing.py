"""Two screenfuls of pixels shown as one. Where only one image is, it shows as it is."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Pixels

_SQUARES = (16, 160)  # the checkerboard's smallest and largest, in screen pixels
_INK = (255, 40, 200)
_DARK, _UNLIKE = 0.25, 0.3  # shades of a background, from 0 to 1


class Mix(StrEnum):
    """How the overlay shows A and B at once."""

    BLEND = "Blend"
    MAGENTA_GREEN = "Magenta and green"
    CHECKERBOARD = "Checkerboard"
    SWIPE = "Swipe"
    FLICKER = "Flicker"
    DIFFERENCE = "Difference"
    COLOUR_ON_GREY = "Colour on grey"

    @property
    def takes_greys(self) -> bool:
        return self in (Mix.MAGENTA_GREEN, Mix.COLOUR_ON_GREY)


class Screenful(NamedTuple):
    shades: Pixels
    """Bytes, H×W or H×W×3."""
    covered: Pixels
    """H×W bytes, zero where there is no image."""
    background: float = 0.0
    """The shade of a typical pixel of the whole image, from 0 to 1."""

    def bgra(self) -> Pixels:
        """In the order that a screen takes, and all zero where there is no image."""
        import cv2

        kind = cv2.COLOR_GRAY2BGRA if self.shades.ndim == 2 else cv2.COLOR_RGB2BGRA
        bgra = cv2.cvtColor(self.shades, kind)
        is_whole = cv2.countNonZero(self.covered) == self.covered.size
        return bgra if is_whole else cv2.copyTo(bgra, self.covered)


def suitable_mix(background_a: float, background_b: float) -> Mix:
    """Magenta and green would flood a dark image and a light one with the light one's colour."""
    darker, lighter = sorted((background_a, background_b))
    is_unlike = darker < _DARK and lighter - darker > _UNLIKE
    return Mix.COLOUR_ON_GREY if is_unlike else Mix.MAGENTA_GREEN


def is_a_inked(background_a: float, background_b: float) -> bool:
    """In colour on grey, the ink goes to A, unless B alone is spots on a dark ground."""
    return background_a <= background_b or background_b >= _DARK


def mixed(a: Screenful, b: Screenful, mix: Mix, amount: float, ratio: float = 1) -> Screenful:
    """`amount` is from 0 to 1, and `ratio` counts device pixels for each of the screen's."""
    import cv2

    both = [a.shades, b.shades]
    if a.shades.ndim != b.shades.ndim:
        both = [cv2.cvtColor(x, cv2.COLOR_GRAY2RGB) if x.ndim == 2 else x for x in both]
    # Each stands in for the other outside the overlap, where any mix is then neutral.
    first = cv2.copyTo(both[0], a.covered, both[1].copy())
    second = cv2.copyTo(both[1], b.covered, both[0].copy())
    match mix:
        case Mix.BLEND | Mix.FLICKER:
            shades = cv2.addWeighted(first, amount, second, 1 - amount, 0)
        case Mix.MAGENTA_GREEN:
            shades = cv2.merge([first, second, first])
        case Mix.DIFFERENCE:
            shades = cv2.absdiff(first, second)
        case Mix.SWIPE:
            shades, divider = second, round(amount * second.shape[1])
            shades[:, :divider] = first[:, :divider]
        case Mix.CHECKERBOARD:
            square = round(ratio * float(np.interp(amount, (0, 1), _SQUARES)))
            down, across = ((np.arange(n) // square % 2).astype(np.uint8) for n in a.covered.shape)
            shades = cv2.copyTo(first, down[:, None] ^ across, second)
        case Mix.COLOUR_ON_GREY:
            ink, grey = (a, second) if is_a_inked(a.background, b.background) else (b, first)
            shades = _inked(grey, ink, a.covered & b.covered, 2 * amount)
    return Screenful(shades, a.covered | b.covered)


def _inked(grey: Pixels, ink: Screenful, where: Pixels, strength: float) -> Pixels:
    """The ink is opaque in so far as its image stands out from its own background."""
    import cv2

    towards = (1 if ink.background < 0.5 else 0) - ink.background
    opacity = (strength * (np.linspace(0, 1, 256) - ink.background) / towards).clip(0, 1)
    alpha = cv2.copyTo(cv2.LUT(ink.shades, np.rint(255 * opacity).astype(np.uint8)), where)
    under = cv2.multiply(grey, cv2.bitwise_not(alpha), scale=1 / 255)
    return cv2.merge([cv2.addWeighted(under, 1, alpha, part / 255, 0) for part in _INK])
