"""LevSort as published, as a method: one sort of each whole set, and no search."""

import numpy as np

from tiepoint.algorithms.arrays import squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.leverage_sort import leverage_scores, pair_by_rank
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.rounds import Start

_CHECKED = 500


def start_by_levsort(a: PointSet, b: PointSet) -> Start:
    """The map from pairing equally many of the strongest points by the rank of their leverage."""
    count = min(len(a.cloud), len(b.cloud))
    rows_a = a.strongest(count)
    from_a, from_b = a.cloud.points[rows_a], b.cloud.points[b.strongest(count)]
    scores_a, scores_b = (leverage_scores(points - points.mean(0)) for points in (from_a, from_b))
    rows = pair_by_rank(scores_a, scores_b)
    predicted = apply(fit_or_choose(Model.AFFINE, from_a[rows], from_b)[1], from_a[rows])
    variance = squared_lengths(from_b - predicted).mean() / 2 + (1e-4 * b.cloud.spacing) ** 2
    checked = rows_a[rows[:_CHECKED]]
    return Start(checked, predicted[:_CHECKED], np.full(len(checked), variance))
