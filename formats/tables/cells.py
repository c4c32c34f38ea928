"""Numbers and text as they stand in a table's cells."""

import csv
import io
import math
import re
from collections.abc import Iterable

SWAP_MARKS = str.maketrans(",.", ".,")
"""Makes a decimal comma readable to `float`, and a point beside it unreadable."""
ROUNDING = 1e-13
"""The relative change that arithmetic alone can make to a position."""

_MISSING = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none"})
_GROUPING = " \u00a0\u202f'\u2019"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+(?:[{mark}]\d*)?"
        rf"|\d+(?:[{mark}]\d+)?|[{mark}]\d+|\d+\.(?!\d))(?:e[-+]?\d+)?|[-+]?(?:inf|infinity)",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# After a sign, a formula needs a name, a bracket, or a number and an operator: not +/- or -12:30.
_FORMULA = re.compile(r"""\s*(=.|[-+@][-+@\s]*([^\W\d]|["'($[{]|[\d.].*[-+*/^&=<>(|!]))""", re.S)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING


def marks_that_fit(cell: str) -> str:
    """The decimal marks under which a cell is a number: ".", ",", both or none."""
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(_tidy(cell)))


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that most cells prove; empty if none does, as when all are like 1,234."""
    proofs = [marks_that_fit(cell) for cell in cells if "." in cell or "," in cell]
    points, commas = proofs.count("."), proofs.count(",")
    return "," if commas > points else "." if points else ""


def to_number(cell: str, mark: str) -> float:
    """NaN for a missing value. The ValueError's text continues a sentence about the cell."""
    if is_missing(cell):
        return math.nan
    fitting = marks_that_fit(cell)
    if not fitting:
        raise ValueError("is not a number. Correct it, or remove the row")
    if not mark and len(fitting) == 2 and ("," in cell or "." in cell):
        raise ValueError(
            "may have a decimal mark or a thousands separator. "
            "Save the table with decimal points, commas between columns and no thousands separators"
        )
    if mark and mark not in fitting:
        raise ValueError(f"lacks the decimal mark “{mark}” of the other rows. Use one throughout")
    return float(_tidy(cell).translate(_PLAIN[mark or fitting[0]]))


def as_text(text: str) -> str:
    """Users' text in a form that a spreadsheet will not run as a formula."""
    return "'" + text if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def carried(cell: str) -> str:
    """A cell of the user's own table: as it is, unless a spreadsheet could run it."""
    could_run = _FORMULA.match(cell) and not marks_that_fit(cell) and cell.casefold() != "-nan"
    return as_text(cell) if could_run else cell


def position_cell(value: float, before: float, cell: str, mark: str) -> str:
    """The cell for a new value; the old one if it already says that."""
    if math.isclose(value, before, rel_tol=ROUNDING) and math.isfinite(value):
        return cell
    if not math.isfinite(value):
        return cell if math.isnan(before) else ""
    return repr(value).replace(".", mark or ".")


def csv_text(
    rows: Iterable[Iterable[object]], *, quote_all: bool = False, separator: str = ","
) -> str:
    """Floats come out at full precision, with a decimal point in every locale."""
    text = io.StringIO()
    csv.writer(
        text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    ).writerows(rows)
    return text.getvalue()


def _tidy(cell: str) -> str:
    return cell.strip().replace("−", "-")
