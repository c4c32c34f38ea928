"""An image or a stack in another input's frame, as exports, `apply` and Python all make it."""

import math

from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.rasters.limits import is_small
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.tiles import as_lazy
from tiepoint.formats.rasters.volume import as_volume
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.framing import Framing
from tiepoint.formats.warping.regridding import framed_on
from tiepoint.formats.warping.rules import Warping

_SLIDE = 250_000_000  # pixels; more than any camera has


def warped(
    image: Raster,
    transform: Transform,
    space: Space,
    framing: Framing,
    nearest: bool = False,
    progress: Progress = silent,
) -> Raster:
    """A large output from a slide, or onto one, is made tile by tile as it is written."""
    if space.depth:
        from tiepoint.formats.warping.volumes import warp_volume

        return warp_volume(as_volume(image), transform, space, framing, nearest, progress)
    transform, grid = framed_on(space, image, transform, framing)
    size = math.prod(grid.size) * image.bytes_per_pixel
    is_slide = as_lazy(image.pixels) or (space.is_image and math.prod(space.grid.size) > _SLIDE)
    on_demand = bool(is_slide) and not is_small(size)
    return Warping(transform, grid, nearest, progress, on_demand=on_demand)(image)
