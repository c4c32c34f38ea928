"""Pairs that a person gives, beside those that a search finds: one rule for every front."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.review.judging import review_pairs
from tiepoint.formats.records import PointTable, Source, bounds_of, resolution_of

KEPT = "Your pairs"
"""The stage of the attempt which says that the given pairs are among the result's."""
_SAME_PLACE = 2  # pixels by which one keypoint can move between runs with other settings


def with_known_pairs(found: Result, known: Floats, a: Source, b: Source, model: Model) -> Result:
    """Known pairs that are reliable on their own are kept, and the search only adds to them."""

    def judged(pairs: Floats, search: Result | None) -> Result:
        return review_pairs(
            pairs[:, :2],
            pairs[:, 2:],
            model,
            bounds=(bounds_of(a), bounds_of(b)),
            resolution=resolution_of(b),
            by_hand=np.arange(len(pairs)) < len(known),
            found=search,
        ).result

    if judged(known, None).verdict != Verdict.RELIABLE:
        return found
    fresh = clear_of(found, known, a, b)
    result = judged(np.vstack([known, np.hstack([found.matched_a, found.matched_b])[fresh]]), found)
    points_a, rows_a = _listed(known[:, :2], found.points_a, a)
    points_b, rows_b = _listed(known[:, 2:], found.points_b, b)
    outcome = f"all {len(known)} are kept, and the search added {fresh.sum()}"
    return replace(
        result,
        points_a=points_a,
        points_b=points_b,
        pairs=np.vstack([np.column_stack([rows_a, rows_b]), found.pairs[fresh]]),
        attempts=(*found.attempts, Attempt(KEPT, outcome)),
    )


def clear_of(found: Result, taken: Floats, a: Source, b: Source) -> Mask:
    """Which of the found pairs are none of the taken ones (k×4), give or take the noise."""
    if not len(taken) or not len(found.pairs):
        return np.ones(len(found.pairs), bool)
    from scipy.spatial import KDTree

    reach = np.repeat([resolution_of(a), resolution_of(b)], 2) * _SAME_PLACE
    proposed = np.hstack([found.matched_a, found.matched_b])
    return np.asarray(KDTree(taken / reach).query(proposed / reach, p=np.inf)[0] > 1)


def _listed(given: Floats, points: Floats, source: Source) -> tuple[Floats, Indices]:
    """The points, followed by the given ones that are no row of a table, and where those are."""
    rows = source.rows_at(given, 0) if isinstance(source, PointTable) else np.full(len(given), -1)
    new = rows < 0
    rows[new] = len(points) + np.arange(new.sum())
    return np.vstack([points, given[new]]), rows
