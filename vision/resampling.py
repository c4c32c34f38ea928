"""The one resampler: an image as a canvas shows it, through any map."""

import math
from functools import cache, partial

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.matrices import depth, is_affine, translation
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image import Box
from tiepoint.vision.working_image import enlargement

Size = tuple[int, int]
MOST_SAMPLES = 8  # along each side of a pixel
EXACT_ENOUGH = 0.02  # pixels by which a curved map may be out of place
_TAPS = 6  # nodes to interpolate between, along each axis
_TIE = 2**-10  # takes every position halfway between two pixels to the same side
_SAME_WIDTH = {1: np.uint8, 2: np.uint16, 4: np.float32, 8: np.float64}


def supersampling(steps: Floats) -> Size:
    """Samples to average along each side of a pixel that spans `steps` others, against aliasing."""
    across, down = (math.ceil(min(max(step - 0.5, 1), MOST_SAMPLES)) for step in steps.tolist())
    return across, down


def interpolate(
    pixels: Pixels,
    where: Floats | tuple[Floats, Floats | None],
    size: Size,
    samples: Size = (1, 1),
    smoothing: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
    out: Pixels | None = None,
) -> Pixels:
    """`size` means of `samples` each, at places given by a matrix or by `cv2.remap`'s maps."""
    fine, flags = (size[0] * samples[0], size[1] * samples[1]), smoothing | cv2.WARP_INVERSE_MAP
    first = out if fine == size else None
    if isinstance(where, tuple):
        values = cv2.remap(pixels, *where, smoothing, first, border)
    elif len(where) == 2:
        values = cv2.warpAffine(pixels, where, fine, first, flags, border)
    else:
        values = cv2.warpPerspective(pixels, where, fine, first, flags, border)
    return values if fine == size else cv2.resize(values, size, out, interpolation=cv2.INTER_AREA)


