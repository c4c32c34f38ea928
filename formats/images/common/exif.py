"""A photograph's EXIF block. As in viewers, a damaged one counts as none."""

import struct
import warnings

from PIL.ExifTags import GPSTAGS, IFD, TAGS, Base
from PIL.Image import Exif

_DAMAGE = (SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error)


def split_exif(block: bytes) -> tuple[int, bytes]:
    """The orientation, and a block that says all the rest."""
    exif, orientation = Exif(), 1
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(block)
            orientation = int(exif.pop(Base.Orientation, 1))
            if orientation == 1 and len(exif):
                return 1, b"Exif\0\0" + block.removeprefix(b"Exif\0\0")
            return orientation, exif.tobytes() if len(exif) else b""
    except _DAMAGE:
        return orientation, b""


def exif_fields(block: bytes) -> list[tuple[str, object]]:
    exif = Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(block)
            found = [(TAGS.get(k), v) for k, v in (dict(exif) | exif.get_ifd(IFD.Exif)).items()]
            found += [(GPSTAGS.get(k), v) for k, v in exif.get_ifd(IFD.GPSInfo).items()]
    except _DAMAGE:
        return []
    return [(name, value) for name, value in found if name and not isinstance(value, bytes)]
