"""A, resampled into B's frame."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.parts.common import required_transform
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.framed import warped


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    if not isinstance(match.a, Raster):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image to warp.")
    transform, space = required_transform(match, path), Space.of(match.b)
    image = warped(match.a, transform, space, match.framing, progress=progress)
    return {path: image_content(image, path, progress)}
