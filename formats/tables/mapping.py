"""A point table with its positions mapped, and all else as it was."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, is_real
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Content
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.places.place import PLAIN
from tiepoint.formats.records import PointTable
from tiepoint.formats.saved_map import SavedMap, Space
from tiepoint.formats.suffixes import FITS_SUFFIXES, TEXT_SUFFIXES
from tiepoint.formats.tables.arrays import ArrayTable, with_values
from tiepoint.formats.tables.cells import carried, csv_text, position_cell
from tiepoint.formats.tables.columns import Columns, column_names, split_name
from tiepoint.formats.tables.conventions import (
    ImagejConvention,
    counts_from_corner,
    is_numbered_by_imagej,
)
from tiepoint.formats.tables.points import find_positions, find_z
from tiepoint.formats.tables.table import Table
from tiepoint.formats.tables.text.layout import TextTable
from tiepoint.formats.tables.text.rewriting import rewritten
from tiepoint.formats.units import CALIBRATED, METRES, as_in_imagej, pixel_in, slice_in

_LARGEST_EXACT = 2**53  # of whole numbers in floating point
_CODE = re.compile(r"\s*[-+]?(0\d+|\d{16,})\s*")
_WORD = re.compile(r"\w+")


def mapped_table(table: Table, saved: SavedMap, columns: Columns | None, path: Path) -> Content:
    """Positions keep their names and origin if they can, so that the table's tool reads them."""
    if table.omitted:
        raise InputError(f"Cannot write {path}: a table cannot hold {table.omitted}.")
    if saved.a.system or saved.b.box:
        from tiepoint.formats.tables.placed_mapping import through_places

        if moved := through_places(table, saved, columns):
            return _content(*moved, path)
    source, places = find_positions(table, columns, PLAIN)
    if saved.a.unit:
        start = source.points / pixel_in(source.unit, saved.a.grid, table.path, saved.a.path)
        was_physical = bool(source.unit)
    else:
        converted = source.in_pixels(saved.a.grid, saved.a.path)
        start, was_physical, source = converted.points, converted is not source, converted
    if saved.b.depth:
        column, z = _z_in_a(table, columns, places, source, saved.a)
        start = np.column_stack([start, z])
    mapped = saved.mapped_rows(start, table.path)
    header, points = _as_written(table, places, mapped[:, :2], source, was_physical, saved.b)
    if not saved.b.depth:
        return _content(table, header, places, points, path)
    names, z = list(header), mapped[:, 2]
    if header != table.header:
        names[column] = f"z [{saved.b.unit or 'px'}]"
    elif saved.b.unit in METRES and (own := split_name(header[column])[1]):
        z = z * METRES[saved.b.unit] / METRES[own]
    elif was_physical and not saved.b.unit and saved.b.grid.pixel_size:  # still in ImageJ's unit
        pixel = as_in_imagej(saved.b.grid.pixel_size, saved.b.grid.unit)
        z = z * slice_in(pixel, saved.b.grid, saved.b.depth, table.path, saved.b.path)
    return _content(table, names, (*places, column), np.column_stack([points, z]), path)


def _z_in_a(
    table: Table, chosen: Columns | None, places: tuple[int, int], source: PointTable, a: Space
) -> tuple[int, Floats]:
    """The table's z column, and its values as the map takes them."""
    unit = source.converted_by[1] if source.converted_by else source.unit
    if not a.depth or not (found := find_z(table, chosen, places, unit)):
        raise InputError(f"The map is in 3-D, but {table.path} has no z column. Name x, y and z.")
    column, z = found
    if a.unit:
        return column, z / pixel_in(unit, a.grid, table.path, a.path)[0]
    if source.converted_by:
        return column, z / slice_in(source.converted_by, a.grid, a.depth, table.path, a.path)
    return column, z


def usual_table_suffix(path: Path) -> str:
    """For a table made from that one: a format that holds all of its columns."""
    if image_kind(path) == "FITS":
        return ".fits"
    return ".npy" if path.suffix.lower() == ".npy" else ".csv"


def _as_written(
    table: Table,
    columns: tuple[int, ...],
    points: Floats,
    source: PointTable,
    was_physical: bool,
    b: Space,
) -> tuple[tuple[str, ...], Floats]:
    """The header, and B's points as the table's program would write them under it."""
    convention = source.convention
    if b.unit == CALIBRATED:
        return table.header, points
    if not was_physical and not b.unit:
        return table.header, points + convention.offset
    if isinstance(convention, ImagejConvention) and b.grid.pixel_size and not b.unit:
        pixel = pixel_in(CALIBRATED, b.grid, table.path, b.path)
        return table.header, convention.from_pixels(points, pixel, b.grid)
    names = dict(zip(columns, (f"{axis} [{b.unit or 'px'}]" for axis in "xy"), strict=True))
    header = tuple(names.get(i, name) for i, name in enumerate(table.header))
    return header, points + (0.5 if not b.unit and counts_from_corner(header, columns[0]) else 0)


