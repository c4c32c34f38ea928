"""An alpha channel stays the image's last channel, and gives it a mask."""

import numpy as np

from tiepoint.algorithms.arrays import Mask
from tiepoint.vision.raster import Raster


def mask_or_none(usable: Mask) -> Mask | None:
    """None unless it hides a part: some programs leave an unused alpha channel at zero."""
    return usable if usable.any() and not usable.all() else None


def has_alpha(image: Raster) -> bool:
    if image.usable is None or image.channels != (4 if image.is_rgb else 2):
        return False
    return bool(np.all(image.usable <= (image.pixels[0, ..., -1] > 0)))
