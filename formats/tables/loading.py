"""Any file that holds a table, as a `Table`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.exports import FORMATS
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.opening import first_bytes, read_text, reading
from tiepoint.formats.suffixes import IPAC_SUFFIXES, SPREADSHEET_SUFFIXES, VOTABLE_SUFFIXES
from tiepoint.formats.tables.arrays import array_table
from tiepoint.formats.tables.cells import csv_text
from tiepoint.formats.tables.table import Table
from tiepoint.formats.tables.text.layout import parse_table

_NO_TABLES = {
    ".tiepoint": "a Tiepoint project. Open it on its own, or apply its map to other files",
    ".pto": "a Hugin project. Open its images, then import its pairs",
    ".json": "JSON, not an image or a table. If it is a result from Tiepoint, apply its map to "
    "other files, or open its two inputs and import its pairs",
}


def load_table(path: Path) -> Table:
    start = first_bytes(path)
    _refuse_other_kinds(path)
    if image_kind(path) == "FITS":
        from tiepoint.formats.tables.fits import read_catalogue

        return read_catalogue(path)
    if b"<VOTABLE" in start or (
        {*VOTABLE_SUFFIXES} & {*map(str.lower, path.suffixes)} and b"<?xml" in start
    ):
        from tiepoint.formats.tables.votable import read_votable

        return read_votable(path)
    if path.suffix.lower() in IPAC_SUFFIXES and start.lstrip().startswith((b"\\", b"|")):
        from tiepoint.formats.tables.votable import read_ipac

        return read_ipac(path)
    if start.startswith(b"\x93NUMPY"):
        with reading(path, "NumPy"):
            return array_table(np.load(path, allow_pickle=False), path)
    if start.startswith(b"PK") and path.suffix.lower() == ".npz":
        with reading(path, "NumPy"), path.open("rb") as file, np.load(file) as arrays:
            if len(arrays) != 1:
                pairs = " Or open its two inputs, and import its pairs." * ("keypoints0" in arrays)
                raise InputError(
                    f"{path} holds {len(arrays)} arrays. Save the table on its own.{pairs}"
                )
            return array_table(arrays[arrays.files[0]], path)
    if start.startswith(b"Iout") or (start.startswith(b"PK") and path.suffix.lower() == ".zip"):
        from tiepoint.formats.tables.rois import read_rois

        return read_rois(path)
    if start.startswith((b"PK", b"\xd0\xcf")) and path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return _spreadsheet(path)
    return parse_table(read_text(path), path)


def _refuse_other_kinds(path: Path) -> None:
    """Files that hold numbers, and would otherwise be blamed for the layout of their rows."""
    suffix = path.suffix.lower()
    if suffix in _NO_TABLES:
        raise InputError(f"{path} is {_NO_TABLES[suffix]}.")
    for name in ("html", "opencv", "world", "itk"):
        if suffix in FORMATS[name].suffixes:
            raise InputError(
                f"{path} holds a map or a report ({FORMATS[name].title}), not an image, points "
                "or pairs. Choose the image or table that it belongs to."
            )


def _spreadsheet(path: Path) -> Table:
    """The first sheet that holds anything."""
    from python_calamine import CalamineWorkbook

    with (
        reading(path, "spreadsheet"),
        CalamineWorkbook.from_path(path) as book,
    ):
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        )
        filled = [sheet for sheet in sheets if sheet.height]
        rows = filled[0].to_python(skip_empty_area=False) if filled else []
    # A spreadsheet keeps every number as a float, but shows 17 and not 17.0.
    shown = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows)
    text, omitted = csv_text(shown), ""
    if len(filled) > 1:
        omitted = f"the sheet “{filled[1].name}” of {path}. Save the first sheet on its own"
    return replace(parse_table(text, path), content=text.encode(), omitted=omitted)
