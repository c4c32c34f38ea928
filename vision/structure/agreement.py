"""Fit a map to whole correlation surfaces, so that blocks too weak to match alone still count.

The blocks were cut under a nearly right map, so their shifts are small, and linear in the
entries of the homography that would correct it. The first six of those are an affine map's.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS, fit, homography_jacobian, pairs_needed
from tiepoint.algorithms.matrices import is_affine
from tiepoint.vision.structure.blocks import Blocks

_SHARPNESS = 2.0  # log odds for each standard deviation of correlation
_NARROWING = (3.0, 3.0, 2.0, 2.0, 1.5, 1.5)  # the scatter of successive EM steps, in pixels
_SCATTERS = (0.7, 1.1, 1.7, 2.6)  # pixels, from a rigid scene to deformed tissue
_SETTLING_STEPS = 3
# Perspective extrapolates badly where it only imitates parallax, so it must win clearly:
_PERSPECTIVE_GAIN = 12.0  # log odds
_PERSPECTIVE_SHARE = 0.25  # of the affine map's log odds
_CLEAREST = 24  # blocks whose peaks propose maps
_PROPOSALS = np.random.default_rng(0).random((150, 4))  # picks among those, as shares
_NEAR = 1.5  # pixels within which a peak votes for a map
_DAMPING = 1e-4  # holds still what the blocks leave free

_likelihood = attrgetter("likelihood")


@dataclass(frozen=True, eq=False)
class Agreement:
    """How the blocks of a canvas agree with a correction to its map."""

    blocks: Blocks
    odds: Floats
    """n×w×w: how much likelier than average each shift is, for each block."""
    slopes: Floats
    """n×2×p: how each block's shift changes with the model's parameters."""
    expected: Floats
    """n×2: each block's shift according to the corrected map."""
    scatter: float
    """The standard deviation of the true shifts about those, per axis."""

    @property
    def model(self) -> Model:
        return Model.AFFINE if self.slopes.shape[2] == 6 else Model.HOMOGRAPHY

    def corrected_map(self) -> Floats:
        """3×3, from A to B at full size. Raises FitError if the blocks lie on one line."""
        centres = self.blocks.centres
        correction = fit(self.model, centres, centres + self.expected)
        return np.asarray(self.blocks.to_b @ correction @ np.linalg.inv(self.blocks.to_a))

    @cached_property
    def gate(self) -> Floats:
        """n×2×w: the probability of each shift according to the map, along x and along y."""
        gaps = (self.blocks.shifts - self.expected[..., None].astype(np.float32)) / self.scatter
        exponent = np.maximum(-0.5 * gaps * gaps, -25)  # subnormal products would be slow
        return np.asarray(np.exp(exponent) / (self.scatter * math.sqrt(2 * math.pi)))

    @cached_property
    def support(self) -> Floats:
        """Each block's odds for the map. For a block unrelated to B, they average 1."""
        return np.asarray(self._moments[:, 0, 0] + 1e-12)

    @cached_property
    def likelihood(self) -> float:
        """The map's log odds, if each block is as likely to match as not."""
        return float(np.log((1 + self.support) / 2).sum())

    def refitted(self) -> "Agreement":
        """One EM step."""
        shifts = self._moments[:, [0, 1], [1, 0]] / self.support[:, None]
        rows = self.slopes.reshape(-1, self.slopes.shape[2])
        weighted = rows.T * np.repeat(self.support / (1 + self.support), 2)
        parameters = _solve(weighted @ rows, weighted @ shifts.reshape(-1, 1))
        return replace(self, expected=(rows @ parameters).reshape(-1, 2))

    @cached_property
    def _moments(self) -> Floats:
        powers = np.stack([self.gate, self.gate * self.blocks.shifts], -1)
        return np.asarray(powers[:, 1].swapaxes(1, 2) @ self.odds @ powers[:, 0])


def fit_blocks(blocks: Blocks, perspective: bool) -> Agreement:
    """The correction that the blocks agree on best."""
    odds = np.exp(_SHARPNESS * blocks.scores)
    odds /= odds.mean((1, 2), keepdims=True)
    if not perspective:
        return _fit(blocks, odds, Model.AFFINE)
    tilted = _fit(blocks, odds, Model.HOMOGRAPHY)
    if not is_affine(blocks.to_a):
        return tilted
    flat = _fit(blocks, odds, Model.AFFINE)
    needed = max(_PERSPECTIVE_GAIN, _PERSPECTIVE_SHARE * flat.likelihood)
    return tilted if tilted.likelihood > flat.likelihood + needed else flat


def _fit(blocks: Blocks, odds: Floats, model: Model) -> Agreement:
    """EM from a wide gate finds faint agreement, but can settle between the blocks that match
    and a larger area that does not. So it also starts from the clearest peaks."""
    at = (blocks.centres - blocks.centres.mean(0)) / np.ptp(blocks.centres)
    slopes = homography_jacobian(np.eye(3), at, at)[..., : PARAMETERS[model]].copy()
    gradual = Agreement(blocks, odds, slopes, np.zeros_like(at), _NARROWING[0])
    for scatter in _NARROWING:
        gradual = replace(gradual, scatter=scatter).refitted()
    voted = replace(gradual, expected=_consensus(blocks, slopes, pairs_needed(model)))
    tried = [replace(start, scatter=s) for start in (gradual, voted) for s in _SCATTERS]
    best = max(tried, key=_likelihood)
    for _ in range(_SETTLING_STEPS):
        best = best.refitted()
    return best


def _consensus(blocks: Blocks, slopes: Floats, needed: int) -> Floats:
    """The shifts under the correction through a few clear peaks that most other peaks lie near."""
    count, width = blocks.scores.shape[:2]
    scores = blocks.scores.reshape(count, -1)
    peaks = blocks.shifts[np.column_stack(np.divmod(scores.argmax(1), width)[::-1])]
    clearest = np.argsort(-scores.max(1), kind="stable")[:_CLEAREST]
    picks = clearest[(_PROPOSALS[:, :needed] * len(clearest)).astype(int)]
    rows = slopes[picks].reshape(len(picks), 2 * needed, -1)
    columns = rows.swapaxes(1, 2)
    parameters = _solve(columns @ rows, columns @ peaks[picks].reshape(len(picks), -1, 1))
    shifts = (parameters[..., 0] @ slopes.reshape(2 * count, -1).T).reshape(-1, count, 2)
    votes = np.maximum(_NEAR**2 - squared_lengths(shifts - peaks), 0).sum(1)
    return np.asarray(shifts[votes.argmax()])


def _solve(normal: Floats, target: Floats) -> Floats:
    return np.linalg.solve(normal + _DAMPING * np.eye(normal.shape[-1]), target)
