"""Units of length, as files spell them."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError

METRES = {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "inch": 0.0254, "m": 1.0}
_SPELLINGS = {
    "": ("px", "pix", "pixel"),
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
    unit: str,
    pixel_size: tuple[float, float] | None,
    pixel_unit: str,
    table: Path | None,
    image: Path | None,
) -> tuple[float, float]:
    """An image's pixel in a table's unit, which is 1 if that is pixels. The paths name the two."""
    if not unit:
        return 1.0, 1.0
    if pixel_size is None or pixel_unit not in METRES:
        raise InputError(
            f"{table or 'The table'} is in {unit}, but {image or 'the image'} does not state its "
            "pixel size. Calibrate the image, or save the table in pixels."
        )
    factor = METRES[pixel_unit] / METRES[unit]
    return pixel_size[0] * factor, pixel_size[1] * factor
