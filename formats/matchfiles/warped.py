"""A, resampled into B's frame."""

import math
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.atomic import Files
from tiepoint.formats.framing import Framing
from tiepoint.formats.images.limits import is_small
from tiepoint.formats.images.regridding import framed_on
from tiepoint.formats.images.warping_rules import Warping
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.common import required_transform
from tiepoint.formats.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space
from tiepoint.formats.tiles import as_lazy
from tiepoint.formats.volume import as_volume

_SLIDE = 250_000_000  # pixels; more than any camera has


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    if not isinstance(match.a, Raster):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image to warp.")
    transform, space = required_transform(match, path), Space.of(match.b)
    image = warped(match.a, transform, space, match.framing, progress=progress)
    return {path: image_content(image, path, progress)}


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
        from tiepoint.formats.images.volume_warping import warp_volume

        return warp_volume(as_volume(image), transform, space, framing, nearest, progress)
    transform, grid = framed_on(space, image, transform, framing)
    size = math.prod(grid.size) * image.pages * image.channels * image.pixels.dtype.itemsize
    is_slide = as_lazy(image.pixels) or (space.is_image and math.prod(space.grid.size) > _SLIDE)
    on_demand = bool(is_slide) and not is_small(size)
    return Warping(transform, grid, nearest, progress, on_demand=on_demand)(image)
