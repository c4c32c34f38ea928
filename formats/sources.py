"""What a match starts from: an image or a table of points, told apart by content.

Each reader is imported when a file needs it, since start-up counts in every match.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import image_kind, zarr_folder
from tiepoint.formats.images.reading import read_image
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Source
from tiepoint.formats.suffixes import IMAGE_SUFFIXES, TABLE_SUFFIXES, ZARR_FILES
from tiepoint.formats.tables.columns import Columns

if TYPE_CHECKING:
    from tiepoint.formats.tables.table import Table


PathLike = str | os.PathLike[str]
IMAGE_PATTERNS = (*(f"*{suffix}" for suffix in IMAGE_SUFFIXES), *ZARR_FILES)
TABLE_PATTERNS = tuple(f"*{suffix}" for suffix in (*TABLE_SUFFIXES, ".zip", ".xml"))


def read_source(path: PathLike, columns: Columns | None = None, crs: str | None = None) -> Source:
    """`columns` names a table's x and y. Without it, `UnknownColumns` may ask for them.

    `crs` states the system of the file's coordinates, as for `georeference`; "none" ignores them.
    """
    content = load(Path(path))
    if isinstance(content, Raster):
        if not crs:
            return content
        from tiepoint.formats.places.planes import stated_in

        return stated_in(content, crs)
    from tiepoint.formats.pairs import refuse_pair_file
    from tiepoint.formats.tables.points import read_points

    if columns is None:
        refuse_pair_file(content)
    return read_points(content, columns, crs)


def load(path: Path) -> "Raster | Table":
    """An image, or a table with all of its columns."""
    kind = image_kind(path)
    if kind and (kind != "FITS" or holds_image(path)):
        return read_image(path, kind)
    if not kind and path.suffix.lower() in IMAGE_SUFFIXES:
        raise InputError(
            f"{path} is named like an image, but its content is not one that Tiepoint reads "
            "(JPEG, PNG, WebP, BMP, AVIF, GIF, PNM, TIFF, JPEG 2000, VRT, FITS, ND2, CZI, LIF, "
            "DICOM, MRC or OME-Zarr)."
        )
    from tiepoint.formats.tables.loading import load_table

    return load_table(path)


def holds_image(path: Path) -> bool:
    """Whether `load` would give an image, without decoding it."""
    kind = image_kind(path)
    if kind == "FITS":
        from tiepoint.formats.images.fits.reading import holds_picture

        return holds_picture(path)
    return kind is not None


def listed_paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    """Each path once, with a folder replaced by the images in it, or else by its tables."""
    paths = []
    for path in map(Path, [given] if isinstance(given, str | os.PathLike) else given):
        paths += _sources_in(path) if path.is_dir() and not zarr_folder(path) else [path]
    if not paths:
        raise InputError("There are no files to work on.")
    return list({path.resolve(): path for path in paths}.values())


def _sources_in(folder: Path) -> list[Path]:
    with reading(folder, "folder"):
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for suffixes in IMAGE_SUFFIXES, TABLE_SUFFIXES:
        if found := [path for path in visible if path.name.lower().endswith(suffixes)]:
            return found
    raise InputError(f"The folder {folder} holds no images or tables.")
