"""Units of length, as files spell them."""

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
