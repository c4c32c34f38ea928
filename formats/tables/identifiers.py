"""The column that says which star or cell each row is."""

import re

from tiepoint.formats.records import Identifiers
from tiepoint.formats.tables.table import Table

# The most trusted first. An empty name is the index of pandas, R or ImageJ.
_NAMES = (
    r"(?i:(source|object|obj|cell|spot|star)?[ _.]?id|source)",
    r"(?i:label|number|object ?number)",
    r"(?i:.*[ _.]id|id[ _.].*)|.*[a-z]I[Dd]",
    r"(?i:name|designation)",
)
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*")
_INDEX = ("", "index")
_MEASUREMENTS = ("area", "flux", "intensity", "frame", "z", "mean", "mag")


def read_identifiers(table: Table, positions: tuple[int, int]) -> Identifiers | None:
    """The likeliest column that tells every row from the rest, or else the likeliest by name."""
    others = [(i, name) for i, name in enumerate(table.header) if i not in positions]
    named = [i for pattern in _NAMES for i, name in others if re.fullmatch(pattern, name)]
    # Under any other name, only a leading column is one; an index merely numbers the rows.
    leading = [
        i
        for i, name in others[:2]
        if i < min(positions) and name.casefold() not in _MEASUREMENTS + _INDEX
    ]
    indices = [
        i
        for i, name in others
        if name.casefold() in _INDEX and (i == 0 or (any(table.header) and i in table.numeric))
    ]
    for column in named + leading + indices:
        cells = table.cells(column)
        is_measured = column not in named and any(map(_FRACTION.fullmatch, cells))
        if len(set(cells)) == len(cells) and not is_measured:
            return Identifiers(table.names[column], cells)
    return Identifiers(table.names[named[0]], table.cells(named[0])) if named else None
