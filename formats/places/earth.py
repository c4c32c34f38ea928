"""Map coordinates, through rasterio."""

import re
import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.env import PROJDataFinder
from rasterio.transform import GCPTransformer
from rasterio.warp import transform

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.formats.images.gdal import crs_text, parse_crs
from tiepoint.formats.places.place import Place, System
from tiepoint.formats.rasters.grid import Grid

_DEGREES = "EPSG:4326"
_TRUE_TO_SCALE = 0.01  # as national grids and UTM are, and Web Mercator is not
_UNITS = {"metre": "m", "meter": "m", "degree": "degrees", "foot": "ft"}
_NUDGE = 1e-4  # degrees


class MapSystem(System):
    is_sky, step_unit = False, "m"

    def __init__(self, text: str) -> None:
        self.crs = crs = parse_crs(text)
        if not (crs.is_projected or crs.is_geographic):
            raise InputError(f"The coordinate system “{text[:80]}” is not one of a map.")
        self.text, self.is_angular = crs_text(crs), bool(crs.is_geographic)
        title = re.findall(r'"([^"]*)"', crs.to_wkt())[0]
        if self.text.startswith("EPSG:"):
            self.name = f"{title} ({self.text})"
        else:
            self.name = crs.to_proj4() if title == "unknown" else title
        self.axes = ("Longitude", "Latitude") if self.is_angular else ("Easting", "Northing")
        unit, self._unit_size = crs.units_factor
        self.unit = _UNITS.get(unit.lower(), unit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MapSystem) and (self.text == other.text or self.crs == other.crs)

    def __hash__(self) -> int:
        return hash(self.is_angular)

    def convert(self, coordinates: Floats, to: System) -> Floats:
        assert isinstance(to, MapSystem)
        return _converted(coordinates, self.crs, to.crs)

    def steps(self, start: Floats, end: Floats) -> Floats:
        """Along the system's own axes where those run about east and north, true to scale."""
        ((longitude, latitude),) = _converted(start[:1], self.crs, _DEGREES)
        along_axes = (end - start) * self._unit_size
        if not abs(latitude) <= 90:  # a system of another planet, or a place far outside it
            return np.asarray(along_axes * (np.nan if self.is_angular else 1))
        with rasterio.Env():
            local = CRS.from_dict(proj="aeqd", lon_0=longitude, lat_0=latitude, datum="WGS84")
        on_ground = partial(_converted, source=self.crs, target=local)
        if not self.is_angular:
            axes = on_ground(start[0] + np.eye(2) / self._unit_size)
            if np.abs(np.hypot(*axes.T) - 1).max() < _TRUE_TO_SCALE and min(np.diag(axes)) > 0.9:
                return np.asarray(along_axes)
        return np.asarray(on_ground(end) - on_ground(start))

    def plane_at(self, centre: Floats) -> Grid:
        """Its y runs south, as an image's does."""
        if not self.is_angular:
            return Grid(
                (1, 1), world=np.diag([1, -1, self._unit_size]) / self._unit_size, crs=self.text
            )
        start = np.tile(np.clip(centre, (-np.inf, -89), (np.inf, 89)), (2, 1))
        east, north = _NUDGE / np.hypot(*self.steps(start, start + _NUDGE * np.eye(2)).T)
        return Grid((1, 1), world=affine(np.diag([east, -north]), centre), crs=self.text)


def known_systems() -> list[tuple[str, str]]:
    """The codes and names of EPSG's map systems, from the database that rasterio brings."""
    query = (
        "SELECT 'EPSG:' || code, name FROM crs_view WHERE auth_name = 'EPSG' AND NOT deprecated "
        "AND type IN ('projected', 'geographic 2D') ORDER BY name"
    )
    database = Path(PROJDataFinder().search() or "", "proj.db")
    if not database.is_file():  # codes can still be typed
        return []
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(query).fetchall()


def _converted(points: Floats, source: CRS | str, target: CRS | str) -> Floats:
    """rasterio fails them all if one is out of reach, so that one is sought by halves."""
    with suppress(Exception), rasterio.Env():  # GDAL's errors have no public class
        return np.transpose(transform(source, target, *points.T.tolist()))
    if len(points) == 1:
        return np.full((1, 2), np.nan)
    return np.vstack([_converted(half, source, target) for half in np.array_split(points, 2)])


def place_on_map(grid: Grid) -> Place | None:
    system = None
    with suppress(InputError):  # the coordinates still serve, and `Location` names the trouble
        system = MapSystem(grid.crs) if grid.crs else None
    if grid.world is not None:
        forward, backward = (partial(apply, m) for m in (grid.world, np.linalg.inv(grid.world)))
    elif (rows := grid.control_points) is not None and _span_a_plane(rows):
        forward, backward = partial(_by_control_points, rows), partial(_undone, rows)
    else:
        return None
    if not (system and system.is_angular):
        return Place(system, forward, backward, grid.world is None)
    middle = forward(np.divide([grid.size], 2))[0, 0]

    def on_the_nearest_turn(coordinates: Floats) -> Floats:
        # A hair's breadth keeps the two edges of a map of the whole world apart.
        longitudes = coordinates[:, 0] - 360 * np.round((coordinates[:, 0] - middle) / 360.001)
        return backward(np.column_stack([longitudes, coordinates[:, 1]]))

    return Place(system, forward, on_the_nearest_turn, grid.world is None)


def _span_a_plane(rows: Floats) -> bool:
    return all(np.linalg.matrix_rank(each - each[0]) == 2 for each in (rows[:, :2], rows[:, 2:4]))


def _by_control_points(rows: Floats, points: Floats, is_inverse: bool = False) -> Floats:
    """The polynomial that GDAL would choose."""
    ties = [GroundControlPoint(y, x, east, north) for x, y, east, north, _ in rows.tolist()]
    with rasterio.Env(), GCPTransformer(ties) as polynomial:
        if is_inverse:
            return np.transpose(polynomial.rowcol(*points.T, op=np.positive))[:, ::-1]
        return np.transpose(polynomial.xy(*points.T[::-1], offset="ul"))


def _undone(rows: Floats, coordinates: Floats) -> Floats:
    """GDAL fits its inverse apart, so that only starts the search for the true one."""
    points = first = _by_control_points(rows, coordinates, is_inverse=True)
    for _ in range(4):
        points = points + first - _by_control_points(rows, _by_control_points(rows, points), True)
    return np.asarray(points)
