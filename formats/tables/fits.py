"""FITS source lists: the file's last table, which is where catalogues stand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.fits.reading import opened_fits
from tiepoint.formats.images.fits.stored import BLOCK, header_bytes, stored_bytes
from tiepoint.formats.tables.arrays import column_table, with_values
from tiepoint.formats.tables.table import Table

_IMAGE_HEADER = "LDAC_IMHEAD"  # SExtractor's table of the image's cards
_OF_THE_LAYOUT = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS\d*|EXTEND|EXTNAME|[PG]COUNT|TFIELDS|THEAP|CHECKSUM|DATASUM"
    r"|T(TYPE|FORM|BCOL|DIM|DISP|SCAL|ZERO|UNIT|UCD|COMM|NULL)\d+"
)
_OF_OLD_VALUES = ("TSCAL", "TZERO", "TNULL", "TDISP", "TDMIN", "TDMAX", "TLMIN", "TLMAX")


def read_catalogue(path: Path) -> Table:
    with opened_fits(path) as units:
        if not isinstance(units[-1], fits.BinTableHDU | fits.TableHDU):
            raise InputError(f"{path} holds neither an image nor a table.")
        rows, header = units[-1].data, units[-1].header
        table = column_table([rows[name] for name in rows.names], path, rows.names, has_fields=True)
        frame = f"{header.get('RADESYS', '')} {header.get('EQUINOX', '')}"
        return replace(
            table,
            remarks=tuple(f"{unit} {frame}" for unit in rows.columns.units),
            notes=tuple(card for unit in units for card in _cards(unit)),
            column_notes=tuple(_about(header, n) for n in range(1, len(rows.names) + 1)),
            others=tuple(
                unit.name or f"extension {number}"
                for number, unit in enumerate(units[:-1])
                if unit.size and unit.name != _IMAGE_HEADER
            ),
        )


def _cards(unit: Any) -> list[str]:
    if unit.name == _IMAGE_HEADER:
        return [str(card).rstrip() for card in np.ravel(unit.data.field(0))]
    cards = (card for card in unit.header.cards if not _OF_THE_LAYOUT.fullmatch(card.keyword))
    return [card.image.rstrip() for card in cards if not card.is_blank]


def _about(header: fits.Header, number: int) -> str:
    said = [header.get(f"{key}{number}") for key in ("TUNIT", "TUCD", "TCOMM")]
    if (null := header.get(f"TNULL{number}")) is not None:
        said.append(f"missing if {null}")
    return "; ".join(map(str, filter(None, [*said, header.comments[f"TTYPE{number}"]])))


def write_catalogue(
    path: Path, names: Sequence[str], columns: tuple[int, ...], points: Floats, file: BinaryIO
) -> None:
    """The file at `path`, with new names and values for those columns.

    The other bytes are copied, since astropy's own rewriting of a table rounds unsigned 64-bit
    integers and loses arrays of varying length.
    """
    with opened_fits(path) as units:
        table = units[-1]
        header, stored = table.header.copy(), stored_bytes(table)[1]
        before = b"".join(part for unit in units[:-1] for part in stored_bytes(unit))
        size = header["NAXIS1"] * header["NAXIS2"]
        rows = np.frombuffer(stored, np.uint8, size).reshape(header["NAXIS2"], -1)
        heap = stored[size : size + header["PCOUNT"]]
        fields = [table.data.dtype.fields[name] for name in table.data.dtype.names]
        for column in sorted(columns, key=lambda column: -fields[column][1]):
            values, old = points[:, columns.index(column)], table.data.field(column)
            if with_values(old, values) is values:
                kind, start = fields[column][:2]
                rows = _spliced(rows, header, column + 1, start, kind.itemsize, values)
            if names[column] != table.columns.names[column]:
                header[f"TTYPE{column + 1}"] = names[column].replace("µ", "u")
                header.remove(f"TUNIT{column + 1}", ignore_missing=True)
        content = rows.tobytes() + heap
        content += (b" " if _is_text(header) else b"\0") * (-len(content) % BLOCK)
        cards = header_bytes(type(table), header, content)
    file.write(before + cards)
    file.write(content)


def _spliced(
    rows: Pixels, header: fits.Header, number: int, start: int, width: int, values: Floats
) -> Pixels:
    """The rows' bytes with one field in double precision. Amends the header to match."""
    for key in _OF_OLD_VALUES:
        header.remove(f"{key}{number}", ignore_missing=True)
    if _is_text(header):
        header[f"TFORM{number}"], field = "E25.16", np.char.mod(b"%25.16E", values).astype("S25")
        if not np.isfinite(values).all():
            header[f"TNULL{number}"], field[~np.isfinite(values)] = "*", b"*".ljust(25)
    else:
        header[f"TFORM{number}"], field = "D", values.astype(">f8")
    growth = field.itemsize - width
    later = [key for key, first in header["TBCOL*"].items() if first > start + 1]
    for key in ("NAXIS1", *later):
        header[key] += growth
    if "THEAP" in header:
        header["THEAP"] += growth * len(rows)
    new = field.view(np.uint8).reshape(len(rows), -1)
    return np.hstack([rows[:, :start], new, rows[:, start + width :]])


def _is_text(header: fits.Header) -> bool:
    return bool(header["XTENSION"] == "TABLE")
