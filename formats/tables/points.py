"""Point tables: which columns are x and y, and in which unit and origin."""

import re
import string
from dataclasses import replace
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.place import PLAIN, system_named
from tiepoint.formats.records import PointTable
from tiepoint.formats.tables.columns import Columns, UnknownColumns, split_name
from tiepoint.formats.tables.conventions import convention_of
from tiepoint.formats.tables.coordinates import (
    UNNAMED_MAP,
    as_coordinates,
    columns_in,
    is_of_a_map,
    sky_columns,
)
from tiepoint.formats.tables.identifiers import read_identifiers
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
)
_OTHER_NAMES = (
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
# In one band, as catalogues have it: phot_g_mean_mag, Vmag, mag4_5, j_m. Not e_Vmag.
_BAND_MAGNITUDE = re.compile(r"(?!e|sig|.*err)(\w*mag|mag[a-z]?\d*|[jhk]m|w1mpro)")


def read_points(table: Table, chosen: Columns | None = None, crs: str | None = None) -> PointTable:
    """A row with no position stays, as NaN, so that pairs index the rows of the file."""
    found, columns = find_positions(table, chosen, crs)
    if np.isnan(found.points).all():
        raise InputError(f"{table.path} has no row with both an x and a y.")
    identify = partial(read_identifiers, table, columns)
    z = find_z(table, chosen, columns, found.unit)
    return replace(found, strength=_strength(table), identify=identify, z=z[1] if z else None)


def find_z(
    table: Table, chosen: Columns | None, columns: tuple[int, int], unit: str
) -> tuple[int, Floats] | None:
    """The column that goes with x and y, and its values in their unit. None if two are chosen."""
    keys, stated = _keys(table), None
    if chosen and len(chosen) == 2:
        return None
    if chosen:
        column, stated = _chosen_column(table, chosen[2])
        if column in columns or len(chosen) > 3:
            raise _unknown(table, "x, y and z must be three different columns")
    else:
        x, y = (keys[each] for each in columns)
        stem = y.rstrip(string.digits)
        twins = [x[:i] + "z" + x[i + 1 :] for i in range(len(x)) if x[:i] + "y" + x[i + 1 :] == y]
        twins += [f"{stem}{int(y[len(stem) :]) - 1}"] if (x, y) in _last_axes(keys) else []
        found = [each for each in table.numeric if keys[each] in twins]
        if not found:
            return None
        column = found[0]
    try:
        values = table.numbers([column])[:, 0]
    except InputError:
        if chosen:
            raise
        return None  # a flaw in z should not cost a match in 2-D its points
    values[~np.isfinite(values)] = np.nan
    if np.isnan(values).all() or (not chosen and np.isnan(values).mean() > 0.5):
        return None
    own = split_name(table.header[column])[1] if stated is None else stated
    return column, values * (METRES[own] / METRES[unit] if own and unit in METRES else 1)


def find_positions(
    table: Table, chosen: Columns | None = None, crs: str | None = None
) -> tuple[PointTable, tuple[int, int]]:
    """Where every row lies, and the columns that say so."""
    if chosen:
        if len(chosen) < 2:
            raise _unknown(table, "both x and y must be named")
        (x, stated), (y, stated_y) = (_chosen_column(table, name) for name in chosen[:2])
        if x == y:
            raise _unknown(table, "x and y are the same column")
        if stated != stated_y:
            raise _unknown(table, "x and y need the same unit")
    else:
        named = columns_in(table, system_named(crs)) if crs and crs != PLAIN else None
        (x, y), stated = named or _position_columns(table, crs != PLAIN), None
    if placed := as_coordinates(table, (x, y), crs):
        return placed, (x, y)
    values = table.numbers((x, y))
    values[~np.isfinite(values).all(1)] = np.nan
    convention, unit = convention_of(table, x, y, values)
    unit_y = split_name(table.header[y])[1]
    if stated is not None:
        convention, unit = convention.in_stated_unit(), stated
    elif unit and unit_y and unit != unit_y:
        values[:, 1] *= METRES[unit_y] / METRES[unit]
    points = values if unit else values - convention.offset
    plane = UNNAMED_MAP if is_of_a_map(table, (x, y)) else None
    found = PointTable(points, unit=unit, path=table.path, convention=convention, plane=plane)
    return found, (x, y)


def _keys(table: Table) -> list[str]:
    return [split_name(name)[0] for name in table.header]


def _unknown(table: Table, cause: str) -> UnknownColumns:
    return UnknownColumns(table.path, tuple(table.names[i] for i in table.numeric), cause)


def _chosen_column(table: Table, name: str) -> tuple[int, str | None]:
    """And the unit that follows the name, if any does."""
    if (column := table.find(name)) is not None:
        return column, None
    if name.isdecimal() and 1 <= int(name) <= len(table.header):
        return int(name) - 1, None
    bare, _, rest = name.rpartition("[")
    if bare and (unit := unit_named(rest)) is not None:
        return _chosen_column(table, bare.strip())[0], unit
    raise _unknown(table, f"there is no column “{name}”")


def _position_columns(table: Table, may_be_sky: bool) -> tuple[int, int]:
    keys = _keys(table)
    for x, y in (*_POSITION_NAMES, *_last_axes(keys), *_OTHER_NAMES):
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
    if may_be_sky and (on_sky := sky_columns(table)):
        return on_sky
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


def _last_axes(keys: list[str]) -> list[tuple[str, str]]:
    """napari and scikit-image number their axes, however many there are, and end with y and x."""
    known = set(keys)
    return [
        (f"{stem}{last}", f"{stem}{last - 1}")
        for stem in ("axis", "centroid")
        for last in reversed(range(1, len(keys)))
        if f"{stem}{last}" in known
    ]


def _strength(table: Table) -> Floats | None:
    keys = _keys(table)
    magnitudes = (*_MAGNITUDE_NAMES, *filter(_BAND_MAGNITUDE.fullmatch, keys))
    for name in _STRENGTH_NAMES + magnitudes:
        if name in keys and keys.index(name) in table.numeric:
            try:
                values = table.numbers([keys.index(name)])[:, 0]
            except InputError:
                continue  # a flaw in a column that only ranks the points should not cost them
            values = -values if name in magnitudes else values
            known = np.isfinite(values)
            if known.any():
                return np.where(known, values, values[known].min())
    return None
