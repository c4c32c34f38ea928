"""Tables of numbers of any width, for the estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Content
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.tables.cells import as_text, csv_text, from_text
from tiepoint.formats.tables.loading import load_table


@dataclass(frozen=True, eq=False)
class NumericTable:
    names: tuple[str, ...]
    """One for each column; none if the file has no header."""
    values: Floats
    """n×d, all finite."""
    path: Path | None = None


def read_numbers(path: Path) -> NumericTable:
    """The numeric columns, without an unnamed first column that only numbers the rows."""
    if kind := image_kind(path):
        raise InputError(
            f"{path} is in the {kind} format. Save the numbers as CSV or .npy instead."
        )
    table = load_table(path)
    has_names = any(table.header)
    columns = [i for i in table.numeric if i or table.header[0] or not has_names]
    if not columns:
        raise InputError(f"{path} has no column of numbers.")
    values = table.numbers(columns)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0].tolist()
        line, _ = next(islice(table.rows(), row, None))
        raise InputError(
            f"{path}, line {line}: the value in {table.names[columns[column]]} is missing or "
            "not finite. Fill it in, or remove the row."
        )
    names = tuple(from_text(table.names[i]) for i in columns) if has_names else ()
    return NumericTable(names, values, path)


def numbers_content(path: Path, names: Sequence[str], values: Floats) -> Content:
    """What to hand to `formats.atomic`: NumPy's format for a .npy path, else CSV."""
    check_table_name(path)
    if path.suffix.lower() == ".npy":
        return partial(np.save, arr=values)
    header = [map(as_text, names)] if names else []
    return csv_text(chain(header, (row.tolist() for row in values)))


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".npy"):
        raise InputError(f"Cannot write {path}: name a table .csv or .npy.")
