"""Whether blocks agree with a map better than chance, and all over the overlap.

The null model: in unrelated images a block's correlation is as likely to peak at one shift as at
another, so its odds for any fixed map average 1. So does the product over blocks, which
therefore exceeds t with a probability of at most 1/t. Dividing it by the number of maps that
could have been found bounds the number of false alarms.
"""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.false_alarms import aperture_evidence, likelihood_evidence
from tiepoint.vision.blocks.comparison import Blocks
from tiepoint.vision.blocks.fitting import BlockFit

MATCHING_SHARE = 0.8  # of the blocks, expected under a right map
_SIGNIFICANT = 3.0  # at most one false alarm in a thousand pairs
_APERTURE = 1.0  # the best of 600 maps between unrelated walls and pages reached 0.1
_SPOT, _RIDGE = 0.5, 0.9  # how one-directional a correlation surface is, from 0 to 1
_TURN_RANGE = 4 * math.pi  # with and without a mirror
_SCALE_RANGE = math.log(4)
_SKEW_RANGE = 0.3  # the stretch, shear or perspective that refinement can reach
_EVEN = 0.6  # in even texture a block holds about this share of the fullest one nearby
_ONE_PLACE = 0.25  # share of the blocks
_NEIGHBOURHOOD = 1.2  # blocks
_SMOOTHING_STEPS = 4
_OUTLINE_WIDTH = 6  # pixels over which the orientation feels an edge


class BlockEvidence:
    def __init__(self, fitted: BlockFit) -> None:
        self._fitted, self._blocks = fitted, fitted.blocks
        self._trust = MATCHING_SHARE * _cornerness(self._blocks.scores)
        self._share = _own_share(self._blocks)
        self._gains = likelihood_evidence(fitted.support, self._trust, self._share)
        self.overall = float(self._gains.sum()) - _log_maps(fitted)
        """−log10 of the number of maps this good that the search would find by chance."""

    def is_significant(self) -> bool:
        return (
            self.overall >= _SIGNIFICANT
            and self._widespread() >= _SIGNIFICANT
            and self._against_sliding() >= _APERTURE
        )

    def _widespread(self) -> float:
        """What is left of this map's odds without the outline, or its best patch.

        Frames, captions and scale bars agree there alone, and so does a map that is right in
        one place only.
        """
        blocks, gains = self._blocks, self._gains
        outline = gains[_beside_backdrop(blocks)].sum()
        return float(gains.sum() - max(outline, _best_patch(blocks.centres, gains)))

    def _against_sliding(self) -> float:
        def odds_at(offsets: Floats) -> tuple[Floats, Floats]:
            across, down = self._fitted.prior(offsets[:, None]).transpose(2, 1, 0, 3)
            odds = np.einsum("nmx,nmx->mn", down @ self._fitted.odds, across)
            return odds, (across.sum(2) * down.sum(2)).T

        evidence = aperture_evidence(odds_at, self._blocks.shifts.max(), self._trust, self._share)
        return evidence - _log_maps(self._fitted) / 2  # half of the parameters act along the line


def inlier_probabilities(centres: Floats, support: Floats, first: float = 0.5) -> Floats:
    """Each block is judged with its neighbours: a lone hit in a cloudy sky is chance.

    `centres` are in units of the blocks' spacing. The share of inliers starts at `first`.
    """
    near = np.exp(-squared_lengths(centres[:, None] - centres) / (2 * _NEIGHBOURHOOD**2))
    near /= near.sum(1, keepdims=True)
    share = np.full(len(centres), first)
    for _ in range(_SMOOTHING_STEPS):
        probability = share * support / (share * support + 1 - share)
        share = np.minimum(near @ probability, max(first, MATCHING_SHARE))
    return np.asarray(probability)


def _cornerness(scores: Floats) -> Floats:
    """1 for a block that fixes both coordinates, falling to 0 for one that slides along an edge.

    Blocks along one edge are not independent: they all agree as soon as one does.
    """
    dx = scores[:, 1:-1, 2:] - scores[:, 1:-1, :-2]
    dy = scores[:, 2:, 1:-1] - scores[:, :-2, 1:-1]
    xx, xy, yy = (np.einsum("nij,nij->n", p, q) for p, q in ((dx, dx), (dx, dy), (dy, dy)))
    one_directional = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9)
    return np.asarray(np.interp(one_directional, [_SPOT, _RIDGE], [1, 0]))


def _own_share(blocks: Blocks) -> Floats:
    """1 for a block in even texture, and a fraction for one that holds a piece of a lone feature.

    A spot that straddles four blocks is one coincidence, not four.
    """
    a, b = (cv2.magnitude(*cv2.split(field.orientation)) for field in blocks.fields)
    window = blocks.size, blocks.size
    content = cv2.blur((a * b) ** 2, window)
    most = cv2.dilate(content, np.ones(window, np.uint8))
    x, y = _pixels(blocks)
    return np.asarray(np.minimum(content[y, x] / (_EVEN * most[y, x] + 1e-12), 1))


def _pixels(blocks: Blocks) -> Indices:
    return np.asarray(np.ceil(blocks.centres).astype(int).T)


def _log_maps(fitted: BlockFit) -> float:
    """The log of the number of maps that differ by more than the blocks' scatter."""
    blocks = fitted.blocks
    across = math.sqrt(len(blocks.centres)) * blocks.size / (2 * fitted.scatter)
    radius = across / math.sqrt(6)  # the RMS distance from the middle of a square
    skews = 4 if fitted.model == Model.HOMOGRAPHY else 2
    counts = [
        across**2,
        _TURN_RANGE * radius,
        _SCALE_RANGE * radius,
        (_SKEW_RANGE * radius) ** skews,
    ]
    return sum(math.log10(max(count, 1)) for count in counts)


def _best_patch(centres: Floats, gains: Floats) -> float:
    nearest = np.argsort(squared_lengths(centres[:, None] - centres), axis=1, kind="stable")
    return float(gains[nearest[:, : round(_ONE_PLACE * len(gains))]].sum(1).max())


def _beside_backdrop(blocks: Blocks) -> Mask:
    """Which blocks touch an area that is plain in both images and open to the outside."""
    a, b = blocks.fields
    plain = np.pad((a.plain & b.plain) | ~(a.usable & b.usable), 1, constant_values=True)
    areas = cv2.connectedComponents(plain.view(np.uint8), connectivity=4)[1]
    backdrop = ((areas == areas[0, 0])[1:-1, 1:-1] & a.usable & b.usable).view(np.uint8)
    reach = blocks.size + 2 * _OUTLINE_WIDTH
    x, y = _pixels(blocks)
    return np.asarray(cv2.dilate(backdrop, np.ones((reach, reach), np.uint8))[y, x] > 0)
