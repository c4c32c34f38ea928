"""Columns of sky or map coordinates: which they are, their system, and their values in degrees."""

import re

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.angles import in_degrees, parse_angle
from tiepoint.formats.places.place import PLAIN, System, system_named
from tiepoint.formats.places.planes import with_coordinates
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.records import PointTable
from tiepoint.formats.tables.cells import is_missing, marks_that_fit
from tiepoint.formats.tables.columns import split_name
from tiepoint.formats.tables.table import Table

UNNAMED_MAP = Grid((1, 1), world=np.eye(3))

# Names without their case, punctuation and brackets, the most trusted first.
_MORE = r"(j?2000|b?1950|icrs|fk[45]|mean|stack|sky|deg(rees?)?|d|[hd]ms|h(ours?|rs)?|rad(ians?)?)"
_OF = r"((sky)?(coords?|centroid)|s)?"
_SKY_NAMES = (
    (rf"{_OF}(ra|rightascension){_MORE}*", rf"{_OF}(dec?|decl|declination){_MORE}*"),
    (rf"alpha(win|psf)?{_MORE}+", rf"delta(win|psf)?{_MORE}+"),
)
_GALACTIC_NAMES = (
    (
        rf"(glon|gall(on)?|galacticl(on|ongitude)?){_MORE}*",
        rf"(glat|gal(b|lat)|galactic(b|lat|latitude)){_MORE}*",
    ),
    (r"l(ii)?(deg)?", r"b(ii)?(deg)?"),
)
ANGULAR_NAMES = ((r"lo?ng?(itude)?(deg|dd)?", r"lat(itude)?(deg|dd)?"),)
PROJECTED_NAMES = ((r"east(ing)?s?", r"north(ing)?s?"),)
MAP_NAMES = (*PROJECTED_NAMES, (r"mapx|xmap", r"mapy|ymap"), *ANGULAR_NAMES)
_J2000 = 2_451_545  # as a Julian date
_HOURS, _RADIANS = r"h|hrs?|hours?|hourangle", r"rad|radians?"


class UnfitSystem(InputError):
    """The columns' names tell of another kind of system than the one that was stated."""


def columns_named(table: Table, names: tuple[tuple[str, str], ...]) -> tuple[int, int] | None:
    keys = [split_name(name)[0] for name in table.header]
    for pair in names:
        x, y = ([i for i, key in enumerate(keys) if re.fullmatch(name, key)] for name in pair)
        if x and y:  # a catalogue may give both degrees and sexagesimal text
            first, second = (min(each, key=lambda i: i not in table.numeric) for each in (x, y))
            return first, second
    return None


def sky_columns(table: Table) -> tuple[int, int] | None:
    names = _GALACTIC_NAMES[: 1 if table.find("a") is not None else 2]  # L, a and b are a colour
    return columns_named(table, (*_SKY_NAMES, *names))


def columns_in(table: Table, system: System) -> tuple[int, int] | None:
    if not system.is_sky:
        return columns_named(table, (ANGULAR_NAMES if system.is_angular else ()) + MAP_NAMES)
    return columns_named(table, _GALACTIC_NAMES if system.text == "galactic" else _SKY_NAMES)


def _are(table: Table, columns: tuple[int, int], names: tuple[tuple[str, str], ...]) -> bool:
    x, y = (split_name(table.header[column])[0] for column in columns)
    return any(re.fullmatch(first, x) and re.fullmatch(second, y) for first, second in names)


def is_of_a_map(table: Table, columns: tuple[int, int]) -> bool:
    return _are(table, columns, MAP_NAMES)


def as_coordinates(table: Table, columns: tuple[int, int], crs: str | None) -> PointTable | None:
    """The table on its plane, if `crs` or the columns' names say which system they are in."""
    if crs == PLAIN or (system := system_in(table, columns, crs)) is None:
        return None
    values = coordinates_in(table, columns, system)
    return with_coordinates(PointTable(values, path=table.path), values, system)


