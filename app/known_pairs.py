"""Pairs that a person gives, beside those that a search finds: one rule for every front."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.review.doubts import SLACK
from tiepoint.algorithms.review.judging import review_pairs
from tiepoint.formats.records import PointTable, Source, bounds_of, resolution_of

KEPT = "Your pairs"
"""The stage of the attempt which says that the given pairs are among the result's."""
_ROUGHER = 3  # times the residuals of the search's own pairs
_SAME_PLACE = 2  # pixels by which one keypoint can move between runs with other settings


def with_known_pairs(found: Result, options: Options, a: Source, b: Source) -> Result:
    """Known pairs that are reliable on their own are kept, and the search only adds to them.

    Clicks only guide it: those beside a table's rows, and those far rougher than what it found.
    """
    known = options.known_pairs

    def judged(pairs: Floats, search: Result | None) -> Result:
        return review_pairs(
            pairs[:, :2],
            pairs[:, 2:],
            options.model,
            bounds=(bounds_of(a), bounds_of(b)),
            resolution=resolution_of(b),
            by_hand=np.arange(len(pairs)) < len(known),
            found=search,
            stiffness=options.stiffness,
        ).result

    side_a, side_b = (
        _listed(known[:, :2], found.points_a, a),
        _listed(known[:, 2:], found.points_b, b),
    )
    if not side_a or not side_b or (alone := judged(known, None)).verdict != Verdict.RELIABLE:
        return found
    precise = max(SLACK * resolution_of(b), _ROUGHER * found.rms)
    if found.verdict == Verdict.RELIABLE and alone.rms > precise:
        return found
    fresh = clear_of(found, known, a, b)
    result = judged(np.vstack([known, np.hstack([found.matched_a, found.matched_b])[fresh]]), found)
    outcome = f"all {len(known)} are kept, and the search added {fresh.sum()}"
    return replace(
        result,
        points_a=side_a[0],
        points_b=side_b[0],
        pairs=np.vstack([np.column_stack([side_a[1], side_b[1]]), found.pairs[fresh]]),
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


def _listed(given: Floats, points: Floats, source: Source) -> tuple[Floats, Indices] | None:
    """The points with the given ones among them, and where those are. A table takes no new rows."""
    if not isinstance(source, PointTable):
        return np.vstack([points, given]), len(points) + np.arange(len(given))
    rows = source.rows_at(given, resolution_of(source))
    return (points, rows) if (rows >= 0).all() else None
