"""Where each block of A lies in B, around where any map, flat or not, puts it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.false_alarms import likelihood_evidence
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.blocks.comparison import BlockLevel, score_blocks
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.orientation import OrientationField, resample
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.corners import find_corners
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.patches.guided_matching import common_axes
from tiepoint.vision.patches.sampling import sample
from tiepoint.vision.pyramid import framing

_LARGEST_CANVAS = 700  # side; finer levels are read as windows around corners
_WINDOWS = 350
_ACROSS = 2.2  # blocks that a strip must have room for
_SHARPNESS = 1.4  # log odds for each standard deviation of correlation
_SHARES = np.linspace(0.1, 0.9, 9)[:, None]  # of the blocks that may match at all
_AROUND, _LOCAL_SHARE = 20, 0.6  # blocks; fewer say too little between two stains
_NEAREST, _EVEN_ODDS = 12, 1.2  # blocks, and their evidence at which a place may be shared or not
_PEAK_WIDTH = 2.0  # canvas pixels within which a peak's shape is measured
_LEAST_ERROR = 0.4  # canvas pixels


@dataclass(frozen=True, eq=False)
class BlockSurfaces:
    centres: Floats
    """n×2, in A."""
    scores: Floats
    """n×w×w correlations by shift, as in `Blocks`."""
    predicted: Floats
    axes: Floats
    """Where in B each block has no shift (n×2), and the sides of its pixels there (n×2×2)."""
    step: float
    """The size of those pixels, in the finest that both images have."""

    @cached_property
    def pixel_areas(self) -> Floats:
        return np.asarray(np.abs(np.linalg.det(self.axes)))

    @cached_property
    def first_peaks(self) -> tuple[Floats, Floats, Floats]:
        """`peaks_near` the map, under a prior that just fits into each block's window."""
        spread = (self.scores.shape[1] // 2 / 3) ** 2 * self.pixel_areas
        return self.peaks_near(self.predicted, spread)

    @cached_property
    def evidence(self) -> float:
        """That the blocks match near the map."""
        return float(likelihood_evidence(self.first_peaks[2], _SHARES).sum(1).max())

    @cached_property
    def local_evidence(self) -> Floats:
        """The same around each block."""
        return self._evidence_near(self.centres, _AROUND)

    def sharing(self, at: Floats) -> Floats:
        """The probability that the images share their detail at each of these points of A."""
        return np.asarray(1 / (1 + 10 ** (_EVEN_ODDS - self._evidence_near(at, _NEAREST))))

    def _evidence_near(self, at: Floats, count: int) -> Floats:
        around = nearest_rows(self.centres, at, min(count, len(self.centres)))[1]
        return np.asarray(likelihood_evidence(self.first_peaks[2], _LOCAL_SHARE)[around].sum(1))

    def peaks_near(self, expected: Floats, spread: Floats) -> tuple[Floats, Floats, Floats]:
        """Under a Gaussian prior in B: each block's peak, its variance, and the prior's odds."""
        mean = np.linalg.solve(self.axes, (expected - self.predicted)[..., None])[..., 0]
        near = self._posterior(mean, spread / self.pixel_areas + 0.25)
        shifts, heights, _ = peaks(self.scores, near)
        around = self._posterior(shifts, np.full(len(shifts), _PEAK_WIDTH**2))
        squares = (self._shifts - shifts[..., None]) ** 2
        widths = (around * (squares[:, 1, :, None] + squares[:, 0, None])).sum((1, 2))
        widths /= 2 * around.sum((1, 2))
        return (
            self.predicted + (self.axes @ shifts[..., None])[..., 0],
            (widths**2 + _LEAST_ERROR**2) * self.pixel_areas,
            near.sum((1, 2)) * (heights > 0) + 1e-9,
        )

    def _posterior(self, mean: Floats, variance: Floats) -> Floats:
        exponent = (self._shifts - mean[..., None]) ** 2 / (2 * variance[:, None, None])
        prior = np.exp(-np.minimum(exponent, 50))
        prior /= prior.sum(2, keepdims=True)
        return np.asarray(self._odds * prior[:, 1, :, None] * prior[:, 0, None])

    @cached_property
    def _odds(self) -> Floats:
        odds = np.exp(_SHARPNESS * self.scores)
        return np.asarray(odds / odds.mean((1, 2), keepdims=True))

    @property
    def _shifts(self) -> Floats:
        return np.arange(self.scores.shape[1], dtype=float) - int(self.scores.shape[1] // 2)


def block_surfaces(
    pair: ImagePair, transform: Transform, overlap: Floats, level: BlockLevel
) -> BlockSurfaces | None:
    """`overlap` holds points of A. None if the images show too little there."""
    if len(overlap) < 3:
        return None
    finest = common_axes(transform.flat.jacobian(overlap.mean(0)))
    lengths = np.linalg.norm(finest, axis=0)
    if lengths.max() < 1.2 * lengths.min():  # any direction will do, and this wastes no corners
        finest = math.sqrt(lengths.prod()) * np.eye(2)
    side = math.sqrt(hull_area(overlap) / lengths.prod())
    width = min(cv2.minAreaRect(overlap.astype(np.float32))[1]) / lengths.max()
    step = max(min(side / level.side, width / (_ACROSS * level.block)), 1)
    scorer = _on_a_canvas if side / step < _LARGEST_CANVAS else _in_windows
    if not (scored := scorer(pair, transform, overlap, level, step * finest, step)):
        return None
    centres, scores = scored
    axes = transform.jacobian(centres) @ (step * finest)
    return BlockSurfaces(centres, scores, transform(centres), axes, step)


def _on_a_canvas(
    pair: ImagePair,
    transform: Transform,
    overlap: Floats,
    level: BlockLevel,
    axes: Floats,
    step: float,
) -> tuple[Floats, Floats] | None:
    matrix, size = framing(axes, overlap)
    to_a, pooling = Projective(matrix), min(2, round(step))
    a = resample(pair.a, to_a, size, pooling)
    scored = score_blocks((a, resample(pair.b, to_a.then(transform), size, pooling)), level)
    return scored and (to_a(scored[0]), scored[1])


def _in_windows(
    pair: ImagePair,
    transform: Transform,
    overlap: Floats,
    level: BlockLevel,
    axes: Floats,
    step: float,
) -> tuple[Floats, Floats] | None:
    """The windows stand one below the other, as one image. Their rims keep them apart."""
    centres = find_corners(pair.a, overlap, _WINDOWS)
    centres = centres[pair.b.shows(transform(centres))]
    if not len(centres):
        return None
    level = level._replace(block=level.block | 1)
    rim = level.reach + 4
    radius, in_a = level.block // 2 + rim, np.broadcast_to(axes, (len(centres), 2, 2))
    windows = (
        sample(pair.a, centres, in_a, radius),
        sample(pair.b, transform(centres), transform.jacobian(centres) @ axes, radius),
    )
    a, b = (np.concatenate(each) for each in windows)
    usable = np.ones(a.shape, bool)
    corners = rim + np.outer(np.arange(len(centres)), [0, 2 * radius + 1])
    scored = score_blocks(
        (OrientationField(a, usable), OrientationField(b, usable)), level, corners
    )
    return scored and (centres, scored[1])
