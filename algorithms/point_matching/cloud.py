"""One point set as the search sees it: distinct points near the origin, and who is near whom."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.assignment import quick_tree
from tiepoint.algorithms.rounding import pixel_area

Complexes = NDArray[np.complexfloating]

CLOSE = 8  # neighbours that measure the local density
SMALL = 20_000  # points up to which tables and a raster of the whole set pay for themselves
_CELLS_PER_SPACING = 6
_PAINTED_CELLS = 4  # the radius within which the raster knows the nearest point
_WIDEST_RASTER = 2048
_FULL_RASTER = 150_000  # points
_LOOKUPS_PER_RING = 3  # of the nearest point alone, that cost as much


class Cloud:
    """Distinct points (n×2), also as complex numbers `z` in single precision for bulk work."""

    def __init__(self, points: Floats) -> None:
        self.points = np.ascontiguousarray(points)
        self._table: Indices = np.empty((len(points), 0), np.intp)
        self._lookups = 0

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def z(self) -> Complexes:
        return as_complex(self.points)

    @cached_property
    def tree(self) -> cKDTree:
        return quick_tree(self.points)

    @cached_property
    def shuffled(self) -> Indices:
        """The rows in a fixed random order, so that any leading part is a fair sample."""
        return np.random.default_rng(0).permutation(len(self))

    def nearest(self, positions: Floats, count: int) -> Indices:
        """The rows (m×count, or as many as there are) nearest each position, nearest first."""
        rows = self.tree.query(positions, min(count, len(self)))[1]
        return np.asarray(rows).reshape(len(positions), min(count, len(self)))

    def bounds_hold(self, positions: Floats) -> Mask:
        """Which positions (m×2) lie within the bounding box."""
        return np.asarray(((positions >= self.tree.mins) & (positions <= self.tree.maxes)).all(1))

    def rings(self, rows: Indices, count: int) -> Indices:
        """Each row itself and then its neighbours, `count` in all if there are so many."""
        count = min(count, len(self))
        if count > self._table.shape[1]:
            if len(self) > SMALL or (count > CLOSE + 1 and 2 * len(rows) < len(self)):
                distinct, places = np.unique(rows, return_inverse=True)
                return self.nearest(self.points[distinct], count)[places]
            self.tabulate(max(count, CLOSE + 1))
        return self._table[rows, :count]

    def neighbour_offsets(self, rows: Indices) -> Complexes:
        """From each row to its six nearest neighbours (m×6), which show lines and rows."""
        return self.z[self.rings(rows, 7)[:, 1:]] - self.z[rows, None]

    def tabulate(self, count: int) -> None:
        """Work out every point's ring now, rather than once for each width that is asked for."""
        self._table = self.nearest(self.points, count)

    def density(self, rows: Indices) -> Floats:
        """Points per unit area around each of the rows."""
        return self._densities[rows] if self._tables_pay(len(rows)) else self._measure_density(rows)

    def _tables_pay(self, lookups: int) -> bool:
        """A large set makes its tables only once asking the tree has cost as much as they would."""
        self._lookups += lookups
        return len(self) <= SMALL or self._lookups > len(self)

    @cached_property
    def _densities(self) -> Floats:
        return self._measure_density(np.arange(len(self)))

    def _measure_density(self, rows: Indices) -> Floats:
        ring = self.rings(rows, CLOSE + 1)
        reach = self.points[ring[:, -1]] - self.points[rows]
        return np.asarray((ring.shape[1] - 1.5) / (np.pi * squared_lengths(reach)), np.float32)

    @cached_property
    def spacing(self) -> float:
        """The side of the square that a typical point has to itself."""
        densities = np.sort(self.density(self.shuffled[:500]))
        return float(densities[len(densities) // 2] ** -0.5)

    @cached_property
    def pixel_area(self) -> float:
        return pixel_area(self.points)

    def snap(self, z: Complexes, usual_density: Floats) -> tuple[Complexes, Floats]:
        """The point nearest each position and the density there, quickly and roughly.

        The point is arbitrary if none is within half a spacing. Without tables, a set gives back
        the density that it was given, which would cost too much to measure.
        """
        if not self._tables_pay(z.size // _LOOKUPS_PER_RING) or len(self) > _FULL_RASTER:
            reach = self.spacing * _PAINTED_CELLS / _CELLS_PER_SPACING
            found = self.tree.query(np.nan_to_num(as_points(z)), distance_upper_bound=reach)[1]
            return self.z.take(found, mode="clip"), usual_density
        rows = self._raster.take(self._cells(z))
        return self.z.take(rows), self._densities.take(rows)

    @cached_property
    def _raster_side(self) -> int:
        cells = np.ptp(self.points, axis=0).max() * _CELLS_PER_SPACING / self.spacing
        return min(1 << math.ceil(math.log2(cells + 4 * _PAINTED_CELLS)), _WIDEST_RASTER)

    def _cells(self, z: Complexes) -> Indices:
        """The raster wraps round, so that stray points cost no memory and no bounds are checked."""
        scaled = np.rint(as_points(z) * (_CELLS_PER_SPACING / self.spacing))
        wrapped = scaled.astype(np.int32) & (self._raster_side - 1)
        return np.asarray(wrapped[..., 0] + wrapped[..., 1] * self._raster_side)

    @cached_property
    def _raster(self) -> Indices:
        """A lookup table of nearest points, some fifty times faster to ask than the tree."""
        raster = np.zeros(self._raster_side**2, np.intp)
        raster[self._cells(self.z + _BRUSH[:, None] * self.spacing)] = np.arange(len(self))
        return raster


def as_complex(points: Floats) -> Complexes:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(z: Complexes) -> Floats:
    return np.ascontiguousarray(z, np.complex64)[..., None].view(np.float32)


def squared(z: Complexes) -> Floats:
    return np.asarray(z.real * z.real + z.imag * z.imag)


def _brush() -> Complexes:
    """The offsets that each point paints, farthest first so that the nearest point paints last."""
    steps = np.arange(-_PAINTED_CELLS, _PAINTED_CELLS + 1)
    offsets = (steps + 1j * steps[:, None]).ravel()
    offsets = offsets[np.argsort(-np.abs(offsets), kind="stable")]
    return (offsets[np.abs(offsets) < _PAINTED_CELLS] / _CELLS_PER_SPACING).astype(np.complex64)


_BRUSH = _brush()
