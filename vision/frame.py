"""An image's grid without its pixels."""

from dataclasses import dataclass
from typing import Self

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.vision.image import Image


@dataclass(frozen=True, eq=False)
class Frame:
    """The fields are those of `Image`."""

    size: tuple[int, int]
    pixel_size: tuple[float, float] | None = None
    unit: str = ""
    world: Floats | None = None
    crs: str = ""

    @classmethod
    def of(cls, image: Image) -> Self:
        return cls(image.size, image.pixel_size, image.unit, image.world, image.crs)

    def filled(self, pixels: Pixels, is_rgb: bool, usable: Mask | None) -> Image:
        return Image(
            pixels,
            is_rgb,
            usable,
            pixel_size=self.pixel_size,
            unit=self.unit,
            world=self.world,
            crs=self.crs,
        )
