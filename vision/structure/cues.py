"""What two sensors or stains have in common: the direction of edges, and often shading too."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.transform import affine
from tiepoint.vision.structure.scene import Scene

_BLUR = 0.8  # pixels; with less, noise and the pixel grid set the direction
_FAINT_LOCALLY = 0.4  # an edge with this share of the gradient energy around it counts half
_FAINT_OVERALL = 0.003  # likewise for the whole image, so that flat areas stay silent
_SMOOTH = 0.05  # share of the mean gradient energy below which an area is simply smooth
_FAINT_SHADING = 0.1
_SURROUNDINGS = (15, 15)  # pixels
_TINY = 1e-8


@dataclass(frozen=True, eq=False)
class Patch:
    """An image resampled onto a canvas.

    Edges are measured `pooling` times finer and averaged, which keeps the grain of a texture
    and forgives small misalignments.
    """

    grey: Pixels
    dx: Pixels
    dy: Pixels
    usable: Mask
    """The size of the canvas; the other arrays are `pooling` times larger each way."""

    def directions(self) -> Pixels:
        """H×W×2: the gradient's direction, with its angle doubled so that polarity drops out."""
        xx, yy = self.dx * self.dx, self.dy * self.dy
        energy = xx + yy
        floor = _FAINT_OVERALL * self._mean(self._pooled(energy)) + _TINY
        energy += cv2.blur(energy, _SURROUNDINGS) * _FAINT_LOCALLY + floor
        parts = (xx - yy) / energy, 2 * self.dx * self.dy / energy
        return np.asarray(cv2.merge([self._detail(self._pooled(part)) for part in parts]))

    def shading(self) -> Pixels:
        """H×W×2: how busy and how bright each place is, against its surroundings."""
        energy = self._pooled(cv2.blur(self.dx * self.dx + self.dy * self.dy, (3, 3)))
        busy = np.log(energy + (_SMOOTH * self._mean(energy) + _TINY))
        return np.asarray(
            cv2.merge([self._levelled(busy), self._levelled(self._pooled(self.grey))])
        )

    def _levelled(self, layer: Pixels) -> Pixels:
        detail = self._detail(np.asarray(cv2.GaussianBlur(layer, (3, 3), 0.6)))
        power = np.asarray(cv2.blur(detail * detail, _SURROUNDINGS))
        return np.asarray(detail / np.sqrt(power + (_FAINT_SHADING * self._mean(power) + _TINY)))

    def _detail(self, layer: Pixels) -> Pixels:
        """Without what prevails all around, which says nothing about position."""
        layer = layer * self.usable
        weight = cv2.blur(self.usable.astype(np.float32), _SURROUNDINGS) + _TINY
        return np.asarray((layer - cv2.blur(layer, _SURROUNDINGS) / weight) * self.usable)

    def _pooled(self, layer: Pixels) -> Pixels:
        return np.asarray(cv2.resize(layer, self.usable.shape[::-1], interpolation=cv2.INTER_AREA))

    def _mean(self, layer: Pixels) -> float:
        return cv2.mean(layer, self.usable.view(np.uint8))[0]


def resample(scene: Scene, to_full: Floats, size: list[int], step: float, pooling: int) -> Patch:
    """The image on a canvas of `size` (width, height), whose pixels span `step` of its own."""
    image = scene.at(step / pooling)
    warp = np.linalg.solve(to_full, image.to_full)
    usable = cv2.warpPerspective(image.usable.view(np.uint8), warp, size, flags=cv2.INTER_NEAREST)
    finer = affine(pooling * np.eye(2), np.full(2, (pooling - 1) / 2)) @ warp
    grey = cv2.warpPerspective(
        image.grey, finer, [pooling * side for side in size], borderMode=cv2.BORDER_REPLICATE
    )
    smooth = cv2.GaussianBlur(grey, (5, 5), _BLUR)
    dx, dy = (np.asarray(cv2.Sobel(smooth, -1, *order)) for order in ((1, 0), (0, 1)))
    return Patch(np.asarray(grey), dx, dy, usable.view(bool))
