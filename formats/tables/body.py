"""The rows of data in a text whose layout is known."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse, islice
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.tables.cells import SWAP_MARKS, marks_that_fit
from tiepoint.formats.tables.lines import BLANKS, is_comment, lines_of, split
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

    def plain_numbers(self, columns: Sequence[int], mark: str) -> Floats | None:
        """Those columns at NumPy's speed, or None if any row needs the care that `rows` takes."""
        if not columns or mark in ("", self.separator) or not self._ends_plainly():
            return None
        text = self.text.translate(SWAP_MARKS) if mark == "," else self.text
        lines = islice(lines_of(text), self.first_line - 1, None)
        numeric = set(columns)
        kinds = [(str(i), "f8" if i in numeric else "U1") for i in range(len(self.header))]
        delimiter = None if self.separator == BLANKS else self.separator
        try:
            cells = np.loadtxt(
                filterfalse(is_comment, lines) if "#" in text else lines,
                kinds,
                comments=None,
                delimiter=delimiter,
                quotechar='"',
                ndmin=1,
            )
        except ValueError:
            return None
        return np.array([cells[str(column)] for column in columns]).T

    def _ends_plainly(self) -> bool:
        """With no total, and in no open quotation."""
        last_line = self.text.rstrip()[-csv.field_size_limit() :].splitlines()[-1]
        rows = split([last_line], self.separator)
        return self.text.count('"') % 2 == 0 and any(self._is_data(cells) for _, cells in rows)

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
