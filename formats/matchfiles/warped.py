"""A, resampled into B's frame."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.atomic import Files
from tiepoint.formats.framing import Framing
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.regridding import framed
from tiepoint.formats.images.warping_rules import Warping
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.common import required_transform
from tiepoint.formats.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    if not isinstance(match.a, Raster):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image to warp.")
    transform, space = required_transform(match, path), Space.of(match.b)
    image = warped(match.a, transform, space, match.framing, progress=progress)
    return {path: image_content(image, path)}


def warped(
    image: Raster,
    transform: Transform,
    space: Space,
    framing: Framing,
    nearest: bool = False,
    progress: Progress = silent,
) -> Raster:
    """Held to the size limits of the images that we read."""
    transform, grid = framed(image.size, transform, space.grid_for(image), framing)
    depth = image.pages * image.channels * image.pixels.dtype.itemsize
    check_size("The warped image", *grid.size, depth)
    return Warping(transform, grid, nearest, progress)(image)
