"""The rows of data in a text whose layout is known."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, filterfalse, islice, zip_longest
from operator import methodcaller
from pathlib import Path
from string import whitespace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.angles import is_angle
from tiepoint.formats.tables.cells import SWAP_MARKS, marks_that_fit, to_number
from tiepoint.formats.tables.table import Row
from tiepoint.formats.tables.text.lines import BLANKS, is_comment, lines_of, split

_TOTAL = r"(?i:totals?|sum)"
_MEAN = r"Mean|Average"
_STATISTICS = {"Mean", "Average", "SD", "Min", "Max"}  # as ImageJ's Summarize adds them
_ANY_LABEL = re.compile(rf"({'|'.join([_TOTAL, *_STATISTICS])})[: ]*")
_ENDING = 50  # lines, among which are a table's statistics and its notes
_END = "\0"  # a last line that text cannot hold, and that only an open quotation swallows


@dataclass(frozen=True, eq=False)
class Body:
    path: Path
    text: str
    separator: str
    first_line: int
    header: list[str]

    def rows(self) -> Iterator[Row]:
        """Without repeated headers, and without the notes and totals that end a table."""
        held: deque[Row] = deque()  # rows that are data only if more data follows them
        for line, cells in self._all_rows():
            if self._is_data(cells):
                while held:
                    yield self._fitted(*held.popleft())
                yield self._fitted(line, cells)
            elif [cell.strip() for cell in cells] != self.header:
                held.append((line, cells))

    def plain_numbers(self, columns: Sequence[int], mark: str) -> Floats | None:
        """Those columns at NumPy's speed, or None if any row needs the care that `rows` takes."""
        if not columns or mark in ("", self.separator) or not (text := self._up_to_last_row()):
            return None
        text = text.translate(SWAP_MARKS) if mark == "," else text
        numeric = set(columns)
        kinds = [(str(i), "f8" if i in numeric else "U1") for i in range(len(self.header))]
        delimiter = None if self.separator == BLANKS else self.separator
        lenient: dict[int | str, Callable[[str], float]] = dict.fromkeys(columns, _any_number)
        for converters in None, lenient:
            lines: Iterator[str] = islice(lines_of(text), self.first_line - 1, None)
            if converters:
                lines = filter(methodcaller("strip", self._filler), lines)
            with suppress(ValueError):
                cells = np.loadtxt(
                    filterfalse(is_comment, lines) if "#" in text else lines,
                    kinds,
                    comments=None,
                    delimiter=delimiter,
                    converters=converters,
                    quotechar='"',
                    ndmin=1,
                )
                return np.array([cells[str(column)] for column in columns]).T
        return None

    def _up_to_last_row(self) -> str:
        """The text less the totals and notes that end it; empty if a quotation leaves doubt."""
        end = len(self.text)
        for line in reversed(self._last_lines):
            if any(self._is_data(cells) for _, cells in split([line], self.separator)):
                is_open = self.text.count('"', 0, end) % 2 or self.text.count('"', end) % 2
                return "" if is_open else self.text[:end]
            end -= len(line)
        return ""

    def _all_rows(self) -> Iterator[Row]:
        line = self.first_line
        with suppress(csv.Error):  # a cell over the size limit, which has the same cause
            for line, cells in split(chain(lines_of(self.text), [_END]), self.separator):
                if cells == [_END]:
                    return
                if line >= self.first_line and not cells[-1].endswith(_END):
                    yield line, cells
        raise InputError(f"{self.path} has a quotation mark near line {line} that is never closed.")

    def _is_data(self, cells: list[str]) -> bool:
        if any(map(self._summary_label.fullmatch, compress(cells, self._may_label))):
            return False
        if len(cells) > 1 and cells[-1][-1:].isdecimal() and cells[-2][-1:].isdecimal():
            return True  # a shortcut for most rows
        return any(
            marks_that_fit(cell) or cell.casefold() == "nan" or is_angle(cell) for cell in cells
        )

    @property
    def _filler(self) -> str:
        """All that an empty row may hold."""
        return f'{self.separator}"{whitespace}'

    @cached_property
    def _last_lines(self) -> list[str]:
        return list(lines_of(self.text[-csv.field_size_limit() :]))

    @cached_property
    def _last_rows(self) -> list[list[str]]:
        lines = [line for line in self._last_lines if line.strip(self._filler)][-_ENDING:]
        rows = (cells for line in lines for _, cells in split([line], self.separator))
        return [cells for cells in rows if [cell.strip() for cell in cells] != self.header]

    @cached_property
    def _may_label(self) -> list[bool]:
        """The first two columns, and any other whose last rows hold such labels, each once."""
        may_label = [True, True]
        for column in islice(zip_longest(*self._last_rows, fillvalue=""), 2, None):
            labels = [cell for cell in column if _ANY_LABEL.fullmatch(cell)]
            may_label.append(0 < len(labels) == len(set(labels)) < len(column))
        return may_label

    @cached_property
    def _summary_label(self) -> re.Pattern[str]:
        """“Max” names a point if no other statistic is beside it, or if there is no header."""
        labels = {_TOTAL}
        if any(self.header):
            cells = (cell for row in self._last_rows for cell in compress(row, self._may_label))
            named = _STATISTICS & {cell.rstrip(": ") for cell in cells}
            labels |= _STATISTICS if len(named) > 1 else {_MEAN}
        return re.compile(rf"({'|'.join(labels)})[: ]*")

    def _fitted(self, line: int, cells: list[str]) -> Row:
        """Pad or trim a row's empty end. Any other misfit could put a number in the wrong place."""
        width = len(self.header)
        if len(cells) == width:
            return line, cells
        if "".join(cells[width:]).strip() or self.separator == BLANKS:
            hint = " Is a comma also the decimal mark?" if self.separator == "," else ""
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} values, "
                f"but the table has {width} columns.{hint}"
            )
        return line, (cells + [""] * width)[:width]


def _any_number(cell: str) -> float:
    """Also for a cell that is blank, or has thousands separators."""
    try:
        return float(cell)
    except ValueError:
        return to_number(cell, ".")
