"""Where an image's pixels lie, without the pixels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.units import METRES


@dataclass(frozen=True, eq=False)
class Grid:
    size: tuple[int, int]
    """Width and height."""
    pixel_size: tuple[float, float] | None = None
    """A pixel's width and height in `unit`."""
    unit: str = ""
    world: Floats | None = None
    """3×3, from (x, y) to map coordinates, if the image is georeferenced."""
    crs: str = ""
    """The system of `world` or of `control_points`: an EPSG code, or WKT."""
    origin: tuple[float, float] = (0.0, 0.0)
    """The (x, y) from which ImageJ counts physical coordinates."""
    control_points: Floats | None = None
    """n×5 rows of (x, y) and map coordinates with a height, where there is no `world`."""
    wcs: str = ""
    """The FITS cards that place the image on the sky."""
    wcs_tables: str = ""
    """The lookup tables that those cards refer to, as `images.fits.wcs_tables` packs them."""

    @property
    def is_on_map(self) -> bool:
        return self.world is not None or self.control_points is not None

    @property
    def is_placed(self) -> bool:
        """Whether it says where it lies on a map or on the sky."""
        return bool(self.wcs) or self.is_on_map

    @property
    def pitch(self) -> float | None:
        """The side of a square with a pixel's area, in metres."""
        if self.pixel_size and self.unit in METRES:
            return math.sqrt(abs(math.prod(self.pixel_size))) * METRES[self.unit]
        return None

    def as_fields(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            name: np.nan_to_num(value).tolist() if isinstance(value, np.ndarray) else value
            for name, value in vars(self).items()
        }

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        width, height = map(int, fields["size"])
        pixel, world = fields["pixel_size"], fields["world"]
        (x, y), ties = fields.get("origin", (0, 0)), fields.get("control_points")
        return cls(
            (width, height),
            pixel and (float(pixel[0]), float(pixel[1])),
            str(fields["unit"]),
            None if world is None else np.array(world, float).reshape(3, 3),
            str(fields["crs"]),
            (float(x), float(y)),
            None if ties is None else np.array(ties, float).reshape(-1, 5),
            str(fields.get("wcs", "")),
            str(fields.get("wcs_tables", "")),
        )


def lattice(bounds: Floats, across: int = 9) -> Floats:
    """Points all over a box (2×d corners), with its rim."""
    dimensions = bounds.shape[1]
    unit = np.indices((across,) * dimensions).reshape(dimensions, -1).T / (across - 1)
    return np.asarray(bounds[0] + unit * np.ptp(bounds, axis=0))


def rim_of(bounds: Floats, across: int) -> Floats:
    """Those points of the lattice that lie on the box's sides."""
    unit = lattice(np.outer([0.0, 1.0], np.ones(bounds.shape[1])), across)
    return lattice(bounds, across)[np.isin(unit, (0, 1)).any(1)]


def box_around(points: Floats) -> Floats:
    return np.array([points.min(0), points.max(0)])


def edges_of(size: Sequence[int]) -> Floats:
    """The box that so many pixels or voxels fill."""
    return np.outer([0, 1], size) - 0.5
