"""Landmarks for programs that pass a thin-plate spline through every one that is switched on."""

from itertools import product
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, lengths_of
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import IMPORTED
from tiepoint.formats.matchfiles.parts.bends import is_bent, overlap_samples, pixel_of
from tiepoint.formats.matchfiles.parts.common import converted, required_pairs
from tiepoint.formats.records import ControlPoints, Match

_TOLERANCE = 0.2  # pixels, at the samples
_MOST = 5000  # landmarks; the programs solve a dense system of this size
_GROWTH = 0.2  # share of the landmarks that a round may add


def landmarks_for(
    match: Match, path: Path, for_a: Floats, for_b: Floats, progress: Progress
) -> ControlPoints:
    """The pairs in a program's coordinates or, for an elastic map, points on the map.

    A spline through the pairs would follow their noise, so a person's list follows, switched off.
    """
    pairs = required_pairs(match, path)
    if not is_bent(match):
        return converted(pairs, for_a, for_b)
    a, b = points_on_map(match, path, (for_a, for_b), _TOLERANCE, progress)
    count, names = len(a), [f"Map-{i}" for i in range(len(a))]
    if match.listed or match.result.route == IMPORTED:
        a, b = np.vstack([a, pairs.a]), np.vstack([b, pairs.b])
        for i, (name, enabled) in enumerate(zip(pairs.names, pairs.enabled, strict=True)):
            names.append((name or f"Pt-{i}") + ("" if enabled else " (disabled)"))
    sampled = ControlPoints(a, b, np.arange(len(a)) < count, tuple(names))
    return converted(sampled, for_a, for_b)


def points_on_map(
    match: Match, path: Path, spaces: tuple[Floats, Floats], tolerance: float, progress: Progress
) -> tuple[Floats, Floats]:
    """In A and in B: enough for a spline between those spaces to follow it to so many pixels."""
    a, b = overlap_samples(match)
    if (rows := _chosen(match, a, b, spaces, tolerance, progress)) is None:
        raise InputError(
            f"{path} would need over {_MOST} landmarks to follow this map. Raise its stiffness, "
            "or export the displacement field or the warped image."
        )
    return a[rows], b[rows]


def _chosen(
    match: Match,
    a: Floats,
    b: Floats,
    spaces: tuple[Floats, Floats],
    tolerance: float,
    progress: Progress,
) -> Indices | None:
    """Add the samples that the splines miss most. BigWarp fits from B to A, and GDAL both ways."""
    from scipy.interpolate import RBFInterpolator

    assert match.result.transform
    slopes, pixel = match.result.transform.jacobian(a), pixel_of(match)
    in_a, in_b = apply(spaces[0], a), apply(spaces[1], b)
    # Each direction's misses are measured in B's pixels.
    directions = (
        (in_a, in_b, np.linalg.inv(spaces[1][:-1, :-1])),
        (in_b, in_a, slopes @ np.linalg.inv(spaces[0][:-1, :-1])),
    )
    rows = np.unique((a @ np.array([*product((1, -1), repeat=a.shape[1])]).T).argmax(0))
    rows = np.union1d(rows, np.abs(a - a.mean(0)).sum(1).argmin())
    while len(rows) <= _MOST:
        progress("Choosing landmarks")
        misses = np.zeros(len(a))
        for source, target, to_b in directions:
            unit = (source - source.mean(0)) / np.ptp(source, axis=0).max()
            try:
                off = RBFInterpolator(unit[rows], target[rows])(unit) - target
            except np.linalg.LinAlgError:  # the map tears, as a projection does at its edge
                return None
            misses = np.maximum(misses, np.linalg.norm(to_b @ off[..., None], axis=(1, 2)) / pixel)
        if misses.max() <= tolerance:
            return rows
        rows = np.append(rows, _peaks(a, misses / tolerance, len(rows)))
    return None


def _peaks(points: Floats, misses: Floats, placed: int) -> Indices:
    """The worst points that miss by over 1, no closer to each other than the landmarks are."""
    apart = (np.ptp(points, axis=0).prod() / placed) ** (1 / points.shape[1])
    left, peaks = np.flatnonzero(misses > 1), list[int]()
    while len(left) and len(peaks) <= _GROWTH * placed:
        peaks.append(left[misses[left].argmax()])
        left = left[lengths_of(points[left] - points[peaks[-1]]) > apart]
    return np.array(peaks)