def _content(
    table: Table, header: Sequence[str], columns: tuple[int, ...], points: Floats, path: Path
) -> Content:
    suffix, is_fits = path.suffix.lower(), image_kind(table.path) == "FITS"
    if is_fits and suffix in (*FITS_SUFFIXES, ".cat"):
        from tiepoint.formats.tables.fits import write_catalogue

        return partial(write_catalogue, table.path, header, columns, points)
    if suffix not in (*TEXT_SUFFIXES, ".npy"):
        usual = ".fits, " if is_fits else ""
        raise InputError(f"Cannot write {path}: name this table {usual}.csv, .tsv, .txt or .npy.")
    if table.others:
        advice = "Name it .fits." if is_fits else "Save the table on its own."
        raise InputError(
            f"Cannot write {path}: it cannot hold the other tables of {table.path} "
            f"({', '.join(table.others)}). {advice}"
        )
    notes = _notes(table, header)
    if suffix == ".npy":
        if notes:
            raise InputError(
                f"Cannot write {path}: an array cannot hold what {table.path} says beside its "
                f"rows, such as “{notes[0][:60]}”. Name it {'.fits' if is_fits else '.csv'}."
            )
        return partial(np.save, arr=_array(table, header, columns, points, path))
    if isinstance(table, TextTable):
        return rewritten(table, header, columns, points, path)
    rows = chain([list(map(carried, header))] * any(header), _rows(table, columns, points))
    separator = "," if suffix == ".csv" else "\t"
    return "".join(_comment(note, separator) for note in notes) + csv_text(
        rows, separator=separator
    )


def _notes(table: Table, header: Sequence[str]) -> list[str]:
    """Titles, comments, cards and units. A renamed column's no longer hold."""
    names = {word for name in table.header for word in _WORD.findall(name)}
    titles = [
        line.strip()
        for line in table.preamble
        if (words := _WORD.findall(line)) and names.isdisjoint(words)
    ]
    about = zip(header, table.header, table.column_notes, strict=False)
    return [*titles, *table.notes, *(f"{new}: {x}" for new, old, x in about if x and new == old)]


def _comment(note: str, separator: str) -> str:
    """On one line, and with no quotes behind which a spreadsheet would find a formula."""
    cells = " ".join(note.splitlines()).replace('"', "''").split(separator)
    return f"# {separator.join(map(carried, cells))}\r\n"


def _rows(table: Table, columns: tuple[int, ...], points: Floats) -> Iterator[list[str]]:
    for (_, cells), point in zip(table.rows(), points.tolist(), strict=True):
        row = list(map(carried, cells))
        for column, value in zip(columns, point, strict=True):
            row[column] = position_cell(value, np.inf, "", table.decimal)
        yield row


def _array(
    table: Table, header: Sequence[str], columns: tuple[int, ...], points: Floats, path: Path
) -> np.ndarray:
    """Records, or n×d numbers if the names say no more than that layout does."""
    fields = {i: _field(table, i) for i in range(len(header)) if i not in columns}
    fields = {i: each for i, each in fields.items() if header[i] or is_real(each) or any(each)}
    is_typed = isinstance(table, ArrayTable) and table.has_fields
    for column, values in zip(columns, points.T, strict=True):
        fields[column] = with_values(_field(table, column), values) if is_typed else values
    kept = sorted(fields)
    arrays, names = [fields[i] for i in kept], [header[i].casefold() for i in kept]
    if any(each.dtype.hasobject for each in arrays):
        raise InputError(f"Cannot write {path}: {table.path} has a column of varying length.")
    is_bare = not any(names) or names == list("xyz"[: len(columns)])
    if is_bare and not is_typed and all(map(_fits_floats, arrays)):
        return np.column_stack(arrays)
    names = [column_names(header)[i] for i in kept]
    if is_numbered_by_imagej(table) and not header[kept[0]]:
        names[0] = " "
    if len(set(names)) < len(names):
        raise InputError(f"Cannot write {path}: two columns have one name. Name it .csv.")
    kinds = [(name, each.dtype, each.shape[1:]) for name, each in zip(names, arrays, strict=True)]
    return np.rec.fromarrays(arrays, dtype=np.dtype(kinds))


def _field(table: Table, column: int) -> np.ndarray:
    """In a type that loses nothing: text where a number would drop a digit or a leading zero."""
    if isinstance(table, ArrayTable):
        return table.columns[column]
    cells = table.cells(column)
    if column in table.numeric:
        with suppress(ValueError, OverflowError):
            whole = np.array(list(map(int, cells)), np.int64)
            if list(map(str, whole.tolist())) == list(map(str.strip, cells)):
                return whole
        with suppress(InputError):
            if not any(map(_CODE.fullmatch, cells)):
                return table.numbers([column])[:, 0]
    return np.array(cells)


def _fits_floats(field: np.ndarray) -> bool:
    return field.dtype.kind == "f" or (is_real(field) and np.abs(field).max() < _LARGEST_EXACT)
