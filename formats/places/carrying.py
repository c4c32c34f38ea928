"""Other files' map or sky coordinates, taken through a saved map.

Coordinates stay coordinates in their own system, and pixels stay pixels, except that a table of
coordinates has no pixels: going to one gives coordinates, and coming from one gives pixels.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.place import System, system_named
from tiepoint.formats.saved_map import SavedMap

_STANDARD = "EPSG:4326"
_NEAR = 1  # sizes of A, by which a layer may lie beside it


@dataclass(frozen=True)
class Passage:
    """From a file's numbers to A's plane, and from B's plane to the new file's."""

    saved: SavedMap
    source: System | None
    target: System | None
    """None for pixels."""

    def into_a(self, values: Floats) -> Floats:
        place = self.saved.a.place
        return place.points(values, self.source) if place and self.source else values

    def out_of_b(self, points: Floats) -> Floats:
        place = self.saved.b.place
        return place.coordinates(points, self.target) if place and self.target else points


def passage(saved: SavedMap, system: System | None, path: Path) -> Passage:
    """For a file in that system, or else in A's pixels."""
    start, end = saved.a.system, saved.b.system
    if system is None:
        return Passage(saved, None, None if saved.b.is_image else end)
    if start is None or start.is_sky != system.is_sky:
        kind = "sky" if system.is_sky else "map"
        raise InputError(
            f"{path} is in {kind} coordinates, but the map starts from "
            f"{saved.a.path or 'an input'}, which has none in a known system. "
            "To go from B to A, use --inverse."
        )
    is_kept = end and end.is_sky == system.is_sky and (saved.a.is_image or not saved.b.is_image)
    return Passage(saved, system, system if is_kept else None)


def unnamed_system(saved: SavedMap, values: Floats, path: Path) -> System | None:
    """For numbers that name none, on a map: WGS 84 or A's own if that puts them on A; or pixels."""
    own, known = saved.a.system, values[np.isfinite(values).all(1)]
    assert own
    may_be_degrees = bool((np.abs(known) <= (360, 90)).all())
    for system in (system_named(_STANDARD), own):
        if (may_be_degrees or not system.is_angular) and lies_on_a(saved, known, system):
            return system
    if len(known) and (saved.a.is_plane or (np.abs(known).min(0) > 2 * saved.a.bounds[1]).any()):
        raise nowhere_near(saved, path)
    return None


def nowhere_near(saved: SavedMap, path: Path) -> InputError:
    assert saved.a.system
    standard = "" if saved.a.system.is_sky else "WGS 84 or in "
    return InputError(
        f"{path} seems to hold coordinates, but names no system, and lies nowhere near "
        f"{saved.a.path or 'A'} in {standard}{saved.a.system.name}."
    )


def lies_on_a(saved: SavedMap, values: Floats, system: System) -> bool:
    """Whether numbers that name no system are in this one: by chance, none would come near A."""
    if not (place := saved.a.place) or not len(values):
        return False
    points = place.points(values[:: 1 + len(values) // 200], system)
    low, high = saved.a.bounds
    reach = _NEAR * (high - low).max()
    return bool(np.any(((points > low - reach) & (points < high + reach)).all(1)))
