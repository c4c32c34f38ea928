"""A, resampled into B's frame."""

from pathlib import Path

from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.parts.common import required_image, required_transform
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import Space
from tiepoint.formats.warping.framed import warped


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    image, transform = required_image(match, path), required_transform(match, path)
    image = warped(image, transform, Space.of(match.b), match.framing, progress=progress)
    return {path: image_content(image, path, progress)}
