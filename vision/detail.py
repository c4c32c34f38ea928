"""The detail of two aligned images: how strong it is at each size, and how far they share it."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.vision.rows import Rows

FAINTEST = 0.004  # of the tone range
_OCTAVES = 4
_UNLIKE, _ALIKE = 0.35, 0.7  # correlations
_CLEAR = 10.0  # times the energy of the grain
_CALM = 0.15  # share of an image that is taken to show nothing but grain
_APART = 7  # side of the square in which a peak is the strongest


@dataclass(frozen=True, eq=False)
class Peaks(Rows):
    """Of one image's energy, the strongest first."""

    places: Floats
    """As complex numbers."""
    looks: Floats
    """Rows that differ by about 1 between peaks of another strength, size, shape or sign."""
    finest_correlations: Floats
    """With the other image, in the finest octave."""
    shared: Floats
    """From 0 for one that the other image lacks, to 1."""
    gains: Floats
    """The other image's contrast over this one's; below 0 for a negative."""

    @property
    def is_shared(self) -> Mask:
        return self.shared > 0.75


class Detail:
    """Its maps are half the size of the images."""

    def __init__(self, greys: list[Floats], usable: Mask) -> None:
        self._size = usable.shape[1] // 2, usable.shape[0] // 2
        self._greys = greys
        a, b = map(_octaves, greys)
        self._energies = np.array([self._pooled(a, a), self._pooled(b, b)])
        products = self._pooled(a, b)
        self._totals = self._energies.sum(1)
        self._shared = _sharing(np.abs(products).sum(0), self._totals)
        self._product = products.sum(0)
        self._finest = products[0] / (np.sqrt(self._energies[:, 0].prod(0)) + 1e-12)
        self.shading = _sharing(products[-1], self._energies[:, -1])
        """From 0 to 1: how far the coarsest octave is shared."""
        self._inner = self.on_grid(~widened(~usable, 9))

    def grains(self, within: Mask) -> Floats:
        """Each image's energy in the finest octaves, where it shows nothing."""
        within = self._inner & self.on_grid(within)
        return np.array([grain(energy[:2].sum(0)[within]) for energy in self._energies])

    def is_clear(self, grains: Floats) -> Mask:
        """2×h×w: where each image stands out from its grain."""
        least = np.maximum(_CLEAR * grains, FAINTEST**2)
        return np.asarray((self._totals > least[:, None, None]) & self._inner)

    def peaks(self, grains: Floats, within: Mask) -> list[Peaks]:
        found, square = [], np.ones((_APART, _APART), np.uint8)
        for grey, energy, total, clear in zip(
            self._greys, self._energies, self._totals, self.is_clear(grains), strict=True
        ):
            y, x = np.nonzero(clear & self.on_grid(within) & (total == cv2.dilate(total, square)))
            order = np.argsort(-total[y, x], kind="stable")
            y, x = y[order], x[order]
            sizes = np.log(energy[:, y, x] + total[y, x] / 100).T / 2
            looks, gains = (
                np.hstack([sizes, _shapes(grey, y, x)]),
                self._product[y, x] / total[y, x],
            )
            found.append(Peaks(x + 1j * y, looks, self._finest[y, x], self._shared[y, x], gains))
        return found

    def on_grid(self, mask: Mask) -> Mask:
        return mask[: 2 * self._size[1] : 2, : 2 * self._size[0] : 2]

    def _pooled(self, a: list[Floats], b: list[Floats]) -> Floats:
        products = (cv2.GaussianBlur(x * y, (0, 0), 2) for x, y in zip(a, b, strict=True))
        return np.array([cv2.resize(each, self._size) for each in products])


def _octaves(grey: Floats) -> list[Floats]:
    """A Laplacian pyramid."""
    bands = []
    for _ in range(_OCTAVES):
        half = np.asarray(cv2.pyrDown(grey), np.float32)
        bands.append(grey - cv2.pyrUp(half, dstsize=grey.shape[::-1]))
        grey = half
    return bands


def _shapes(grey: Floats, y: Indices, x: Indices) -> Floats:
    """How far each is a line rather than a blob, and bright rather than dark."""
    half = cv2.pyrDown(grey)
    band = half - cv2.GaussianBlur(half, (0, 0), 4)
    dx, dy = cv2.Sobel(band, -1, 1, 0), cv2.Sobel(band, -1, 0, 1)
    moments = dx * dx, dx * dy, dy * dy, band * band, band * band * band
    xx, xy, yy, second, third = (cv2.GaussianBlur(each, (0, 0), 2.5)[y, x] for each in moments)
    coherence = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-12)
    return np.column_stack([4 * coherence, 2 * np.tanh(third / (second**1.5 + 1e-12))])


def _sharing(product: Floats, energies: Floats) -> Floats:
    correlation = product / (np.sqrt(energies.prod(0)) + 1e-12)
    return np.asarray(((correlation - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1))


def grain(energies: Floats) -> float:
    return float(np.quantile(energies[::7], _CALM)) if energies.size else 0.0


def widened(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool))
