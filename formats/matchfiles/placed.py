"""A copy of A, with every pixel as it is, that says where the match puts it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Content, Files
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.images.sidecars import has_gdal_files
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.parts.common import required_image
from tiepoint.formats.matchfiles.parts.georeference import Georeference, georeference_of
from tiepoint.formats.matchfiles.parts.landmarks import points_on_map
from tiepoint.formats.places.location import Location
from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.formats.suffixes import FITS_SUFFIXES, TIFF_SUFFIXES

TOLERANCE = 0.05  # pixels


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    image = required_image(match, path)
    if georeference := georeference_of(match, path):
        return {path: _on_map(image, georeference, path, progress)}
    return {path: _on_sky(image, Location(match.result, image, match.b), path, progress)}


def _on_map(image: Raster, found: Georeference, path: Path, progress: Progress) -> Content:
    if path.suffix.lower() not in TIFF_SUFFIXES:
        raise InputError(
            f"{path} cannot hold map coordinates. Name it .tif, or write a world file."
        )
    if found.departure <= TOLERANCE:
        image = image.placed(world=found.world, control_points=None, crs=found.crs)
    else:
        at_a, at_b = points_on_map(found.match, path, (np.eye(3), np.eye(3)), TOLERANCE, progress)
        rows = np.column_stack([at_a, found.coordinates(at_b), np.zeros(len(at_a))])
        image = image.placed(world=None, control_points=rows, crs=found.crs)
    # The files beside a TIFF may hold its mask or its bands' names, which a copy would lose.
    if image.path and image_kind(image.path) == "TIFF" and not has_gdal_files(image.path):
        from tiepoint.formats.images.gdal import copy_placed

        return partial(copy_placed, image)
    return _rewritten(image, path, progress)


def _on_sky(image: Raster, location: Location, path: Path, progress: Progress) -> Content:
    from tiepoint.formats.images.fits.placing import copy_with_wcs
    from tiepoint.formats.images.fits.wcs import as_text, split_wcs

    wcs = split_wcs(location.header)[1]
    if path.suffix.lower() not in (*FITS_SUFFIXES, ".fz"):
        raise InputError(f"{path} cannot hold a WCS. Name it .fits, or write a .wcs file.")
    if image.path and image_kind(image.path) == "FITS":
        return partial(copy_with_wcs, image.path, wcs)
    placed = image.placed(wcs=as_text(wcs), wcs_tables="", world=None, control_points=None)
    return _rewritten(placed, path, progress)


def _rewritten(image: Raster, path: Path, progress: Progress) -> Content:
    """Upright, and with the new place also on the indices or inks from which its colours came."""
    if stored := metadata_of(image).get("stored"):
        image = described(image, stored=replace(stored, grid=image.grid, orientation=1))
    return image_content(replace(image, orientation=1), path, progress)
