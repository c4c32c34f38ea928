"""The checks and the linear algebra that every estimator starts from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, as_numbers
from tiepoint.algorithms.errors import InputError

EPSILON = float(np.finfo(float).eps)
_MAX_CELLS = 100_000_000  # 0.8 GB, of which a decomposition makes several copies
_MAX_SHORT_SIDE = 5_000  # an SVD's time grows with the square of the shorter side
_BLOCK_ROWS = 512


class Basis(NamedTuple):
    """Orthonormal columns that span the same space as a table's."""

    u: Floats
    """n×rank."""
    weights: Floats
    """d×rank: u = table @ weights."""
    norms: Floats
    """Of the table's columns."""
    condition: float
    """By how much the table magnifies rounding errors in `u`."""

    @property
    def rank(self) -> int:
        return int(self.u.shape[1])

    @property
    def leverage(self) -> Floats:
        return squared_row_norms(self.u)


def as_table(values: ArrayLike, name: str) -> Floats:
    """A finite, non-empty n×d array; a vector becomes one column."""
    given = as_numbers(values, name)
    if given.ndim not in (1, 2) or not given.size:
        raise InputError(f"{name} must have rows and columns, but its shape is {given.shape}.")
    if given.size > _MAX_CELLS:
        raise InputError(
            f"{name} is too large for memory: it has {given.size:,} values and the limit is "
            f"{_MAX_CELLS:,}. Use fewer rows or columns."
        )
    table = given.astype(float, copy=False).reshape(len(given), -1)
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0] + 1
        raise InputError(
            f"{name} has a missing (NaN) or infinite value in row {row}, column {column}. "
            "Fill it in or remove the row."
        )
    return table


def require_variation(table: Floats, name: str) -> None:
    # Comparing the ends first spares nearly every table the full pass.
    if (table[-1] == table[0]).all() and (table == table[0]).all():
        raise InputError(f"{name} is constant: all its rows are the same, so it has no structure.")


def require_decomposable(table: Floats, name: str) -> None:
    if min(table.shape) > _MAX_SHORT_SIDE:
        raise InputError(
            f"{name} is too large: at {len(table):,}×{table.shape[1]:,}, both sides are past the "
            f"limit of {_MAX_SHORT_SIDE:,}. Use fewer rows or columns."
        )


def column_basis(table: Floats, max_rank: int | None = None) -> Basis:
    """U of the reduced SVD, over the numerical rank. The units of the columns do not matter."""
    triangle = _triangular_factor(table)
    norms = np.hypot.reduce(triangle, axis=0, initial=0)
    units = np.where(norms > 0, norms, 1)
    _, singular, vt = np.linalg.svd(triangle / units, full_matrices=False)
    kept = singular[: numerical_rank(singular, table.shape)][:max_rank]
    weights = (vt[: len(kept)] / units).T / kept
    # Forming U from V makes each of its rows as precise as the table's own row, however small.
    return Basis(table @ weights, weights, norms, float(kept[0] / kept[-1]) if len(kept) else 1)


def squared_row_norms(table: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", table, table)
    return norms


def numerical_rank(singular: Floats, shape: tuple[int, ...]) -> int:
    return int(np.count_nonzero(singular > singular.max(initial=0) * max(shape) * EPSILON))


def _triangular_factor(table: Floats) -> Floats:
    """R of the QR decomposition. A long table is first reduced in blocks that fit the cache."""
    rows, columns = table.shape
    if rows > _BLOCK_ROWS >= 4 * columns:
        whole = rows - rows % _BLOCK_ROWS
        blocks = np.linalg.qr(table[:whole].reshape(-1, _BLOCK_ROWS, columns), mode="r")
        table = np.vstack([np.reshape(blocks, (-1, columns)), table[whole:]])
    return np.asarray(np.linalg.qr(table, mode="r"))
