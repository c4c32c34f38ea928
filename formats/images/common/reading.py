"""JPEG, PNG and their like: Pillow reads the header, and OpenCV the pixels at full depth."""

import importlib
import warnings
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageSequence
from PIL.ImageFile import ImageFile

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.common import png
from tiepoint.formats.images.common.exif import split_exif
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.transparency import with_nodata

_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WebP": "WebP",
    "BMP": "Bmp",
    "AVIF": "Avif",
    "PNM": "Ppm",
    "GIF": "Gif",
}
_SCREEN_DPI = (72, 96)  # what programs write when they know no resolution
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def read_header(path: Path, kind: str) -> ImageFile:
    with reading(path, kind), warnings.catch_warnings(action="ignore"):
        return _header(_as_pillow_takes(path.read_bytes(), kind), kind)


def read_common(path: Path, kind: str) -> Raster:
    """The image as it is stored."""
    with reading(path, kind), warnings.catch_warnings(action="ignore"):
        data = path.read_bytes()
        header = _header(plain := _as_pillow_takes(data, kind), kind)
        frames, info = getattr(header, "n_frames", 1), dict(header.info)
        check_size(path, *header.size, len(header.getbands()) * (frames if kind == "GIF" else 1))
        if kind == "GIF" and frames > 1:
            image = _animation(header)
        elif header.mode == "P" or kind == "GIF":
            image = _indexed(header)
        elif header.mode == "CMYK":
            image = described(Raster.of(np.array(header)[None]), photometric="separated")
        elif kind == "JPEG" and plain is not data:
            from imagecodecs import jpeg8_decode

            image = _coloured(np.atleast_3d(jpeg8_decode(data)))
        else:
            image = _decoded(plain, header, path, kind)
    found = list(png.chunks(data)) if kind == "PNG" else []
    block = next((bytes(chunk[8:-4]) for name, chunk in found if name == b"eXIf"), None)
    orientation, exif = split_exif(block or info.get("exif", b""))
    size = _pixel_size(header)
    return described(
        replace(image, path=path, orientation=orientation).placed(
            pixel_size=size, unit="inch" if size else ""
        ),
        exif=exif,
        xmp=info.get("xmp") or b"",
        icc=info.get("icc_profile") or b"",
        notes=info.get("comment", b"").decode(errors="replace"),
        png_chunks=b"".join(chunk for name, chunk in found if name in png.TEXT + png.COLOUR_SPACE),
        unread="later frames" if frames > image.pages else "",
    )


def _as_pillow_takes(data: bytes, kind: str) -> bytes:
    """A PNG without its text, and a deep JPEG marked as 8-bit. Anything else as it is."""
    if kind == "PNG" and any(name in png.TEXT for name, _ in png.chunks(data)):
        kept = (chunk for name, chunk in png.chunks(data) if name not in png.TEXT)
        return b"".join([data[: png.SIGNATURE_BYTES], *kept])
    at = 2
    while kind == "JPEG" and at + 4 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAMES:
            return data if data[at + 4] == 8 else data[: at + 4] + b"\x08" + data[at + 5 :]
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return data


def _header(data: bytes, kind: str) -> ImageFile:
    """By the format's own class, since `PIL.Image.open` has a lower size limit than ours."""
    plugin = importlib.import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    header: ImageFile = getattr(plugin, f"{_PLUGINS[kind]}ImageFile")(BytesIO(data))
    return header


def _decoded(data: bytes, header: ImageFile, path: Path, kind: str) -> Raster:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{path} is a damaged or incomplete {kind} file. Copy or save it again.")
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 1:  # a PNG may have one transparent grey
        return with_nodata(_coloured(pixels), header.info.get("transparency"))
    if header.mode == "LA":
        return _coloured(pixels.take([0, 3], axis=2))
    swap = cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
    return _coloured(cv2.cvtColor(pixels, swap, dst=pixels))


def _coloured(pixels: Pixels) -> Raster:
    image = Raster.of(pixels[None], is_rgb=pixels.shape[2] > 2)
    return described(image, alpha=image.channels in (2, 4))


def _indexed(header: ImageFile) -> Raster:
    image = Raster.of(np.array(header)[None, ..., None])
    if header.mode != "P":
        return image
    header.apply_transparency()
    return described(image, palette=np.array(header.getpalette("RGBA"), np.uint8).reshape(-1, 4))


def _animation(header: ImageFile) -> Raster:
    pixels = np.stack(
        [np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(header)]
    )
    is_opaque = pixels[..., 3].all()
    step = header.info.get("duration") or None
    axis = Axis("T", len(pixels), step, "ms" if step else "")
    image = Raster.of(pixels[..., : 3 if is_opaque else 4], is_rgb=True, page_axes=(axis,))
    return described(image, alpha=not is_opaque)


def _pixel_size(header: ImageFile) -> tuple[float, float] | None:
    across, down = map(float, header.info.get("dpi", (0, 0)))
    if not (across > 1 and down > 1) or round(across) in _SCREEN_DPI:
        return None
    return 1 / across, 1 / down
