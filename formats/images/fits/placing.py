"""A copy of a FITS file with another WCS. Its data are copied byte for byte."""

import re
from pathlib import Path
from typing import BinaryIO

from astropy.io import fits

from tiepoint.formats.images.fits.reading import on_main_grid, opened_fits
from tiepoint.formats.images.fits.stored import header_bytes, stored_bytes
from tiepoint.formats.images.fits.wcs import joined, split_wcs

_ALTERNATE = re.compile(r"(\w+\d|WCSNAME|WCSAXES|L..POLE|RADESYS|EQUINOX)[A-Z]")


def copy_with_wcs(source: Path, wcs: fits.Header, file: BinaryIO) -> None:
    with opened_fits(source) as units:
        axes = {units.index(unit): len(unit.shape) for unit in on_main_grid(units)}
    with opened_fits(source, as_stored=True) as units:
        for index, unit in enumerate(units):
            cards, content = stored_bytes(unit)
            if index in axes:
                header = joined(_unplaced(fits.Header.fromstring(cards)), wcs, axes[index])
                header.remove("ZHECKSUM", ignore_missing=True)  # of the header before compression
                cards = header_bytes(type(unit), header, content)
            file.write(cards)
            file.write(content)


def _unplaced(header: fits.Header) -> fits.Header:
    """Alternate systems stay, as they describe the same pixels."""
    old = {key for key in split_wcs(header)[1] if not _ALTERNATE.fullmatch(key)} | {"WCSAXES"}
    return fits.Header([card for card in header.cards if card.keyword not in old])
