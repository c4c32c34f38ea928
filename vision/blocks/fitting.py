"""Fit a map to whole correlation surfaces, so that blocks too weak to match alone still count.

The blocks were cut under a nearly right map, so their shifts are small, and linear in the
entries of the homography that would correct it. The first six of those are an affine map's.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS, fit, homography_jacobian
from tiepoint.algorithms.matrices import is_affine
from tiepoint.algorithms.robust import sample_consensus, truncated_squares
from tiepoint.vision.blocks.comparison import Blocks
from tiepoint.vision.patches.correlation import peaks

_SHARPNESS = 2.0  # log odds for each standard deviation of correlation
_SCATTERS = (0.7, 1.1, 1.7, 2.6)  # pixels, from a rigid scene to deformed tissue
_EM_STEPS = 5
# Perspective extrapolates badly where it only imitates parallax, so it must win clearly:
_PERSPECTIVE_GAIN = 12.0  # log odds
_CLEAREST = 24  # blocks whose peaks propose maps
_SAMPLES = 150
_NEAR = 1.5  # pixels within which a peak votes for a map
_DAMPING = 1e-4  # holds still what the blocks leave free


@dataclass(frozen=True, eq=False)
class BlockFit:
    """How the blocks of a canvas agree with a correction to its map."""

    blocks: Blocks
    odds: Floats
    """n×w×w: how much likelier than average each shift is, for each block."""
    design: Floats
    """n×2×p: how each block's shift changes with the model's parameters."""
    expected: Floats
    """n×2: each block's shift according to the corrected map."""
    scatter: float
    """The standard deviation of the true shifts about those, per axis."""

    @property
    def model(self) -> Model:
        return Model.AFFINE if self.design.shape[2] == 6 else Model.HOMOGRAPHY

    def corrected_map(self) -> Floats:
        """3×3, from A to B at full size. Raises FitError if the blocks lie on one line."""
        centres = self.blocks.centres
        correction = fit(self.model, centres, centres + self.expected)
        return np.asarray(self.blocks.to_b @ correction @ np.linalg.inv(self.blocks.to_a))

    def prior(self, offsets: Floats | float = 0.0) -> Floats:
        """…×n×2×w: each shift's probability along x and along y, under the map moved by offsets."""
        expected = (self.expected + offsets)[..., None].astype(np.float32)
        gaps = (self.blocks.shifts - expected) / self.scatter
        exponent = np.maximum(-0.5 * gaps * gaps, -25)  # subnormal products would be slow
        return np.asarray(np.exp(exponent) / (self.scatter * math.sqrt(2 * math.pi)))

    def peak_shifts(self) -> Floats:
        """n×2: each block's own peak near the map.

        A prior as narrow as the scatter would pull the peaks towards the map.
        """
        prior = replace(self, scatter=1.5 * self.scatter).prior()
        return peaks(self.blocks.scores, self.odds * prior[:, 1, :, None] * prior[:, 0, None])[0]

    @cached_property
    def support(self) -> Floats:
        """Each block's odds for the map. For a block unrelated to B, they average 1."""
        return np.asarray(self._moments[:, 0, 0] + 1e-12)

    @cached_property
    def likelihood(self) -> float:
        """The map's log odds, if each block is as likely to match as not."""
        return float(np.log((1 + self.support) / 2).sum())

    def refitted(self) -> "BlockFit":
        """One EM step."""
        shifts = self._moments[:, [0, 1], [1, 0]] / self.support[:, None]
        rows = self.design.reshape(-1, self.design.shape[2])
        weighted = rows.T * np.repeat(self.support / (1 + self.support), 2)
        parameters = np.linalg.solve(
            weighted @ rows + _DAMPING * np.eye(len(weighted)), weighted @ shifts.ravel()
        )
        return replace(self, expected=(rows @ parameters).reshape(-1, 2))

    @cached_property
    def _moments(self) -> Floats:
        prior = self.prior()
        powers = np.stack([prior, prior * self.blocks.shifts], -1)
        return np.asarray(powers[:, 1].swapaxes(1, 2) @ self.odds @ powers[:, 0])


def fit_blocks(blocks: Blocks, perspective: bool) -> BlockFit:
    """The correction that the blocks agree on best."""
    odds = np.exp(_SHARPNESS * blocks.scores)
    odds /= odds.mean((1, 2), keepdims=True)
    if not perspective:
        return _fit(blocks, odds, Model.AFFINE)
    tilted = _fit(blocks, odds, Model.HOMOGRAPHY)
    if not is_affine(blocks.to_a):
        return tilted
    flat = _fit(blocks, odds, Model.AFFINE)
    return tilted if tilted.likelihood > flat.likelihood + _PERSPECTIVE_GAIN else flat


def _fit(blocks: Blocks, odds: Floats, model: Model) -> BlockFit:
    """EM, from the consensus of the clearest peaks and the scatter that suits it best."""
    at = (blocks.centres - blocks.centres.mean(0)) / np.ptp(blocks.centres)
    design = homography_jacobian(np.eye(3), at, at)[..., : PARAMETERS[model]].copy()
    expected = _consensus(blocks, design)
    starts = (BlockFit(blocks, odds, design, expected, scatter) for scatter in _SCATTERS)
    best = max(starts, key=attrgetter("likelihood"))
    for _ in range(_EM_STEPS):
        best = best.refitted()
    return best


def _consensus(blocks: Blocks, design: Floats) -> Floats:
    """The shifts under the correction through a few clear peaks that most other peaks lie near."""
    shifts, _, _ = peaks(blocks.scores)
    clearest = np.argsort(-blocks.scores.max((1, 2)), kind="stable")[:_CLEAREST]
    return design @ sample_consensus(design, shifts, truncated_squares(_NEAR), _SAMPLES, clearest)