class Lattice:
    """A curved map, evaluated at nodes over a canvas and interpolated by quintic polynomials.

    The nodes close in until the error, which sixth differences tell, is under `tolerance` pixels of
    the source. They hold homogeneous coordinates, which stay smooth across a horizon.
    """

    def __init__(self, to_source: Transform, size: Size, source: Size, tolerance: float) -> None:
        self.flat, cells = to_source.flat.matrix, np.clip(np.array(size) // 64, _TAPS, 48)
        coarser = None
        for _ in range(4):
            self._spacing = size / cells
            at = (np.dstack(np.meshgrid(*(np.arange(-1, n + 2) for n in cells)))) * self._spacing
            places, new = np.empty_like(at), np.ones(at.shape[:2], bool)
            if coarser is not None:
                places[1::2, 1::2], new[1::2, 1::2] = coarser[1:-1, 1:-1], False
            depths = depth(self.flat, at - 0.5)[..., None]
            with np.errstate(all="ignore"):
                places[new] = to_source(at[new] - 0.5)
                curved = np.dstack([places * depths, depths])
            straight = (at - 0.5) @ self.flat[:, :2].T + self.flat[:, 2]
            self._nodes = np.where(np.isfinite(curved), curved, straight)
            shown = ((places > -1) & (places < source) & (depths > 0)).all(2)
            if not shown.any() or self._error(shown) < tolerance * np.median(depths[shown]):
                break
            coarser, cells = places, 2 * cells

    def _error(self, shown: Mask) -> float:
        near = (sliding_window_view(shown, _TAPS + 1, axis).any(-1) for axis in (0, 1))
        bends = (np.diff(self._nodes, _TAPS, axis)[rows] for axis, rows in enumerate(near))
        return 0.01 * sum(float(np.abs(bend).max()) for bend in bends)

    def maps(self, xs: Floats, ys: Floats, origin: Floats) -> tuple[Floats, Floats]:
        """The source's x and y less `origin`, at each of these columns and rows of the canvas."""
        (across, columns), (down, rows) = self._weights(xs, 0), self._weights(ys, 1)
        nodes = self._nodes[rows, columns] @ translation(-origin).T
        layers = np.moveaxis(nodes, 2, 0) / (self.flat[2, 2] if is_affine(self.flat) else 1)
        x, y = (down @ (layer.astype(np.float32) @ across.T) for layer in layers[:2])
        if is_affine(self.flat):
            return x, y
        depths = down @ (layers[2].astype(np.float32) @ across.T)
        depths[depths <= 0] = 1e-12  # what lies beyond the horizon goes far outside
        return (x / depths).clip(-3e4, 1e9), (y / depths).clip(-3e4, 1e9)

    def _weights(self, along: Floats, axis: int) -> tuple[Floats, slice]:
        """Lagrange's, for the nodes in the slice."""
        at, taps = (along + 0.5) / self._spacing[axis] + 1, np.arange(_TAPS)
        first = np.clip(at.astype(int) - 2, 0, self._nodes.shape[1 - axis] - _TAPS)
        local = np.vander(at - first, _TAPS) @ np.linalg.inv(np.vander(taps))
        weights = np.zeros((len(at), first[-1] - first[0] + _TAPS), np.float32)
        np.put_along_axis(weights, first[:, None] - first[0] + taps, local, 1)
        return weights, slice(first[0], first[-1] + _TAPS)


class Resampler:
    """`to_source` takes the pixels of a canvas of `size` to those of a source."""

    def __init__(
        self, to_source: Transform, size: Size, source: Size, tolerance: float = EXACT_ENOUGH
    ) -> None:
        self.size, self.source, self.flat = size, source, to_source.flat
        is_flat = isinstance(to_source, Projective)
        self.lattice = None if is_flat else Lattice(to_source, size, source, tolerance)

    def tile(self, box: Box | None = None) -> "Tile":
        return Tile(self, box or (0, 0, *self.size))


class Tile:
    """One tile of a canvas. Read the source's `window`, and hand that to the methods.

    OpenCV works out positions in single precision, which a small window keeps exact.
    """

    def __init__(self, resampler: Resampler, box: Box) -> None:
        self._flat, self._lattice, self._box = resampler.flat, resampler.lattice, box
        self._size, source = (box[2] - box[0], box[3] - box[1]), np.array(resampler.source)
        corners = np.array(box)[[[0, 1], [2, 1], [0, 3], [2, 3]]] - 0.5
        self._in_front = self._flat.is_valid(corners)
        if not self._in_front.all():
            low, high = np.full(2, -1), source * self._in_front.any()
        elif self._lattice:
            xs, ys = np.linspace(corners[0], corners[3], 2 + max(self._size) // 16).T
            reach = np.reshape(self._lattice.maps(xs, ys, np.zeros(2)), (2, -1))
            slack = 1 + np.ptp(reach, axis=1).max() / len(xs)
            low, high = reach.min(1) - slack, reach.max(1) + slack
        else:
            reach = self._flat(corners)
            low, high = reach.min(0), reach.max(0)
        self._is_inside = bool(((low >= -0.5) & (high <= source - 0.5)).all())
        self._origin = np.floor(low - 1).clip(0, source - 1)
        end = np.ceil(high + 2).clip(self._origin + 1, source)
        left, top, right, bottom = np.append(self._origin, end).astype(int).tolist()
        self.window: Box = left, top, right, bottom
        self._where = cache(partial(_places, self._lattice or self._flat, box))

    def linear(
        self,
        pixels: Pixels,
        samples: Size = (1, 1),
        mirror: bool = False,
        out: Pixels | None = None,
    ) -> Pixels:
        """Beyond the source its edge repeats, or is mirrored, and so keeps its brightness."""
        where, border = (
            self._where(samples, *self._origin),
            cv2.BORDER_REFLECT_101 if mirror else cv2.BORDER_REPLICATE,
        )
        return interpolate(pixels, where, self._size, samples, border=border, out=out)

    def nearest(self, pixels: Pixels, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """Values of any type, copied bit for bit."""
        where = self._where((1, 1), *self._origin - (0 if self._lattice else _TIE))
        bits = np.ascontiguousarray(pixels).view(_SAME_WIDTH[pixels.itemsize])
        copied = interpolate(bits, where, self._size, (1, 1), cv2.INTER_NEAREST, border)
        return copied.view(pixels.dtype)

    def covered(self, usable: Mask | None = None) -> Mask:
        """Where the tile shows a usable pixel of the source, which is never beyond the horizon."""
        left, top, right, bottom = self.window
        if usable is None and self._is_inside:
            return np.ones(self._size[::-1], bool)
        usable = np.ones((bottom - top, right - left), bool) if usable is None else usable
        covered = self.nearest(usable, cv2.BORDER_CONSTANT)
        if not self._in_front.all():
            across, down, offset = self._flat.matrix[2]
            y, x = np.ogrid[self._box[1] : self._box[3], self._box[0] : self._box[2]]
            covered &= across * x > -offset - down * y
        return covered


def _places(
    to_source: Lattice | Projective, box: Box, samples: Size, *origin: float
) -> Floats | tuple[Floats, Floats]:
    if isinstance(to_source, Lattice):
        xs, ys = (
            (np.arange(box[axis] * n, box[axis + 2] * n) + 0.5) / n - 0.5
            for axis, n in enumerate(samples)
        )
        return to_source.maps(xs, ys, np.array(origin))
    from_fine = translation(box[:2]) @ enlargement(1 / samples[0], 1 / samples[1])
    matrix = translation(np.negative(origin)) @ to_source.matrix @ from_fine
    return matrix[:2] / matrix[2, 2] if to_source.is_affine else matrix  # twice as fast


def to_level(to_plane: Transform, level: int) -> Transform:
    return to_plane.then(Projective(enlargement(0.5**level, 0.5**level))) if level else to_plane
