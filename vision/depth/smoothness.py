"""Whether a map would do: a fundamental matrix also suits any bend that goes one way."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.epipolar.planes import OFF_PLANE, shared_lengths
from tiepoint.vision.neighbours import nearest

_SAMPLE, _NEIGHBOURS = 500, 14
_ROUGH = 0.03  # share of the pairs
_STEPS = 0.012  # share of the pairs that lie beside an outline or a crease, in a scene with depth
_BEYOND_SCATTER = 6  # times the typical pair's miss, which a step must exceed
_ALONG_ROWS = (1 / 50, 1)  # scales the axes so that a pair's neighbours lie in its own rows
_SEARCHED = 12  # tolerances across which a false pair lands


def is_smooth(fit: EpipolarFit, is_deep: bool) -> bool:
    """Whether nearly all pairs follow their neighbours and, which costs more, an elastic map.

    In deep relief even a slight crease counts, as between two walls. The rows of a scan may sway
    too fast for the map, but then each pair follows the others in its row.
    """
    if len(rows := _sample(fit)) <= _NEIGHBOURS:
        return False
    some, misses = fit.take(rows), _local_misses(fit.a, fit.b, rows)
    scatter = np.median(shared_lengths(fit.geometry.plane, some.a, misses))
    step = max(OFF_PLANE * fit.tolerance, _BEYOND_SCATTER * float(scatter))
    parallax = fit.b - fit.geometry.plane(fit.a)
    by_rows = (_local_misses(ends * _ALONG_ROWS, parallax, rows) for ends in (fit.a, fit.b))
    if not is_deep and any(_share_beyond(some, each, step) < _STEPS for each in by_rows):
        return True
    is_rough = _share_beyond(some, misses, step) > _STEPS
    return not is_rough and _share_off_elastic(some) < (_STEPS if is_deep else _ROUGH)


def is_bent(fit: EpipolarFit) -> bool:
    """Whether many pairs miss their lines, and an elastic map suits more of them than those do."""
    rows, far = _sample(fit), OFF_PLANE * fit.tolerance
    some = fit.take(rows)
    off_lines = float((some.distances > far).mean())
    if off_lines < _ROUGH or len(rows) <= _NEIGHBOURS:
        return False
    is_rough = _share_beyond(some, _local_misses(fit.a, fit.b, rows), far) > 2 * off_lines + _ROUGH
    return not is_rough and _share_off_elastic(some) < off_lines


def _share_off_elastic(fit: EpipolarFit) -> float:
    from tiepoint.algorithms.elastic.fitting import fit_elastic, reweighted

    elastic = fit_elastic(fit.a, fit.b)
    for _ in range(2):
        elastic = elastic.with_weights(*reweighted(elastic, (_SEARCHED * fit.tolerance) ** -2))
    return _share_beyond(fit, elastic.residuals, OFF_PLANE * fit.tolerance)


def _share_beyond(fit: EpipolarFit, misses: Floats, distance: float) -> float:
    return float((shared_lengths(fit.geometry.plane, fit.a, misses) > distance).mean())


def _sample(fit: EpipolarFit) -> Indices:
    return np.arange(0, len(fit.a), 1 + len(fit.a) // _SAMPLE)


def _local_misses(a: Floats, b: Floats, rows: Indices) -> Floats:
    """By how much a quadratic through their neighbours misses some of the pairs."""
    gaps, near = nearest(a, a[rows], _NEIGHBOURS + 1)
    near = near[:, 1:]
    x, y = ((a[near] - a[rows, None]) / gaps[:, -1:, None]).transpose(2, 0, 1)
    design = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    normal = design @ design.mT + 1e-6 * np.eye(6)
    return np.asarray(np.linalg.solve(normal, design @ (b[near] - b[rows, None]))[:, 0])
