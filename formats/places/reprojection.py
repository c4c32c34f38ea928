"""The map between two inputs that their own coordinates state."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, as_positions
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.places.place import place_of
from tiepoint.formats.rasters.grid import Grid, lattice
from tiepoint.formats.records import Source, bounds_of, grid_of

_FLAT = 0.02  # pixels of the coarser image, by which a matrix may miss the projections
_MOST_SQUEEZE = 100
_STEP = 0.5  # pixels, for differences


@dataclass(frozen=True, eq=False)
class Reprojection(Transform):
    source: Grid = field(repr=False)
    target: Grid = field(repr=False)
    nearest: Projective
    """Over the smaller of the two. It also serves where a projection does not reach."""

    def __call__(self, points: ArrayLike) -> Floats:
        at = as_positions(points, 2)
        exact = across(self.source, self.target, at)
        return np.where(np.isnan(exact), self.nearest(at), exact)

    @cached_property
    def inverse(self) -> "Reprojection":
        return Reprojection(self.target, self.source, self.nearest.inverse)

    @property
    def flat(self) -> Projective:
        return self.nearest

    def jacobian(self, at: Floats) -> Floats:
        ends = self(at[..., None, None, :] + _STEP * np.array([np.eye(2), -np.eye(2)]))
        return np.asarray((ends[..., 0, :, :] - ends[..., 1, :, :]).mT / (2 * _STEP))


def across(source: Grid, target: Grid, points: Floats) -> Floats:
    """The target's points with the same coordinates as these of the source; NaN if it has none."""
    start, end = place_of(source), place_of(target)
    assert start and end  # noqa: PT018
    return end.points(start.coordinates(points), start.system)


def stated_map(a: Source, b: Source) -> Transform | None:
    """None unless both say where they are, and the smaller lies within the other's projection."""
    grid_a, grid_b = grid_of(a), grid_of(b)
    if not (grid_a and grid_b and grid_a.is_placed and grid_b.is_placed):
        return None
    if not (place := place_of(grid_a)) or not place.is_comparable(place_of(grid_b)):
        return None
    in_a, in_b = lattice(bounds_of(a)), lattice(bounds_of(b))
    seen = [(in_a, across(grid_a, grid_b, in_a)), (across(grid_b, grid_a, in_b), in_b)]
    whole = [pairs for pairs in seen if np.isfinite(pairs).all() and all(map(_area, pairs))]
    if not whole:
        return None
    start, end = min(whole, key=lambda pairs: _area(pairs[1]))
    affine = Projective(fit(Model.AFFINE, start, end))
    if np.linalg.cond(affine.matrix[:2, :2]) > _MOST_SQUEEZE:  # as longitudes are around a pole
        return None
    tolerance = _FLAT * max(1, affine.scale_at(start[0]))
    if np.abs(affine(start) - end).max() < tolerance:
        return affine
    return Reprojection(grid_a, grid_b, affine)


def _area(points: Floats) -> float:
    """Up to a factor; zero for points on a line."""
    spread = np.cov(points.T)
    return float(np.sqrt(max(np.linalg.det(spread) - 1e-10 * np.trace(spread) ** 2, 0)))
