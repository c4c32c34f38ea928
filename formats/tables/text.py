"""Finding the table in a text file: its separator, its header, and where its rows start."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.tables.cells import decimal_mark, is_missing, marks_that_fit
from tiepoint.formats.tables.table import Row, Table
from tiepoint.formats.units import unit_named

_SEPARATORS = "\t;|, "  # in order of preference; the space stands for any run of blanks
_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 20_000  # how much is looked at to tell the layout
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_SEXTRACTOR_COLUMN = re.compile(r"#\s*(\d+)\s+([A-Za-z]\w*)(?:\s.*)?\s*")
_SUMMARIES = frozenset({"total", "totals", "sum", "mean", "average", "sd", "min", "max"})


def parse_table(text: str, path: Path) -> Table:
    try:
        samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    separator = max(samples, key=lambda candidate: _plausibility(samples[candidate]))
    sample = samples[separator]
    patterns = [_numeric_columns(cells) for _, cells in sample]
    if not any(patterns):
        raise InputError(f"{path} holds no rows of numbers.")
    start = _first_data_row(sample, patterns)
    first_line, body = sample[start][0], [cells for _, cells in sample[start:]]
    width = Counter(len(cells) for cells in body).most_common(1)[0][0]
    header = _header(list(islice(_lines(text), first_line - 1)), separator, width) or [""] * width
    mark = decimal_mark(cell for cells in body for cell in cells)
    if not mark and separator == ";" and any("," in cell for cells in body for cell in cells):
        mark = ","  # spreadsheets separate by semicolons where the comma is the decimal mark
    rows = partial(_data_rows, text, path, separator, first_line, header)
    return Table(path, tuple(header), _mostly_numeric(body, len(header)), rows, mark)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything, numbered by the line on which each starts."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    previous = 0
    for cells in reader:
        if "".join(cells).strip():
            yield previous + 1, cells
        previous = reader.line_num


def _uncommented(text: str, separator: str) -> Iterator[Row]:
    return _split(("" if _is_comment(line) else line for line in _lines(text)), separator)


def _is_comment(line: str) -> bool:
    # A row may start with a label such as #1, or with a spreadsheet's #N/A.
    return "#" in line[:8] and bool(re.match(r'\s*"?#(?!\d+"?[,;\t]|N/A)', line))


def _sample(text: str, separator: str) -> list[Row]:
    sample, size = [], 0
    for row in islice(_uncommented(text, separator), _SAMPLE_ROWS):
        sample.append(row)
        size += len(row[1])
        if size > _SAMPLE_CELLS and len(sample) > 4:
            break
    return sample


def _numeric_columns(cells: list[str]) -> frozenset[int]:
    return frozenset(i for i, cell in enumerate(cells) if marks_that_fit(cell))


def _plausibility(sample: list[Row]) -> tuple[int, int, int]:
    """How many rows have two numbers or more, only numbers, and any number at all."""
    counts = [(len(_numeric_columns(cells)), sum(map(bool, cells))) for _, cells in sample]
    return (
        sum(numbers > 1 for numbers, _ in counts),
        sum(numbers == filled for numbers, filled in counts),
        sum(numbers > 0 for numbers, _ in counts),
    )


def _mostly_numeric(body: list[list[str]], width: int) -> tuple[int, ...]:
    balance = [0] * width
    for cells in body:
        for column, cell in enumerate(cells[:width]):
            if not is_missing(cell):
                balance[column] += 2 if marks_that_fit(cell) else -1
    return tuple(column for column in range(width) if balance[column] > 0)


def _first_data_row(sample: list[Row], patterns: list[frozenset[int]]) -> int:
    """Go up from the first typical row for as long as the rows look like data, however flawed."""
    counts = Counter(filter(None, patterns))
    typical = max(counts, key=lambda pattern: counts[pattern] * len(pattern))
    start = patterns.index(typical)
    while start:
        cells = sample[start - 1][1]
        fitting = sum(
            column in patterns[start - 1] or is_missing(cells[column])
            for column in typical
            if column < len(cells)
        )
        if not patterns[start - 1] & typical or 2 * fitting < len(typical):
            break
        start -= 1
    return start + _is_numbered_header(sample[start : start + 2])


def _is_numbered_header(rows: list[Row]) -> bool:
    """Pandas names unnamed columns 0, 1, …, after a blank if it also writes its index."""
    if len(rows) < 2:
        return False
    (_, first), (_, second) = rows
    names = first if first[0] else first[1:]
    counted = len(names) > 1 and names == [str(i) for i in range(len(names))]
    return counted and (not first[0] or all("." in cell for cell in second))


def _header(above: list[str], separator: str, width: int) -> list[str]:
    """Column names from the lines above the data; none if those are only a title."""
    numbered = (_SEXTRACTOR_COLUMN.fullmatch(line) for line in above)
    named = {int(found[1]): found[2] for found in numbered if found}
    if len(named) > 1:
        return [named.get(column + 1, "") for column in range(width)]
    plain = [line for line in above if not _is_comment(line)]
    comments = [line.strip().lstrip("#") for line in above if _is_comment(line)]
    for lines in plain, comments:
        rows = [_unwrapped(cells, separator) for _, cells in _split(iter(lines), separator)]
        if lines is comments:  # NumPy leaves the header's separator to its user
            rows += [re.split(r"[,\s]+", line.strip()) for line in lines[-1:]]
        rows = [row for row in rows if _could_name(row, width, separator, lines is comments)]
        if rows:
            return _with_units(rows)
    return []


def _unwrapped(cells: list[str], separator: str) -> list[str]:
    """Some ThunderSTORM files quote their whole header as one cell."""
    if len(cells) == 1 and separator != " ":
        cells = next(csv.reader([" ".join(cells[0].splitlines())], delimiter=separator))
    return [" ".join(cell.split()) for cell in cells]


def _could_name(row: list[str], width: int, separator: str, is_comment: bool) -> bool:
    if separator == " " or is_comment:
        return len(row) == width
    return sum(map(bool, row)) >= min(width, 2)


def _with_units(rows: list[list[str]]) -> list[str]:
    """The last row, or the one before it if the last gives units."""
    if len(rows) < 2 or sum(unit_named(cell) is not None for cell in rows[-1]) < 2:
        return rows[-1]
    units = rows[-1] + [""] * len(rows[-2])
    return [f"{name} {unit}".strip() for name, unit in zip(rows[-2], units, strict=False)]


def _data_rows(
    text: str, path: Path, separator: str, first_line: int, header: list[str]
) -> Iterator[Row]:
    """Leaves out repeated headers, and the notes and totals that end a table."""
    width, line = len(header), first_line
    held: list[Row] = []  # rows that are data only if more data follows them
    try:
        for line, cells in _uncommented(text, separator):
            if line < first_line:
                continue
            if not _is_data(cells):
                if [cell.strip() for cell in cells] != header:
                    held.append((line, cells))
                continue
            while held:
                yield _fitted(held.pop(0), width, path, separator)
            yield (
                (line, cells)
                if len(cells) == width
                else _fitted((line, cells), width, path, separator)
            )
    except csv.Error as error:
        raise InputError(f"{path} has an unclosed quotation mark after line {line}.") from error


def _is_data(cells: list[str]) -> bool:
    if cells[0].replace(".", "", 1).isdecimal() and cells[-1][-1:].isdecimal() and len(cells) < 3:
        return True
    if any(cell.strip(": ").casefold() in _SUMMARIES for cell in cells[:2]):
        return False
    return any(cell.replace(".", "", 1).isdecimal() or marks_that_fit(cell) for cell in cells)


def _fitted(row: Row, width: int, path: Path, separator: str) -> Row:
    """Pad or trim a row's empty end. Any other misfit could put a number in the wrong column."""
    line, cells = row
    if "".join(cells[width:]).strip() or (separator == " " and len(cells) < width):
        hint = " Is a comma also the decimal mark?" * (separator == "," and len(cells) > width)
        raise InputError(
            f"{path}, line {line}: {len(cells)} values, but the table has {width} columns.{hint}"
        )
    return line, (cells + [""] * width)[:width]
