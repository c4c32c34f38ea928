"""A caller's rows, and the way between them and the cloud that is searched."""

import math
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching.cloud import Cloud

MOST_POINTS = 5_000_000
_FARTHEST = 1e6  # typical radii; a point beyond is a code for "missing", and would overflow
_WIDEST = 1e60  # its fourth power is still a float
FLAT = 1e-10  # variance, in squared typical radii, across points that lie on a line or plane


class PointSet:
    """Rows with a missing value are left out, and duplicates become one point.

    The cloud's order depends on positions alone. So shuffled rows give the same search, and
    neighbours lie close in memory, which makes a million points several times faster.
    """

    def __init__(self, given: Floats, strength: Floats | None, name: str) -> None:
        _check(given, strength, name)
        self.given, self.name = given, name
        self.dimensions: int = given.shape[1]
        axes = np.array(given.T, float, order="C")
        rows = np.flatnonzero(np.isfinite(axes).all(0))
        axes = axes.take(rows, 1)
        self.centre = np.array([_middle(axis) for axis in axes])
        axes -= self.centre[:, None]
        radii = np.hypot.reduce(axes)
        self.size = _middle(radii[radii > 0]) or 1.0
        if not 1 / _WIDEST < self.size < _WIDEST:
            raise InputError(
                f"{name} spans {self.size:.0e}, too extreme to compute with. Rescale it."
            )
        axes /= self.size
        order = _in_strips(axes)
        order = order[(radii < _FARTHEST * self.size)[order]]
        axes, self.rows = axes.take(order, 1), rows[order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (axes[:, 1:] != axes[:, :-1]).any(0)
        self._firsts = np.flatnonzero(is_new)
        self.places: Indices = is_new.cumsum() - 1
        """For each of the usable `rows`, its point in the cloud."""
        self.cloud = Cloud(np.stack([axis[is_new] for axis in axes], 1))
        self.strength = None if strength is None else strength[self.rows[is_new]]

    @property
    def spacing(self) -> float:
        """The cloud's, in the caller's units."""
        return self.cloud.spacing * self.size

    def without(self, rows: Indices) -> "PointSet":
        given = self.given.astype(float)
        given[rows] = np.nan
        return PointSet(given, None, self.name)

    def thinned(self, count: int) -> "PointSet":
        """Only the strongest points, if there are strengths."""
        return self if self.strength is None else self.only(self.strongest(count))

    def only(self, places: Indices) -> "PointSet":
        return self.without(np.delete(np.arange(len(self.given)), self.row_of(places)))

    def to_cloud(self, positions: Floats) -> Floats:
        return np.asarray((positions - self.centre) / self.size)

    def from_cloud(self, positions: Floats) -> Floats:
        return np.asarray(positions * self.size + self.centre)

    def mapped(self, places: Indices, matrix: Floats, other: "PointSet") -> Floats:
        """Where in the other's cloud a map in the caller's units puts these points of this one."""
        return other.to_cloud(apply(matrix, self.from_cloud(self.cloud.points[places])))

    def row_of(self, places: Indices) -> Indices:
        """The caller's row for each point of the cloud; of duplicates, the first."""
        if len(self._firsts) == len(self.rows):
            return np.asarray(self.rows[places])
        return np.asarray(np.minimum.reduceat(self.rows, self._firsts)[places])

    def are_among(self, rows: Indices) -> Mask:
        """For each point of the cloud, whether it is at one of these rows of the caller's."""
        is_listed, is_among = np.zeros(len(self.given), bool), np.zeros(len(self.cloud), bool)
        is_listed[rows] = True
        is_among[self.places[is_listed[self.rows]]] = True
        return is_among

    def is_flat(self) -> bool:
        """Whether the points lie on one line or, in space, in one plane."""
        return least_variance(self.cloud.points) < FLAT

    def strongest(self, count: int) -> Indices:
        """Points of the cloud, strongest first; in no telling order if there are no strengths."""
        return self._by_strength[:count]

    @cached_property
    def _by_strength(self) -> Indices:
        if self.strength is None:
            return self.cloud.shuffled
        return np.argsort(-self.strength, kind="stable")


def least_variance(points: Floats) -> float:
    """The variance of points (n×d) in the direction in which it is smallest."""
    centred = points - points.mean(0)
    return float(np.linalg.eigvalsh(centred.T @ centred)[0] / len(points))


def _in_strips(axes: Floats) -> Indices:
    """An order of points (d×n) along strips, which depends on their positions alone."""
    count = axes.shape[1]
    if len(axes) == 2:
        return np.argsort(4 * np.floor(axes[1] * (math.sqrt(count) / 16)) + np.arctan(axes[0]))
    strips = np.floor(axes[1:] * (count ** (1 / 3) / 8))
    # Whole voxels tie in any one coordinate, and duplicates must end up side by side.
    along = axes[0] + axes[1] / math.pi**3 + axes[2] / math.e**5
    return np.argsort(4 * (strips[0] + 64 * strips[1]) + np.arctan(along))


def _middle(values: Floats) -> float:
    half = len(values) // 2
    return float(np.partition(values, half)[half]) if len(values) else 0.0


def _check(points: Floats, strength: Floats | None, name: str) -> None:
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(
            f"{name} must be rows of (x, y) or (x, y, z), but its shape is {points.shape}."
        )
    if len(points) > MOST_POINTS:
        raise InputError(
            f"{name} has {len(points):,} points, and the limit is {MOST_POINTS:,}. "
            "Keep the strongest, or match one region at a time."
        )
    if strength is not None and strength.shape != (len(points),):
        raise InputError(f"{name} has {len(points)} points but {strength.size} strengths.")
