"""Descriptions for which an output has no field of their own, as text that any format can hold."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np

from tiepoint.formats.images.tiff.tags import TEXT_TAGS
from tiepoint.formats.rasters.metadata import metadata_of
from tiepoint.formats.rasters.raster import Raster


def as_notes(image: Raster, *held: str) -> str:
    """`held` names what the output has fields for: keys of the metadata or grid, and "axes"."""
    metadata, grid = metadata_of(image), image.grid
    fields: dict[str, Iterable[tuple[object, Any]]] = {
        "axes": [
            (f"Axis {name}", f"{length}" + (f" steps of {step} {unit}" if step else ""))
            for name, length, step, unit in image.page_axes
            if name not in "IQ"
        ],
        "channel_names": [
            (f"Channel {i}", name) for i, name in enumerate(metadata.get("channel_names", ()), 1)
        ],
        "tiff_tags": [
            (TEXT_TAGS[code], text) for code, text in metadata.get("tiff_tags", {}).items()
        ],
        "gdal_tags": [item for tags in metadata.get("gdal_tags", ()) for item in tags.items()],
        "shaped": metadata.get("shaped", {}).items(),
        "imagej": [
            (key, _table(value) if key in ("LUTs", "colormap") else value)
            for key, value in metadata.get("imagej", {}).items()
        ],
        "tiff_fields": metadata.get("tiff_fields", {}).items(),
        "origin": [("Origin in pixels", "{}, {}".format(*grid.origin))] * any(grid.origin),
    }
    if grid.pixel_size:
        fields["pixel_size"] = [("Pixel size", "{} x {} {}".format(*grid.pixel_size, grid.unit))]
    if "icc" in metadata and "icc" not in held:
        fields["icc"] = [("ICC profile in Base64", b64encode(metadata["icc"]).decode())]
    if "exif" in metadata and "exif" not in held:
        from tiepoint.formats.images.common.exif import exif_fields

        fields["exif"] = exif_fields(metadata["exif"])
    if "png_chunks" in metadata and "png_chunks" not in held:
        from tiepoint.formats.images.common.png import text_fields

        fields["png_chunks"] = text_fields(metadata["png_chunks"])
    texts = {"wcs": image.grid.wcs} | {key: image.metadata.get(key, "") for key in ("cards", "ome")}
    texts["xmp"] = metadata.get("xmp", b"").decode(errors="replace")
    lines = [metadata.get("notes", ""), *(text for key, text in texts.items() if key not in held)]
    lines += [f"{k}: {v}" for key, items in fields.items() if key not in held for k, v in items]
    return "\n".join(filter(None, lines))


def _table(colours: Any) -> str:
    """In hexadecimal: all the reds, the greens and the blues of each of ImageJ's lookup tables."""
    values = np.asarray(colours)
    return bytes((values >> 8 * (values.itemsize - 1)).astype(np.uint8)).hex()
