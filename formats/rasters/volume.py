"""A z-stack taken as a whole, so that its points have three coordinates."""

from dataclasses import dataclass, fields, replace

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.units import METRES

WHOLE = "all"
"""The choice of z that asks for one."""
_FEWEST_SLICES = 3
_UNNAMED = "IQ"  # as the pages of a plain stack are


@dataclass(frozen=True, eq=False, kw_only=True)
class Volume(Raster):
    """One of its page axes is Z. Wherever a plane is asked for, it gives its maximum projection."""

    picture: Raster
    """The same as it was read."""

    @property
    def depth(self) -> Axis:
        return self.page_axes[self.axes.index("Z")]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Along x, y and z."""
        return *self.size, self.depth.length

    @property
    def voxel(self) -> tuple[float, float, float] | None:
        """Its sides in `unit`, if the file states all three."""
        _, _, step, unit = self.depth
        if not self.pixel_size or not step or (unit in METRES) != (self.unit in METRES):
            return None
        factor = METRES[unit] / METRES[self.unit] if unit in METRES else 1
        return abs(self.pixel_size[0]), abs(self.pixel_size[1]), abs(step) * factor

    def stack(self, page: int = 0, channel: int | None = None) -> Pixels:
        """Z×H×W, or Z×H×W×3 for a colour image with no channel chosen. It may be lazy."""
        part = slice(3) if channel is None and self.is_rgb else channel or 0
        return self.pixels[self.slices(page), ..., part]

    def chosen(self, page: int = 0, channel: int | None = None) -> "Volume":
        """The same holding that stack alone."""
        levels = [each[self.slices(page)] for each in (self.pixels, *self.overviews)]
        return self._holding(levels, channel, (self.depth,))

    def _levels(self, page: int, projection: str) -> list[Pixels]:
        return super()._levels(page, "max" if projection == WHOLE else projection)


def depth_axis(image: Raster) -> Axis | None:
    """Its z axis or else the pages of a plain stack, if there are enough for a volume."""
    deep = [axis for axis in image.paging if axis.length >= _FEWEST_SLICES]
    named = [axis for axis in deep if axis.name == "Z"]
    unnamed = [axis for axis in deep if axis.name in _UNNAMED and "Z" not in image.axes]
    return next(reversed(named or unnamed), None)


def as_volume(image: Raster) -> Volume:
    if isinstance(image, Volume):
        return image
    if (depth := depth_axis(image)) is None:
        raise InputError(
            f"{image.path or 'The image'} is no z-stack: matching in 3-D takes at least "
            f"{_FEWEST_SLICES} slices along z."
        )
    axes = tuple(
        axis._replace(name="Z") if axis is depth else axis for axis in image.page_axes or (depth,)
    )
    own = {field.name: getattr(image, field.name) for field in fields(Raster)}
    return replace(Volume(**own, picture=image), page_axes=axes)
