"""Cut the overlap into blocks, and correlate each with B around where a map puts it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Pixels
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.orientation import OrientationField, resample
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.correlation import cross_correlate, squares

_FEWEST_BLOCKS = 12  # fewer could not amount to a proof
_POOLING = 2
_COVERED = 0.7  # share of a block that must be usable in both images
_SILENT = 0.003  # mean squared direction field below which a block shows nothing
_BLANK = 2.0  # contrast, below which a block shows only grain
_MOST_SHADING = 0.3  # weight of a shading cue that agrees as well as the orientation does
_LARGEST_CANVAS = 8  # times the overlap's area; more means a map that is far out of shape
_CHANCE = 0.02  # about the correlation of unrelated images

_Pair = tuple[Pixels, Pixels]


class BlockLevel(NamedTuple):
    """How finely to look. Sizes are in pixels of the canvas."""

    side: int
    """Of a square with the overlap's area."""
    block: int
    reach: int
    """How far each way a block is moved."""
    shading: bool
    """Whether to compare shading as well as the orientation of edges."""
    perspective: bool = False
    """Whether there are enough blocks to fit it."""


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks that share no pixel, on a canvas: a reduced part of B, onto which A was warped."""

    centres: Floats
    scores: Floats
    """n×w×w correlations by shift (y, x), none in the middle; each of mean 0 and variance 1."""
    size: int
    fields: tuple[OrientationField, OrientationField]
    to_a: Floats
    to_b: Floats
    """3×3, from the canvas to each full-size image."""

    @cached_property
    def shifts(self) -> Floats:
        """The shift, along either axis, of each of the w rows or columns of `scores`."""
        width = self.scores.shape[1]
        return np.arange(width, dtype=np.float32) - int(width // 2)


def compare_blocks(pair: ImagePair, matrix: Floats, level: BlockLevel) -> Blocks | None:
    """None if the images share too little under this map."""
    if (canvas := _canvas(pair, matrix, level)) is None:
        return None
    to_b, size, reduction = canvas
    to_a, pooling = np.linalg.solve(matrix, to_b), min(_POOLING, round(reduction))
    fields = (
        resample(pair.a, Projective(to_a).facing(np.array(size) / 2), size, pooling),
        resample(pair.b, Projective(to_b), size, pooling),
    )
    scored = score_blocks(fields, level)
    return Blocks(*scored, level.block, fields, to_a, to_b) if scored else None


def score_blocks(
    fields: tuple[OrientationField, OrientationField],
    level: BlockLevel,
    corners: Indices | None = None,
) -> tuple[Floats, Floats] | None:
    """The `centres` and `scores` of blocks at these top-left corners, or else all over."""
    layers = fields[0].orientation, fields[1].orientation
    if corners is None:
        corners = _corners(fields, level.block)
    if len(corners) < _FEWEST_BLOCKS:
        return None
    if level.shading:
        layers = with_shading(layers, (fields[0].shading, fields[1].shading))
    return corners + (level.block - 1) / 2, _correlate(*layers, corners, level)


def _canvas(
    pair: ImagePair, matrix: Floats, level: BlockLevel
) -> tuple[Floats, tuple[int, int], float] | None:
    """The matrix from the canvas to B, its size, and how much it reduces the coarser image."""
    if len(overlap := pair.overlap(matrix)) < _FEWEST_BLOCKS:
        return None
    seen, scale = apply(matrix, overlap), Projective(matrix).scale_at(overlap.mean(0))
    finest = max(pair.a.base.step * scale, pair.b.base.step)
    step = max(math.sqrt(hull_area(seen)) / level.side, finest)
    slack = level.reach * step
    first, last = np.clip([seen.min(0) - slack, seen.max(0) + slack], 0, pair.b.size - 1)
    width, height = ((last - first) // step + 1).astype(int).tolist()
    if min(width, height) < level.block or width * height > _LARGEST_CANVAS * level.side**2:
        return None
    return affine(step * np.eye(2), first), (width, height), step / finest


def _corners(fields: tuple[OrientationField, OrientationField], block: int) -> Indices:
    """The top-left (x, y) of the blocks in which both images show something."""
    usable = fields[0].usable & fields[1].usable
    (rows, columns), spare = np.divmod(usable.shape, block)
    if not (rows and columns):
        return np.empty((0, 2), int)
    top, left = spare // 2

    def means(layer: Floats) -> Pixels:
        tiled = layer[top : top + rows * block, left : left + columns * block]
        small = cv2.resize(tiled, (columns, rows), interpolation=cv2.INTER_AREA)
        return np.asarray(np.atleast_3d(small).sum(2))

    shown = means(usable.astype(np.float32)) > _COVERED
    for field in fields:
        shown &= (means(np.square(field.orientation)) > _SILENT) & (means(field.contrast) > _BLANK)
    return np.asarray(np.argwhere(shown)[:, ::-1] * block + [left, top])


def with_shading(orientation: _Pair, shadings: _Pair) -> _Pair:
    """Each shading cue counts as far as the images share it, and with the sign they share it in."""
    direct, direct_size = correlations(*orientation)
    shaded, shaded_size = correlations(*shadings)
    share = np.clip(shaded / max(direct.mean(), _CHANCE), -1, 1)
    weights = _MOST_SHADING * share * direct_size.sum() / shaded_size
    weighted = cv2.transform(shadings[0], np.diag(weights))
    a, b = cv2.merge([orientation[0], weighted]), cv2.merge([orientation[1], shadings[1]])
    return np.asarray(a), np.asarray(b)


def correlations(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Each channel's correlation, and what its sum of products would be if that were 1."""
    ab, aa, bb = (np.array(cv2.sumElems(product)[:2]) for product in (a * b, a * a, b * b))
    size = np.sqrt(aa * bb) + 1e-9
    return ab / size, size


def _correlate(a: Floats, b: Floats, corners: Indices, level: BlockLevel) -> Floats:
    block, reach = level.block, level.reach
    padded = cv2.copyMakeBorder(b, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    scores = cross_correlate(
        squares(a, corners, block), squares(padded, corners, block + 2 * reach)
    )
    scores -= scores.mean((1, 2), keepdims=True)
    scores /= scores.std((1, 2), keepdims=True) + 1e-9
    return scores
