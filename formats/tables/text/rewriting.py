"""A text table with new positions, and every other character where it was."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
import webencodings

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.opening import read_bytes, reading
from tiepoint.formats.tables.cells import ROUNDING, carried, csv_text, position_cell
from tiepoint.formats.tables.text.headers import names_in
from tiepoint.formats.tables.text.layout import TextTable
from tiepoint.formats.tables.text.lines import BLANKS, lines_of, split

_QUOTED = r'(?:"(?:[^"]|"")*")?'
_NEEDS_QUOTES = re.compile(r'["\r\n]')
_BYTE_ORDER_MARK = "\ufeff"
_SIGNS = re.compile(r"[-+=@]")
_Moves = dict[int, tuple[Sequence[float], Sequence[float]]]
"""For the line on which a row starts, its new position and its old one."""


def rewritten(
    table: TextTable, header: Sequence[str], columns: tuple[int, ...], points: Floats, path: Path
) -> bytes:
    """In the table's own encoding, separator and decimal mark, unless `path` promises another."""
    with reading(table.path, "text"):
        raw = table.content or read_bytes(table.path)
        codec = webencodings.decode(raw[:4], "utf-8")[1].codec_info
        # Bytes of another code page pass through unread.
        whole = codec.decode(raw, "surrogateescape")[0]
    text, separator = whole.removeprefix(_BYTE_ORDER_MARK), _separator(table, path)
    pieces, done = [whole[: len(whole) - len(text)]], 0
    lines = list(lines_of(text))
    moves, settled = _rewrite_plain_rows(table, lines, columns, points, separator)
    text = "".join(lines)
    for start, end, new in _edits(table, lines, settled, header, columns, moves, separator):
        pieces += text[done:start], new
        done = end
    return codec.encode("".join(pieces) + text[done:], "surrogateescape")[0]


def _rewrite_plain_rows(
    table: TextTable, lines: list[str], columns: tuple[int, ...], points: Floats, separator: str
) -> tuple[_Moves, set[int]]:
    """Most lines are just their cells between separators, and take a third of the time.

    Gives the rows that are left, which include the first, and the numbers of the other lines.
    """
    before, mark = table.numbers(columns), table.decimal or "."
    with np.errstate(invalid="ignore"):
        is_new = np.asarray((np.abs(points - before) > 2 * ROUNDING * np.abs(points)).all(1))
    is_new[0] = False
    is_new &= table.separator == separator != mark
    moves: _Moves = {}
    settled = set()
    rows = zip(table.rows(), is_new.tolist(), points.tolist(), strict=True)
    for row, ((line, cells), may_be_plain, point) in enumerate(rows):
        old = lines[line - 1]
        if (
            may_be_plain
            and separator.join(cells) == (bare := old.rstrip("\r\n"))
            and '"' not in bare
        ):
            for column in columns:
                cells[column] = ""
            if separator != BLANKS and _SIGNS.search("".join(cells)):
                cells[:] = map(carried, cells)
            for column, value in zip(columns, point, strict=True):
                cells[column] = repr(value).replace(".", mark)
            lines[line - 1] = separator.join(cells) + old[len(bare) :]
            settled.add(line)
        else:
            moves[line] = point, before[row].tolist()
    return moves, settled


def _separator(table: TextTable, path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == table.path.suffix.lower() or (suffix, table.separator) == (".csv", ";"):
        return table.separator
    return {".csv": ",", ".tsv": "\t"}.get(suffix, "\t" if table.content else table.separator)


def _edits(
    table: TextTable,
    lines: list[str],
    settled: set[int],
    header: Sequence[str],
    columns: tuple[int, ...],
    moves: _Moves,
    separator: str,
) -> Iterator[tuple[int, int, str]]:
    """Stretches of the text, in order, each with what replaces it."""
    text, starts, old = "".join(lines), [0, *accumulate(map(len, lines))], table.separator
    numbers = [line for line in range(1, len(lines) + 1) if line not in settled]
    names = [carried(name) or ("column" if separator == BLANKS else "") for name in header]
    lacks_header = any(header) and (tuple(header) != table.header or separator != old)
    for count, cells in split((lines[line - 1] for line in numbers), old):
        line = numbers[count - 1]
        new = cells[:] if separator == BLANKS else list(map(carried, cells))
        start = starts[line - 1]
        if line in moves:
            if lacks_header:  # it stands in a comment, or on two lines
                ending = re.search(r"\r\n?|\n", text)
                yield start, start, _row(names, separator) + (ending[0] if ending else "\n")
                lacks_header = False
            new += [""] * (max(columns) + 1 - len(new))
            for column, now, before in zip(columns, *moves[line], strict=True):
                cell = position_cell(now, before, new[column], table.decimal)
                new[column] = cell or ("nan" if separator == BLANKS else "")
        elif _is_header(cells, table):
            if tuple(header) != table.header or old == BLANKS != separator:
                new = _renamed(new, names, columns)
            lacks_header = False
        elif old == BLANKS != separator:
            new = [carried(" ".join(cells))]  # a title
        if separator == BLANKS:
            new = [cell or "nan" for cell in new]
        yield from _row_edits(list(_spans(text, start, old)), cells, new, old, separator)


def _is_header(cells: list[str], table: TextTable) -> bool:
    readable = [cell.encode(errors="surrogateescape").decode(errors="replace") for cell in cells]
    return tuple(names_in(readable, table.separator)) == table.header


def _renamed(cells: list[str], names: list[str], columns: tuple[int, ...]) -> list[str]:
    if len(cells) != len(names):
        return names
    return [names[i] if i in columns else cell for i, cell in enumerate(cells)]


def _row_edits(
    spans: list[tuple[int, int]], cells: list[str], new: list[str], old: str, separator: str
) -> Iterator[tuple[int, int, str]]:
    if separator != old or not len(spans) == len(cells) == len(new):
        yield spans[0][0], spans[-1][1], _row(new, separator)
        return
    for (start, end), before, now in zip(spans, cells, new, strict=True):
        if now != before:
            is_plain = separator not in now and not _NEEDS_QUOTES.search(now)
            yield start, end, now if is_plain else _row([now], separator)


def _spans(text: str, start: int, separator: str) -> Iterator[tuple[int, int]]:
    """Where each cell of the row that starts here lies, without the blanks before it."""
    for found in _cell_pattern(separator).finditer(text, start):
        yield found.span(1)
        if not found[2]:
            return


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    if separator == BLANKS:
        return re.compile(rf"[ \t]*({_QUOTED}[^ \t\r\n]*)([ \t]+(?=\S))?")
    return re.compile(rf" *({_QUOTED}[^{separator}\r\n]*)([{separator}])?")


def _row(cells: Sequence[str], separator: str) -> str:
    return csv_text([cells], separator=separator).removesuffix("\r\n")
