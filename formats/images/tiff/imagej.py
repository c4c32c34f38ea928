"""ImageJ's description of a TIFF: hyperstack axes, calibration, labels and display settings."""

from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.units import METRES, unit_named

_TYPES = (np.uint8, np.uint16, np.float32)
_TIME_UNITS = {"sec": "s", "msec": "ms", "hr": "h"}
ROI_FIELDS = ("ROI", "Overlays")
_REWRITTEN = {
    *("ImageJ", "images", "channels", "slices", "frames", "hyperstack", "Info"),
    *("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "xorigin", "yorigin"),
    *ROI_FIELDS,
}
_DEFAULTS = (("mode", "grayscale"), ("loop", False))


def with_imagej(image: Raster, fields: dict[str, Any]) -> Raster:
    """`image` has the pixel size of the TIFF's own tags."""
    unit, y_unit, z_unit = (
        unit_named(str(fields.get(f"{axis}unit", fields.get("unit", "")))) or ""
        for axis in ("", "y", "z")
    )
    origin = float(fields.get("xorigin", 0)), float(fields.get("yorigin", 0))
    image = image.placed(unit=unit or image.unit, origin=origin)
    if image.pixel_size and unit and y_unit:
        across, down = image.pixel_size
        image = image.placed(pixel_size=(across, down * (METRES[y_unit] / METRES[unit])))
    time_unit = str(fields.get("tunit", "sec"))
    steps = {
        "Z": (
            fields.get("spacing", 1.0 if z_unit else None),
            z_unit if "zunit" in fields else image.unit,
        ),
        "T": (fields.get("finterval"), _TIME_UNITS.get(time_unit, time_unit)),
    }
    axes = tuple(
        Axis(axis.name, axis.length, *step) if (step := steps.get(axis.name, (None,)))[0] else axis
        for axis in image.page_axes
    )
    if [axis.name for axis in axes] == ["Z"] and not (axes[0].step or fields.get("hyperstack")):
        axes = (Axis("I", image.pages),)  # ImageJ calls any plain stack's pages slices
    kept = {
        key: value
        for key, value in fields.items()
        if key not in _REWRITTEN and not any(key == k and value == v for k, v in _DEFAULTS)
    }
    labels, names = np.ravel(fields.get("Labels", ())).tolist(), ()
    if not image.is_rgb and labels in (first := labels[: image.channels], first * image.pages):
        names = tuple(first) if len(first) == image.channels else ()
    if names:
        del kept["Labels"]
    image = replace(image, page_axes=axes)
    return described(image, imagej=kept, channel_names=names, notes=str(fields.get("Info", "")))


def imagej_rois(fields: dict[str, Any]) -> dict[str, list[bytes]]:
    """From ImageJ's binary tag, which any kind of TIFF may have."""
    found = {key: fields[key] for key in ROI_FIELDS if key in fields}
    return {key: [each] if isinstance(each, bytes) else each for key, each in found.items()}


def imagej_axes(image: Raster) -> str | None:
    """The letters of its page axes, if ImageJ's layout can hold the image."""
    letters = "".join(axis.name for axis in image.page_axes if axis.length > 1)
    if image.is_rgb:
        fits = image.pixels.dtype == np.uint8 and image.channels == 3
    else:
        fits = image.pixels.dtype in _TYPES
    known = {"": "", "T": "T", "Z": "Z", "TZ": "TZ", "I": "Z", "Q": "Z"}
    return known.get(letters) if fits else None


def imagej_fields(image: Raster, notes: str) -> dict[str, Any]:
    metadata = metadata_of(image)
    fields: dict[str, Any] = {"unit": image.unit} if image.unit else {}
    if {"I", "Q"} & set(image.axes) and (image.is_rgb or image.channels == 1):
        fields["hyperstack"] = False
    if any(image.grid.origin):
        fields["xorigin"], fields["yorigin"] = image.grid.origin
    for name, _, step, unit in image.page_axes:
        if step and name == "T":
            fields |= {"finterval": step} | ({"tunit": unit} if unit not in ("", "s") else {})
        elif step and unit and image.unit:
            fields["spacing"] = step * (METRES[unit] / METRES[image.unit])
        elif step:
            fields |= {"spacing": step, "zunit": unit or "pixel"}
    fields |= metadata.get("imagej", {})
    fields = {
        k: _escaped(v) if isinstance(v, str) and k.islower() else v for k, v in fields.items()
    }
    if "channel_names" in metadata and not image.is_rgb:
        fields["Labels"] = list(metadata["channel_names"]) * image.pages
    return fields | metadata.get("imagej_rois", {}) | ({"Info": notes} if notes else {})


def _escaped(text: str) -> str:
    """The description is ASCII."""
    return "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in text.replace("µ", "u"))
