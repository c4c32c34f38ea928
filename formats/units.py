"""Units of length, as files spell them."""

from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.errors import InputError

if TYPE_CHECKING:
    from tiepoint.formats.rasters.grid import Grid
    from tiepoint.formats.rasters.raster import Axis

METRES = {
    "pm": 1e-12,
    "Å": 1e-10,
    "nm": 1e-9,
    "µm": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "inch": 0.0254,
    "m": 1.0,
}
CALIBRATED = "calibrated units"
"""Whichever unit ImageJ had for the table's image, which its tables do not name."""
_FINE = 1e-3  # cm; ImageJ shows smaller pixels in µm
_SPELLINGS = {
    CALIBRATED: (CALIBRATED,),
    "": ("px", "pix", "pixel"),
    "pm": ("picometer", "picometre", "pm"),
    "Å": ("å", "angstrom", "\\u00c5", "\\u212b"),
    "nm": ("nm", "nanometer", "nanometre"),
    # ImageJ escapes the micro sign, and a Windows code page turns it into U+FFFD.
    "µm": ("\u03bcm", "um", "micron", "micrometer", "micrometre", "\\u00b5m", "\ufffdm"),
    "mm": ("mm", "millimeter", "millimetre"),
    "cm": ("cm", "centimeter", "centimetre"),
    "inch": ("in", "inch", "inches"),
    "m": ("m", "meter", "metre"),
}
_UNITS = {
    spelling + plural: unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in spellings
    for plural in (("", "s") if len(spelling) > 2 else ("",))
}


def unit_named(text: str) -> str | None:
    """A key of `METRES`, or empty text for pixels; None if the text is no unit of length."""
    return _UNITS.get(text.strip("()[] ").casefold())


def pixel_in(
    unit: str, grid: "Grid", table: Path | None, image: Path | None
) -> tuple[float, float]:
    """An image's pixel in a table's unit, which is 1 if that is pixels. The paths name the two."""
    if not unit:
        return 1.0, 1.0
    if grid.pixel_size and unit == CALIBRATED:
        return as_in_imagej(grid.pixel_size, grid.unit)[0]
    if grid.pixel_size is None or grid.unit not in METRES:
        raise InputError(
            f"{table or 'The table'} is in {unit}, but {image or 'the image'} does not state its "
            "pixel size. Calibrate the image, or save the table in pixels."
        )
    factor = METRES[grid.unit] / METRES[unit]
    return grid.pixel_size[0] * factor, grid.pixel_size[1] * factor


def slice_in(
    pixel: tuple[tuple[float, float], str],
    grid: "Grid",
    depth: "Axis",
    table: Path | None,
    image: Path | None,
) -> float:
    """The step between a stack's slices in a table's unit, given the `pixel` in that unit."""
    (across, _), unit = pixel
    if depth.step and depth.unit in METRES and unit in METRES:
        return depth.step * METRES[depth.unit] / METRES[unit]
    if depth.step and grid.pixel_size and depth.unit == grid.unit:
        return depth.step * across / grid.pixel_size[0]
    raise InputError(
        f"{table or 'The table'} is in {unit}, but {image or 'the stack'} does not state the "
        "distance between its slices. Calibrate the stack, or save the table in voxels."
    )


def as_in_imagej(pixel: tuple[float, float], unit: str) -> tuple[tuple[float, float], str]:
    """A file's pixel size and unit, as they are once ImageJ has opened it."""
    if unit == "cm" and pixel[0] <= _FINE:
        return (pixel[0] * 1e4, pixel[1] * 1e4), "µm"
    return pixel, unit
