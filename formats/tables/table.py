"""A table's header and rows, whatever kind of file they came from."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.tables.cells import SWAP_MARKS, to_number
from tiepoint.formats.tables.columns import column_names

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    header: tuple[str, ...]
    """One name for each column; empty text where the file gives none."""
    numeric: tuple[int, ...]
    """The columns that hold numbers."""
    rows: Callable[[], Iterator[Row]]
    """The rows of data, each as wide as the header. They are parsed anew on each call."""
    decimal: str = "."
    """The decimal mark; empty if the file leaves open whether 1,234 or 1.234 has one."""
    values: Floats | None = None
    """The `numeric` columns, if they could be read in bulk."""
    preamble: tuple[str, ...] = ()
    """The lines above the data, as they stand."""
    omitted: str = ""
    """What the file holds that its rows do not."""
    remarks: tuple[str, ...] = ()
    """For each column, the unit and the frame that the file gives apart from its name."""
    notes: tuple[str, ...] = ()
    """What a catalogue says beside its rows, such as a FITS file's cards, line by line."""
    column_notes: tuple[str, ...] = ()
    """For each column, its unit and description."""
    others: tuple[str, ...] = ()
    """The names of the file's other tables."""

    @property
    def names(self) -> tuple[str, ...]:
        return column_names(self.header)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has, in any case or spacing."""
        for fold in str, _folded:
            known = [fold(name) for name in self.names]
            for name in map(fold, names):
                if name in known:
                    return known.index(name)
        return None

    def find_all(self, *spellings: Sequence[str]) -> list[int] | None:
        """A column for each list of names; None unless the table has them all."""
        found = [column for names in spellings if (column := self.find(*names)) is not None]
        return found if len(found) == len(spellings) else None

    def stated(self, key: str) -> str:
        """The rest of a line such as “# key: …” above the data, even if a spreadsheet saved it."""
        lines = (re.match(rf'[\s"]*#\s*{key}:(.*)', line, re.IGNORECASE) for line in self.preamble)
        found = next(filter(None, lines), None)
        return found[1].strip(',;|\t\r" ').replace('""', '"') if found else ""

    def cells(self, column: int) -> list[str]:
        """One column as text, which loses no digit of a long number."""
        return [cells[column] for _, cells in self.rows()]

    def numbers(self, columns: Sequence[int]) -> Floats:
        """n×len(columns), with NaN for missing values."""
        places = {column: place for place, column in enumerate(self.numeric)}
        if self.values is not None and places.keys() >= set(columns):
            return self.values[:, [places[column] for column in columns]]
        flat = array("d")
        for line, cells in self.rows():
            flat.extend(self._row_numbers(line, cells, columns))
        return np.array(flat).reshape(-1, len(columns))

    def _row_numbers(self, line: int, cells: list[str], columns: Sequence[int]) -> list[float]:
        try:
            if self.decimal == ".":
                return [float(cells[column]) for column in columns]
            if self.decimal == ",":
                return [float(cells[column].translate(SWAP_MARKS)) for column in columns]
        except ValueError:
            pass  # the careful reading below is ten times slower, but knows more forms
        return [self._number(line, cells, column) for column in columns]

    def _number(self, line: int, cells: list[str], column: int) -> float:
        try:
            return to_number(cells[column], self.decimal)
        except ValueError as error:
            cell = f"“{cells[column].strip()[:40]}” in {self.names[column]}"
            raise InputError(f"{self.path}, line {line}: {cell} {error}.") from None


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
