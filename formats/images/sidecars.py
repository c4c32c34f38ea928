"""The world file and the .prj that may lie beside an image."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.images.orientation import to_stored
from tiepoint.formats.opening import read_text
from tiepoint.vision.raster import Raster


def world_suffix(image: Path) -> str:
    """The suffix under which GIS programs look first: .tfw for .tif, .jgw for .jpeg."""
    return f".{image.suffix[1]}{image.suffix[-1]}w".lower() if image.suffix else ".wld"


def find_world_file(image: Path) -> Path | None:
    return _beside(image, world_suffix(image), f"{image.suffix or '.'}w", ".wld")


def with_sidecars(image: Raster, path: Path) -> Raster:
    """As in GDAL, a GeoTIFF's own tags come before a world file."""
    if image.world is not None or not (world_file := find_world_file(path)):
        return image
    try:
        a, d, b, e, c, f = map(float, read_text(world_file).replace(",", ".").split())
    except ValueError as error:
        raise InputError(
            f"{world_file} should hold the six numbers that place {path.name} on a map. "
            "Correct it, or move it away."
        ) from error
    world = np.array([[a, b, c], [d, e, f], [0, 0, 1]])
    if not np.isfinite(world).all() or a * e == b * d:
        raise InputError(f"{world_file} gives pixels no size. Correct it, or move it away.")
    projection = _beside(path, ".prj")
    crs = " ".join(read_text(projection).split()) if projection else ""
    return image.placed(world=world @ to_stored(image), crs=crs)


def has_own_place(path: Path) -> bool:
    """Whether the image's own tags place it on a map, which makes GDAL ignore a world file."""
    if image_kind(path) != "TIFF":
        return False
    from tiepoint.formats.images.tiff import is_geotiff

    return is_geotiff(path)


def as_placed_now(image: Raster) -> Raster:
    """With the world file that may have been exported since the image was read."""
    if image.path and find_world_file(image.path) and not has_own_place(image.path):
        return with_sidecars(image.placed(world=None), image.path)
    return image


def _beside(image: Path, *suffixes: str) -> Path | None:
    names = (image.with_suffix(case) for each in suffixes for case in (each.lower(), each.upper()))
    return next((name for name in names if name.is_file()), None)
