"""Column names, from the lines above a table's data."""

import re

from tiepoint.formats.tables.cells import is_missing
from tiepoint.formats.tables.text.lines import BLANKS, is_comment, split
from tiepoint.formats.units import unit_named

_SEXTRACTOR_COLUMN = re.compile(r"#\s*(\d+)\s+([A-Za-z]\w*)(?:\s.*)?\s*")
_ANGLE_UNIT = re.compile(r"deg(rees?)?|rad|h|hours?|[hd]:?m:?s")


def find_header(above: list[str], separator: str, width: int) -> list[str]:
    """Empty names if the lines are only a title. `width` is that of the usual row of data."""
    comments = [line for line in above if is_comment(line)]
    nearest = next(filter(str.strip, reversed(above)), "")
    return (
        (is_comment(nearest) and _numbered(comments, width))
        or _plain(above, separator, width)
        or _numbered(comments, width)
        or _commented(comments, separator, width)
        or [""] * width
    )


def _numbered(comments: list[str], width: int) -> list[str]:
    """SExtractor gives each column a line, and skips the numbers of a vector's other parts."""
    named = {int(m[1]): m[2] for line in comments if (m := _SEXTRACTOR_COLUMN.fullmatch(line))}
    return [named.get(column + 1, "") for column in range(width)] if len(named) > 1 else []


def _plain(above: list[str], separator: str, width: int) -> list[str]:
    rows = [names_in(cells, separator) for _, cells in split(above, separator)]
    if separator == BLANKS:  # any title has several words here; only a count tells it from names
        rows = [row for row in rows if len(row) == width or {"x", "y"} <= set(map(str.lower, row))]
    rows = [row for row in rows if sum(not is_missing(name) for name in row) >= min(width, 2)]
    rows = [row for row in rows if "".join(row).strip("-=")]  # VizieR rules its header off
    if len(rows) > 1 and sum(map(_is_unit, rows[-1])) > 1:
        names, units = rows[-2], rows[-1] + [""] * len(rows[-2])
        return [f"{name} {unit}".strip() for name, unit in zip(names, units, strict=False)]
    return rows[-1] if rows else []


def _is_unit(cell: str) -> bool:
    return unit_named(cell) is not None or bool(_ANGLE_UNIT.fullmatch(cell.strip("()[] ")))


def _commented(comments: list[str], separator: str, width: int) -> list[str]:
    """NumPy writes the header as a comment, with any separator that its user typed."""
    for line in reversed(comments):
        for each in (separator, ",", BLANKS):
            for _, cells in split([line.strip().lstrip("#")], each):
                if len(names := names_in(cells, each)) == width:
                    return names
    return []


def names_in(cells: list[str], separator: str) -> list[str]:
    if len(cells) == 1 and separator != BLANKS:  # ThunderSTORM may quote its header as one cell
        cells = next(split([" ".join(cells[0].splitlines())], separator), (0, cells))[1]
    names: list[str] = []
    for cell in cells:
        if separator == BLANKS and names and names[-1][:1].isalpha() and cell[:1] in ("[", "("):
            names[-1] += f" {cell}"  # a unit, set off from its name
        else:
            names.append(" ".join(cell.split()))
    return names
