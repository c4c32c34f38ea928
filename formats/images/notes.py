"""Descriptions for which an output has no field of their own, as text that any format can hold."""

from collections.abc import Iterable
from typing import Any

from tiepoint.formats.images.metadata import metadata_of
from tiepoint.formats.images.tags import TEXT_TAGS
from tiepoint.formats.raster import Raster


def as_notes(image: Raster, *held: str) -> str:
    """`held` names what the output keeps in fields: keys of the metadata, "axes" and "wcs"."""
    metadata = metadata_of(image)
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
            item
            for item in metadata.get("imagej", {}).items()
            if item[0] not in ("LUTs", "colormap")
        ],
    }
    if "exif" in metadata and "exif" not in held:
        from tiepoint.formats.images.exif import exif_fields

        fields["exif"] = exif_fields(metadata["exif"])
    if "png_chunks" in metadata and "png_chunks" not in held:
        from tiepoint.formats.images.png import text_fields

        fields["png_chunks"] = text_fields(metadata["png_chunks"])
    texts = {"wcs": image.grid.wcs} | {key: image.metadata.get(key, "") for key in ("cards", "ome")}
    texts["xmp"] = metadata.get("xmp", b"").decode(errors="replace")
    lines = [metadata.get("notes", ""), *(text for key, text in texts.items() if key not in held)]
    lines += [f"{k}: {v}" for key, items in fields.items() if key not in held for k, v in items]
    return "\n".join(filter(None, lines))
