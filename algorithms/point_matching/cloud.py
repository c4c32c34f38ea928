"""One point set as the search sees it: distinct points near the origin, and who is near whom."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from tiepoint.algorithms.arrays import BALL, Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.assignment import quick_tree
from tiepoint.algorithms.point_matching.spatial.grain import Grain, grain_of
from tiepoint.algorithms.rounding import pixel_area

Complexes = NDArray[np.complexfloating]
Bulk = NDArray[Any]
"""Vectors in single precision, for bulk work: complex numbers in the plane, and 3×… in space."""

CLOSE = 8  # neighbours that measure the local density
SMALL = 20_000  # points up to which tables and a raster of the whole set pay for themselves
_CELLS_PER_SPACING = 6
_PAINTED_CELLS = 4  # the radius within which the raster knows the nearest point
_WIDEST_RASTER = 2048
_FULL_RASTER = {2: 150_000, 3: 20_000}  # points
_STRIDES = (1_299_721, 15_485_867)  # any that keep nearby cells apart
_LOOKUPS_PER_RING = 3  # of the nearest point alone, that cost as much


class Cloud:
    """Distinct points (n×d), and the same as `z` for bulk work."""

    def __init__(self, points: Floats) -> None:
        self.points = np.ascontiguousarray(points)
        self.dimensions: int = points.shape[1]
        self._table: Indices = np.empty((len(points), 0), np.intp)
        self._lookups = 0

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def z(self) -> Bulk:
        if self.dimensions == 2:
            return as_complex(self.points)
        return np.ascontiguousarray(self.points.T, np.float32)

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
        """Which positions (m×d) lie within the bounding box."""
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

    def neighbour_offsets(self, rows: Indices) -> Bulk:
        """From each row to its six nearest neighbours (m×6), which show lines and rows."""
        return self.offsets(self.rings(rows, 7)[:, 1:], rows[:, None])

    def offsets(self, rows: Indices, origins: Indices) -> Bulk:
        """From some points to others. The two arrays of rows have equally many axes."""
        return np.asarray(self.z.take(rows, -1) - self.z.take(origins, -1))

    def tabulate(self, count: int) -> None:
        """Work out every point's ring now, rather than once for each width that is asked for."""
        if min(count, len(self)) > self._table.shape[1]:
            self._table = self.nearest(self.points, count)

    def density(self, rows: Indices) -> Floats:
        """One over the squared spacing around each row: in the plane, points per unit area."""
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
        in_unit_ball = (ring.shape[1] - 1.5) / BALL[self.dimensions]
        return np.asarray(
            in_unit_ball ** (2 / self.dimensions) / squared_lengths(reach), np.float32
        )

    def per_volume(self, density: Floats) -> Floats:
        """A `density` as points per unit area or volume."""
        return density if self.dimensions == 2 else density * np.sqrt(density)

    @cached_property
    def spacing(self) -> float:
        """The side of the square or cube that a typical point has to itself."""
        densities = np.sort(self.density(self.shuffled[:500]))
        return float(densities[len(densities) // 2] ** -0.5)

    @cached_property
    def pixel_area(self) -> float:
        return pixel_area(self.points)

    @cached_property
    def grain(self) -> Grain:
        return grain_of(as_points(self.neighbour_offsets(self.shuffled[:250])))

    def snap(self, z: Bulk, usual_density: Floats) -> tuple[Bulk, Floats]:
        """The point nearest each position and the density there, quickly and roughly.

        The point is arbitrary if none is within half a spacing. Without tables, a set gives back
        the density that it was given, which would cost too much to measure.
        """
        is_too_large = len(self) > _FULL_RASTER[self.dimensions]
        if is_too_large or not self._tables_pay(z.size // _LOOKUPS_PER_RING):
            reach = self.spacing * _PAINTED_CELLS / _CELLS_PER_SPACING
            found = self.tree.query(np.nan_to_num(as_points(z)), distance_upper_bound=reach)[1]
            return self.z.take(found, -1, mode="clip"), usual_density
        rows = self._raster.take(self._cells(z))
        return self.z.take(rows, -1), self._densities.take(rows)

    @cached_property
    def _raster_side(self) -> int:
        if self.dimensions == 2:
            cells = np.ptp(self.points, axis=0).max() * _CELLS_PER_SPACING / self.spacing
        else:
            cells = math.sqrt(len(self) * _CELLS_PER_SPACING**3)
        return min(1 << math.ceil(math.log2(cells + 4 * _PAINTED_CELLS)), _WIDEST_RASTER)

    def _cells(self, z: Bulk) -> Indices:
        """The raster wraps round, so that stray points cost no memory and no bounds are checked."""
        if self.dimensions == 3:  # hashed, as a slab or a shell leaves most of its box empty
            cells = np.rint(z * (_CELLS_PER_SPACING / self.spacing)).astype(np.int32)
            hashed = cells[0] + cells[1] * _STRIDES[0] + cells[2] * _STRIDES[1]
            return np.asarray(hashed & (self._raster_side**2 - 1))
        scaled = np.rint(as_points(z) * (_CELLS_PER_SPACING / self.spacing))
        wrapped = scaled.astype(np.int32) & (self._raster_side - 1)
        return np.asarray(wrapped[..., 0] + wrapped[..., 1] * self._raster_side)

    @cached_property
    def _raster(self) -> Indices:
        """A lookup table of nearest points, some fifty times faster to ask than the tree."""
        raster = np.zeros(self._raster_side**2, np.intp)
        painted = self.z[..., None, :] + _brush(self.dimensions)[..., None] * self.spacing
        raster[self._cells(painted)] = np.arange(len(self))
        return raster


def as_complex(points: Floats) -> Complexes:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(z: Bulk) -> Floats:
    if z.dtype.kind != "c":
        return np.moveaxis(z, 0, -1)
    return np.ascontiguousarray(z, np.complex64)[..., None].view(np.float32)


def squared(z: Bulk) -> Floats:
    if z.dtype.kind != "c":
        return np.asarray(np.einsum("i...,i...->...", z, z))
    return np.asarray(z.real * z.real + z.imag * z.imag)


@cache
def _brush(dimensions: int) -> Bulk:
    """The offsets that each point paints, farthest first so that the nearest point paints last."""
    steps = np.indices((2 * _PAINTED_CELLS + 1,) * dimensions).reshape(dimensions, -1)[::-1].T
    lengths = squared_lengths(offsets := steps.astype(float) - _PAINTED_CELLS)
    order = np.argsort(-lengths, kind="stable")
    return Cloud(offsets[order[lengths[order] < _PAINTED_CELLS**2]] / _CELLS_PER_SPACING).z
