"""One input image at every size that the search asks for."""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import affine, apply, jacobian
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.image import Plane
from tiepoint.vision.working_image import WorkingImage, enlargement, working_image

_SMALLEST_LEVEL = 16  # pixels along the longest side
_MOST_SUPERSAMPLING = 8


class Pyramid:
    """A plane, its working image, and that image halved again and again."""

    def __init__(self, plane: Plane, base: WorkingImage) -> None:
        self.plane = plane
        self.size = np.array(plane.pixels.shape[1::-1])
        self.base = base
        self._levels = [base]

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
        depth = max(0, math.floor(math.log2(step / self.base.step) + 0.01))
        while len(self._levels) <= depth and max(self._levels[-1].grey.shape) > _SMALLEST_LEVEL:
            self._levels.append(self._levels[-1].halved())
        return self._levels[min(depth, len(self._levels) - 1)]

    def step_for(self, side: float) -> float:
        """The pixel size that leaves about side² pixels, or that of the working image."""
        return max(self.base.step, math.sqrt(self.size.prod()) / side)

    def reduced(self, side: float) -> WorkingImage:
        """The image with about side² pixels, whatever its shape. It is never enlarged."""
        step = self.step_for(side)
        return self.level(step).reduced(self.size.max() / step)

    def shows(self, points: Floats) -> Mask:
        """Whether each point (n×2) lies on a usable part of the image."""
        return self.base.clearance_at(points) > 0

    def render(self, to_full: Floats, size: tuple[int, int]) -> WorkingImage:
        """The image as seen on a canvas whose pixels `to_full` maps to those of the plane."""
        steps = np.linalg.norm(jacobian(to_full, np.array(size) / 2), axis=0)
        level = self.level(steps.min())
        to_level = np.linalg.inv(level.to_full) @ to_full
        across, down = supersampling(steps / level.step)
        fine = cv2.warpPerspective(
            level.grey,
            to_level @ enlargement(1 / across, 1 / down),
            (size[0] * across, size[1] * down),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        usable = cv2.warpPerspective(
            level.usable.view(np.uint8),
            to_level,
            size,
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        )
        grey = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
        return WorkingImage(np.asarray(grey), usable.view(bool), to_full)

    def corners(self) -> Floats:
        return np.asarray(self.size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5)


def supersampling(steps: Floats) -> tuple[int, int]:
    """Samples to average along each side of a pixel that spans `steps` others, against aliasing."""
    across, down = np.clip(np.ceil(steps - 0.5), 1, _MOST_SUPERSAMPLING).tolist()
    return int(across), int(down)


def framing(linear: Floats, points: Floats) -> tuple[Floats, tuple[int, int]]:
    """The matrix from, and the size of, the canvas with axes `linear` that holds the points."""
    seen = apply(affine(np.linalg.inv(linear), np.zeros(2)), points)
    width, height = np.maximum(np.ceil(np.ptp(seen, axis=0)), 1).astype(int).tolist()
    return affine(linear, linear @ (seen.min(0) + 0.5)), (width, height)
