"""Telling an image's format from its first bytes, whatever its name says."""

import re
from pathlib import Path

from tiepoint.formats.opening import first_bytes
from tiepoint.formats.suffixes import FITS_SUFFIXES

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "FITS": rb"SIMPLE  =",
    "WebP": rb"RIFF....WEBP",
    "AVIF": rb"....ftypavi[fs]",
    "BMP": rb"BM....\0\0\0\0",
    "PNM": rb"P[1-6]\s+(#|\d+\s+\d+\s)",
}


def image_kind(path: Path) -> str | None:
    start = first_bytes(path)
    if path.name.lower().endswith((".fits.gz", ".fit.gz")):
        return "FITS"
    return next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, start, re.S)), None)


def lossless_suffix(path: Path) -> str:
    """For an image made from that one: a format that holds any depth, page and channel."""
    return ".fits" if any(each.lower() in FITS_SUFFIXES for each in path.suffixes) else ".tif"
