"""A coordinate system as text, to and from a GeoTIFF's keys.

The text is a code such as "EPSG:32633", the WKT of a .prj file, or the keys themselves as JSON.
"""

import json
from dataclasses import asdict, dataclass, field
from itertools import chain

_MODEL_TYPE, RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _CITATION = 1024, 1025, 2048, 3072, 3073
_PROJECTED, _GEOGRAPHIC, _USER_DEFINED = 1, 2, 32767
_GEOGRAPHIC_CODES = range(4000, 5000)
KEYS_TAG, NUMBERS_TAG, TEXT_TAG = 34735, 34736, 34737


@dataclass(frozen=True)
class GeoKeys:
    entries: list[list[int]]
    """Rows of a key, the tag that holds its value (or 0), a count, and the value or its place."""
    numbers: list[float] = field(default_factory=list)
    text: str = ""

    def get(self, key: int) -> int | None:
        return next((row[3] for row in self.entries if row[:2] == [key, 0]), None)

    def directory(self, raster_type: int) -> list[int]:
        kept = [row for row in self.entries if row[0] != RASTER_TYPE]
        rows = sorted([*kept, [RASTER_TYPE, 0, 1, raster_type]])
        return [1, 1, 0, len(rows), *chain(*rows)]


def is_geokeys(crs: str) -> bool:
    return crs.startswith("{")


def crs_from(keys: GeoKeys) -> str:
    if keys.get(_MODEL_TYPE) is None:
        return ""
    is_geographic = keys.get(_MODEL_TYPE) == _GEOGRAPHIC
    code = keys.get(_GEOGRAPHIC_CRS if is_geographic else _PROJECTED_CRS) or _USER_DEFINED
    if code != _USER_DEFINED and is_geographic == (code in _GEOGRAPHIC_CODES):
        return f"EPSG:{code}"
    return json.dumps(asdict(keys))


def keys_for(crs: str) -> GeoKeys:
    if not crs:
        return GeoKeys([])
    if is_geokeys(crs):
        return GeoKeys(**json.loads(crs))
    if crs.startswith("EPSG:"):
        code = int(crs.removeprefix("EPSG:"))
        geographic = code in _GEOGRAPHIC_CODES
        model, key = (_GEOGRAPHIC, _GEOGRAPHIC_CRS) if geographic else (_PROJECTED, _PROJECTED_CRS)
        return GeoKeys([[_MODEL_TYPE, 0, 1, model], [key, 0, 1, code]])
    text = f"ESRI PE String = {crs}|".encode("ascii", "replace").decode()  # as ArcGIS and GDAL do
    return GeoKeys(
        [[_MODEL_TYPE, 0, 1, _USER_DEFINED], [_CITATION, TEXT_TAG, len(text), 0]], [], text
    )
