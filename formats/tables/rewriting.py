"""A text table with new positions, and every other character where it was."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import webencodings

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.opening import reading
from tiepoint.formats.tables.cells import carried, csv_text, position_cell
from tiepoint.formats.tables.headers import names_in
from tiepoint.formats.tables.lines import BLANKS, line_starts, lines_of, split
from tiepoint.formats.tables.text import TextTable

_QUOTED = r'(?:"(?:[^"]|"")*")?'
_NEEDS_QUOTES = re.compile(r'["\r\n]')
_BYTE_ORDER_MARK = "\ufeff"


def rewritten(
    table: TextTable, header: Sequence[str], columns: tuple[int, int], points: Floats, path: Path
) -> bytes:
    """In the table's own encoding, separator and decimal mark, unless `path` promises another."""
    with reading(table.path, "text"):
        raw = table.path.read_bytes()
        codec = webencodings.decode(raw[:4], "utf-8")[1].codec_info
        # Bytes of another code page pass through unread.
        whole = codec.decode(raw, "surrogateescape")[0]
    text = whole.removeprefix(_BYTE_ORDER_MARK)
    pieces, done = [whole[: len(whole) - len(text)]], 0
    for start, end, new in _edits(table, text, header, columns, points, _separator(table, path)):
        pieces += text[done:start], new
        done = end
    return codec.encode("".join(pieces) + text[done:], "surrogateescape")[0]


def _separator(table: TextTable, path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == table.path.suffix.lower() or (suffix, table.separator) == (".csv", ";"):
        return table.separator
    return {".csv": ",", ".tsv": "\t"}.get(suffix, table.separator)


def _edits(
    table: TextTable,
    text: str,
    header: Sequence[str],
    columns: tuple[int, int],
    points: Floats,
    separator: str,
) -> Iterator[tuple[int, int, str]]:
    """Stretches of the text, in order, each with what replaces it."""
    starts, old = line_starts(text), table.separator
    places = zip((line for line, _ in table.rows()), points.tolist(), strict=True)
    moved = zip(places, table.numbers(columns).tolist(), strict=True)
    following = next(moved, None)
    names = [carried(name) or ("column" if separator == BLANKS else "") for name in header]
    lacks_header = any(header) and (tuple(header) != table.header or separator != old)
    for line, cells in split(lines_of(text), old):
        new = cells[:] if separator == BLANKS else list(map(carried, cells))
        start = starts[line - 1]
        if following and line == following[0][0]:
            if lacks_header:  # it stands in a comment, or on two lines
                ending = re.search(r"\r\n?|\n", text)
                yield start, start, _row(names, separator) + (ending[0] if ending else "\n")
                lacks_header = False
            new += [""] * (max(columns) + 1 - len(new))
            for column, now, before in zip(columns, following[0][1], following[1], strict=True):
                cell = position_cell(now, before, new[column], table.decimal)
                new[column] = cell or ("nan" if separator == BLANKS else "")
            following = next(moved, None)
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


def _renamed(cells: list[str], names: list[str], columns: tuple[int, int]) -> list[str]:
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
