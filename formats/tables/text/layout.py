"""Finding the table in a text file: its separator, its header, and where its rows start."""

import csv
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.opening import reading
from tiepoint.formats.places.angles import is_angle
from tiepoint.formats.tables.cells import decimal_mark, is_missing, marks_that_fit
from tiepoint.formats.tables.table import Row, Table
from tiepoint.formats.tables.text.body import Body
from tiepoint.formats.tables.text.headers import find_header
from tiepoint.formats.tables.text.lines import BLANKS, lines_of, split

_SEPARATORS = ("\t", ";", "|", ",", BLANKS)  # in order of preference
_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 20_000  # how much is looked at to tell the layout


@dataclass(frozen=True, eq=False, kw_only=True)
class TextTable(Table):
    separator: str
    content: bytes = b""
    """The text, if the file is a spreadsheet."""


def parse_table(text: str, path: Path) -> TextTable:
    separator, sample = _separated(text, path)
    patterns = [_numeric_columns(cells) for _, cells in sample]
    if not any(patterns):
        raise InputError(f"{path} holds no rows of numbers.")
    start = _first_data_row(sample, patterns)
    first_line, rows = sample[start][0], [cells for _, cells in sample[start:]]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    above = list(islice(lines_of(text), first_line - 1))
    with reading(path, "text"):
        header = find_header(above, separator, width)
    body, mark = Body(path, text, separator, first_line, header), _decimal(rows, separator)
    numeric = _mostly_numeric(rows, len(header))
    return TextTable(
        path,
        tuple(header),
        numeric,
        body.rows,
        mark,
        body.plain_numbers(numeric, mark),
        preamble=tuple(above),
        separator=separator,
    )


def _separated(text: str, path: Path) -> tuple[str, list[Row]]:
    """The likeliest separator, and the first rows by it."""
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    scores = {separator: _plausibility(rows, separator) for separator, rows in samples.items()}
    separator = max(scores, key=scores.__getitem__)
    # 12,5 130,25 is two numbers with decimal commas, or else 12, 5130 and 25.
    for line, cells in samples[","] if separator == "," and scores[","] == scores[BLANKS] else ():
        if any(" " in cell.strip() and marks_that_fit(cell) for cell in cells):
            raise InputError(
                f"{path}, line {line}: either the commas or the spaces may separate the columns. "
                "Add a line with the columns' names, separated in the same way."
            )
    return separator, samples[separator]


def _sample(text: str, separator: str) -> list[Row]:
    sample, size = [], 0
    with suppress(csv.Error):  # under the wrong separator, a wide row is one cell too long to read
        for row in islice(split(lines_of(text), separator), _SAMPLE_ROWS):
            sample.append(row)
            size += len(row[1])
            if size > _SAMPLE_CELLS and len(sample) > 4:
                break
    return sample


def _numeric_columns(cells: list[str]) -> frozenset[int]:
    return frozenset(i for i, cell in enumerate(cells) if marks_that_fit(cell) or is_angle(cell))


def _plausibility(sample: list[Row], separator: str) -> tuple[int, ...]:
    """How many rows have two numbers or more, only numbers, and any; and whether a header fits.

    Blanks and commas also split titles and text, so the other separators count double.
    """
    counts = [(len(_numeric_columns(cells)), sum(map(bool, cells))) for _, cells in sample]
    weight = 1 if separator in (",", BLANKS) else 2
    return (
        weight * sum(numbers > 1 for numbers, _ in counts),
        weight * sum(numbers == filled for numbers, filled in counts),
        weight * sum(numbers > 0 for numbers, _ in counts),
        any((0, filled) in counts for numbers, filled in set(counts) if numbers > 1),
    )


def _mostly_numeric(body: list[list[str]], width: int) -> tuple[int, ...]:
    balance = [0] * width
    for cells in body:
        for column, cell in enumerate(cells[:width]):
            if not is_missing(cell):
                balance[column] += 2 if marks_that_fit(cell) else -1
    return tuple(column for column in range(width) if balance[column] > 0)


def _decimal(body: list[list[str]], separator: str) -> str:
    numbers = [
        [cell for cell in cells if marks_that_fit(cell)]
        for cells in zip_longest(*body, fillvalue="")
    ]
    if proven := decimal_mark(chain(*numbers)):
        return proven
    # Every mark now has three digits after it. Semicolons come with a decimal comma, as a rule.
    if any("," in cell for cell in chain(*numbers)):
        return "," if separator == ";" else ""
    # 1.234 above 20 is how such a spreadsheet groups thousands; a program gives 20.000 instead.
    dotted = [column for column in numbers if any("." in cell for cell in column)]
    mixed = [column for column in dotted if not all("." in cell for cell in column)]
    return "" if separator == ";" and mixed and 2 * len(mixed) >= len(dotted) else "."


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
        if len(cells) == 1 or not patterns[start - 1] & typical or 2 * fitting < len(typical):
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
