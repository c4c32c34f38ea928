"""Which detail two images share under a map, and which they do not, pixel by pixel."""

from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.working_image import WorkingImage

_GRAIN = 0.8  # blur that is applied, against noise and aliasing
_SHADING, _WINDOW = 9, 5  # sides of the squares that give a slope's background, and one verdict
_NOISE_SLOPE, _FAINTEST = 0.5, 0.002  # least slope of detail, in noise levels and in tone ranges
_PLAINLY = 3.0  # times the least energy
_ALIKE, _UNLIKE = 0.75, 0.4  # correlations
_SPARSE = 12  # pixels between samples along a row or column
_ASTRAY = (5, 7)  # a displacement beyond the window, along no row or diagonal


class SharedDetail:
    """Both images on a canvas of about side² pixels that covers A."""

    def __init__(self, a: Pyramid, b: Pyramid, matrix: Floats, side: float) -> None:
        to_a, size = framing(a.step_for(side) * np.eye(2), a.corners())
        self.views = a.render(to_a, size), b.render(matrix @ to_a, size)
        self._usable = self.views[0].usable & self.views[1].usable
        self._gradients = [_gradients(view) for view in self.views]
        self._energies = [_products(gradients, gradients) for gradients in self._gradients]
        self._zncc = self._correlation(self._gradients[1], self._energies[1])

    @cached_property
    def shared(self) -> Mask:
        return self._alike(self._zncc, self._energies[1])

    @cached_property
    def by_chance(self) -> Mask:
        """What would be shared if the map were a little off."""
        gradients, energy = (
            np.roll(x[1], _ASTRAY, (-2, -1)) for x in (self._gradients, self._energies)
        )
        return self._alike(self._correlation(gradients, energy), energy)

    @cached_property
    def unshared(self) -> list[Mask]:
        """For each image, its plain detail that the other lacks."""
        apart = (np.abs(self._zncc) < _UNLIKE) & ~widened(self.shared, _WINDOW) & self._usable
        return [apart & (energy > _PLAINLY) for energy in self._energies]

    @cached_property
    def is_ruled(self) -> bool:
        """Whether most that is shared are whole rows and columns, as of a sensor or a graticule."""
        across, down = self._gradients[0]
        columns, rows = np.median(across[::_SPARSE], 0), np.median(down[:, ::_SPARSE], 1)
        rest = np.array([across - columns, down - rows[:, None]])
        ruled = self.shared & (_products(rest, rest) < self._energies[0] / 2)
        return bool(ruled.sum() > self.shared.sum() / 2)

    def _correlation(self, gradients_b: Floats, energy_b: Floats) -> Floats:
        scale = np.sqrt(np.abs(self._energies[0] * energy_b)) + 1e-6
        return np.asarray(_products(self._gradients[0], gradients_b) / scale)

    def _alike(self, zncc: Floats, energy_b: Floats) -> Mask:
        return (zncc > _ALIKE) & (np.minimum(self._energies[0], energy_b) > 1) & self._usable


def widened(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool))


def _gradients(view: WorkingImage) -> Floats:
    """2×h×w, without shading, in units of the least slope that counts as detail."""
    smooth = cv2.GaussianBlur(view.grey.clip(-10, 10), (0, 0), _GRAIN)
    scale = 1 / (8 * max(_NOISE_SLOPE * view.noise, _FAINTEST))
    gradients = (cv2.Sobel(smooth, -1, 1 - down, down, scale=scale) for down in range(2))
    return np.array([slope - cv2.blur(slope, (_SHADING, _SHADING)) for slope in gradients])


def _products(a: Floats, b: Floats) -> Floats:
    return np.asarray(cv2.blur(a[0] * b[0] + a[1] * b[1], (_WINDOW, _WINDOW)))
