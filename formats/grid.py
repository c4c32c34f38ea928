"""Where an image's pixels lie, without the pixels."""

import math
from dataclasses import dataclass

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
    """The lookup tables that those cards refer to, as `images.wcs_tables` packs them."""

    @property
    def pitch(self) -> float | None:
        """The side of a square with a pixel's area, in metres."""
        if self.pixel_size and self.unit in METRES:
            return math.sqrt(abs(math.prod(self.pixel_size))) * METRES[self.unit]
        return None
