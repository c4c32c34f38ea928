"""Which part of a scene a view shows."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform


@dataclass(frozen=True, eq=False)
class Camera:
    centre: Floats
    zoom: float
    """Screen pixels for each unit of the scene."""

    @classmethod
    def fitting(cls, bounds: Floats, size: Floats) -> "Camera":
        """Shows all between two corners (2×2) on a screen of this width and height."""
        return cls(bounds.mean(0), 1 / (float((np.ptp(bounds, axis=0) / size).max()) or 1))

    def to_screen(self, size: Floats) -> Transform:
        return Projective(affine(self.zoom * np.eye(2), size / 2 - self.zoom * self.centre))

    def panned(self, by_pixels: Floats) -> "Camera":
        return Camera(self.centre - by_pixels / self.zoom, self.zoom)

    def zoomed(self, zoom: float, about: Floats) -> "Camera":
        """`about` is the place that stays put, in pixels from the screen's centre."""
        return Camera(self.centre + about * (1 / self.zoom - 1 / zoom), zoom)

    def through(self, transform: Transform) -> "Camera":
        """The same place at the same apparent size, on the far side of a map."""
        return Camera(transform(self.centre), self.zoom / transform.scale_at(self.centre))
