"""What two sensors or stains have in common: the orientation of edges, and often shading."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.working_image import enlargement

_BLUR = 0.8  # pixels; with less, noise and the pixel grid set the direction
_FAINT_LOCALLY = 0.4  # an edge with this share of the gradient energy around it counts half
_FAINT_OVERALL = 0.003  # likewise for the whole image, so that flat areas stay silent
_SMOOTH = 0.05  # share of the mean gradient energy below which an area is simply smooth
_FAINT_SHADING = 0.1  # share of the mean contrast below which shading is not amplified
_SURROUNDINGS = (15, 15)  # pixels; about a block
_GRAIN_GAIN = 4.2  # the gradient's energy for white noise of variance 1
_TINY = 1e-8


@dataclass(frozen=True, eq=False)
class OrientationField:
    """What an image shows, resampled onto a canvas.

    Edges are measured `pooling` times finer and averaged, which keeps the grain of a texture
    and forgives small misalignments.
    """

    grey: Pixels
    usable: Mask
    """The size of the canvas; `grey` is `pooling` times larger each way."""
    noise: float = 0.0
    """The standard deviation of the image's grain in `grey`."""

    @cached_property
    def orientation(self) -> Pixels:
        """H×W×2: the gradient's direction, with its angle doubled so that polarity drops out."""
        dx, dy, energy = self._gradient
        floor = _FAINT_OVERALL * self._mean(self._energy) + _TINY
        around = cv2.blur(energy, _SURROUNDINGS)
        norm = cv2.addWeighted(energy, 1, around, _FAINT_LOCALLY, floor)
        parts = self._pooled((dx * dx - dy * dy) / norm), 2 * self._pooled(dx * dy / norm)
        return cv2.merge([self._detail(part) for part in parts])

    @cached_property
    def shading(self) -> Pixels:
        """H×W×2: how busy and how bright each place is, against its surroundings."""
        busy = np.log(self._energy + (_SMOOTH * self._mean(self._energy) + _TINY))
        return cv2.merge([self._levelled(busy), self._levelled(self._pooled(self.grey))])

    @property
    def contrast(self) -> Pixels:
        """H×W: the energy of the edges, over what the grain alone would give."""
        return self._energy / np.float32(_GRAIN_GAIN * self.noise**2 + _TINY)

    @property
    def plain(self) -> Mask:
        return np.asarray(self._energy <= _FAINT_OVERALL * self._mean(self._energy))

    @cached_property
    def _gradient(self) -> tuple[Pixels, Pixels, Pixels]:
        """Its two parts, and its squared length."""
        smooth = cv2.GaussianBlur(self.grey, (5, 5), _BLUR)
        dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
        return dx, dy, dx * dx + dy * dy

    @cached_property
    def _energy(self) -> Pixels:
        return self._pooled(self._gradient[2])

    @cached_property
    def _surrounding_weights(self) -> Pixels:
        return self.usable / (cv2.blur(self.usable.astype(np.float32), _SURROUNDINGS) + _TINY)

    def _levelled(self, layer: Pixels) -> Pixels:
        detail = self._detail(np.asarray(cv2.GaussianBlur(layer, (3, 3), 0.6)))
        power = np.asarray(cv2.blur(detail * detail, _SURROUNDINGS))
        return np.asarray(detail / np.sqrt(power + (_FAINT_SHADING * self._mean(power) + _TINY)))

    def _detail(self, layer: Pixels) -> Pixels:
        """Without what prevails all around, which says nothing about position."""
        layer = layer * self.usable
        return np.asarray(layer - cv2.blur(layer, _SURROUNDINGS) * self._surrounding_weights)

    def _pooled(self, layer: Pixels) -> Pixels:
        return np.asarray(cv2.resize(layer, self.usable.shape[::-1], interpolation=cv2.INTER_AREA))

    def _mean(self, layer: Pixels) -> float:
        return cv2.mean(layer, self.usable.view(np.uint8))[0]


def resample(
    image: Pyramid, to_full: Transform, size: tuple[int, int], pooling: int
) -> OrientationField:
    """The image on a canvas of `size` (width, height)."""
    width, height = size
    finer = Projective(enlargement(1 / pooling, 1 / pooling)).then(to_full)
    fine = image.render(finer, (width * pooling, height * pooling))
    usable = fine.usable[pooling // 2 :: pooling, pooling // 2 :: pooling].copy()
    step = Projective(fine.to_full).scale_at(np.array(fine.grey.shape[::-1]) / 2)
    return OrientationField(fine.grey, usable, image.base.noise * min(1, image.base.step / step))
