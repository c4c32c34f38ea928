"""The maximum-likelihood estimators: minimise ‖Y − D·A·X‖ over X and the choice of rows D.

That is NP-hard. Beyond tiny problems, assignment and least squares alternate from good starts,
and the optimum is certified only if the fit is exact.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.alternation import (
    Assign,
    Fit,
    alternate,
    assign_nearest,
    clear_rows,
)
from tiepoint.algorithms.estimators.exhaustive import exact_clustering, exact_permutation
from tiepoint.algorithms.estimators.one_to_one import assign_one_to_one
from tiepoint.algorithms.estimators.starts import anchored_starts, matched_starts, random_starts
from tiepoint.algorithms.leverage_sort import levsort
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.regression import Regression, as_tables, least_squares, require_equal_sizes
from tiepoint.algorithms.tables import column_basis, require_variation

_MAX_SEARCHED = 10_000_000  # rows times the rank of A; the search holds several copies
_MAX_RANK = 100
_QUICK, _NORMAL, _DEEP = 40_000, 400_000, 8_000_000  # values held by a search for starts
_TRIES = 4
_MIN_WIDTH = 8  # maps tried by a search, however long the tables
_STARTS = 4  # refined from each search
_SAMPLE = 1000  # rows of Y on which starts are refined and compared
_ONE_TO_ONE_ROWS = 300  # up to here, the optimal assignment is cheap enough for every start
_CONVINCING = 0.9  # the share of clear rows at which the search ends
_EXACT = 1e-9  # of a column's size: a residual this small is rounding


def permutation_mle(a: ArrayLike, y: ArrayLike, *, progress: Progress = silent) -> Regression:
    """Fit y ≈ a[rows] @ coefficients, for a (n×d) and y (n×m), using each row of `a` once."""
    a, y = as_tables(a, y)
    require_equal_sizes(a, y, "The permutation estimator")
    problem = _Problem(a, y, progress)
    if (rows := exact_permutation(problem.basis, y)) is not None:
        return problem.solution(rows, is_optimal=True)
    with suppress(InputError):
        return problem.solution(levsort(a, y).rows)
    is_cheap = len(y) <= _ONE_TO_ONE_ROWS or problem.signal.shape[1] == 1
    start = problem.best(problem.permutation_starts(), assign_one_to_one, on_sample=not is_cheap)
    return problem.finish(start, assign_one_to_one)


def clustering_mle(a: ArrayLike, y: ArrayLike, *, progress: Progress = silent) -> Regression:
    """The same with rows of `a` repeated or unused, so `y` may have another number of rows."""
    a, y = as_tables(a, y)
    problem = _Problem(a, y, progress)
    if (rows := exact_clustering(problem.basis, y)) is not None:
        return problem.solution(rows, is_optimal=True)
    start = problem.best(problem.clustering_starts(), assign_nearest, on_sample=True)
    return problem.finish(start, assign_nearest)


class _Problem:
    """The tables in the form that the search needs: A orthonormal, and Y down to its signal."""

    def __init__(self, a: Floats, y: Floats, progress: Progress) -> None:
        require_variation(y, "Y")
        self._a, self._y, self._progress = a, y, progress
        self._rng = np.random.default_rng(0)
        self.basis = column_basis(a).u
        _require_searchable(max(len(a), len(y)), self.basis.shape[1])
        means = self.basis.mean(axis=0, keepdims=True)
        # A column of ones in A is a shift: Y is then centred, and only the other directions vary.
        self._has_shift = bool(np.allclose(self.basis @ means.T * len(a), 1))
        self._varying = null_space(means) if self._has_shift else np.eye(means.size)
        self._target = y - y.mean(axis=0) if self._has_shift else y.copy()
        self._target /= np.abs(self._target).max()
        u, singular, _ = np.linalg.svd(self._target, full_matrices=False)
        self.signal = (u * singular)[:, : self._varying.shape[1]]

    def permutation_starts(self) -> Iterator[Floats]:
        yield self._anchored(_QUICK)
        turned = self.basis @ self._varying
        for _ in range(_TRIES):
            maps = random_starts(turned, self.signal, count=_STARTS, rng=self._rng)
            yield self._varying @ maps
            yield self._anchored(_NORMAL)

    def clustering_starts(self) -> Iterator[Floats]:
        yield self._anchored(_QUICK)
        yield self._anchored(_NORMAL)
        if self.signal.shape[1] == self._varying.shape[1] == 2:
            yield matched_starts(self.basis, self._varying, self.signal, self._progress)
        for _ in range(_TRIES):
            yield self._anchored(_DEEP)

    def best(self, searches: Iterable[Floats], assign: Assign, *, on_sample: bool) -> Floats:
        """The map from `basis` to `signal` that fits best, searching until one is convincing."""
        y = self.signal
        if on_sample:
            y, assign = y[self._rng.permutation(len(y))[:_SAMPLE]], assign_nearest
        fits: list[Fit] = []
        for starts in searches:
            fits += [alternate(self.basis, y, start, assign, self._progress) for start in starts]
            best = min(fits, key=lambda fit: fit.cost)
            if clear_rows(self.basis, y, best.rows, best.coefficients).mean() >= _CONVINCING:
                break
        return best.coefficients

    def finish(self, start: Floats, assign: Assign) -> Regression:
        """Refine a map to `signal` on all the rows and columns of Y."""
        widened = start @ least_squares(self.signal, self._target)[0]
        fit = alternate(self.basis, self._target, widened, assign, self._progress)
        return self.solution(fit.rows)

    def solution(self, rows: Indices, *, is_optimal: bool = False) -> Regression:
        coefficients = least_squares(self._a[rows], self._y)[0]
        residuals = np.abs(self._y - self._a[rows] @ coefficients)
        is_exact = bool((residuals <= _EXACT * np.abs(self._y).max(axis=0)).all())
        return Regression(rows, coefficients, is_optimal or is_exact)

    def _anchored(self, effort: int) -> Floats:
        spanning = [self.signal, np.ones(len(self.signal))] if self._has_shift else [self.signal]
        return anchored_starts(
            self.basis,
            column_basis(np.column_stack(spanning)).u,
            self.signal,
            width=max(_MIN_WIDTH, effort // self.basis.size),
            count=_STARTS,
            rng=self._rng,
            progress=self._progress,
        )


def _require_searchable(rows: int, rank: int) -> None:
    if rows * rank > _MAX_SEARCHED or rank > _MAX_RANK:
        raise InputError(
            f"The tables are too large for a maximum-likelihood search: they have {rows:,} rows "
            f"and A has rank {rank:,}. The limit is a rank of {_MAX_RANK}, and {_MAX_SEARCHED:,} "
            "for rows times rank."
        )
