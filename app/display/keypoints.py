"""One side's keypoints, matched or not, with their leverage scores."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.result import Result
from tiepoint.display.sampling import spread_order
from tiepoint.formats.records import PointTable
from tiepoint.project.sides import Side
from tiepoint.project.state import Project

_CURVE_POINTS = 500


class ScoredPoints:
    """Points whose leverage scores are scaled by their count, so that unequal sets compare."""

    def __init__(self, points: Floats) -> None:
        self.points = points

    def scores(self, at: Floats) -> Floats:
        """The scores that positions (n×d) have against the centred cloud."""
        centre, whitening = self._frame
        return squared_lengths((whitening @ (at - centre).T).T)

    @cached_property
    def curve(self) -> Floats:
        """The sorted scores, as at most a few hundred rows of (rank in per cent, score)."""
        scores = np.sort(self.scores(self._finite))
        ranks = np.linspace(0, len(scores) - 1, min(len(scores), _CURVE_POINTS)).round()
        return np.column_stack([100 * ranks / max(len(scores) - 1, 1), scores[ranks.astype(int)]])

    @cached_property
    def _finite(self) -> Floats:
        whole = np.isfinite(self.points[:, 0] + self.points[:, 1])
        return self.points if whole.all() else self.points[whole]

    @cached_property
    def _frame(self) -> tuple[Floats, Floats]:
        if len(self._finite) < 2:
            return np.zeros(self.points.shape[1]), np.zeros((2, self.points.shape[1]))
        columns = np.ascontiguousarray(self._finite.T)
        variances, axes = np.linalg.eigh(np.cov(columns, bias=True))
        spans = variances > 1e-12 * variances[-1]
        return columns.mean(1), (axes * spans / np.sqrt(np.where(spans, variances, 1))).T


class ShownKeypoints:
    def __init__(self, points: Floats, matched: Indices | None = None) -> None:
        self.all = ScoredPoints(points)
        rest = points if matched is None else np.delete(points, matched, axis=0)
        self.unmatched = rest[spread_order(rest)]
        """In an order whose every beginning covers them evenly."""


# Keypoints outlive the edits of a project, and can be a million: work them out once.
_FOUND: WeakKeyDictionary[Result, dict[Side, ShownKeypoints]] = WeakKeyDictionary()
_LISTED: WeakKeyDictionary[PointTable, ShownKeypoints] = WeakKeyDictionary()


def keypoints_of(project: Project, side: Side) -> ShownKeypoints | None:
    """Those of the last automatic run or, before any, a table's rows."""
    if found := project.found:
        if found not in _FOUND:
            _FOUND[found] = {
                "a": ShownKeypoints(found.points_a, found.pairs[:, 0]),
                "b": ShownKeypoints(found.points_b, found.pairs[:, 1]),
            }
        return _FOUND[found][side]
    opened = project.input(side)
    if opened and not opened.is_ground and isinstance(table := opened.source, PointTable):
        if table not in _LISTED:
            _LISTED[table] = ShownKeypoints(table.points)
        return _LISTED[table]
    return None
