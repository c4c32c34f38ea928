"""The cards of a FITS header that tie its first two axes to the sky."""

import re

from astropy.io.fits import Header

_PLACING = re.compile(
    r"(WCSAXES|WCSNAME|LONPOLE|LATPOLE|(CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA|CRDER|CSYER|CNAME)[12]"
    r"|(CD|PC)([12]_\d|\d_[12])|(PV|PS)[12]_\d+)[A-Z]?|(CD|PC)00[12]00[12]|[AB]P?_(ORDER|DMAX|\d+_\d+)"
    r"|WAT[012]_\d+"
)
_FRAME = re.compile(r"(RADESYS|EQUINOX)[A-Z]?|RADECSYS|EPOCH")
# These too are of one grid alone, but need other extensions, or cannot follow a change of it.
_LEFT_BEHIND = re.compile(
    r"(CPDIS|CQDIS|CPERR|DP|DQ|D2IM|D2IMDIS|D2IMERR|LTV|CNPIX)[12](\..*)?|LTM[12]_[12]|IMAGE[WH]"
    r"|AMD(RE)?[XY]\d+|PPO\d|PLT(RA|DEC)(H|D|M|S|SN)|[XY]PIXELSZ"
)


def split_wcs(header: Header) -> tuple[Header, Header]:
    """The other cards, and these."""
    is_placed = "CRVAL1" in header or "CTYPE1" in header
    rest, wcs = Header(), Header()
    for card in header.cards:
        if _PLACING.fullmatch(card.keyword) or (is_placed and _FRAME.fullmatch(card.keyword)):
            if not card.keyword.startswith("WCSAXES"):
                wcs.append(card, end=True)
        elif not _LEFT_BEHIND.fullmatch(card.keyword):
            rest.append(card, end=True, useblanks=False)
    return rest, wcs


def joined(rest: Header, wcs: Header, dimensions: int) -> Header:
    """A cube's further axes take the form of the first two: CD and CDELT cannot be mixed."""
    header = rest.copy()
    for key in filter(_FRAME.fullmatch, list(header) if wcs else []):
        header.remove(key, remove_all=True, ignore_missing=True)
    for axis in range(3, dimensions + 1) if wcs else ():
        step, matrix = f"CDELT{axis}", f"CD{axis}_{axis}"
        if "CD1_1" in wcs:
            scale = header.pop(step, 1.0) * header.pop(f"PC{axis}_{axis}", 1)
            header.setdefault(matrix, scale)
        elif matrix in header:
            header[step] = header.pop(matrix)
    header.extend(wcs, strip=False, end=True)
    return header


def regridded(cards: str, first: tuple[float, float], step: float) -> str:
    """For a grid whose pixel (0, 0) lies at `first` on the old one, with pixels `step` apart."""
    header = as_header(cards)
    for key in list(header):
        if found := re.fullmatch(r"CRPIX([12])[A-Z]?", key):
            header[key] = (header[key] - 1 - first[int(found[1]) - 1]) / step + 1
        elif re.fullmatch(r"(CDELT[12]|CD\d_[12]|CD00[12]00[12])[A-Z]?", key):
            header[key] *= step
        elif found := re.fullmatch(r"[AB]P?_(\d+)_(\d+)", key):
            header[key] *= step ** (int(found[1]) + int(found[2]) - 1)
    if not any(key.startswith(("CDELT", "CD1_")) for key in header):
        header.update(CDELT1=step, CDELT2=step)
    return as_text(header)


def as_text(header: Header) -> str:
    return str(header.tostring("\n", endcard=False, padding=False))


def as_header(text: str) -> Header:
    return Header.fromstring(text, "\n")
