"""GeoJSON in map coordinates, or as QuPath writes it: in pixels, from the first one's corner."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import IDENTITY
from tiepoint.formats.annotations.paths import CORNER_TO_CENTRE, keeps_axes, mapped_chains
from tiepoint.formats.opening import read_text, reading
from tiepoint.formats.places.carrying import nowhere_near, passage, unnamed_system
from tiepoint.formats.places.place import System, system_named
from tiepoint.formats.saved_map import SavedMap

_DEPTHS = {
    "Point": 0,
    "MultiPoint": 1,
    "LineString": 1,
    "MultiLineString": 2,
    "Polygon": 2,
    "MultiPolygon": 3,
}
"""How many lists lie around each position."""
_TYPES = (*_DEPTHS, "GeometryCollection", "Feature", "FeatureCollection")
_DECIMALS, _OF_DEGREES = 4, 9


@dataclass(eq=False, slots=True)
class _Positions:
    """Stands in the document for a list of them, or for one, in a fraction of the memory."""

    rows: Floats
    has_edges: bool
    is_single: bool

    def move_to(self, xy: Floats, decimals: int) -> None:
        """Further coordinates stay. Those of added vertices lie between their neighbours'."""
        if self.rows.shape[1] > 2:
            further = self.rows[:, 2:]
            if len(xy) > len(further):
                further = np.column_stack(
                    [
                        np.interp(_progress_along(xy), _progress_along(self.rows), z)
                        for z in further.T
                    ]
                )
            self.rows = np.hstack([xy.round(decimals), further])
        else:
            self.rows = xy.round(decimals)

    def as_lists(self) -> Any:
        return (self.rows[0] if self.is_single else self.rows).tolist()


@dataclass
class _Gatherer:
    """Meets every object as it is parsed, and so also finds nuclei and child objects."""

    keeps_ellipses: bool
    chains: list[_Positions] = field(default_factory=list)
    boxed: list[dict[str, Any]] = field(default_factory=list)

    def __call__(self, member: dict[str, Any]) -> dict[str, Any]:
        if (kind := member.get("type")) not in _TYPES:
            return member
        if kind in _DEPTHS and "coordinates" in member:
            member["coordinates"] = self._packed(member["coordinates"], _DEPTHS[kind], kind)
            if not self.keeps_ellipses:
                member.pop("isEllipse", None)  # QuPath would draw an upright one in its bounds
        if isinstance(member.get("bbox"), list):
            self.boxed.append(member)
        return member

    def _packed(self, nested: Any, depth: int, kind: str) -> Any:
        if not nested:
            return nested
        if depth > 1:
            return [self._packed(each, depth - 1, kind) for each in nested]
        rows = np.array(nested if depth else [nested], float)
        if rows.ndim != 2 or rows.shape[1] < 2:
            raise ValueError(f"the coordinates of a {kind} are not nested as GeoJSON asks.")
        self.chains.append(_Positions(rows, "Point" not in kind, not depth))
        return self.chains[-1]


def mapped_geojson(path: Path, saved: SavedMap, progress: Progress) -> str:
    found = _Gatherer(keeps_axes(saved.transform))
    with reading(path, "GeoJSON"):
        document = json.loads(read_text(path), object_hook=found)
    tops = document if isinstance(document, list) else [document]
    if not all(isinstance(top, dict) and top.get("type") in _TYPES for top in tops):
        raise InputError(f"{path} is JSON, but not GeoJSON: it holds no features or geometries.")
    chains = [each.rows[:, :2] for each in found.chains]
    way = passage(saved, _system_of(tops, chains, saved, path), path)
    if way.source:
        chains = _each(way.into_a, chains, path)
    start, end = (IDENTITY if system else CORNER_TO_CENTRE for system in (way.source, way.target))
    has_edges = [each.has_edges for each in found.chains]
    moved = mapped_chains(
        start.then(saved.transform).then(end.inverse), chains, has_edges, path, progress
    )
    if way.target:
        moved = _each(way.out_of_b, moved, path)
    for positions, xy in zip(found.chains, moved, strict=True):
        positions.move_to(xy, _OF_DEGREES if way.target and way.target.is_angular else _DECIMALS)
    for top in tops if way.source != way.target else ():
        top.pop("crs", None)
        if way.target and not way.target.is_sky:
            top["crs"] = {"type": "name", "properties": {"name": way.target.text}}
    for member in found.boxed:
        _renew_box(member)
    return json.dumps(
        document, default=_Positions.as_lists, separators=(",", ":"), check_circular=False
    )


def _system_of(
    tops: list[dict[str, Any]], chains: list[Floats], saved: SavedMap, path: Path
) -> System | None:
    """The one that it names, or in which it lies on A. None for pixels."""
    if named := next((top["crs"] for top in tops if top.get("crs")), None):
        match named:
            case {"properties": {"name": str(name)}}:
                return system_named(name)
        raise InputError(f"{path} is in map coordinates, but its “crs” names no system.")
    if not chains or not (own := saved.a.system):
        return None
    if own.is_sky:
        return None if saved.a.is_image else own
    points = np.concatenate(chains)
    system = unnamed_system(saved, points, path)
    if system is None and (np.abs(points) <= (180, 90)).all():  # the standard says degrees
        raise nowhere_near(saved, path)
    return system


def _each(function: Callable[[Floats], Floats], chains: list[Floats], path: Path) -> list[Floats]:
    if not chains:
        return []
    if np.isnan(points := function(np.concatenate(chains))).any():
        raise InputError(f"{path} has a vertex that the map's coordinate system does not reach.")
    return np.split(points, np.cumsum(list(map(len, chains)))[:-1])


def _progress_along(chain: Floats) -> Floats:
    lengths = np.append(0, np.hypot(*np.diff(chain[:, :2], axis=0).T).cumsum())
    return np.asarray(lengths / lengths[-1])


def _renew_box(member: dict[str, Any]) -> None:
    if chains := list(_chains_in(member)):
        box, points = member["bbox"], np.concatenate(chains)
        half = len(box) // 2
        box[:2], box[half : half + 2] = points.min(0).tolist(), points.max(0).tolist()


def _chains_in(member: Any) -> Iterator[Floats]:
    if isinstance(member, _Positions):
        yield member.rows[:, :2]
    elif isinstance(member, dict):
        for key in ("features", "geometry", "geometries", "coordinates"):
            yield from _chains_in(member.get(key))
    elif isinstance(member, list):
        for each in member:
            yield from _chains_in(each)
