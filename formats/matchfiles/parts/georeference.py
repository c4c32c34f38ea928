"""A's place on B's map, in the two forms that a file can hold without resampling."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.reframing import is_swapped, without_prior
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.matchfiles.parts.bends import overlap_samples
from tiepoint.formats.matchfiles.parts.common import required_transform
from tiepoint.formats.places.location import system_of
from tiepoint.formats.places.place import Place, System, place_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match, grid_of

_UNSEEN = 0.005  # pixels, by which a change of A's scale or turn would move its far corner


@dataclass(frozen=True, eq=False)
class Georeference:
    match: Match
    place: Place
    """B's."""
    system: System | None
    """A's own beside a reference image, as it only needs correcting; otherwise B's."""

    def coordinates(self, in_b: Floats) -> Floats:
        return self.place.coordinates(in_b, self.system)

    @property
    def crs(self) -> str:
        grid = grid_of(self.match.b)
        return self.system.text if self.system else grid.crs if grid else ""

    @cached_property
    def _samples(self) -> tuple[Floats, Floats]:
        at_a, at_b = overlap_samples(self.match)
        known = np.isfinite(coordinates := self.coordinates(at_b)).all(1)
        if known.sum() < 3:
            raise InputError("The match puts A where its coordinate system does not reach.")
        return at_a[known], coordinates[known]

    @cached_property
    def world(self) -> Floats:
        """3×3: the nearest affine map from A's (x, y) to coordinates."""
        (at, coordinates), own = self._samples, grid_of(self.match.a)
        linear = fit(Model.AFFINE, at, coordinates)[:2, :2]
        # A file that was north up, and is only shifted, keeps its pixel size to the last digit.
        upright = np.diag(np.diag(linear))
        for plain in (*([own.world[:2, :2]] if own and own.world is not None else []), upright):
            if np.abs(np.linalg.solve(linear, plain - linear)).max() * np.ptp(at) < _UNSEEN:
                linear = plain
                break
        return affine(linear, coordinates.mean(0) - linear @ at.mean(0))

    @property
    def departure(self) -> float:
        """The most by which `world` misses, in A's pixels."""
        at, coordinates = self._samples
        misses = apply(np.linalg.inv(self.world), coordinates) - at
        return float(np.sqrt(squared_lengths(misses).max()))


def georeference_of(match: Match, path: Path) -> Georeference | None:
    """None unless B is on a map."""
    required_transform(match, path)
    place = place_of(grid_of(match.b))
    if place is None or (place.system and place.system.is_sky):
        return None
    is_corrected = isinstance(match.b, Raster) and place.is_comparable(place_of(grid_of(match.a)))
    if is_corrected and match.result.is_reprojected and not is_swapped(match.result):
        # The correction alone also holds where B's projection does not reach, or wraps around.
        alone, own = without_prior(match.result), place_of(grid_of(match.a))
        if own and isinstance(alone.transform, Projective):
            return Georeference(replace(match, result=alone, b=match.a), own, own.system)
    return Georeference(match, place, system_of(match.a if is_corrected else match.b))
