"""Telling an image's format from its first bytes, whatever its name says."""

import os
import re
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.opening import first_bytes
from tiepoint.formats.suffixes import FITS_SUFFIXES, MRC_SUFFIXES, NATIVE_SUFFIXES, ZARR_FILES

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "camera raw": rb"II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|....ftypcrx ",
    "DICOM": rb".{128}DICM",  # it may begin as a TIFF does
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "FITS": rb"SIMPLE  =",
    "WebP": rb"RIFF....WEBP",
    "AVIF": rb"....ftypavi[fs]",
    "HEIC": rb"....ftyp(he[iv][cxms]|mif1|msf1)",
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "VRT": rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<VRTDataset",
    "BMP": rb"BM....\0\0\0\0",
    "PNM": rb"P[1-6]\s+(#|\d+\s+\d+\s)",
    "ND2": rb"\xda\xce\xbe\x0a",
    "CZI": rb"ZISRAWFILE",
    "LIF": rb"p\0\0\0....\*....<\0",
    "MRC": rb".{208}MAP[ \0][\x44\x11\0]",
    "GeoPackage": rb"SQLite format 3\0.{52}GP",
    "Esri shape": rb"\0\0\x27\x0a\0{20}",
    "KML": rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<kml",
    "ERDAS Imagine": rb"EHFA_HEADER_TAG",
    "ASCII grid": rb"(?i)ncols\s+\d+\s+nrows",
    "netCDF": rb"CDF[\x01\x02\x05]",
    "PDF": rb"%PDF-",
    "XISF": rb"XISF0100",
}
_TO_GEOTIFF = "Convert it to GeoTIFF first, with QGIS or gdal_translate."
_TO_GEOJSON = "Save the layer as GeoJSON first, with QGIS or ogr2ogr."
UNREAD = {
    "camera raw": "Develop it to a 16-bit TIFF first, with darktable or RawTherapee for instance.",
    "HEIC": "Export it as JPEG, PNG or TIFF first, with a photo viewer or heif-convert.",
    "GeoPackage": "Save a raster as GeoTIFF first, or a vector layer as GeoJSON.",
    "XISF": "Save it as FITS first.",
    **dict.fromkeys(("Esri shape", "KML"), _TO_GEOJSON),
    **dict.fromkeys(("ERDAS Imagine", "ASCII grid", "netCDF", "PDF"), _TO_GEOTIFF),
}


def unreadable(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path} is {'an' if kind[0] in 'AEX' else 'a'} {kind} file, which Tiepoint does not read. "
        + UNREAD[kind]
    )


def image_kind(path: Path) -> str | None:
    if zarr_folder(path):
        return "OME-Zarr"
    start = first_bytes(path)
    if path.name.lower().endswith((".fits.gz", ".fit.gz")):
        return "FITS"
    marked = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, start, re.S))
    return next(marked, "MRC" if path.suffix.lower() in MRC_SUFFIXES else None)  # old ones lack it


def zarr_folder(path: Path) -> Path | None:
    """A store is named by its folder or, as in a file dialog, by the description in that."""
    if path.name in ZARR_FILES:
        return path.parent
    return path if any(os.path.isfile(path / name) for name in ZARR_FILES) else None  # noqa: PTH113


def lossless_suffix(path: Path) -> str:
    """For an image made from that one: a format that holds any depth, page and channel."""
    if path.name.lower().endswith(NATIVE_SUFFIXES):
        return ".ome.tif"
    is_fits = any(each.lower() in (*FITS_SUFFIXES, ".fz") for each in path.suffixes)
    return ".fits" if is_fits else ".tif"
