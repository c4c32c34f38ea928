"""The model Y = D·A·X that the estimators share: checked tables in, rows and coefficients out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError


@dataclass(frozen=True, eq=False)
class Regression:
    """y ≈ a[rows] @ coefficients."""

    rows: Indices
    coefficients: Floats


def regress(a: Floats, y: Floats, rows: Indices) -> Regression:
    return Regression(rows, np.linalg.lstsq(a[rows], y, rcond=None)[0])


def as_table(values: ArrayLike, name: str) -> Floats:
    """A finite, non-empty n×d array; a vector becomes one column."""
    try:
        table = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of numbers: {error}") from error
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"{name} must have rows and columns, but its shape is {table.shape}.")
    table = table.reshape(len(table), -1)
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0] + 1
        raise InputError(f"{name} has a missing or infinite value in row {row}, column {column}.")
    return table