def system_in(table: Table, columns: tuple[int, int], crs: str | None) -> System | None:
    """No name says which datum a longitude is on, so a map's system has to be stated."""
    if _are(table, columns[::-1], (*_SKY_NAMES, *_GALACTIC_NAMES[:1], *(MAP_NAMES if crs else ()))):
        x, y = (table.names[column] for column in columns)
        raise InputError(f"{table.path}: name {y} before {x}.")
    if crs:
        system = system_named(crs)
        unfit = PROJECTED_NAMES if system.is_angular else ANGULAR_NAMES
        if _are(table, columns, unfit + (MAP_NAMES if system.is_sky else _SKY_NAMES)):
            raise UnfitSystem(
                f"{table.path} has {' and '.join(table.names[i] for i in columns)}, but "
                f"{system.name} has {' and '.join(system.axes)}. State the table's own system."
            )
        return system
    if _are(table, columns, _GALACTIC_NAMES):
        return system_named("galactic")
    if not _are(table, columns, _SKY_NAMES):
        return None
    return system_named(_equatorial(_said_of(table, columns[0])))


def _equatorial(said: str) -> str:
    """As in FITS, an equinox with no frame is of FK4 before 1984. FK5 at 2000 passes for ICRS."""
    year = float(found[0]) if (found := re.search(r"(1[89]|20)\d\d(\.\d+)?", said)) else None
    if "icrs" in said:  # a year beside it is the epoch
        return "icrs"
    if "fk4" in said or (year and year < 1984 and "fk5" not in said):
        return f"fk4 B{year or 1950}"
    return f"fk5 J{year}" if year and year != 2000 else "icrs"


def coordinates_in(table: Table, columns: tuple[int, int], system: System) -> Floats:
    if not system.is_angular:
        values = table.numbers(columns)
    elif table.find("RAm") is not None and table.header[columns[0]].casefold() == "rah":
        raise InputError(f"{table.path} splits RA over three columns. Join them, as in 12:34:56.7.")
    else:
        values = np.column_stack(
            [
                _degrees(table, column, name == "RA")
                for column, name in zip(columns, system.axes, strict=True)
            ]
        )
    values[~np.isfinite(values).all(1)] = np.nan
    return values


def is_in_degrees(table: Table, column: int) -> bool:
    return column in table.numeric and _factor(table, column) == 1


def _said_of(table: Table, column: int) -> str:
    """Its name, and what a FITS table, a VOTable or an ECSV header adds to that."""
    name, above = table.header[column], "\n".join((*table.preamble, *table.notes))
    said = [name, *table.remarks[column : column + 1]]
    said += re.findall(rf"name: {re.escape(name)}, unit: (\w+)", above)
    owner = re.escape(name.rpartition(".")[0])
    if owner and (sky_coord := re.search(rf" {owner}:\s.*?representation_type", above, re.S)):
        said += re.findall(r"frame: (\w+)", sky_coord[0])
        days = re.findall(r"equinox: [^}]*jd1: ([\d.]+)", sky_coord[0])
        said += [f"{2000 + (float(day) - _J2000) / 365.25:.1f}" for day in days]
    return " ".join(said).casefold()


def _factor(table: Table, column: int) -> float:
    """From the unit that is stated for plain numbers to degrees."""
    words = re.findall(r"[a-z]+", re.sub(r"^ra(?=h|rad)|^dec?(?=rad)", "", _said_of(table, column)))
    for pattern, factor in (
        (_HOURS, 15),
        (_RADIANS, np.degrees(1)),
        ("arcsec", 1 / 3600),
        ("mas", 1 / 3.6e6),
    ):
        if any(re.fullmatch(pattern, word) for word in words):
            return float(factor)
    return 1.0


def _degrees(table: Table, column: int, is_right_ascension: bool) -> Floats:
    if column in table.numeric:
        return table.numbers([column])[:, 0] * _factor(table, column)
    cells = [cell.strip().removeprefix("'") for cell in table.cells(column)]
    angles = [None if is_missing(cell) else parse_angle(cell) for cell in cells]
    may_be_hours = is_right_ascension and not re.search("deg|d:m", _said_of(table, column))
    for row, (cell, angle) in enumerate(zip(cells, angles, strict=True)):
        # Among hours and minutes, a bare number might be either hours or degrees.
        if not is_missing(cell) and (angle is None or (may_be_hours and marks_that_fit(cell))):
            line = [line for line, _ in table.rows()][row]
            raise InputError(
                f"{table.path}, line {line}: “{cell[:40]}” in {table.names[column]} is no angle "
                "such as 12:34:56.7. Write the whole column in one way."
            )
    return np.array([in_degrees(angle, may_be_hours) if angle else np.nan for angle in angles])
