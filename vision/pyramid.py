"""One input image at every size that the search asks for."""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image import Plane
from tiepoint.vision.resampling import Resampler, supersampling
from tiepoint.vision.working_image import WorkingImage, enlargement, working_image

_SMALLEST_LEVEL = 16  # pixels along the longest side


class Pyramid:
    """A plane, its working image, and that image halved again and again."""

    def __init__(self, plane: Plane, base: WorkingImage) -> None:
        self.plane = plane
        self.size = np.array(plane.size)
        self.base = base
        self._levels, self._planes = {0: base}, (Plane(base.grey), Plane(base.usable))

    @classmethod
    def of(cls, plane: Plane, progress: Progress = silent) -> "Pyramid":
        return cls(plane, working_image(plane, progress=progress))

    @cached_property
    def is_blank(self) -> bool:
        low, high, *_ = cv2.minMaxLoc(self.base.grey, self.base.usable.view(np.uint8))
        return low == high

    @cached_property
    def despeckled(self) -> "Pyramid":
        """The same image without lone pixels in its levels."""
        return self.with_base(
            replace(self.base, grey=np.asarray(cv2.medianBlur(self.base.grey, 3)))
        )

    def with_base(self, base: WorkingImage) -> "Pyramid":
        """The same plane, with its levels made from a cleaned working image."""
        return Pyramid(self.plane, base)

    def level(self, step: float) -> WorkingImage:
        """The smallest level whose pixels are no larger than `step` pixels of the plane."""
        deepest = math.ceil(math.log2(max(self.base.grey.shape) // (_SMALLEST_LEVEL + 1) + 1))
        depth = min(max(0, math.floor(math.log2(step / self.base.step) + 0.01)), deepest)
        if depth not in self._levels:
            grey, usable = (each.read(depth)[0] for each in self._planes)
            to_full = self.base.to_full @ enlargement(2**depth, 2**depth)
            self._levels[depth] = WorkingImage(grey, usable, to_full)
        return self._levels[depth]

    def step_for(self, side: float) -> float:
        """The pixel size that leaves about side² pixels, or that of the working image."""
        return max(self.base.step, math.sqrt(self.size.prod()) / side)

    def reduced(self, side: float) -> WorkingImage:
        """The image with about side² pixels, whatever its shape. It is never enlarged."""
        step = self.step_for(side)
        return self.level(step).reduced(self.size.max() / step)

    def shows(self, points: Floats) -> Mask:
        """Whether each point (n×2) lies on a usable part of the image."""
        return self.base.read(self.base.usable, points)

    def render(self, to_full: Transform | Floats, size: tuple[int, int]) -> WorkingImage:
        """The image as seen on a canvas whose pixels `to_full` maps to those of the plane.

        The result's own `to_full` is the flat part of a curved map.
        """
        centre = np.array(size) / 2
        back = to_full if isinstance(to_full, Transform) else Projective(to_full).facing(centre)
        steps = np.linalg.norm(back.flat.jacobian(centre), axis=0)
        level = self.level(steps.min())
        plane = Plane(level.grey, level.usable)
        canvas = Resampler(back.then(Projective(level.to_full).inverse), size, plane.size).tile()
        grey, usable = plane.read(0, canvas.window)
        grey = canvas.linear(grey, supersampling(steps / level.step))
        matrix = to_full.flat.matrix if isinstance(to_full, Transform) else to_full
        return WorkingImage(grey, canvas.covered(usable), matrix)

    def corners(self) -> Floats:
        return np.asarray(self.size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5)


def framing(linear: Floats, points: Floats) -> tuple[Floats, tuple[int, int]]:
    """The matrix from, and the size of, the canvas with axes `linear` that holds the points."""
    seen = apply(affine(np.linalg.inv(linear), np.zeros(2)), points)
    width, height = np.maximum(np.ceil(np.ptp(seen, axis=0)), 1).astype(int).tolist()
    return affine(linear, linear @ (seen.min(0) + 0.5)), (width, height)
