"""A FITS file's units as they are stored, for copies that change nothing else."""

from astropy.io import fits

BLOCK = 2880
"""Bytes, and so the length of an empty primary unit."""


def stored_bytes(unit: fits.ImageHDU) -> tuple[bytes, bytes]:
    """Its header and its data, from the open file."""
    place = unit.fileinfo()
    place["file"].seek(place["hdrLoc"])
    cards = place["file"].read(place["datLoc"] - place["hdrLoc"])
    return cards, place["file"].read(place["datSpan"])


def header_bytes(kind: type[fits.ImageHDU], header: fits.Header, content: bytes) -> bytes:
    """With its checksums renewed, if it has any."""
    if "CHECKSUM" in header or "DATASUM" in header:
        unit = kind.fromstring(header.tostring().encode() + content, do_not_scale_image_data=True)
        unit.add_checksum()
        header = unit.header
    return str(header.tostring()).encode()
