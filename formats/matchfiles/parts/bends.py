"""What formats need in order to hold an elastic map, or to say that they cannot."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.rasters.grid import box_around, lattice, rim_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match, bounds_of

_ACROSS = {2: 128, 3: 20}  # samples along each side, which resolve the finest field
_TABLE_PIXELS = {2: 1000, 3: 250}  # across B, where neither input has pixels of its own


def is_bent(match: Match) -> bool:
    return not isinstance(match.result.transform, Projective | None)


def pixel_of(match: Match) -> float:
    """In B's units."""
    assert match.result.transform
    if isinstance(match.b, Raster):
        return 1.0
    if isinstance(match.a, Raster):
        return match.result.transform.flat.scale_at(match.result.matched_a.mean(0))
    return float(np.ptp(bounds_of(match.b), axis=0).max()) / _TABLE_PIXELS[match.result.dimensions]


def overlap_samples(match: Match) -> tuple[Floats, Floats]:
    """Points of A and their images in B, all over the overlap and along its rim."""
    transform, bounds_a, bounds_b = match.result.transform, bounds_of(match.a), bounds_of(match.b)
    assert transform
    across = _ACROSS[match.result.dimensions]
    rim = rim_of(bounds_b, across)
    with np.errstate(all="ignore"):
        rim = transform.inverse(rim[transform.inverse.is_valid(rim)])
        rim = rim[_within(rim, bounds_a)]
        # The grid spans no more of A than it must, so that a small overlap is sampled as well.
        grid = lattice(bounds_a, across)
        seen = np.vstack([grid[_within(transform(grid), bounds_b)], rim, match.result.matched_a])
        grid = lattice(box_around(seen), across)
        a = np.vstack([grid[transform.is_valid(grid) & _within(transform(grid), bounds_b)], rim])
    a = a if len(a) > len(grid) / across else grid
    return a, transform(a)


def departure(match: Match) -> float:
    """The most by which the map and its flat part differ in the overlap, in pixels."""
    if not is_bent(match):
        return 0.0
    assert match.result.transform
    a, b = overlap_samples(match)
    squares = squared_lengths(b - match.result.transform.flat(a))
    return float(np.sqrt(squares.max())) / pixel_of(match)


def _within(points: Floats, bounds: Floats) -> Mask:
    return np.asarray(((points >= bounds[0]) & (points <= bounds[1])).all(1))
