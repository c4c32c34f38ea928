"""Point tables: which columns are x and y, and in which unit and origin."""

import re
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.records import PointTable
from tiepoint.formats.tables.columns import Columns, UnknownColumns
from tiepoint.formats.tables.table import Table
from tiepoint.formats.units import METRES, unit_named

# Names without their case, punctuation and unit, the most trusted first.
_POSITION_NAMES = (
    ("x", "y"),
    ("xwinimage", "ywinimage"),
    ("ximage", "yimage"),
    ("centroidx", "centroidy"),
    ("xcentroid", "ycentroid"),
    ("xm", "ym"),
    ("axis3", "axis2"),
    ("axis2", "axis1"),
    ("axis1", "axis0"),
    ("centroid2", "centroid1"),
    ("centroid1", "centroid0"),
    ("col", "row"),
    ("column", "row"),
    ("easting", "northing"),
    ("longitude", "latitude"),
    ("lon", "lat"),
)
_PLACE = r"(pos|coord|cent|cen|loc|pix|peak|spot|point|fit|global|world|image)[a-z]*|c|px|0"
_POSITION_X = re.compile(f"x({_PLACE})|({_PLACE})x")  # such as pos_x, but not sigma_x
_STRENGTH_NAMES = ("fluxauto", "fluxbest", "flux", "fluxaper", "intensity", "brightness", "area")
_MAGNITUDE_NAMES = ("magauto", "magbest", "mag", "magaper", "magnitude")


@dataclass(frozen=True, eq=False)
class Positions:
    """Where every row of a table lies, and how the table writes that."""

    points: Floats
    """n×2 in our origin; not finite where a row has no position."""
    columns: tuple[int, int]
    offset: Floats | float
    """What the table's tool adds to our coordinates."""
    unit: str


def read_points(table: Table, chosen: Columns | None = None) -> PointTable:
    """A row with no position stays, as NaN, so that pairs index the rows of the file."""
    positions = find_positions(table, chosen)
    placed = np.isfinite(positions.points).all(1, keepdims=True)
    if not placed.any():
        raise InputError(f"{table.path} has no row with both an x and a y.")
    points = np.where(placed, positions.points, np.nan)
    return PointTable(points, _strength(table), positions.unit, table.path)


def find_positions(table: Table, chosen: Columns | None = None) -> Positions:
    x, y = _chosen_columns(table, chosen) if chosen else _position_columns(table)
    unit, unit_y = (_split_name(table.header[column])[1] for column in (x, y))
    values = table.numbers((x, y))
    if unit and unit_y and unit != unit_y:
        values[:, 1] *= METRES[unit_y] / METRES[unit]
    offset = _origin_offset(table, x)
    return Positions(values - offset, (x, y), offset, unit)


def _split_name(name: str) -> tuple[str, str]:
    """The letters and digits of a column's name, and its unit: “X [nm]” gives x and nm."""
    words = re.findall(r"[^\s_./()\[\]-]+", name)
    unit = unit_named(words[-1]) if len(words) > 1 else None
    if unit is not None:
        words.pop()
    else:
        words = re.findall(r"[^\W_]+", re.sub(r"\[.*\]|\(.*\)", "", name))
    return "".join(words).casefold(), unit or ""


def _keys(table: Table) -> list[str]:
    return [_split_name(name)[0] for name in table.header]


def _unknown(table: Table, cause: str) -> UnknownColumns:
    return UnknownColumns(table.path, tuple(table.names[i] for i in table.numeric), cause)


def _chosen_columns(table: Table, chosen: Columns) -> tuple[int, int]:
    found = []
    for name in chosen:
        column = table.find(name)
        if column is None and name.isdecimal() and 1 <= int(name) <= len(table.header):
            column = int(name) - 1
        if column is None:
            raise _unknown(table, f"there is no column “{name}”")
        found.append(column)
    if found[0] == found[1]:
        raise _unknown(table, "x and y are the same column")
    return found[0], found[1]


def _position_columns(table: Table) -> tuple[int, int]:
    keys = _keys(table)
    for x, y in _POSITION_NAMES:
        if x in keys and y in keys:
            if table.header.count(table.header[keys.index(x)]) > 1:
                raise InputError(f"{table.path} has two columns named {x}. Rename one.")
            return keys.index(x), keys.index(y)
    twins = [
        (column, keys.index(twin))
        for column, key in enumerate(keys)
        if _POSITION_X.fullmatch(key) and (twin := re.sub("^x|x$", "y", key, count=1)) in keys
    ]
    if len(twins) == 1:
        return twins[0]
    candidates = [i for i in table.numeric if keys[i] not in ("id", "index", "number")]
    if len(candidates) < 2:
        raise InputError(f"{table.path} needs two columns of numbers, for x and y.")
    if len(candidates) == 3 and (np.diff(table.numbers(candidates[:1]), axis=0) == 1).all():
        del candidates[0]  # it numbers the rows
    if (
        len(candidates) == 2
        and re.sub("^y|y$", "x", keys[candidates[0]]) == keys[candidates[1]] != ""
    ):
        candidates.reverse()
    if len(candidates) > 2 or any(keys[i] in ("x", "y") for i in candidates):
        raise _unknown(table, "cannot tell which columns are x and y")
    return candidates[0], candidates[1]


def _origin_offset(table: Table, x: int) -> Floats | float:
    name = table.header[x]
    if name.upper().endswith("_IMAGE"):
        return 1.0  # SExtractor counts pixels from 1
    is_imagej = not table.header[0] or "XM" in table.header
    if name in ("X", "XM") and is_imagej and "Area" in table.header:
        # ImageJ measures centroids from a pixel's corner, and clicks, which have no area, as we do.
        return np.where(table.numbers([table.header.index("Area")]) == 0, 0.0, 0.5)
    return 0.5 if name == "XM" else 0.0


def _strength(table: Table) -> Floats | None:
    keys = _keys(table)
    for name in _STRENGTH_NAMES + _MAGNITUDE_NAMES:
        if name in keys and keys.index(name) in table.numeric:
            try:
                values = table.numbers([keys.index(name)])[:, 0]
            except InputError:
                continue  # a flaw in a column that only ranks the points should not cost them
            values = -values if name in _MAGNITUDE_NAMES else values
            known = np.isfinite(values)
            if known.any():
                return np.where(known, values, values[known].min())
    return None
