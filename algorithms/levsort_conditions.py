"""The conditions under which LevSort is exact, judged in floating-point arithmetic."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.tables import EPSILON, Basis

_EXACT = 5e-7  # of a column's size: admits single-precision rounding, and no measurement noise
_FINEST = 1e-11  # of a column's size: admits double-precision rounding
_ROUNDINGS = 32  # how many rounding errors a score can gather from a well-conditioned table
_CHANCE = 1e-6  # a tie less likely than this to be a coincidence belongs to the data
_MARGIN = 100  # a rank is sure if its gaps are this many times the disagreement of A and Y
_ENOUGH_PAIRS = 2000  # per dimension, to fit a map that is then checked on every row
_BLOCK_ROWS = 2048  # checked at a time, in the cache


class Ranking:
    """The sorted scores of A and Y, and how far their order can be trusted."""

    def __init__(self, a: Floats, basis_a: Basis, scores_a: Floats, scores_y: Floats) -> None:
        self._a, self._scores, self._rank = a, scores_a, basis_a.rank
        self._sorted, self._scores_y = np.sort(scores_a), scores_y
        self._gaps = np.diff(self._sorted)
        self._rounding = _ROUNDINGS * EPSILON * basis_a.condition
        self._disagreement = float(np.abs(self._sorted - np.sort(scores_y)).max())

    def require_no_ties(self) -> None:
        """Refuse equal scores, except the coincidences that a very long table is bound to have."""
        tied = np.flatnonzero(self._rows_closer_than(0))
        is_coincidence = len(self._a) ** 2 * self._rounding > _CHANCE
        if len(tied) and not (is_coincidence and _all_differ(self._a[tied])):
            first, second = sorted(tied[np.argsort(self._scores[tied], kind="stable")[:2]] + 1)
            raise _tie_error(f"rows {first} and {second} of A are tied")

    def sure_pairs(self, rows: Indices) -> Indices:
        """The rows of Y whose rank is beyond doubt.

        Of very many, it is a sample in proportion to leverage, which misses no direction.
        """
        is_doubtful = self._rows_closer_than(_MARGIN * self._disagreement)
        sure = np.flatnonzero(~is_doubtful[rows])
        if len(sure) <= _ENOUGH_PAIRS * self._rank:
            return sure
        mass = np.cumsum(self._scores_y[sure])
        marks = np.linspace(0, mass[-1], _ENOUGH_PAIRS * self._rank)
        return sure[np.unique(np.searchsorted(mass, marks))]

    def require_fixed_map(self, rank_of_sure_rows: int) -> None:
        if rank_of_sure_rows == self._rank:
            return
        if self._disagreement > _EXACT * self._sorted[-1]:
            raise noise_error()
        raise _tie_error("too many rows of A are tied to fix the map")

    def _rows_closer_than(self, distance: float) -> Mask:
        close = np.flatnonzero(self._gaps <= distance + self._rounding * self._sorted[1:])
        return np.isin(self._scores, self._sorted[np.union1d(close, close + 1)])


class ExactFit:
    """A map, and the test of whether it takes rows of A to rows of Y to within rounding."""

    def __init__(self, a: Floats, coefficients: Floats, basis_y: Basis, scores_y: Floats) -> None:
        self._a, self._coefficients = a, coefficients
        largest_possible = basis_y.norms * np.sqrt(scores_y.max())  # value in each column of Y
        self._tolerance = _EXACT * largest_possible

    def narrow_to(self, rows: Indices, y: Floats) -> None:
        """Allow only the rounding that these sure pairs show, which tells close rows apart."""
        shown = _MARGIN * np.abs(self.mapped(rows) - y).max(axis=0)
        self._tolerance = np.clip(shown, _FINEST / _EXACT * self._tolerance, self._tolerance)

    def mapped(self, rows: Indices) -> Floats:
        return self._a.take(rows, axis=0) @ self._coefficients

    def misfits(self, rows: Indices, y: Floats) -> Indices:
        is_misfit = np.zeros(len(y), bool)
        for start in range(0, len(y), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            beyond = np.abs(self.mapped(rows[block]) - y[block]) > self._tolerance
            is_misfit[block][np.flatnonzero(beyond) // y.shape[1]] = True
        return np.flatnonzero(is_misfit)


def require_same_rank(basis_a: Basis, basis_y: Basis) -> None:
    if basis_y.rank < basis_a.rank:
        raise InputError(
            f"LevSort needs a map that loses no rank, but A has rank {basis_a.rank} and Y has "
            f"rank {basis_y.rank}. The permutation estimator does not need that."
        )


def noise_error() -> InputError:
    return InputError(
        "LevSort needs data without noise, but Y is not an exact linear map of A's rows. "
        "The permutation estimator allows noise."
    )


def _tie_error(finding: str) -> InputError:
    return InputError(
        f"LevSort needs distinct leverage scores, but {finding}. Ties come from repeated rows "
        "and symmetric shapes, where sorting cannot tell which row is which."
    )


def _all_differ(rows: Floats) -> bool:
    return len(np.unique(rows, axis=0)) == len(rows)
