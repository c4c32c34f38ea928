"""Tables whose columns have types of their own: NumPy arrays, and what is read as one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels, is_real
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.tables.cells import ROUNDING
from tiepoint.formats.tables.table import Row, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayTable(Table):
    columns: Sequence[Pixels]
    """Each in its own type, which may be text or a vector."""
    has_fields: bool
    """Whether the file itself names its columns and gives each a type."""

    def cells(self, column: int) -> list[str]:
        return list(map(_cell, self.columns[column]))


def array_table(array: Pixels, path: Path) -> ArrayTable:
    """From an n×d array of numbers, or from the fields of a structured one."""
    if array.dtype.names and array.ndim == 1:
        fields = [array[name] for name in array.dtype.names]
        return column_table(fields, path, array.dtype.names, has_fields=True)
    if array.ndim not in (1, 2) or not is_real(array) or not array.size:
        raise InputError(f"{path} holds a {array.shape} array of {array.dtype}, not a table.")
    return column_table(list(array.reshape(len(array), -1).T), path)


def column_table(
    columns: Sequence[Pixels], path: Path, header: Sequence[str] = (), *, has_fields: bool = False
) -> ArrayTable:
    numeric = tuple(i for i, column in enumerate(columns) if column.ndim == 1 and is_real(column))
    if not (numeric or has_fields) or not len(columns[0]):
        raise InputError(f"{path} holds no rows of numbers.")
    values = np.array([columns[i] for i in numeric], float).reshape(-1, len(columns[0])).T
    names, rows = tuple(header) or ("",) * len(columns), partial(_rows, columns)
    return ArrayTable(
        path, names, numeric, rows, values=values, columns=columns, has_fields=has_fields
    )


def _rows(columns: Sequence[Pixels]) -> Iterator[Row]:
    return enumerate((list(map(_cell, row)) for row in zip(*columns, strict=True)), 1)


def _cell(value: object) -> str:
    if isinstance(value, np.ndarray):
        return " ".join(map(_cell, value.flat))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def with_values(column: Pixels, values: Floats) -> Pixels:
    """New values in double precision; the column itself if they are the ones that it has."""
    is_same = is_real(column) and np.allclose(values, column, ROUNDING, atol=0, equal_nan=True)
    return column if is_same else values
