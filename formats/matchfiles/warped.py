"""A, resampled into B's frame."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Content, Files
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.common import required_matrix
from tiepoint.formats.records import Match, Source
from tiepoint.vision.image import Image
from tiepoint.vision.warp import Frame, warp


def files(match: Match, path: Path) -> Files:
    if not isinstance(match.a, Image):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image to warp.")
    return {path: warped_content(match.a, required_matrix(match, path), frame_of(match.b), path)}


def frame_of(source: Source) -> Frame:
    return Frame.of(source) if isinstance(source, Image) else frame_around(source.points)


def frame_around(points: Floats) -> Frame:
    """A table has no frame of its own: take a pixel for each unit, up to its furthest point."""
    width, height = np.ceil(points.max(0, initial=0)).tolist()
    return Frame((int(width) + 1, int(height) + 1))


def warped_content(
    image: Image, matrix: Floats, frame: Frame, path: Path, *, nearest: bool = False
) -> Content:
    check_size(f"The warped image {path}", *frame.size, image.pixels[:, 0, 0].nbytes)
    return image_content(warp(image, matrix, frame, nearest=nearest), path)
