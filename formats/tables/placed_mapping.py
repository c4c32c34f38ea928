"""A table's positions through a map that starts or ends in map or sky coordinates."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.carrying import lies_on_a, nowhere_near, passage, unnamed_system
from tiepoint.formats.places.place import System
from tiepoint.formats.records import PointTable
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.tables.columns import Columns
from tiepoint.formats.tables.coordinates import is_in_degrees, is_of_a_map
from tiepoint.formats.tables.points import find_positions
from tiepoint.formats.tables.table import Table


def through_places(
    table: Table, saved: SavedMap, chosen: Columns | None
) -> tuple[Table, tuple[str, ...], tuple[int, int], Floats] | None:
    """The table, its new header, and its position columns with their new values.

    None if it goes from pixels to pixels.
    """
    source, columns = find_positions(table, chosen)
    if not source.coordinates and (implied := _implied_system(table, columns, source, saved)):
        source, columns = find_positions(table, chosen, implied.text)
        assert source.coordinates
        if not lies_on_a(saved, *source.coordinates[:2]):
            raise nowhere_near(saved, table.path)
    values, system = source.coordinates[:2] if source.coordinates else (source.points, None)
    way = passage(saved, system, table.path)
    if not (way.source or way.target):
        return None
    if system is None:
        values = source.in_pixels(saved.a.grid, saved.a.path).points
    moved = way.out_of_b(saved.mapped_rows(way.into_a(values), table.path))
    header = list(table.header)
    for axis, column in enumerate(columns):
        if way.target is None:
            header[column] = f"{'xy'[axis]} [px]"
        elif system is None:
            header[column] = way.target.axes[axis]
            if table.find(header[column]) is not None:
                raise InputError(f"{table.path} has a column {header[column]} already. Rename it.")
        elif system.is_angular and not is_in_degrees(table, column):
            header[column] = f"{system.axes[axis]} [deg]"
    return _as_numbers(table, columns), tuple(header), columns, moved


def _implied_system(
    table: Table, columns: tuple[int, int], source: PointTable, saved: SavedMap
) -> System | None:
    """GIS programs write coordinates under X and Y, so the numbers have to tell."""
    own, is_named = saved.a.system, is_of_a_map(table, columns)
    if own is None or own.is_sky or saved.a.box:
        return own if saved.a.box or is_named else None
    if source.unit and not is_named and not lies_on_a(saved, source.points, own):
        return None
    found = unnamed_system(saved, source.points, table.path)
    if is_named and found is None:
        raise nowhere_near(saved, table.path)
    if is_named or found is None:
        return found
    # Pixels' numbers are also coordinates on a map about its system's origin, but in one spot.
    assert saved.a.place
    known = source.points[np.isfinite(source.points).all(1)]
    are_inside = ((known > -1) & (known < saved.a.bounds[1])).all()
    as_pixels, as_coordinates = (
        np.ptp(at, axis=0).max() for at in (known, saved.a.place.points(known, found))
    )
    return None if are_inside and as_pixels > as_coordinates else found


def _as_numbers(table: Table, columns: tuple[int, int]) -> Table:
    """Sexagesimal cells count as numbers that no new position equals, and so are all replaced."""
    if set(columns) <= set(table.numeric):
        return table
    numeric = tuple(sorted({*table.numeric, *columns}))
    values = np.full((len(table.cells(columns[0])), len(numeric)), np.inf)
    values[:, [numeric.index(column) for column in table.numeric]] = (
        table.numbers(table.numeric) if table.numeric else 0
    )
    return replace(table, numeric=numeric, values=values)
