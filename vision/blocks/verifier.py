"""Follow one rough map from coarse blocks to fine ones, for as long as it holds up."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.matrices import apply, jacobian
from tiepoint.vision.blocks.comparison import BlockLevel, compare_blocks
from tiepoint.vision.blocks.evidence import BlockEvidence, inlier_probabilities
from tiepoint.vision.blocks.fitting import BlockFit, fit_blocks
from tiepoint.vision.hypothesis import Hypothesis, Witnesses
from tiepoint.vision.image_pair import ImagePair

_COARSE = BlockLevel(side=96, block=12, reach=6, shading=True, perspective=False)
_EDGES = BlockLevel(side=168, block=14, reach=7, shading=False, perspective=True)
_SHADED = BlockLevel(side=168, block=16, reach=11, shading=True, perspective=True)
_FINE = BlockLevel(side=280, block=20, reach=6, shading=False, perspective=True)
# Blocks so large that a bend hardly moves them, sought so far that chance hardly explains them.
_BENT = BlockLevel(side=128, block=12, reach=11, shading=False, perspective=False)
_PROMISING = -1.0  # evidence from which that is tried
_HOPELESS = -5.0  # evidence from which no finer level is tried
_SETTLED = 1.5  # canvas pixels that the blocks may still move, RMS
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class BlockVerifier:
    least_evidence: float = 0

    def verify(self, pair: ImagePair, hypothesis: Hypothesis) -> Hypothesis:
        tested = self._tested(pair, hypothesis)
        return (
            tested if tested.evidence >= self.least_evidence else replace(tested, is_verified=False)
        )

    def _tested(self, pair: ImagePair, hypothesis: Hypothesis) -> Hypothesis:
        """Across sensors edges agree ever better in finer detail. Neighbouring sections of tissue
        share no fine detail, and their shading says more. So it may where a scene bends."""
        start = replace(hypothesis, evidence=-np.inf, is_verified=False, is_coarse=True)
        coarse = _improved(pair, start, _COARSE)
        if coarse.evidence < _HOPELESS:
            return coarse
        edges = _improved(pair, coarse, _EDGES)
        if edges is not coarse and (edges := _improved(pair, edges, _FINE)).is_verified:
            return edges
        shaded = _improved(pair, edges, _SHADED)
        is_near_miss = not shaded.is_verified and shaded.evidence > _PROMISING
        return _improved(pair, shaded, _BENT) if is_near_miss else shaded

    def refine(self, pair: ImagePair, verified: Hypothesis) -> Hypothesis:
        """Finer blocks and patches come with the model, as they must follow any deformation."""
        pairs = verified.seen.inliers
        scatter = rms_length(pairs[:, 2:] - apply(verified.matrix, pairs[:, :2]))
        return replace(verified, pairs=pairs, tolerance=4 * scatter)


BLOCKS = BlockVerifier()
SPARSE_BLOCKS = BlockVerifier(least_evidence=12)
"""For lone spots. Each fills several blocks, and one that has no partner goes uncounted."""


def _improved(pair: ImagePair, known: Hypothesis, level: BlockLevel) -> Hypothesis:
    """The map as this level's blocks see it, unless the known one is the more convincing.

    A is warped again while the map moves, as blocks that were out of reach may then agree.
    """
    best, matrix, last = known, known.matrix, -np.inf
    for _ in range(_MOST_ROUNDS):
        pair.progress("Checking the structure")
        if (blocks := compare_blocks(pair, matrix, level)) is None:
            break
        fitted = fit_blocks(blocks, level.perspective)
        try:
            matrix, evidence = fitted.corrected_map(), BlockEvidence(fitted)
        except FitError:
            break
        if evidence.overall < last:
            break
        last, is_verified = evidence.overall, evidence.is_significant()
        if (is_verified, last) > (best.is_verified, best.evidence):
            seen = _witnesses(fitted) if is_verified else None
            best = replace(
                known, matrix=matrix, evidence=last, is_verified=is_verified, witnesses=seen
            )
        if last < _HOPELESS or rms_length(fitted.expected) < _SETTLED:
            break
    return best


def _witnesses(fitted: BlockFit) -> Witnesses:
    blocks = fitted.blocks
    probability = inlier_probabilities(blocks.centres / blocks.size, fitted.support)
    found = blocks.centres + fitted.peak_shifts()
    pairs = np.hstack([apply(blocks.to_a, blocks.centres), apply(blocks.to_b, found)])
    axes = jacobian(blocks.to_a, blocks.centres.mean(0))
    agrees = (probability > 0.5) & (fitted.support > 1)
    return Witnesses(pairs, np.log1p(fitted.support) * agrees, axes, blocks.size)
