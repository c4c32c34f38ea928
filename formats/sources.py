"""What a match starts from: an image or a table of points, told apart by content."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.images.sidecars import with_sidecars
from tiepoint.formats.pairs import refuse_pair_file
from tiepoint.formats.records import PointTable, Source
from tiepoint.formats.tables.loading import SPREADSHEET_SUFFIXES, load_table
from tiepoint.formats.tables.points import Columns, UnknownColumns, read_points
from tiepoint.formats.tables.table import Table
from tiepoint.formats.units import METRES
from tiepoint.vision.image import Image

__all__ = [
    "IMAGE_PATTERNS",
    "TABLE_PATTERNS",
    "Columns",
    "UnknownColumns",
    "in_pixels_of",
    "load",
    "read_source",
]

_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".bmp", ".avif", ".pgm", ".ppm", ".tif", ".tiff"),
    *(".fits", ".fit", ".fts", ".fz", ".fits.gz"),
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".cat", ".npy", ".roi", *SPREADSHEET_SUFFIXES)
IMAGE_PATTERNS = tuple(f"*{suffix}" for suffix in _IMAGE_SUFFIXES)
TABLE_PATTERNS = tuple(f"*{suffix}" for suffix in _TABLE_SUFFIXES)


def read_source(path: Path | str, columns: Columns | None = None) -> Source:
    """`columns` names a table's x and y. Without it, `UnknownColumns` may ask for them."""
    content = load(Path(path))
    if isinstance(content, Image):
        return content
    if columns is None:
        refuse_pair_file(content)
    return read_points(content, columns)


def load(path: Path) -> Image | Table:
    """An image, or a table with all of its columns."""
    kind = image_kind(path)
    if kind == "FITS":
        from tiepoint.formats.images.fits import read_fits

        return read_fits(path)
    if kind == "TIFF":
        from tiepoint.formats.images.tiff import read_tiff

        return with_sidecars(read_tiff(path), path)
    if kind:
        from tiepoint.formats.images.common import read_common

        return with_sidecars(read_common(path, kind), path)
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        raise InputError(
            f"{path} is named like an image, but its content is not one that Tiepoint reads "
            "(JPEG, PNG, WebP, BMP, AVIF, PNM, TIFF or FITS)."
        )
    if path.suffix.lower() == ".pto":
        raise InputError(f"{path} is a Hugin project. Open its images, then import its pairs.")
    return load_table(path)


def in_pixels_of(table: PointTable, image: Image) -> PointTable:
    """A table in a physical unit, converted by the image's pixel size."""
    if not table.unit:
        return table
    if image.pixel_size is None or image.unit not in METRES:
        raise InputError(
            f"{table.path or 'The table'} is in {table.unit}, but {image.path or 'the image'} "
            "does not state its pixel size. Calibrate the image, or save the table in pixels."
        )
    pixel = np.array(image.pixel_size) * (METRES[image.unit] / METRES[table.unit])
    return replace(table, points=table.points / pixel, unit="")
