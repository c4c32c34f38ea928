"""One image at any reduction, and where it has usable pixels."""

import math
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.transform import apply
from tiepoint.vision.working_image import WorkingImage

_SKETCH = 192  # pixels along the level from which the usable area is read
_SAMPLE_SPACING = 4  # pixels of that level


class Scene:
    """Positions and lengths are in full-size pixels."""

    def __init__(self, image: WorkingImage) -> None:
        self.finest = WorkingImage(_without_specks(image.grey), image.usable, image.to_full)
        self._levels = {0: self.finest}
        self._sketch = self.at(max(image.grey.shape) * image.step / _SKETCH)
        self._to_sketch = np.linalg.inv(self._sketch.to_full)
        self.sample_step = _SAMPLE_SPACING * self._sketch.step

    def at(self, step: float) -> WorkingImage:
        """The level, of two an octave, whose pixels are nearest in size to `step`."""
        return self._level(max(0, round(2 * math.log2(step / self.finest.step))))

    @cached_property
    def samples(self) -> Floats:
        """An even grid of positions (n×2) over the usable area."""
        cells = np.argwhere(self._sketch.usable[::_SAMPLE_SPACING, ::_SAMPLE_SPACING])
        return apply(self._sketch.to_full, cells[:, ::-1] * float(_SAMPLE_SPACING))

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

    @cached_property
    def bounds(self) -> Floats:
        """The positions of the first pixel and the last."""
        last = np.array(self.finest.grey.shape[::-1]) - 1.0
        return apply(self.finest.to_full, np.array([(0, 0), last]))

    def shows(self, points: Floats) -> Mask:
        """Which positions (n×2) lie in the usable area."""
        usable, at = self._sketch.usable, np.rint(apply(self._to_sketch, points))
        inside: Mask = np.asarray(((at >= 0) & (at < usable.shape[::-1])).all(1))
        columns, rows = at[inside].astype(int).T
        inside[inside] = usable[rows, columns]
        return inside

    def _level(self, number: int) -> WorkingImage:
        if number not in self._levels:
            source = self._level(max(0, number - 2))
            longest = max(self.finest.grey.shape) / 2 ** (number / 2)
            self._levels[number] = source.reduced(longest)
        return self._levels[number]


def _without_specks(grey: Floats) -> Floats:
    """Hot and dead pixels stay put when the scene moves, and would prove the identity."""
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    return np.asarray(cv2.min(cv2.max(grey, cv2.erode(grey, ring)), cv2.dilate(grey, ring)))
