"""Regression on shuffled rows, with a judgement of the pairing that it finds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import lgamma

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.alternation import clear_rows
from tiepoint.algorithms.estimators.maximum_likelihood import clustering_mle, permutation_mle
from tiepoint.algorithms.leverage_sort import levsort
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.regression import Regression, as_tables
from tiepoint.algorithms.tables import EPSILON, column_basis, require_variation
from tiepoint.analysis.choices import TITLES, Regressor
from tiepoint.analysis.report import AnalysisReport, naming_files
from tiepoint.formats.tables.columns import column_names
from tiepoint.formats.tables.numeric import NumericTable

_MAX_FALSE_ALARMS = 1e-3  # pairings of unrelated tables that would fit as well
_TIED = 1e-9  # relative difference of two leverage scores
_SHOWN = 8  # rows and columns of X in a summary


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionReport(AnalysisReport):
    scores_a: Floats
    scores_y: Floats
    """Leverage scores; those of Y over no more directions than A has."""
    fit: Regression
    residuals: Floats
    clear: Mask


def regress_tables(
    a: NumericTable,
    y: NumericTable,
    method: Regressor = Regressor.AUTO,
    *,
    shift: bool = False,
    progress: Progress = silent,
) -> RegressionReport:
    """With `shift`, A gets a column of ones, and the last row of coefficients is the shift."""
    with naming_files(A=a, Y=y):
        model = _Model(a, y, shift, progress)
        if method != Regressor.AUTO:
            return model.solve(method)
        if len(a.values) != len(y.values):
            return model.solve(Regressor.CLUSTERING)
        with suppress(InputError):
            return model.solve(Regressor.LEVSORT)
        one_to_one = model.solve(Regressor.PERMUTATION)
        if one_to_one.warnings and not (repeats := model.solve(Regressor.CLUSTERING)).warnings:
            return repeats
        return one_to_one


class _Model:
    def __init__(self, a: NumericTable, y: NumericTable, shift: bool, progress: Progress) -> None:
        self._a, self._y = as_tables(a.values, y.values)
        require_variation(self._y, "Y")
        self._names_a, self._names_y = _names(a), _names(y)
        self._shift, self._progress = shift, progress
        if shift:
            self._a, self._names_a = _with_ones(self._a), (*self._names_a, "shift")
        basis = column_basis(self._a)
        self._rank, self._scores_a = basis.rank, basis.leverage
        if len(self._y) <= self._rank:
            raise InputError(
                f"Y has only {len(self._y)} rows and A has rank {self._rank}, so every pairing "
                "fits exactly. Use more rows or fewer columns."
            )
        self._directions_y = column_basis(self._y - self._y.mean(axis=0), self._rank - shift)
        # Only with the ones does a shifted Y span the same space as A.
        spanning = _with_ones(self._directions_y.u) if shift else self._y
        self._scores_y = column_basis(spanning, self._rank).leverage

    def solve(self, method: Regressor) -> RegressionReport:
        fit = self._fit(method)
        residuals = self._y - self._a[fit.rows] @ fit.coefficients
        if method == Regressor.LEVSORT:
            clear, warnings = np.ones(len(self._y), bool), []
        else:
            clear = clear_rows(self._a, self._y, fit.rows, fit.coefficients)
            warnings = list(self._doubts(method, residuals, clear))
        rms = float(np.sqrt(np.mean(np.square(residuals))))
        names = ("y_index", "a_index", "clear", *(f"residual {name}" for name in self._names_y))
        columns = np.column_stack([np.arange(len(clear)), fit.rows, clear, residuals])
        return RegressionReport(
            summary=list(self._summary(method, fit, rms, clear)),
            warnings=warnings,
            fields={"method": str(method), **vars(fit), "rms": rms, "clear": clear},
            table=NumericTable(names, columns),
            whole_columns=3,
            scores_a=self._scores_a,
            scores_y=self._scores_y,
            fit=fit,
            residuals=residuals,
            clear=clear,
        )

    def _fit(self, method: Regressor) -> Regression:
        self._progress(TITLES[method])
        if method == Regressor.LEVSORT:
            found = levsort(self._a, _with_ones(self._y) if self._shift else self._y)
            return replace(found, coefficients=found.coefficients[:, : self._y.shape[1]])
        estimator = permutation_mle if method == Regressor.PERMUTATION else clustering_mle
        return estimator(self._a, self._y, progress=self._progress)

    def _doubts(self, method: Regressor, residuals: Floats, clear: Mask) -> Iterator[str]:
        if clear.mean() < 0.5 or not self._beats_chance(method, residuals):
            shifted = "" if self._shift else ", the model may need a shift"
            yield (
                "Do not trust this pairing: other pairings fit nearly as well. The noise may be "
                f"too large for the spacing of the rows{shifted}, or the tables may be unrelated."
            )
        scores = np.sort(self._scores_a)
        if np.mean(np.diff(scores) <= _TIED * scores[1:]) >= 0.25:
            yield (
                "Many rows of A have tied leverage scores, as in a grid or another symmetric "
                "shape, so other pairings may fit exactly as well as this one."
            )

    def _beats_chance(self, method: Regressor, residuals: Floats) -> bool:
        """By chance, a pairing leaves a share s of a direction's variance with odds s^(dof/2)."""
        count = len(self._y)
        is_permutation = method == Regressor.PERMUTATION
        log_pairings = lgamma(count + 1) if is_permutation else count * np.log(len(self._a))
        shares = np.square(np.linalg.svdvals(residuals @ self._directions_y.weights))
        # As in any random matrix, each smaller singular value has two degrees of freedom fewer.
        freedom = count - self._rank
        degrees = (freedom + len(shares) - 1 - 2 * np.arange(len(shares)))[:freedom]
        log_probability = degrees @ np.log(shares[:freedom].clip(EPSILON**2, 1)) / 2
        return bool(log_pairings + log_probability < np.log(_MAX_FALSE_ALARMS))

    def _summary(
        self, method: Regressor, fit: Regression, rms: float, clear: Mask
    ) -> Iterator[str]:
        proof = "the best possible fit" if fit.certified else "the optimum is not certified"
        yield f"{TITLES[method]}: {proof}."
        yield (
            f"{len(clear):,} rows of Y paired with {len(np.unique(fit.rows)):,} of the "
            f"{len(self._a):,} rows of A."
        )
        yield f"{clear.sum():,} have a clear partner. RMS residual {rms:.3g}."
        is_cut = max(fit.coefficients.shape) > _SHOWN
        yield f"Coefficients{f' (at most {_SHOWN} by {_SHOWN} are shown)' if is_cut else ''}:"
        yield " " * 12 + "".join(f"{name:>14.13}" for name in self._names_y[:_SHOWN])
        for name, row in zip(self._names_a[:_SHOWN], fit.coefficients[:, :_SHOWN], strict=False):
            yield f"{name:12.12}" + "".join(f"{value:14.7g}" for value in row)


def _names(table: NumericTable) -> tuple[str, ...]:
    return column_names(table.names or [""] * table.values.shape[1])


def _with_ones(table: Floats) -> Floats:
    return np.column_stack([table, np.ones(len(table))])
