"""From text to rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter

from tiepoint.formats.tables.table import Row

BLANKS = " "
"""As a separator, any run of spaces and tabs."""

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|.+")
# A row of data may start with a label such as #1, or with a spreadsheet's error such as #REF!.
_COMMENT = re.compile(r"\s*#(?!\d+[,;|\t]|N/A|[A-Z/0]+[!?])")


def lines_of(text: str) -> Iterator[str]:
    return map(itemgetter(0), _LINE.finditer(text))


def is_comment(line: str) -> bool:
    return "#" in line and bool(_COMMENT.match(line))


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything but a comment, numbered by the line on which each starts."""
    lines = ("" if is_comment(line) else line for line in lines)
    if separator == BLANKS:
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    previous = 0
    for cells in reader:
        if "".join(cells).strip():
            yield previous + 1, cells
        previous = reader.line_num
