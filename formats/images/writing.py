"""Writing an image with all that it holds, or saying what a format would lose."""

from dataclasses import replace
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.annotations.embedded import with_outlines_moved
from tiepoint.formats.atomic import Content
from tiepoint.formats.rasters.metadata import cannot_hold, metadata_of
from tiepoint.formats.rasters.on_demand import in_memory
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.suffixes import FITS_SUFFIXES, TIFF_SUFFIXES


def image_content(image: Raster, path: Path, progress: Progress = silent) -> Content:
    suffix, metadata = path.suffix.lower(), metadata_of(image)
    if "unread" in metadata:
        advice = "Save the parts as files of their own first, or a copy with the image alone."
        raise cannot_hold(path, metadata["unread"], advice)
    is_tiff = suffix in TIFF_SUFFIXES
    if not is_tiff and "imagej_rois" in metadata:
        raise cannot_hold(path, "ROIs, such as an ImageJ selection and overlay")
    if not is_tiff and (further := metadata.get("further", list)()):
        names = ", ".join(filter(None, (each.metadata.get("name") for each in further)))
        raise cannot_hold(path, "further pages" + f" ({names})" * bool(names))
    image = _as_stored(image if is_tiff else in_memory(image, path), is_tiff)
    image = with_outlines_moved(image, progress)
    if suffix in FITS_SUFFIXES:
        from tiepoint.formats.images.fits.writing import fits_content

        return fits_content(image, path)
    if image.grid.wcs_tables:
        raise cannot_hold(path, "WCS lookup tables", "Write a .fits instead.")
    if "has_more_data" in metadata:
        raise cannot_hold(path, "other FITS extensions", "Write a .fits instead.")
    if is_tiff:
        from tiepoint.formats.images.tiff.writing import tiff_content

        return tiff_content(image, path, progress)
    from tiepoint.formats.images.common.writing import KINDS, common_content

    if suffix not in KINDS:
        raise InputError(f"Cannot write {path}: name an image .tif, .png, .jpg or .fits.")
    return common_content(image, path)


def _as_stored(image: Raster, is_tiff: bool) -> Raster:
    """TIFF's palettes have no transparency, beyond one no-data index."""
    stored = metadata_of(image).get("stored")
    if not stored or "palette" not in stored.metadata:
        return stored or image
    opacity = metadata_of(stored)["palette"][:, 3]
    clear = (opacity < 255).nonzero()[0].tolist()
    if not is_tiff or not clear:
        return stored
    return replace(stored, nodata=clear[0]) if opacity[clear].tolist() == [0] else image
