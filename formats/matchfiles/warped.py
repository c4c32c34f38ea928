"""A, resampled into B's frame."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.common import required_transform
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space
from tiepoint.vision.raster import Raster
from tiepoint.vision.warp import warp


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    if not isinstance(match.a, Raster):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image to warp.")
    image = warped(match.a, required_transform(match, path), Space.of(match.b), progress=progress)
    return {path: image_content(image, path)}


def warped(
    image: Raster,
    transform: Transform,
    space: Space,
    nearest: bool = False,
    progress: Progress = silent,
) -> Raster:
    """`warp`, held to the size limits of the images that we read."""
    frame = space.grid_for(image)
    check_size("The warped image", *frame.size, image.pixels[:, 0, 0].nbytes)
    return warp(image, transform, frame, nearest=nearest, progress=progress)
