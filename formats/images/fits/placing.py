"""A copy of a FITS file with another WCS. Its data are copied byte for byte."""

import re
from pathlib import Path
from typing import BinaryIO

from astropy.io import fits

from tiepoint.formats.images.fits.reading import on_main_grid, opened_fits
from tiepoint.formats.images.fits.wcs import joined, split_wcs

_ALTERNATE = re.compile(r"(\w+\d|WCSNAME|WCSAXES|L..POLE|RADESYS|EQUINOX)[A-Z]")


def copy_with_wcs(source: Path, wcs: fits.Header, file: BinaryIO) -> None:
    with opened_fits(source) as units:
        axes = {units.index(unit): len(unit.shape) for unit in on_main_grid(units)}
    with opened_fits(source, as_stored=True) as units:
        for index, unit in enumerate(units):
            place = unit.fileinfo()
            place["file"].seek(place["hdrLoc"])
            cards = place["file"].read(place["datLoc"] - place["hdrLoc"])
            content = place["file"].read(place["datSpan"])
            if index in axes:
                header = joined(_unplaced(fits.Header.fromstring(cards)), wcs, axes[index])
                header.remove("ZHECKSUM", ignore_missing=True)  # of the header before compression
                if "CHECKSUM" in header:
                    header = _with_checksum(type(unit), header, content)
                cards = header.tostring().encode()
            file.write(cards)
            file.write(content)


def _unplaced(header: fits.Header) -> fits.Header:
    """Alternate systems stay, as they describe the same pixels."""
    old = {key for key in split_wcs(header)[1] if not _ALTERNATE.fullmatch(key)} | {"WCSAXES"}
    return fits.Header([card for card in header.cards if card.keyword not in old])


def _with_checksum(kind: type[fits.ImageHDU], header: fits.Header, content: bytes) -> fits.Header:
    unit = kind.fromstring(header.tostring().encode() + content, do_not_scale_image_data=True)
    unit.add_checksum()
    return unit.header
