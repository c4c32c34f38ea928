"""One side of a project: a file's contents, and which part of them to use."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.arguments import beside_other, plane_of
from tiepoint.formats.images.kinds import zarr_folder
from tiepoint.formats.places.location import is_drawn_y_up, pixel_steps, system_of
from tiepoint.formats.places.place import Place, System, place_of
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.rasters.tiles import as_lazy
from tiepoint.formats.rasters.volume import WHOLE, Volume, depth_axis
from tiepoint.formats.records import (
    Ground,
    PointTable,
    Source,
    bounds_of,
    dimensions_of,
    grid_of,
    resolution_of,
)
from tiepoint.project.digests import digest_of
from tiepoint.vision.image import Plane


@dataclass(frozen=True, eq=False)
class Input:
    source: Source
    path: Path
    digest: str
    """Of the file when it was read, by which a changed or moved file is recognised."""
    columns: tuple[str, ...] | None = None
    choice: PlaneChoice = field(default_factory=PlaneChoice)
    keypoints: Floats | None = None
    """Keypoints that come with an image, for `levsort` and `clustering` to use."""
    mask: Path | None = None
    """An image that is black where this input is not to be matched."""
    as_read: Source | None = None
    """The table in its own unit, where `source` has it in the other side's pixels."""
    crs: str | None = None
    """The system that a person stated for its coordinates."""
    is_y_up: bool = False
    """Whether it is drawn with y running up."""

    uses_z: bool = True
    """Off, a table's z column takes no part."""

    def beside(self, other: "Input | None") -> Self:
        """This input as it is matched against the other."""
        as_read = self.as_read or self.source
        source, uses_z = as_read, self.uses_z and (other is None or other.uses_z)
        if isinstance(source, PointTable) and source.z is not None and not uses_z:
            source = replace(source, z=None)
        source = beside_other(source, other.source) if other else source
        is_y_up = is_drawn_y_up(source, other.source if other else None)
        if source is self.source and is_y_up == self.is_y_up:
            return self
        kept = as_read if source is not as_read else None
        return replace(self, source=source, as_read=kept, is_y_up=is_y_up)

    def showing(self, selection: Selection) -> Self:
        """Slow for another scene, which has to be read."""
        source, choice = select(self.source, selection)
        return replace(self, source=source, choice=choice)

    def in_3d(self, is_wanted: bool) -> Self:
        """A z-stack as a whole or as it is first shown, and a table with its z or without."""
        if isinstance(table := self.as_read or self.source, PointTable) and table.z is not None:
            return replace(self, source=table, as_read=None, uses_z=is_wanted)
        if not self.is_stack or is_wanted == (self.volume is not None):
            return self
        assert self.image
        at = dict(zip(self.image.axes, self.image.position(self.choice.page), strict=False))
        z, scene = WHOLE if is_wanted else None, at.get("P", self.scene)
        return self.showing(
            Selection(None, self.choice.channel, time=at.get("T"), z=z, scene=scene)
        )

    @property
    def is_stack(self) -> bool:
        return self.image is not None and depth_axis(self.image) is not None

    @property
    def volume(self) -> Volume | None:
        return self.source if isinstance(self.source, Volume) else None

    @property
    def dimensions(self) -> int:
        return dimensions_of(self.source)

    @property
    def scene(self) -> int | None:
        """None unless its file holds several separate images."""
        return self.image.scenes.shown if self.image and self.image.scenes else None

    @property
    def image(self) -> Raster | None:
        """None for a table."""
        return self.source if isinstance(self.source, Raster) else None

    @property
    def has_channels(self) -> bool:
        """Several, other than the red, green and blue of a colour image."""
        return bool(self.image and self.image.channels > 1 and not self.image.is_rgb)

    @property
    def plane(self) -> Plane | None:
        return self.image.plane(*self.choice) if self.image else None

    @property
    def world(self) -> Floats | None:
        """3×3, from (x, y) to map coordinates, for a georeferenced image."""
        return self.image.world if self.image else None

    @property
    def place(self) -> Place | None:
        return place_of(grid_of(self.source))

    @property
    def system(self) -> System | None:
        return system_of(self.source)

    @property
    def listed_system(self) -> System | None:
        """For a table: its points are known to a person by their coordinates, not on its plane."""
        return None if self.image else self.system

    @property
    def may_have_system(self) -> bool:
        """Whether a person could say which system its coordinates are in. A WCS says so itself."""
        return self.image is None or (self.place is not None and not self.image.grid.wcs)

    @property
    def is_ground(self) -> bool:
        """Whether it is no file, but the map or the sky itself."""
        return isinstance(self.source, Ground)

    @cached_property
    def steps(self) -> Floats | None:
        """2×2: east and north for a step along x, and along y, at its middle."""
        if not (place := self.place) or not place.system:
            return None
        found = pixel_steps(place.coordinates, self.bounds.mean(0), place.system)
        return found[1] if found else None

    @property
    def chosen(self) -> Source:
        """The table, or the image's chosen page and channel."""
        return plane_of(self.source, self.choice)

    @cached_property
    def bounds(self) -> Floats:
        return bounds_of(self.source)

    @property
    def extent(self) -> float:
        """The longer side; 1 for a table whose points all coincide."""
        return float(np.ptp(self.bounds, axis=0).max()) or 1.0

    @cached_property
    def resolution(self) -> float:
        return resolution_of(self.source)

    @property
    def step(self) -> float:
        """A pixel or, for a table, the power of ten that is about a thousandth of its extent."""
        return 1.0 if self.image else float(10 ** np.round(np.log10(self.extent) - 3))

    @property
    def decimals(self) -> int:
        return decimals_for(self.step)

    def holds(self, at: Floats) -> bool:
        """Whether a position is on the image. A table has no edge."""
        on_image = (at > self.bounds[0]).all() and (at < self.bounds[1]).all()
        return bool(on_image) or not self.image


def open_input(
    path: Path, columns: tuple[str, ...] | None = None, digest: str = "", crs: str | None = None
) -> Input:
    """Read an image or a point table. Slow: call it off the interface thread.

    A `digest` that was just checked spares reading the file for it again.
    """
    from tiepoint.formats.sources import read_source

    source = read_source(path := zarr_folder(path) or path, columns, crs)
    is_large = isinstance(source, Raster) and bool(as_lazy(source.pixels))
    opened = Input(source, path.absolute(), digest or digest_of(path, is_large), columns, crs=crs)
    _ = opened.place  # which loads a heavy library
    return opened.showing(Selection())


def decimals_for(step: float) -> int:
    """Enough to show a tenth of a step."""
    return max(1, 1 - round(math.log10(step)))
