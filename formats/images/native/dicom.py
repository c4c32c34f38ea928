"""One DICOM file, with its values in their own unit, such as Hounsfield's."""

from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.processing import apply_color_lut

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.metadata import described
from tiepoint.formats.images.native.common import SceneAndNames, Step, labelled, ordered_axes
from tiepoint.formats.images.on_demand import OpenImage
from tiepoint.formats.raster import Raster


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
    return labelled(image, (across, down), "mm", notes=str(file), is_rgb=True), ()


def _field(file: pydicom.Dataset, key: str, frame: int = 0) -> Any:
    """An enhanced file keeps it in a functional group, for one frame or for all."""
    groups = [
        *file.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *file.get("SharedFunctionalGroupsSequence", []),
    ]
    found = (each.value for group in groups for each in group.iterall() if each.keyword == key)
    return next(found, file.get(key))
