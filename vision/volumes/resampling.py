"""Drawing a stack through a map of space, block by block, so that little of it is held at once."""

import math
from itertools import product

import numpy as np
from scipy import ndimage

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.transform import Projective, Transform

_BLOCK = 192  # voxels along x and y
_MOST_READ = 2**23  # voxels of the source, for one block
_CELLS = 64  # along each axis, between whose corners a curved map is taken to be linear
_SHRINKS = 1.5  # source voxels to a step, from which on they are averaged


class VolumeResampler:
    """`back` takes (x, y, z) of a grid of this `size` to the stack's."""

    def __init__(self, back: Transform, size: tuple[int, int, int], nodata: float | None) -> None:
        self._back, self._size, self._nodata = back, size, nodata
        is_flat = isinstance(back, Projective)
        self._cell = np.array(size) if is_flat else np.maximum(np.array(size) // _CELLS, 1)
        steps = np.linalg.norm(back.flat.matrix[:3, :3], axis=1)[::-1]
        self._blur = np.where(steps > _SHRINKS, np.sqrt(np.maximum(steps**2 - 1, 0) / 12), 0)

    def slab(self, stack: Pixels, slices: range, nearest: bool) -> Pixels:
        """Those slices of the grid, from a Z×H×W stack that may be lazy."""
        width, height, _ = self._size
        slab = np.full((len(slices), height, width), self._nodata or 0, stack.dtype)
        self.draw(slab, stack, slices.start, nearest)
        return slab

    def draw(self, slab: Pixels, stack: Pixels, first: int, nearest: bool) -> None:
        """Into the grid's slices from the `first` on, but only where the stack covers them."""
        for top, left in product(*(range(0, side, _BLOCK) for side in slab.shape[1:])):
            target = slab[:, top : top + _BLOCK, left : left + _BLOCK]
            self._fill(target, stack, self._places((first, top, left), target.shape), nearest)

    def _places(self, corner: tuple[int, int, int], shape: tuple[int, ...]) -> Floats:
        """Where a block's voxels lie in the stack, z first: 3×shape."""
        knots = [
            np.linspace(0, side - 1, 1 + math.ceil((side - 1) / cell))
            for side, cell in zip(shape, self._cell[::-1], strict=True)
        ]
        lattice = np.stack(np.meshgrid(*knots, indexing="ij"), -1) + corner
        places = np.moveaxis(self._back(lattice[..., ::-1])[..., ::-1], -1, 0)
        for side, at in zip(shape, knots, strict=True):
            hats = np.array([np.interp(np.arange(side), at, one) for one in np.eye(len(at))])
            places = np.tensordot(places, hats, (1, 0))
        return places

    def _fill(self, target: Pixels, stack: Pixels, places: Floats, nearest: bool) -> None:
        inside = np.ones(target.shape, bool)
        for along, side in zip(places, stack.shape, strict=True):
            inside &= (along >= -0.5) & (along < side - 0.5)
        if not inside.any():
            return
        margin = np.ceil(3 * self._blur * (not nearest))
        low = np.maximum(np.floor(places.min((1, 2, 3))) - margin, 0).astype(int)
        high = np.minimum(np.ceil(places.max((1, 2, 3))) + margin + 1, stack.shape).astype(int)
        if math.prod(high - low) > _MOST_READ and target.size > 1:
            axis = int(np.argmax(target.shape))
            halves = np.array_split(target, 2, axis), np.array_split(places, 2, axis + 1)
            for half, its_places in zip(*halves, strict=True):
                self._fill(half, stack, its_places, nearest)
            return
        source = np.asarray(stack[tuple(map(slice, low, high))])
        places = places - low[:, None, None, None]
        if nearest:
            cells = np.floor(places + 0.5).astype(np.intp)
            values = source.ravel()[np.ravel_multi_index(tuple(cells), source.shape, mode="clip")]
        else:
            values = self._interpolated(source, places)
        np.copyto(target, values, "unsafe", inside)

    def _interpolated(self, source: Pixels, places: Floats) -> Pixels:
        """Linearly, after averaging if the map shrinks. Missing values take no part."""
        kind, nodata = source.dtype, self._nodata
        known = np.isfinite(source) if nodata is None else np.isfinite(source) & (source != nodata)

        def sampled(values: Pixels) -> Floats:
            values = values.astype(np.result_type(kind, np.float32), copy=False)
            smooth = ndimage.gaussian_filter(values, self._blur) if self._blur.any() else values
            return np.asarray(ndimage.map_coordinates(smooth, places, order=1, mode="nearest"))

        if known.all():
            values = sampled(source)
        else:
            weights = sampled(known)
            values = sampled(np.where(known, source, 0)) / np.maximum(weights, 0.5)
            values[weights < 0.5] = np.nan if nodata is None else nodata
        return values if kind.kind == "f" else np.rint(values)
