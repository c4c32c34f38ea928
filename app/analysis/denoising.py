"""Denoising that is refused, with the reason, where it would be useless or harmful."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.denoising import (
    Denoised,
    as_wide_table,
    hard_threshold,
    soft_threshold,
)
from tiepoint.algorithms.estimators.noise_floor import denoise
from tiepoint.analysis.choices import TITLES, Denoiser
from tiepoint.analysis.report import AnalysisReport, naming_files
from tiepoint.formats.tables.numeric import NumericTable

_ROUNDING = 1e-9  # of the table's norm


@dataclass(frozen=True, eq=False, kw_only=True)
class DenoisingReport(AnalysisReport):
    found: Denoised


def denoise_table(
    y: NumericTable, method: Denoiser = Denoiser.SVT, sigma: float | None = None
) -> DenoisingReport:
    with naming_files(Y=y):
        table = as_wide_table(y.values)
        if method == Denoiser.SQRT_LASSO:
            found = _checked_lasso(table, sigma)
        else:
            found = denoise(table) if sigma is None else _checked_threshold(table, sigma)
    change = np.sqrt(np.mean(np.square(table - found.table)))
    return DenoisingReport(
        summary=[
            f"{TITLES[method]} of a {len(table):,}×{table.shape[1]:,} table.",
            f"Noise level σ = {found.sigma:.3g}, {'estimated' if sigma is None else 'as given'}.",
            f"Kept {found.rank} of {len(found.singular_values):,} singular values, with the "
            f"threshold at {found.threshold:.3g}.",
            f"Values changed by {change:.3g} RMS.",
        ],
        warnings=[] if found.threshold else ["The table has no noise, and is unchanged."],
        fields={"method": str(method), **vars(found)},
        table=NumericTable(y.names, found.table),
        found=found,
    )


def _checked_threshold(table: Floats, sigma: float) -> Denoised:
    found = hard_threshold(table, sigma)
    if 0 < found.rank < len(found.singular_values):
        return found
    outcome = "remove nothing" if found.rank else "remove everything"
    raise InputError(
        f"With a noise level of {sigma:g}, thresholding would {outcome}: the threshold is "
        f"{found.threshold:.3g} and the singular values run from {found.singular_values[0]:.3g} "
        f"to {found.singular_values[-1]:.3g}. Check the level, or leave it to be estimated."
    )


def _checked_lasso(table: Floats, sigma: float | None) -> Denoised:
    """Its rank is capped and it shrinks what it keeps, which can cost more than the noise did."""
    if sigma is not None:
        raise InputError("The square-root LASSO takes no noise level. Leave it out.")
    found, clean = soft_threshold(table), denoise(table).table
    noise = np.linalg.norm(table - clean) + _ROUNDING * np.linalg.norm(table)
    if np.linalg.norm(found.table - clean) > noise:
        raise InputError(
            "The square-root LASSO would remove more signal than noise from Y: it needs far more "
            "rows and columns than the signal has components. Use thresholding instead."
        )
    return found
