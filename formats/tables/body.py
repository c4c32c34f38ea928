"""The rows of data in a text whose layout is known."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.tables.cells import marks_that_fit
from tiepoint.formats.tables.lines import BLANKS, lines_of, split
from tiepoint.formats.tables.table import Row

_TOTAL = r"(?i:totals?|sum)"
_STATISTIC = r"Mean|Average|SD|Min|Max"  # as ImageJ's Summarize adds them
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

    def plain_numbers(self) -> Floats | None:
        """All the cells at NumPy's speed, if each is a number with nothing special about it."""
        lines = islice(lines_of(self.text), self.first_line - 1, None)
        delimiter = None if self.separator == BLANKS else self.separator
        try:
            values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        return values if values.shape[1] == len(self.header) else None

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
        if any(map(self._summary_label.fullmatch, cells[:2])):
            return False
        if len(cells) > 1 and cells[-1][-1:].isdecimal() and cells[-2][-1:].isdecimal():
            return True  # a shortcut for most rows
        return any(marks_that_fit(cell) or cell.casefold() == "nan" for cell in cells)

    @cached_property
    def _summary_label(self) -> re.Pattern[str]:
        """Without a header, as in BigWarp's files, “Max” is more likely the name of a point."""
        return re.compile(rf"({_TOTAL}|{_STATISTIC if any(self.header) else _TOTAL})[: ]*")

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
