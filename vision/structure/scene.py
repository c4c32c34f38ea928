"""An image with the size and shape of its usable area, in full-size pixels."""

import math
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.pyramid import Pyramid

_SAMPLES = 40  # along the side of a square image


class Scene:
    def __init__(self, image: Pyramid) -> None:
        # Hot pixels stay put when the scene moves, and would prove the identity.
        self.image = image.despeckled
        self.finest_step = image.base.step
        # The grid covers the usable part alone, which may be a small region of a large image.
        left, top, width, height = cv2.boundingRect(image.base.usable.view(np.uint8))
        spacing = max(1, math.sqrt(width * height) / _SAMPLES)
        x, y = (np.arange(spacing / 2, side, spacing) - 0.5 for side in (width, height))
        cells = np.stack(np.meshgrid(left + x, top + y), -1).reshape(-1, 2)
        grid = apply(image.base.to_full, cells)
        self.sample_step = spacing * self.finest_step
        self.samples: Floats = grid[image.shows(grid)]
        """An even grid of positions (n×2) over the usable area."""

    @cached_property
    def side(self) -> float:
        """The side of a square with the usable area."""
        return math.sqrt(len(self.samples)) * self.sample_step

    @cached_property
    def length(self) -> float:
        """The long side of a rectangle as drawn out as the usable area."""
        return math.sqrt(12 * np.linalg.eigvalsh(np.cov(self.samples.T))[-1])

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.samples.mean(0))
