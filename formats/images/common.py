"""JPEG, PNG and their like: Pillow reads the header, and OpenCV the pixels at full depth."""

import importlib
import struct
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL.Image import Exif
from PIL.ImageFile import ImageFile

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.orientation import upright
from tiepoint.formats.images.transparency import mask_or_none
from tiepoint.formats.opening import reading
from tiepoint.vision.raster import Raster

_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WebP": "WebP",
    "BMP": "Bmp",
    "AVIF": "Avif",
    "PNM": "Ppm",
}
_ORIENTATION_TAG = 0x0112
_SCREEN_DPI = (72, 96)  # what programs write when they know no resolution


def read_header(path: Path, kind: str) -> ImageFile:
    """By the format's own class, since `PIL.Image.open` has a lower size limit than ours."""
    plugin = importlib.import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    with reading(path, kind), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header: ImageFile = getattr(plugin, f"{_PLUGINS[kind]}ImageFile")(file)
    return header


def read_common(path: Path, kind: str) -> Raster:
    header = read_header(path, kind)
    check_size(path, *header.size, len(header.getbands()))
    with reading(path, kind):
        pixels = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{path} is a damaged or incomplete {kind} file. Copy or save it again.")
    pixels = np.atleast_3d(pixels)
    usable = mask_or_none(pixels[..., 3] > 0) if pixels.shape[2] == 4 else None
    if pixels.shape[2] == 1 and "transparency" in header.info:  # a PNG's one transparent grey
        usable = mask_or_none(pixels[..., 0] != header.info["transparency"])
    elif header.mode == "LA":
        pixels = pixels.take([0] if usable is None else [0, 3], axis=2)
    elif pixels.shape[2] > 2:
        swap = cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        cv2.cvtColor(pixels, swap, dst=pixels)
    size = _pixel_size(header)
    stored = Raster.of(pixels[None], is_rgb=pixels.shape[2] > 2, usable=usable, path=path).placed(
        pixel_size=size, unit="inch" if size else ""
    )
    return upright(stored, _orientation(header))


def _pixel_size(header: ImageFile) -> tuple[float, float] | None:
    across, down = map(float, header.info.get("dpi", (0, 0)))
    if not (across > 1 and down > 1) or round(across) in _SCREEN_DPI:
        return None
    return 1 / across, 1 / down


def _orientation(header: ImageFile) -> int:
    exif = Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(header.info.get("exif", b""))
            return int(exif.get(_ORIENTATION_TAG, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1  # viewers, too, show a photograph with damaged EXIF as it is stored
