"""Cut the overlap into blocks, and correlate each with B around where a map puts it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, Pixels
from tiepoint.algorithms.matrices import affine, apply, jacobian
from tiepoint.vision.structure.cues import Cues, resample
from tiepoint.vision.structure.scene import Scene

_FEWEST_BLOCKS = 12  # fewer could not amount to a proof
_POOLING = 2
_COVERED = 0.7  # share of a block that must be usable in both images
_SILENT = 0.003  # mean squared direction field below which a block shows nothing
_MOST_SHADING = 0.3  # weight of a shading cue that agrees as well as the directions do
_LARGEST_CANVAS = 8  # times the overlap's area; more means a map that is far out of shape
_CHANCE = 0.02  # about the correlation of unrelated images

_Pair = tuple[Pixels, Pixels]


class Grid(NamedTuple):
    """How finely to look. Sizes are in pixels of the canvas."""

    side: int
    """Of a square with the overlap's area."""
    block: int
    reach: int
    """How far each way a block is moved."""
    shading: bool
    """Whether to compare shading as well as the directions of edges."""
    perspective: bool
    """Whether there are enough blocks to fit it."""


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks that share no pixel, on a canvas: a reduced part of B, onto which A was warped."""

    centres: Floats
    scores: Floats
    """n×w×w correlations by shift (y, x), none in the middle; each of mean 0 and variance 1."""
    size: int
    cues: tuple[Cues, Cues]
    is_reduced: bool
    """False if the canvas is as fine as the images allow."""
    to_a: Floats
    to_b: Floats
    """3×3, from the canvas to each full-size image."""

    @property
    def step(self) -> float:
        """The size of the canvas's pixels, in those of B."""
        return float(self.to_b[0, 0])

    @cached_property
    def shifts(self) -> Floats:
        """The shift, along either axis, of each of the w rows or columns of `scores`."""
        width = self.scores.shape[1]
        return np.arange(width, dtype=np.float32) - int(width // 2)


def overlap(a: Scene, b: Scene, matrix: Floats) -> Floats:
    """An even grid of positions in A that B shows too."""
    depth = a.samples @ matrix[2, :2] + matrix[2, 2]
    ahead: Floats = a.samples[depth * depth.mean() > 0]
    return ahead[b.image.shows(apply(matrix, ahead))]


def scale_of(matrix: Floats, at: Floats) -> float:
    return math.sqrt(abs(np.linalg.det(jacobian(matrix, at))))


def compare_blocks(a: Scene, b: Scene, matrix: Floats, grid: Grid) -> Blocks | None:
    """None if the images share too little under this map."""
    canvas = _canvas(a, b, matrix, grid)
    if canvas is None:
        return None
    to_b, size, reduction = canvas
    to_a, pooling = np.linalg.solve(matrix, to_b), min(_POOLING, round(reduction))
    cues = resample(a.image, to_a, size, pooling), resample(b.image, to_b, size, pooling)
    layers = cues[0].directions, cues[1].directions
    corners = _corners(layers, cues[0].usable & cues[1].usable, grid.block)
    if len(corners) < _FEWEST_BLOCKS:
        return None
    if grid.shading:
        layers = _with_shading(layers, (cues[0].shading, cues[1].shading))
    centres, scores = corners + (grid.block - 1) / 2, _correlate(*layers, corners, grid)
    return Blocks(centres, scores, grid.block, cues, reduction > 1, to_a, to_b)


def _canvas(
    a: Scene, b: Scene, matrix: Floats, grid: Grid
) -> tuple[Floats, tuple[int, int], float] | None:
    """The matrix from the canvas to B, its size, and how much it reduces the coarser image."""
    shared = overlap(a, b, matrix)
    if len(shared) < _FEWEST_BLOCKS or not (scale := scale_of(matrix, shared.mean(0))):
        return None
    spacing, seen = a.sample_step * scale, apply(matrix, shared)
    finest = max(a.finest_step * scale, b.finest_step)
    step = max(math.sqrt(len(shared)) * spacing / grid.side, finest)
    slack = grid.reach * step + spacing / 2
    first, last = np.clip([seen.min(0) - slack, seen.max(0) + slack], 0, b.image.size - 1)
    width, height = ((last - first) // step + 1).astype(int).tolist()
    if min(width, height) < grid.block or width * height > _LARGEST_CANVAS * grid.side**2:
        return None
    return affine(step * np.eye(2), first), (width, height), step / finest


def _corners(directions: _Pair, usable: Mask, block: int) -> Indices:
    """The top-left (x, y) of the blocks in which both images show something."""
    (rows, columns), spare = np.divmod(usable.shape, block)
    top, left = spare // 2

    def means(layer: Floats) -> Pixels:
        tiled = layer[top : top + rows * block, left : left + columns * block]
        small = cv2.resize(tiled, (columns, rows), interpolation=cv2.INTER_AREA)
        return np.asarray(np.atleast_3d(small).sum(2))

    shown = means(usable.astype(np.float32)) > _COVERED
    for field in directions:
        shown &= means(field * field) > _SILENT
    return np.asarray(np.argwhere(shown)[:, ::-1] * block + [left, top])


def _with_shading(directions: _Pair, shadings: _Pair) -> _Pair:
    """Each shading cue counts as far as the images share it, and with the sign they share it in."""
    direct, direct_size = _correlations(*directions)
    shaded, shaded_size = _correlations(*shadings)
    share = np.clip(shaded / max(direct.mean(), _CHANCE), -1, 1)
    weights = _MOST_SHADING * share * direct_size.sum() / shaded_size
    weighted = cv2.transform(shadings[0], np.diag(weights))
    a, b = cv2.merge([directions[0], weighted]), cv2.merge([directions[1], shadings[1]])
    return np.asarray(a), np.asarray(b)


def _correlations(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Each channel's correlation, and what its sum of products would be if that were 1."""
    ab, aa, bb = (np.array(cv2.sumElems(product)[:2]) for product in (a * b, a * a, b * b))
    size = np.sqrt(aa * bb) + 1e-9
    return ab / size, size


def _correlate(a: Floats, b: Floats, corners: Indices, grid: Grid) -> Floats:
    block, reach = grid.block, grid.reach
    padded = cv2.copyMakeBorder(b, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    window = block + 2 * reach
    scores: Floats = np.array(
        [
            cv2.matchTemplate(
                padded[y : y + window, x : x + window],
                a[y : y + block, x : x + block],
                cv2.TM_CCORR,
            )
            for x, y in corners.tolist()
        ]
    )
    scores -= scores.mean((1, 2), keepdims=True)
    scores /= scores.std((1, 2), keepdims=True) + 1e-9
    return scores
