"""What an image file says beside its pixels and its grid."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.rasters.raster import Raster

OutlineMap = Callable[[Mapping[str, int]], Transform]
"""The map for an outline, from its place along those page axes on which it has one."""


class Metadata(TypedDict, total=False):
    """A key is present only if the file has that thing."""

    channel_names: tuple[str, ...]
    alpha: bool
    """The last channel is transparency."""
    palette: Pixels
    """n×4 RGBA bytes, for which the pixels are indices."""
    photometric: str
    """TIFF's "miniswhite", or "separated" for CMYK."""
    stored: Raster
    """The indices or inks from which these colours were worked out."""
    notes: str
    """Free text."""
    icc: bytes
    exif: bytes
    xmp: bytes
    png_chunks: bytes
    """Those of text and of colour space, whole."""
    tiff_tags: dict[int, str]
    layout: dict[str, int]
    """The axes of a TIFF series and their lengths, as stored."""
    imagej: dict[str, Any]
    """ImageJ's fields, other than those of the axes and the grid."""
    imagej_rois: dict[str, list[bytes]]
    """ImageJ's selection under "ROI" and its overlay under "Overlays", each as in a .roi file."""
    outline_map: OutlineMap
    """Takes those and OME's ROIs to this grid, which is done only if they are written."""
    tiff_fields: dict[str, str]
    """EXIF and instruments' own tags, by name."""
    further: Callable[[], list[Raster]]
    """Reads the file's other images: layers of this size, and a slide's label and overview."""
    name: str
    """What the file calls one of those."""
    shaped: dict[str, Any]
    """What a program added to tifffile's JSON."""
    ome: str
    """OME-XML, with an Image for each scene and then for each further image."""
    is_native: bool
    """It came in an instrument's own format, and so is written as OME."""
    scaling: tuple[tuple[float, float], ...]
    """Each band's scale and offset."""
    value_units: tuple[str, ...]
    band_colours: tuple[str, ...]
    gdal_tags: tuple[dict[str, str], ...]
    """Those of the file, and then of each band."""
    cards: str
    """A FITS header, without the cards of its structure and of its place on the sky."""
    extensions: Callable[[], list[Raster | bytes | None]]
    """Reads a FITS file's units in order: None for this image, a `Raster` for another on its
    grid, and the bytes of anything else."""
    has_more_data: bool
    """Whether any of those others is more than a header."""
    labels: tuple[int, ...]
    """The channels that are known to hold labels, which nothing may blend."""
    padded: bool
    """The mask only marks where warping left the image, and an output may do without it."""
    unread: str
    """A part of the file that is not in the raster, so that no output could be whole."""


def metadata_of(image: Raster) -> Metadata:
    return cast(Metadata, image.metadata)


def described(image: Raster, **more: Unpack[Metadata]) -> Raster:
    """With those entries that are not empty."""
    given = {key: value for key, value in more.items() if isinstance(value, np.ndarray) or value}
    return replace(image, metadata={**image.metadata, **given})


def with_unread(image: Raster, *parts: str) -> Raster:
    """With these named among what it lacks of its file."""
    return described(image, unread=", ".join(filter(None, (image.metadata.get("unread"), *parts))))


def cannot_hold(path: Path, what: str, advice: str = "Write a .tif instead.") -> InputError:
    return InputError(f"{path} cannot hold the image's {what}. {advice}")
