"""Any image file as a `Raster`. Each decoder is imported only when a file needs it."""

from pathlib import Path

from tiepoint.formats.images.kinds import UNREAD, unreadable
from tiepoint.formats.images.native import LIBRARIES, read_native
from tiepoint.formats.images.sidecars import has_gdal_files, with_world_file
from tiepoint.formats.rasters.colours import in_colour
from tiepoint.formats.rasters.orientation import upright
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.transparency import with_alpha


def read_image(path: Path, kind: str) -> Raster:
    if kind in UNREAD:
        raise unreadable(path, kind)
    if kind in LIBRARIES:
        return read_native(path, kind)
    if kind == "FITS":
        from tiepoint.formats.images.fits.reading import read_fits

        return read_fits(path)
    if kind == "TIFF":
        from tiepoint.formats.images.tiff.reading import read_tiff

        stored, is_gdals = read_tiff(path)
    elif is_gdals := kind in ("JPEG 2000", "VRT"):
        from tiepoint.formats.images.gdal import read_with_gdal

        stored = read_with_gdal(path, kind)
    else:
        from tiepoint.formats.images.common.reading import read_common

        stored = read_common(path, kind)
    if is_gdals or (kind != "AVIF" and has_gdal_files(path)):
        from tiepoint.formats.images.gdal import with_gdal_metadata

        stored = with_gdal_metadata(stored, path, kind)
    return in_colour(with_world_file(upright(with_alpha(stored)), path))
