"""A match's pairs, moved onto points that other matches of the same images have used.

Each match picks its own corners, but a reconstruction can only place a third image by points that
it shares with two others.
"""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.epipolar.geometry import sampson_distances
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.vision.tracking import locate

_REACH = 0.006  # of an image's longer side, within which a point is taken to be on one surface
_SAME = 0.7  # pixels
_EXACT = 1e-6


def on_tracks(match: Match, pairs: Floats, known: tuple[Floats, Floats]) -> Floats:
    """`pairs` is 2×n×2. One near a known point takes that point, and its partner is measured."""
    result = match.result
    forward = result.epipolar.plane if result.epipolar else result.transform
    if forward is None or not isinstance(match.a, Raster) or not isinstance(match.b, Raster):
        return pairs
    planes = match.a.plane(*match.planes[0]), match.b.plane(*match.planes[1])
    linked, is_free = pairs.copy(), np.ones(pairs.shape[1], bool)
    for side, transform in enumerate((forward, forward.inverse)):
        here, there = pairs[side], pairs[1 - side]
        untaken = np.delete(known[side], _neighbours(linked[side][~is_free], known[side])[1], 0)
        rows, partners = _neighbours(here, untaken, _REACH * max(planes[side].size))
        rows, anchors = rows[is_free[rows]], untaken[partners[is_free[rows]]]
        is_there = np.abs(anchors - here[rows]).sum(1) < _EXACT
        is_free[rows[is_there]] = False
        rows, anchors = rows[~is_there], anchors[~is_there]
        if not len(rows):
            continue
        guesses = there[rows] + transform(anchors) - transform(here[rows])
        measured = locate(planes[side], planes[1 - side], transform, anchors, guesses)
        if measured is None:
            continue
        found = np.array([measured, anchors] if side else [anchors, measured])
        is_sound = np.isfinite(measured).all(1)
        if result.epipolar:
            new, old = (sampson_distances(result.epipolar.fundamental, *x) for x in (found, pairs))
            is_sound &= new <= old.max()
        linked[:, rows[is_sound]], is_free[rows[is_sound]] = found[:, is_sound], False
    for points, others in zip(linked, known, strict=True):
        rows, partners = _neighbours(points, others)
        points[rows] = others[partners]
    return linked


def _neighbours(points: Floats, others: Floats, reach: float = _SAME) -> tuple[Indices, Indices]:
    """The rows of each that are each other's nearest."""
    if not (len(points) and len(others)):
        return np.empty(0, int), np.empty(0, int)
    distances, nearest = nearest_rows(others, points)
    is_mutual = nearest_rows(points, others)[1][nearest] == np.arange(len(points))
    rows = np.flatnonzero(is_mutual & (distances < reach))
    return rows, nearest[rows]
