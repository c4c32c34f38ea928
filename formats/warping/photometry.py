"""What a FITS header says of how its values must be resampled."""

import re

import numpy as np

from tiepoint.formats.rasters.metadata import metadata_of
from tiepoint.formats.rasters.raster import Raster

_PER_AREA = re.compile(
    r"sr\b|sterad|beam|arc_?(sec|min)|deg|\bmag\b|rayleigh|^(m?k|k?r)\b|^k?m[ /]s", re.I
)
_MASKS = re.compile(r"DQ|MASK|MSK|FLAG|BPM|QUAL|SEG|^CO?N$|CTX")
_POWERS = {"WHT|WEIGHT|IVAR|INVVAR": -1, "ERR|SIG|UNC|RMS|NOISE": 0.5, "VAR": 1, "EXP|COV|FLAT": 0}


def card(image: Raster, key: str) -> str:
    """The text of a card, or none."""
    found = re.search(rf"^{key:8}= *'(.*?) *'", metadata_of(image).get("cards", ""), re.M)
    return found[1] if found else ""


def area_power(image: Raster, main: Raster) -> float:
    """The power of a pixel's area with which the values grow: 1 for flux, as for its variance."""
    if _PER_AREA.search(card(image, "BUNIT") or card(main, "BUNIT")):
        return 0
    name = "" if image is main else card(image, "EXTNAME").upper()
    return next((power for words, power in _POWERS.items() if re.search(words, name)), 1)


def is_mask(image: Raster, main: Raster) -> bool:
    """By its name, or as integers of another kind than those of the main image."""
    kind = image.pixels.dtype
    is_other = np.issubdtype(kind, np.integer) and kind != main.pixels.dtype
    return bool(is_other or _MASKS.search(card(image, "EXTNAME").upper()))
