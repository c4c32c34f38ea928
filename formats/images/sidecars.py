"""Finding the files that may lie beside an image and place it on a map."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.opening import read_text
from tiepoint.formats.rasters.orientation import to_stored
from tiepoint.formats.rasters.raster import Raster


def world_suffix(image: Path) -> str:
    """The suffix under which GIS programs look first: .tfw for .tif, .jgw for .jpeg."""
    return f".{image.suffix[1]}{image.suffix[-1]}w".lower() if image.suffix else ".wld"


def find_world_file(image: Path) -> Path | None:
    return _beside(image, world_suffix(image), f"{image.suffix or '.'}w", ".wld")


def has_gdal_files(image: Path) -> bool:
    return bool(_beside(image, f"{image.suffix}.aux.xml", f"{image.suffix}.msk", ".tab"))


def with_world_file(image: Raster, path: Path) -> Raster:
    """GDAL passes over a damaged world file in silence, and over a .prj beside these formats."""
    if not image.grid.is_on_map:
        if not (world_file := find_world_file(path)):
            return image
        from tiepoint.formats.images.gdal import read_world_file

        if (world := read_world_file(world_file)) is None:
            raise InputError(
                f"{world_file} should hold the six numbers that place {path.name} on a map, and "
                "give its pixels a size. Correct it, or move it away."
            )
        image = image.placed(world=world @ to_stored(image))
    return image if image.crs else image.placed(crs=projection_beside(path))


def projection_beside(image: Path) -> str:
    if not (path := _beside(image, ".prj")):
        return ""
    from tiepoint.formats.images.gdal import usual_spelling

    return usual_spelling(" ".join(read_text(path).split()))


def has_own_place(path: Path) -> bool:
    """Whether its tags or an .aux.xml place the image, which makes GDAL ignore a world file."""
    notes = _beside(path, f"{path.suffix}.aux.xml")
    if notes and "<GeoTransform" in read_text(notes):
        return True
    if image_kind(path) != "TIFF":
        return False
    from tiepoint.formats.images.tiff.reading import is_geotiff

    return is_geotiff(path)


def as_placed_now(image: Raster) -> Raster:
    """With the world file that may have been exported since the image was read."""
    if image.path and find_world_file(image.path) and not has_own_place(image.path):
        return with_world_file(image.placed(world=None, control_points=None), image.path)
    return image


def _beside(image: Path, *suffixes: str) -> Path | None:
    spellings = (case for each in suffixes for case in (each, each.lower(), each.upper()))
    return next((name for name in map(image.with_suffix, spellings) if name.is_file()), None)
