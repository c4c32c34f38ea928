"""Pairs that a person gives, beside those that a search finds: one rule for every front."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.review.doubts import SLACK
from tiepoint.algorithms.review.judging import review_pairs
from tiepoint.formats.records import (
    PointTable,
    Source,
    bounds_of,
    dimensions_of,
    resolution_of,
    voxels_of,
)

KEPT = "Your pairs"
"""The stage of the attempt which says that the given pairs are among the result's."""
_ROUGHER = 3  # times the residuals of the search's own pairs
_SAME_PLACE = 2  # pixels by which one keypoint can move between runs with other settings


class KnownPairs:
    """Those of some options, screened for outliers and judged."""

    def __init__(self, options: Options, a: Source, b: Source) -> None:
        self._options, self._a, self._b, self._known = options, a, b, options.known_pairs
        self._bounds, self._voxels = (bounds_of(a), bounds_of(b)), voxels_of(a, b)
        if any(len(pair) != 2 * dimensions_of(each) for pair in self._known[:1] for each in (a, b)):
            raise InputError(
                "Known pairs need a z on both sides if A and B are matched in 3-D, and none if "
                "they are not. Naming two columns of a table matches it in 2-D."
            )
        from tiepoint.algorithms.review.screening import screen_pairs

        self._screening = screen_pairs(
            *(*_ends(self._known), options.model),
            bounds=self._bounds,
            resolution=resolution_of(b),
            stiffness=options.stiffness,
            voxels=self._voxels,
        )

    @property
    def guides(self) -> Floats:
        return self._known[~self._screening.outliers]

    def alone(self) -> Result:
        return self._judged(self._known[:0], self._screening.found)

    def beside(self, found: Result) -> Result:
        """Known pairs that are reliable on their own are kept, and the search only adds to them.

        Clicks only guide it: those beside a table's rows, and those far rougher than what it found.
        """
        known, a, b, screened = self._known, self._a, self._b, self._screening.found
        side_a = _listed(_ends(known)[0], found.points_a, a)
        side_b = _listed(_ends(known)[1], found.points_b, b)
        if not side_a or not side_b or (alone := self.alone()).verdict != Verdict.RELIABLE:
            return found
        precise = max(SLACK * resolution_of(b), _ROUGHER * found.rms)
        if found.verdict == Verdict.RELIABLE and alone.rms > precise and not screened:
            return found
        fresh, result = np.zeros(len(found.pairs), bool), alone
        if screened is None or adds_to(screened, found):
            fresh = clear_of(found, known, a, b)
            result = self._judged(np.hstack([found.matched_a, found.matched_b])[fresh], found)
        outcome = f"all {len(known)} are kept, and the search added {fresh.sum()}"
        return replace(
            result,
            points_a=side_a[0],
            points_b=side_b[0],
            pairs=np.vstack([np.column_stack([side_a[1], side_b[1]]), found.pairs[fresh]]),
            attempts=(*found.attempts, Attempt(KEPT, outcome)),
        )

    def _judged(self, added: Floats, found: Result | None) -> Result:
        pairs = np.vstack([self._known, added])
        return review_pairs(
            *(*_ends(pairs), self._options.model),
            bounds=self._bounds,
            resolution=resolution_of(self._b),
            by_hand=np.zeros(len(pairs), bool),
            found=found,
            stiffness=self._options.stiffness,
            voxels=self._voxels,
            imported=np.arange(len(pairs)) < len(self._known),
            outliers=np.append(self._screening.outliers, np.zeros(len(added), bool)),
        ).result


def _ends(pairs: Floats) -> tuple[Floats, Floats]:
    a, b = np.hsplit(pairs, 2)
    return a, b


def adds_to(screened: Result, found: Result) -> bool:
    """Whether a search's pairs can join imported ones, rather than spoil what those have shown."""
    is_alike = (screened.epipolar is None) == (found.epipolar is None)
    return found.verdict == Verdict.RELIABLE and (is_alike or screened.verdict != Verdict.RELIABLE)


def clear_of(found: Result, taken: Floats, a: Source, b: Source) -> Mask:
    """Which of the found pairs are none of the taken ones (k×2d), give or take the noise."""
    if not len(taken) or not len(found.pairs):
        return np.ones(len(found.pairs), bool)
    from scipy.spatial import KDTree

    reach = np.repeat([resolution_of(a), resolution_of(b)], found.dimensions) * _SAME_PLACE
    proposed = np.hstack([found.matched_a, found.matched_b])
    return np.asarray(KDTree(taken / reach).query(proposed / reach, p=np.inf)[0] > 1)


def _listed(given: Floats, points: Floats, source: Source) -> tuple[Floats, Indices] | None:
    """The points with the given ones among them, and where those are. A table takes no new rows."""
    if not isinstance(source, PointTable):
        return np.vstack([points, given]), len(points) + np.arange(len(given))
    rows = source.rows_at(given, resolution_of(source))
    return (points, rows) if (rows >= 0).all() else None
