"""What files hold, apart from images."""

from dataclasses import dataclass
from pathlib import Path

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.result import Result
from tiepoint.vision.raster import Raster


@dataclass(frozen=True, eq=False)
class PointTable:
    points: Floats
    """n×2 (x, y) in the file's row order, with its tool's origin converted to ours.

    NaN for a row that has no position.
    """
    strength: Floats | None = None
    """Brightness or size, larger being stronger, if the table has such a column."""
    unit: str = ""
    """The physical unit that the header names; empty for pixels or when it names none."""
    path: Path | None = None
    converted_by: tuple[tuple[float, float], str] | None = None
    """The pixel size, and its unit, by which a physical unit was turned into pixels."""


Source = Raster | PointTable
PlaneChoice = tuple[int, int | None]
"""A page and a channel, as `Raster.plane` takes them."""


@dataclass(frozen=True, eq=False)
class ControlPoints:
    """Pairs as a person lists them, including those that are switched off."""

    a: Floats
    b: Floats
    enabled: Mask
    names: tuple[str, ...]
    """One for each pair; empty text for a pair with no name."""


@dataclass(frozen=True, eq=False)
class Match:
    """All that an export can draw on."""

    result: Result
    a: Source
    b: Source
    listed: ControlPoints | None = None
    """The edited list, whose enabled rows are the result's pairs; None if nothing was edited."""
    planes: tuple[PlaneChoice, PlaneChoice] = ((0, None), (0, None))
    """What was matched of A and of B."""
