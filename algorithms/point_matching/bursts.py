"""Localisation microscopy lists each emitter many times, as it blinks. One row stands for all."""

import numpy as np
from scipy.sparse import coo_array

from tiepoint.algorithms.arrays import BALL, Floats, Indices, first_of_each, squared_lengths
from tiepoint.algorithms.assignment import quick_tree
from tiepoint.algorithms.point_matching.point_set import PointSet

_CROWDED = 0.25  # the local spacing, against that of as many points spread evenly
_POINT_LIKE = 1.5  # times as many occupied cells at half the size: 2 for lines, and 4 for areas
_FEWEST_BURSTS = 10
_SMALLEST_BURST = 3  # points; fewer are background, or too imprecise
_CELLS_PER_LINK = 2


def one_per_burst(points: PointSet) -> PointSet:
    """Only the row nearest the centre of each burst; or the same set, if it has no bursts."""
    cloud = points.cloud
    if len(cloud) < _FEWEST_BURSTS * _SMALLEST_BURST:
        return points
    # Half the points lie within a radius of 1.
    even_spacing = (2 * BALL[cloud.dimensions] / len(cloud)) ** (1 / cloud.dimensions)
    if cloud.spacing > _CROWDED * even_spacing or not (link := _width(cloud.points, cloud.spacing)):
        return points
    bursts = _linked(cloud.points, link)
    sizes = np.bincount(bursts)
    centres = np.column_stack([np.bincount(bursts, axis) / sizes for axis in cloud.points.T])
    order = np.argsort(squared_lengths(cloud.points - centres[bursts]), kind="stable")
    central = order[first_of_each(bursts[order])]
    return points.only(central[sizes[bursts[central]] >= _SMALLEST_BURST])


def _cells(points: Floats, side: float) -> tuple[Indices, Indices]:
    """One row in each occupied cell of a grid, and each row's cell."""
    keys = np.floor(points / side) @ [1, 1j, 2.0**26][: points.shape[1]]
    _, firsts, cells = np.unique(keys, True, True)
    return firsts, cells


def _width(points: Floats, side: float) -> float | None:
    """By box counting: the smallest scale at which the set looks like separate points again."""
    finer = len(_cells(points, side)[0])
    while finer >= _FEWEST_BURSTS:
        coarser = len(_cells(points, 2 * side)[0])
        if finer < _POINT_LIKE * coarser and _SMALLEST_BURST * coarser < len(points):
            return side / 2
        side, finer = 2 * side, coarser
    return None


def _linked(points: Floats, link: float) -> Indices:
    """Each point's group under single linkage. Cells keep the cost of a huge burst down."""
    from scipy.sparse.csgraph import connected_components

    firsts, cells = _cells(points, link / _CELLS_PER_LINK)
    edges = quick_tree(points[firsts]).query_pairs(link, output_type="ndarray")
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(firsts),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][cells])
