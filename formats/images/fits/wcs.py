"""The cards of a FITS header that tie its first two axes to the sky."""

import math
import re

from astropy.io.fits import Header

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.fits.wcs_tables import TABLE_CARDS

_PLACING = re.compile(
    r"(WCSAXES|WCSNAME|LONPOLE|LATPOLE|(CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA|CRDER|CSYER|CNAME)[12]"
    r"|(CD|PC)(0?[12]_0?\d|0?\d_0?[12])|(PV|PS)[12]_\d+)[A-Z]?|(CD|PC)00([12]00\d|\d00[12])"
    rf"|[AB]P?_(ORDER|DMAX|\d+_\d+)|WAT[012]_\d+|{TABLE_CARDS.pattern}"
)
_PLATE = re.compile(r"AMD(RE)?[XY]\d+|PPO\d|PLT(RA|DEC)(H|D|M|S|SN)|[XY]PIXELSZ|CNPIX[12]")
"""A plate solution of the Digitized Sky Survey."""
_FRAME = re.compile(r"(RADESYS|EQUINOX)[A-Z]?|RADECSYS|EPOCH")
_ELEMENT = re.compile(r"(CD|PC)0*(\d)(?:_0?|00)(\d)")  # also as AIPS and CASA spell them
_OF_ONE_GRID = re.compile(r"LTV[12]|LTM[12]_[12]|IMAGE[WH]")  # and yet no part of a WCS


def split_wcs(header: Header) -> tuple[Header, Header]:
    """The other cards, and these."""
    is_plate = "PLTRAH" in header
    is_placed = is_plate or "CRVAL1" in header or "CTYPE1" in header
    kinds = [_PLACING, *[_PLATE] * is_plate, *[_FRAME] * is_placed]
    rest, wcs = Header(), Header()
    for card in header.cards:
        if any(kind.fullmatch(card.keyword) for kind in kinds):
            if not card.keyword.startswith("WCSAXES"):
                wcs.append(card, end=True)
        elif not _OF_ONE_GRID.fullmatch(card.keyword):
            rest.append(card, end=True, useblanks=False)
    return rest, wcs


def joined(rest: Header, wcs: Header, dimensions: int) -> Header:
    """A cube's further axes take the first two's form, as any PC card overrules CD and CROTA."""
    header = rest.copy()
    for key in filter(_FRAME.fullmatch, list(header) if wcs else []):
        header.remove(key, remove_all=True, ignore_missing=True)
    wcs = Header([card for card in wcs.cards if card.value or not _joins_further_axis(card[0])])
    forms = {found[1] for found in map(_ELEMENT.fullmatch, wcs) if found}
    if wcs:
        _restate_further_axes(header, dimensions, as_cd=forms == {"CD"})
    if not forms and wcs.get("CROTA2") and any(map(_ELEMENT.fullmatch, header)):
        turn, ratio = math.radians(wcs["CROTA2"]), wcs.get("CDELT2", 1) / (wcs.get("CDELT1") or 1)
        cos, sin = math.cos(turn), math.sin(turn)
        wcs.update(PC1_1=cos, PC1_2=-sin * ratio, PC2_1=sin / (ratio or 1), PC2_2=cos)
    header.extend(wcs, strip=False, end=True)
    return header


def _joins_further_axis(key: str) -> bool:
    """Even as a zero, such a card would give a flat image's WCS a third axis."""
    return bool((found := _ELEMENT.fullmatch(key)) and max(found[2], found[3]) > "2")


def _restate_further_axes(header: Header, dimensions: int, as_cd: bool) -> None:
    """A header may describe more axes than its data have, as that of a radio map does."""
    elements = [found for found in map(_ELEMENT.fullmatch, list(header)) if found]
    old = {
        (found[1], int(found[2]), int(found[3])): header.pop(found[0])
        for found in elements
        if found[1] == ("PC" if as_cd else "CD")
    }
    described = [int(key[5:]) for key in header if re.fullmatch(r"C(TYPE|DELT)\d", key)]
    axes = range(3, max(dimensions, *described, *(i for _, i, _ in old), 2) + 1)
    for i in axes:
        if as_cd:
            step = header.pop(f"CDELT{i}", 1.0)
            for j in axes:
                if element := old.get(("PC", i, j), i == j):
                    header.setdefault(f"CD{i}_{j}", step * element)
        elif step := old.get(("CD", i, i)):
            header[f"CDELT{i}"] = step
            for j in axes:
                if j != i and (element := old.get(("CD", i, j))):
                    header[f"PC{i}_{j}"] = element / step


def regridded(cards: str, first: tuple[float, float], step: float) -> str:
    """For a grid whose pixel (0, 0) lies at `first` on the old one, with pixels `step` apart."""
    header = as_header(cards)
    for key, kind in header.items():
        if key == "AXISCORR" or (re.fullmatch(r"C[PQ]DIS\d", key) and kind.lower() != "lookup"):
            raise InputError(
                f"The reference's WCS has a distortion ({key} = {kind}) that holds for its own "
                "pixels only. Keep the reference's extent and resolution."
            )
    if "PLTRAH" in header:
        _regrid_plate(header, first, step)
    for key in list(header):
        if found := re.fullmatch(r"CRPIX([12])[A-Z]?", key):
            header[key] = (header[key] - 1 - first[int(found[1]) - 1]) / step + 1
        elif re.fullmatch(r"(CDELT[12]|CD0?\d_0?[12]|CD00\d00[12])[A-Z]?", key):
            header[key] *= step
        elif found := re.fullmatch(r"[AB]P?_(\d+)_(\d+)", key):
            header[key] *= step ** (int(found[1]) + int(found[2]) - 1)
    if not any(key.startswith(("CDELT", "CD1_")) for key in header):
        header.update(CDELT1=step, CDELT2=step)
    return as_text(header)


def _regrid_plate(header: Header, first: tuple[float, float], step: float) -> None:
    """CNPIX is a whole number, so the plate's centre (in µm) takes up the shift."""
    for axis, centre, start in zip((1, 2), ("PPO3", "PPO6"), first, strict=True):
        size, corner = f"{'XY'[axis - 1]}PIXELSZ", header.get(f"CNPIX{axis}", 0) + 0.5
        header[centre] += header[size] * (corner * (step - 1) - start)
        header[size] *= step


def as_text(header: Header) -> str:
    return str(header.tostring("\n", endcard=False, padding=False))


def as_header(text: str) -> Header:
    return Header.fromstring(text, "\n")
