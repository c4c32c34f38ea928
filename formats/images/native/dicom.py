"""One DICOM file, with its values in their own unit, such as Hounsfield's."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.native.common import (
    SceneAndNames,
    Step,
    as_layer,
    labelled,
    ordered_axes,
)
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.on_demand import OpenImage
from tiepoint.formats.rasters.raster import Raster

_OVERLAYS = range(0x6000, 0x6020, 2)
_ORIGIN, _FIRST_FRAME, _LABEL, _OVERLAY_DATA = 0x0050, 0x0051, 0x1500, 0x3000


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    file, path = pydicom.dcmread(opened.path), opened.path
    if "Rows" not in file:
        raise InputError(f"{path} is a DICOM file that holds no image.")
    frames, samples = int(file.get("NumberOfFrames") or 1), file.SamplesPerPixel
    if frames > 1 and "TotalPixelMatrixRows" in file:
        raise InputError(f"{path} is one level of a DICOM slide. Convert the slide to OME-TIFF.")
    check_size(path, file.Columns, file.Rows, frames * samples * -(-file.BitsAllocated // 8))
    try:
        pixels = file.pixel_array
    except (RuntimeError, NotImplementedError) as error:  # it names the decoders to install
        raise InputError(f"Cannot decode {path}: {error}") from error
    if file.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, file)
    pixels = pixels.reshape(frames, file.Rows, file.Columns, -1)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    slope, intercept = (
        np.reshape([float(_field(file, key, n) or usual) for n in range(frames)], (-1, 1, 1, 1))
        for key, usual in (("RescaleSlope", 1), ("RescaleIntercept", 0))
    )
    if (slope != 1).any() or intercept.any():
        pixels = pixels * slope.astype(np.float32) + intercept.astype(np.float32)
    deep = float(_field(file, "SpacingBetweenSlices") or _field(file, "SliceThickness") or 0)
    interval = float(file.get("FrameTime") or 0) / 1000
    steps: dict[str, Step] = {"Z": (deep, "mm"), "T": (interval, "s")}
    axes = ordered_axes({"T" if interval else "Z" if deep else "I": frames}, steps)
    down, across = _field(file, "PixelSpacing") or _field(file, "ImagerPixelSpacing") or (0, 0)
    image = Raster.of(pixels, page_axes=tuple(axes), path=path)
    if file.PhotometricInterpretation == "MONOCHROME1":
        image = described(image, photometric="miniswhite")
    image = labelled(image, (across, down), "mm", notes=str(file), is_rgb=True)
    if groups := [group for group in _OVERLAYS if (group, _OVERLAY_DATA) in file]:
        overlays = file[_OVERLAYS.start << 16 : _OVERLAYS.stop << 16]
        image = described(image, further=partial(_overlays, overlays, groups, image))
    return image, ()


def _overlays(file: pydicom.Dataset, groups: list[int], image: Raster) -> list[Raster]:
    with reading(image.path or Path(), "DICOM"):
        return [_overlay(file, group, image) for group in groups]


def _overlay(file: pydicom.Dataset, group: int, image: Raster) -> Raster:
    """Its rows, columns and frames count from 1. One that names no frame lies on them all."""
    fields = {each.tag.element: each.value for each in file.group_dataset(group)}
    bits = file.overlay_array(group)
    bits = bits.reshape(-1, *bits.shape[-2:])
    first, origin = fields.get(_FIRST_FRAME), fields.get(_ORIGIN) or (1, 1)
    masks = np.zeros((image.pages if first or len(bits) > 1 else 1, *image.size[::-1]), np.uint8)
    marked = np.argwhere(bits) + np.subtract([first or 1, *origin], 1)
    masks[*marked[((marked >= 0) & (marked < masks.shape)).all(1)].T] = 1
    return as_layer(masks, image, fields.get(_LABEL) or f"Overlay {group:04X}")


def _field(file: pydicom.Dataset, key: str, frame: int = 0) -> Any:
    """An enhanced file keeps it in a functional group, for one frame or for all."""
    groups = [
        *file.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *file.get("SharedFunctionalGroupsSequence", []),
    ]
    found = (each.value for group in groups for each in group.iterall() if each.keyword == key)
    return next(found, file.get(key))
