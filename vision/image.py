"""An image with what is known about it, and the single plane that matching looks at."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tiepoint.algorithms.arrays import Floats, Mask, Pixels


@dataclass(frozen=True, eq=False)
class Plane:
    pixels: Pixels
    """H×W or H×W×3 (RGB), of any numeric type, in native byte order. May hold NaN."""
    usable: Mask | None = None
    """H×W, false where pixels are missing or to be ignored; None if all are usable."""


@dataclass(frozen=True, eq=False)
class Image:
    pixels: Pixels
    """Pages×H×W×channels, upright, at the file's own depth, in native byte order."""
    is_rgb: bool = False
    usable: Mask | None = None
    """H×W, false where the image is transparent."""
    path: Path | None = None
    pixel_size: tuple[float, float] | None = None
    """A pixel's width and height in `unit`."""
    unit: str = ""
    orientation: int = 1
    """The EXIF orientation that was undone to make the pixels upright."""
    world: Floats | None = None
    """3×3, from (x, y) to map coordinates, if the image is georeferenced."""
    crs: str = ""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[2], self.pixels.shape[1]

    @property
    def pages(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def channels(self) -> int:
        return int(self.pixels.shape[3])

    def plane(self, page: int = 0, channel: int | None = None) -> Plane:
        """One channel; by default all three of a colour image, or else the first."""
        if channel is None and self.is_rgb:
            return Plane(self.pixels[page, ..., :3], self.usable)
        return Plane(self.pixels[page, ..., channel or 0], self.usable)

    def narrowed(self, page: int = 0, channel: int | None = None) -> Self:
        """The same image holding that plane alone."""
        pixels = self.plane(page, channel).pixels
        is_rgb = pixels.ndim == 3
        return replace(
            self, pixels=pixels[None] if is_rgb else pixels[None, ..., None], is_rgb=is_rgb
        )
