"""The lookup tables of a WCS, which a FITS file keeps in extensions of their own."""

import base64
import re
from io import BytesIO

from astropy.io import fits

TABLE_CARDS = re.compile(
    r"(CPDIS|CQDIS|CPERR|CQERR|DP|DQ|D2IM|D2IMDIS|D2IMERR)[12](\..*)?|AXISCORR"
)
_DISTORTIONS = {"DP": "WCSDVARR", "DQ": "WCSDVARR", "D2IM": "D2IMARR"}

Name = tuple[str, int]
"""An extension's name and version."""


def _references(wcs: fits.Header) -> dict[str, Name]:
    """The tables that these cards draw on, each under the card that gives its version."""
    found = {}
    for key, value in wcs.items():
        if stem := re.fullmatch(r"(DP|DQ|D2IM)[12]\.EXTVER", key):
            found[key] = _DISTORTIONS[stem[1]], int(value)
        elif key == "AXISCORR":
            found[key] = "D2IMARR", 1
        elif key in ("PS1_0", "PS2_0"):
            found[f"PV{key[2]}_1"] = value, int(wcs.get(f"PV{key[2]}_1", 1))
    return found


def tables_of(wcs: fits.Header, units: fits.HDUList) -> str:
    """As text, in which a saved map can hold them; empty if there are none."""
    named = set(_references(wcs).values())
    return packed([unit for unit in units[1:] if (unit.name, unit.ver) in named])


def packed(tables: list[fits.ImageHDU]) -> str:
    if not tables:
        return ""
    units = fits.HDUList([fits.PrimaryHDU(), *(table.copy() for table in tables)])
    units.writeto(file := BytesIO(), output_verify="ignore")
    return base64.b64encode(file.getvalue()).decode()


def unpacked(text: str) -> list[fits.ImageHDU]:
    return list(fits.HDUList.fromstring(base64.b64decode(text)))[1:] if text else []


def regridded_tables(text: str, first: tuple[float, float], step: float) -> str:
    """As `wcs.regridded`. A distortion is a table laid over the pixels, of steps in pixels."""
    tables = unpacked(text)
    for table in (each for each in tables if each.name in _DISTORTIONS.values()):
        header = table.header
        for axis, start in enumerate(first, 1):
            header[f"CRVAL{axis}"] = (header.get(f"CRVAL{axis}", 0.0) - 1 - start) / step + 1
            header[f"CDELT{axis}"] = header.get(f"CDELT{axis}", 1.0) / step
        table.data = table.data / table.data.dtype.type(step)
    return packed(tables)


def added_to(
    wcs: fits.Header, text: str, others: list[fits.ImageHDU]
) -> tuple[fits.Header, list[fits.ImageHDU]]:
    """The cards, and the tables to add to a file whose other units may have tables of their own."""
    tables, taken = unpacked(text), {(unit.name, unit.ver): unit for unit in others}
    twins = [(table, taken[name]) for table in tables if (name := (table.name, table.ver)) in taken]
    if all(
        fits.HDUDiff(*both, ignore_keywords=["CHECKSUM", "DATASUM"]).identical for both in twins
    ):
        return wcs, [table for table in tables if (table.name, table.ver) not in taken]
    wcs, last = wcs.copy(), max(version for _, version in taken)
    for key, (_, version) in _references(wcs).items():
        if key == "AXISCORR":
            raise ValueError("an old-style detector correction (D2IMARR) beside another")
        wcs[key] = version + last
    for table in tables:
        table.ver += last
    return wcs, tables
