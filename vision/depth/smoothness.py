"""Whether a map would do: a fundamental matrix also suits any bend that goes one way."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.elastic.fitting import fit_elastic, reweighted
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.epipolar.planes import OFF_PLANE, shared_lengths

_SAMPLE, _NEIGHBOURS = 500, 14
_ROUGH = 0.03  # share of the pairs
_SEARCHED = 12  # tolerances across which a false pair lands


def is_smooth(fit: EpipolarFit, tolerance: float) -> bool:
    """Whether nearly all pairs follow their neighbours and, which costs more, an elastic map."""
    rows = np.arange(0, len(fit.a), 1 + len(fit.a) // _SAMPLE)
    a, b = fit.a[rows], fit.b[rows]

    def is_missed(misses: Floats, tolerances: float) -> bool:
        lengths = shared_lengths(fit.geometry.plane, a, misses)
        return bool((lengths > tolerances * tolerance).mean() > _ROUGH)

    if len(rows) <= _NEIGHBOURS or is_missed(_local_misses(fit.a, fit.b, rows), 1.5):
        return False
    elastic = fit_elastic(a, b)
    for _ in range(2):
        elastic = elastic.with_weights(*reweighted(elastic, (_SEARCHED * tolerance) ** -2))
    return not is_missed(elastic.residuals, OFF_PLANE)


def _local_misses(a: Floats, b: Floats, rows: Indices) -> Floats:
    """By how much a quadratic through their neighbours misses some of the pairs."""
    gaps, near = nearest_rows(a, a[rows], _NEIGHBOURS + 1)
    near = near[:, 1:]
    x, y = ((a[near] - a[rows, None]) / gaps[:, -1:, None]).transpose(2, 0, 1)
    design = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    normal = design @ design.mT + 1e-6 * np.eye(6)
    return np.asarray(np.linalg.solve(normal, design @ (b[near] - b[rows, None]))[:, 0])
