"""How an image's values become shades on screen."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats

_CLIPPED_PERCENT = 0.1  # at each end: enough to disregard hot and dead pixels
# In standard deviations of the background: black below it, white above, and the straight part.
_SKY_BLACK, _SKY_WHITE, _SOFTENING = 1.5, (6, 150), 4
_NEARLY_BLACK = 0.05  # of the screen's range, and also of the pixels that may be brighter


@dataclass(frozen=True)
class Contrast:
    black: float
    white: float
    gamma: float = 1.0
    """Above 1 brightens the faint parts."""
    inverted: bool = False
    asinh: float = 0.0
    """The gain of an asinh curve, which shows faint stars and spares bright ones; 0 for none."""

    @property
    def is_straight(self) -> bool:
        return self.gamma == 1 and not self.asinh

    def curve(self, shares: Floats) -> Floats:
        """Shades from 0 to 1, for values that lie these shares of the way from black to white."""
        if self.asinh:
            shares = np.arcsinh(self.asinh * shares) / np.arcsinh(self.asinh)
        shades = shares ** (1 / self.gamma)
        return 1 - shades if self.inverted else shades

    def shade_of(self, value: float) -> float:
        share = (value - self.black) / ((self.white - self.black) or 1)
        return float(self.curve(np.array(share).clip(0, 1)))


def linear_contrast(values: Floats) -> Contrast:
    """The stretch that makes a sample of finite pixel values fill the screen's range."""
    for clipped in (_CLIPPED_PERCENT, 0):
        black, white = np.percentile(values, [clipped, 100 - clipped]).tolist()
        if white > black:
            return Contrast(black, white)
    return Contrast(min(black, 0), max(black, 1))


def asinh_contrast(values: Floats) -> Contrast | None:
    """The stretch under which the background's noise just shows; None if it has no noise."""
    low, sky, top = np.percentile(values, [16, 50, 99.99]).tolist()
    if not (noise := sky - low):
        return None
    reach = float(np.clip((top - sky) / noise, *_SKY_WHITE))
    gain = (_SKY_BLACK + reach) / _SOFTENING
    return Contrast(sky - _SKY_BLACK * noise, sky + reach * noise, asinh=gain)


def shows_too_little(contrast: Contrast, values: Floats) -> bool:
    """Whether a few bright spots leave nearly all of the picture black."""
    return contrast.shade_of(float(np.quantile(values, 1 - _NEARLY_BLACK))) < _NEARLY_BLACK
