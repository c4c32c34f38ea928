"""The model Y = D·A·X that the estimators share, where each row of D picks one row of A."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.tables import (
    as_table,
    column_basis,
    require_decomposable,
    require_variation,
)

_WELL_CONDITIONED = 1e3  # past this, a second pass wins back the digits that the first loses


@dataclass(frozen=True, eq=False)
class Regression:
    """y ≈ a[rows] @ coefficients."""

    rows: Indices
    """For each row of Y, its row of A."""
    coefficients: Floats
    """d×m."""
    certified: bool
    """Whether it is proven that no other choice of rows fits better."""


def as_tables(a: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """A and Y as arrays, once it is checked that an estimator can work on them."""
    tables = as_table(a, "A"), as_table(y, "Y")
    for table, name in zip(tables, "AY", strict=True):
        require_decomposable(table, name)
    require_variation(tables[0], "A")
    return tables


def require_equal_sizes(a: Floats, y: Floats, estimator: str) -> None:
    if len(a) != len(y):
        raise InputError(
            f"{estimator} needs equal sizes, but A has {len(a):,} rows and Y has {len(y):,}. "
            "The clustering estimator allows repeated and unused rows."
        )


def least_squares(a: Floats, y: Floats) -> tuple[Floats, int]:
    """X = A⁺·Y and the rank of A, whatever the units of A's columns."""
    basis = column_basis(a)
    solution = basis.weights @ (basis.u.T @ y)
    if basis.condition > _WELL_CONDITIONED:
        solution += basis.weights @ (basis.u.T @ (y - a @ solution))
    return solution, basis.rank
