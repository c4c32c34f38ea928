"""Fit a map to whole correlation surfaces, so that blocks too weak to match alone still count."""

import math
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.transform import affine, apply, fit
from tiepoint.vision.structure.blocks import Blocks

_SHARPNESS = 2.0  # log odds for each standard deviation of correlation
_NARROWING = (3.0, 3.0, 2.0, 2.0, 1.5, 1.5)  # the gate of successive EM steps, in pixels
_SCATTERS = (0.7, 1.1, 1.7, 2.6)  # pixels, from a rigid scene to deformed tissue
_SETTLING_STEPS = 3
_PERSPECTIVE_GAIN = 10.0  # log odds; chance gives two more parameters about 2
_CLEAREST = 24  # blocks whose peaks propose maps
_PROPOSALS = 200
_NEAR = 1.5  # pixels within which a peak votes for a map

_likelihood = attrgetter("likelihood")


@dataclass(frozen=True, eq=False)
class Agreement:
    """How the blocks of a canvas agree with a map of it."""

    blocks: Blocks
    odds: Floats
    """n×w×w: how much likelier than average each shift is, for each block."""
    model: Model
    correction: Floats
    """3×3, from the canvas as A was warped onto it to the canvas as B shows it."""
    scatter: float
    """The standard deviation of the blocks' true shifts about the map, per axis."""

    @cached_property
    def matrix(self) -> Floats:
        """3×3, from A to B at full size."""
        return np.asarray(self.blocks.to_b @ self.correction @ np.linalg.inv(self.blocks.to_a))

    @cached_property
    def expected(self) -> Floats:
        """Each block's shift according to the map."""
        centres = self.blocks.centres
        return (apply(self.correction, centres) - centres).astype(np.float32)

    @cached_property
    def gate(self) -> Floats:
        """n×2×w: the probability of each shift according to the map, along x and along y."""
        return normal(self.blocks.shifts - self.expected[..., None], self.scatter)

    @cached_property
    def support(self) -> Floats:
        """Each block's odds for the map. For a block unrelated to B, they average 1."""
        return np.asarray(self._moments[:, 0, 0] + 1e-12)

    @property
    def likelihood(self) -> float:
        return float(np.log1p(self.support).sum())

    def refitted(self, model: Model, scatter: float) -> "Agreement":
        """One EM step. Raises FitError if the blocks do not fix a map."""
        centres = self.blocks.centres
        shifts = self._moments[:, [0, 1], [1, 0]] / self.support[:, None]
        weights = (self.support / (1 + self.support)).astype(float)
        correction = fit(model, centres, centres + shifts, weights)
        return Agreement(self.blocks, self.odds, model, correction, scatter)

    def at_scatter(self, scatter: float) -> "Agreement":
        return Agreement(self.blocks, self.odds, self.model, self.correction, scatter)

    @cached_property
    def _moments(self) -> Floats:
        powers = np.stack([self.gate, self.gate * self.blocks.shifts], -1)
        return np.asarray(powers[:, 1].swapaxes(1, 2) @ self.odds @ powers[:, 0])


def normal(gaps: Floats, deviation: float) -> Floats:
    # The floor keeps products clear of subnormal numbers, which are slow.
    exponent = np.maximum(-0.5 * (gaps / deviation) ** 2, -25)
    return np.exp(exponent) / (deviation * math.sqrt(2 * math.pi))


def fit_blocks(blocks: Blocks, allow_perspective: bool) -> Agreement:
    """The map that the blocks agree on best. Raises FitError if they do not fix one."""
    odds = np.exp(_SHARPNESS * blocks.scores)
    odds /= odds.mean((1, 2), keepdims=True)
    agreement = Agreement(blocks, odds, Model.AFFINE, np.eye(3), _NARROWING[0])
    for scatter in _NARROWING[1:]:
        agreement = agreement.refitted(Model.AFFINE, scatter)
    starts = agreement, Agreement(blocks, odds, Model.AFFINE, _consensus(blocks), _SCATTERS[0])
    flat = max((_settled(start, Model.AFFINE) for start in starts), key=_likelihood)
    agreement = flat.at_scatter(max(flat.scatter, _NARROWING[-1]))
    if not allow_perspective:
        return flat
    tilted = _settled(agreement.refitted(Model.HOMOGRAPHY, agreement.scatter), Model.HOMOGRAPHY)
    return tilted if tilted.likelihood > flat.likelihood + _PERSPECTIVE_GAIN else flat


def _settled(agreement: Agreement, model: Model) -> Agreement:
    agreement = max(map(agreement.at_scatter, _SCATTERS), key=_likelihood)
    for _ in range(_SETTLING_STEPS):
        agreement = agreement.refitted(model, agreement.scatter)
    return agreement


def _consensus(blocks: Blocks) -> Floats:
    """The affine map through three clear peaks that most other peaks lie near.

    EM alone can settle between the blocks that match and a larger area that does not.
    """
    count, width = blocks.scores.shape[:2]
    scores = blocks.scores.reshape(count, -1)
    peaks = blocks.shifts[np.column_stack(np.divmod(scores.argmax(1), width)[::-1])]
    clearest = np.argsort(-scores.max(1), kind="stable")[:_CLEAREST]
    triples = np.random.default_rng(0).choice(clearest, (_PROPOSALS, 3))
    design = np.column_stack([blocks.centres, np.ones(count)])
    triples = triples[np.abs(np.linalg.det(design[triples])) > blocks.size**2 / 2]
    if not len(triples):
        return np.eye(3)
    maps = np.linalg.solve(design[triples], peaks[triples]).swapaxes(1, 2)
    misses = np.square(maps @ design.T - peaks.T).sum(1)
    best = maps[np.maximum(_NEAR**2 - misses, 0).sum(1).argmax()]
    return affine(np.eye(2) + best[:, :2], best[:, 2])
