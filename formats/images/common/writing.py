"""Writing PNG, JPEG, WebP and BMP, which hold one page and little beside it."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from imagecodecs import png_encode
from PIL.ExifTags import Base
from PIL.PngImagePlugin import PngInfo

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.images.common import png
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.rasters.metadata import cannot_hold, metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.transparency import needs_mask
from tiepoint.formats.units import METRES

KINDS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".webp": "WEBP"}
_HELD = {"PNG": ("exif", "png_chunks"), "BMP": ()}
_LONGEST = {"JPEG": 65500, "WEBP": 16383}  # pixels along a side
_MOST_DPI = {"JPEG": 65535, "WEBP": 0}
_JPEG_SEGMENT = 65500  # bytes
_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},
    "JPEG": {"quality": 95},
    "WEBP": {"lossless": True, "exact": True, "method": 0},
}


def common_content(image: Raster, path: Path) -> bytes:
    kind, metadata = KINDS[path.suffix.lower()], metadata_of(image)
    held = "icc", "pixel_size" if _dpi(image, kind) else "", *_HELD.get(kind, ("exif", "xmp"))
    notes = as_notes(image, *held)
    if loss := _loss(image, kind, notes):
        raise cannot_hold(path, loss)
    pixels, options = image.pixels[0], _options(image, kind, notes)
    if needs_mask(image) and "palette" not in metadata:
        alpha = np.asarray(image.usable, pixels.dtype) * np.iinfo(pixels.dtype).max
        pixels = np.dstack([pixels, alpha])
    if "palette" in metadata:
        picture = _picture(pixels)
        has_alpha = metadata["palette"][:, 3].min() < 255
        picture.putpalette(
            metadata["palette"][:, : 3 + has_alpha].tobytes(), "RGBA" if has_alpha else "RGB"
        )
        data = _saved(picture, kind, options)
    elif kind == "PNG":  # Pillow has no 16-bit colour, so it writes only the chunks around it
        data = bytes(png_encode(np.ascontiguousarray(pixels), level=1))
        around = _saved(_picture(np.zeros((1, 1, 1), pixels.dtype)), kind, options)
        data = _inserted(data, b"".join(c for name, c in png.chunks(around) if name[:1].islower()))
    elif metadata.get("photometric") == "separated":
        data = _saved(PIL.Image.frombytes("CMYK", image.size, pixels.tobytes()), kind, options)
    else:
        data = _saved(_picture(pixels), kind, options)
    return _inserted(data, metadata.get("png_chunks", b"")) if kind == "PNG" else data


def _loss(image: Raster, kind: str, notes: str) -> str:
    metadata, grid, depth = metadata_of(image), image.grid, image.pixels.dtype.name
    has_alpha, is_indexed = "alpha" in metadata, "palette" in metadata
    is_clear = (
        has_alpha or needs_mask(image) or (is_indexed and metadata["palette"][:, 3].min() < 255)
    )
    has_inks = metadata.get("photometric") == "separated"
    is_grey_png = kind == "PNG" and image.channels == 1 and not is_indexed
    texts = notes.encode(), metadata.get("exif", b""), metadata.get("xmp", b"")
    lost = {
        f"{image.pages} pages": image.pages > 1,
        f"{depth} pixels": depth != "uint8" and (depth != "uint16" or kind != "PNG" or is_indexed),
        "CMYK inks": has_inks and kind != "JPEG",
        f"{image.channels} channels": image.channels - has_alpha
        not in ((4,) if has_inks else (1, 3)),
        "size": max(image.size) > _LONGEST.get(kind, 2**31),
        "map coordinates": grid.is_on_map,
        "no-data value": image.nodata is not None and not is_grey_png,
        "transparency": is_clear
        and (kind in ("JPEG", "BMP") or (is_indexed and needs_mask(image))),
        "palette": is_indexed and kind in ("JPEG", "WEBP"),
        "inverted tones": "photometric" in metadata and not has_inks,
        "band scale and unit": "scaling" in metadata or "value_units" in metadata,
        "FITS header": bool(metadata.get("cards")),
        "colour profile": kind == "BMP" and "icc" in metadata,
        "description": max(map(len, texts)) > {"BMP": 0, "JPEG": _JPEG_SEGMENT}.get(kind, 2**31),
    }
    return next((name for name, is_lost in lost.items() if is_lost), "")


def _options(image: Raster, kind: str, notes: str) -> dict[str, Any]:
    metadata = metadata_of(image)
    options = {
        "icc_profile": metadata.get("icc"),
        "exif": metadata.get("exif"),
        "xmp": metadata.get("xmp"),
        "transparency": image.nodata,
        "dpi": _dpi(image, kind),
    }
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if notes and kind == "PNG":
        given["pnginfo"] = PngInfo()
        given["pnginfo"].add_text("Description", notes, zip=True)
    elif notes and kind == "JPEG":
        given["comment"] = notes.encode()
    elif notes:
        given["exif"] = PIL.Image.Exif()
        given["exif"].load(metadata.get("exif", b""))
        given["exif"][Base.UserComment] = notes.encode()
    return given | _OPTIONS.get(kind, {})


def _dpi(image: Raster, kind: str) -> list[float] | None:
    """None unless the format has room for it."""
    if not (image.pixel_size and image.unit):
        return None
    dpi = [METRES["inch"] / METRES[image.unit] / length for length in image.pixel_size]
    return dpi if 1 <= min(dpi) <= max(dpi) <= _MOST_DPI.get(kind, 5e7) else None


def _picture(pixels: Pixels) -> PIL.Image.Image:
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _saved(picture: PIL.Image.Image, kind: str, options: dict[str, Any]) -> bytes:
    picture.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def _inserted(data: bytes, chunks: bytes) -> bytes:
    return data[: png.HEADER_BYTES] + chunks + data[png.HEADER_BYTES :] if chunks else data
