"""Chains of vertices taken through a map, with more of them wherever it bends an edge."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import translation
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.saved_map import check_horizon
from tiepoint.vision.tabulated import tabulated

TOLERANCE = 0.05
"""How far a straight edge may lie from the curve that it stands for, in pixels."""
_PROBE_GAP = 6.0  # pixels, over which no map bends by the tolerance
_MOST_PIECES = 16  # into which probes cut an edge; a bent one is halved and probed again
_MANY = 100_000  # vertices, from which a table of the map pays
_CHAINS_AT_ONCE = 5000
CORNER_TO_CENTRE = Projective(translation([-0.5, -0.5]))


def from_corner(transform: Transform) -> Transform:
    """The same map for coordinates that count from the first pixel's corner."""
    return CORNER_TO_CENTRE.then(transform).then(CORNER_TO_CENTRE.inverse)


def keeps_axes(transform: Transform) -> bool:
    """Whether every upright rectangle stays one."""
    if not (isinstance(transform, Projective) and transform.is_affine):
        return False
    return int(np.count_nonzero(transform.matrix[:2, :2].round(9))) == 2


def mapped_chains(
    transform: Transform,
    chains: Sequence[Floats],
    has_edges: Sequence[bool],
    path: Path,
    progress: Progress,
) -> list[Floats]:
    """Each chain is n×2, n > 0. A ring repeats its first vertex. `path` is named in errors."""
    if sum(map(len, chains)) > _MANY:
        transform = tabulated(transform, TOLERANCE / 10)
    mapped: list[Floats] = []
    for first in range(0, len(chains), _CHAINS_AT_ONCE):
        progress(f"Mapping {path.name}")
        part = slice(first, first + _CHAINS_AT_ONCE)
        points, counts = np.concatenate(chains[part], dtype=float), list(map(len, chains[part]))
        if not np.isfinite(points).all():
            raise InputError(f"{path} has a vertex that is not a number.")
        check_horizon(transform, points, path)
        ends = np.cumsum(counts)
        starts_edge = np.repeat(has_edges[part], counts)
        starts_edge[ends - 1] = False
        with one_blas_thread():
            moved, follows = _subdivided(transform, points, starts_edge)
        bounds = [0, *np.searchsorted(follows, ends).tolist()]
        mapped += map(moved.__getitem__, map(slice, bounds, bounds[1:]))
    return mapped


def _subdivided(transform: Transform, points: Floats, starts_edge: Mask) -> tuple[Floats, Indices]:
    """The mapped vertices, and for each the given one that it is or follows."""
    moved, follows = transform(points), np.arange(len(points))
    if isinstance(transform, Projective):
        return moved, follows
    edges = np.flatnonzero(starts_edge)
    while len(edges := edges[_are_bent(transform, points, moved, edges)]):
        middles = (points[edges] + points[edges + 1]) / 2
        points = np.insert(points, edges + 1, middles, axis=0)
        moved = np.insert(moved, edges + 1, transform(middles), axis=0)
        follows = np.insert(follows, edges + 1, follows[edges])
        edges = ((edges + np.arange(len(edges)))[:, None] + [0, 1]).ravel()
    return moved, follows


def _are_bent(transform: Transform, points: Floats, moved: Floats, edges: Indices) -> Mask:
    """Whether the map takes any probe along each edge away from the line between its ends."""
    steps, chords = points[edges + 1] - points[edges], moved[edges + 1] - moved[edges]
    spans = np.hypot(*chords.T)
    pieces = np.ceil(np.maximum(np.hypot(*steps.T), spans) / _PROBE_GAP).clip(1, _MOST_PIECES)
    probes = pieces.astype(int) - 1
    if not probes.any():
        return np.zeros(len(edges), bool)
    own = np.repeat(np.arange(len(edges)), probes)
    shares = (np.arange(len(own)) + 1 - (probes.cumsum() - probes)[own]) / pieces[own]
    x, y = (transform(points[edges[own]] + shares[:, None] * steps[own]) - moved[edges[own]]).T
    strays = np.abs(x * chords[own, 1] - y * chords[own, 0]) > TOLERANCE * spans[own]
    return np.bincount(own[strays], minlength=len(edges)) > 0
