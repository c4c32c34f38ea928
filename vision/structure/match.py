"""What the structure route hands back: pairs, a map and how far to trust it."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.structure.agreement import Agreement
from tiepoint.vision.structure.climb import Look
from tiepoint.vision.structure.evidence import MATCHING_SHARE

_LENIENCE = 1.5  # a gate as narrow as the scatter would pull the pairs towards the map
_NEIGHBOURHOOD = 1.2  # blocks
_SMOOTHING_STEPS = 4


@dataclass(frozen=True, eq=False)
class StructureMatch:
    matrix: Floats
    """3×3, from A to B at full size."""
    a: Floats
    """n×2 centres of the blocks of A that were compared."""
    b: Floats
    """n×2, where each matched in B."""
    agrees: Mask
    """False for the blocks that matched best away from the map."""
    noise: float
    """The standard deviation about the map of those that agree, per axis, in pixels of B."""
    evidence: float
    """Unrelated images give a map this good less than once in 10 to this power."""
    is_proof: bool
    rivals: tuple["StructureMatch", ...] = ()
    """Other maps that fit about as well."""


def match_of(look: Look, rivals: tuple[StructureMatch, ...] = ()) -> StructureMatch:
    agreement, blocks = look.agreement, look.agreement.blocks
    agrees = _agreeing(agreement)
    shifts = _peak_shifts(agreement, agrees)
    misses = (shifts - agreement.expected)[agrees]
    noise = np.sqrt(np.mean(misses**2)) if agrees.any() else agreement.scatter
    return StructureMatch(
        matrix=look.matrix / abs(look.matrix[2, 2]),
        a=apply(blocks.to_a, blocks.centres),
        b=apply(blocks.to_b, blocks.centres + shifts),
        agrees=agrees,
        noise=float(noise * blocks.step),
        evidence=look.evidence.overall,
        is_proof=look.is_proof,
        rivals=rivals,
    )


def _agreeing(agreement: Agreement) -> Mask:
    """Each block is judged with its neighbours: a lone hit in a cloudy sky is chance."""
    centres = agreement.blocks.centres / agreement.blocks.size
    near = np.exp(-squared_lengths(centres[:, None] - centres) / (2 * _NEIGHBOURHOOD**2))
    near /= near.sum(1, keepdims=True)
    share = np.full(len(centres), 0.5)
    for _ in range(_SMOOTHING_STEPS):
        probability = share * agreement.support / (share * agreement.support + 1 - share)
        share = np.minimum(near @ probability, MATCHING_SHARE)
    return np.asarray(probability > 0.5)


def _peak_shifts(agreement: Agreement, agrees: Mask) -> Floats:
    """The peak near the map for a block that agrees, and the highest for one that does not."""
    scores, gate = (
        agreement.blocks.scores,
        replace(agreement, scatter=_LENIENCE * agreement.scatter).gate,
    )
    prior = np.where(agrees[:, None, None], gate[:, 1, :, None] * gate[:, 0, None, :], 1)
    inner = (agreement.odds * prior)[:, 1:-1, 1:-1]
    y, x = np.add(np.unravel_index(inner.reshape(len(inner), -1).argmax(1), inner.shape[1:]), 1)
    block = np.arange(len(scores))
    before = np.column_stack([scores[block, y, x - 1], scores[block, y - 1, x]])
    after = np.column_stack([scores[block, y, x + 1], scores[block, y + 1, x]])
    bend = np.maximum(2 * scores[block, y, x, None] - before - after, 1e-6)
    vertex = np.clip((after - before) / (2 * bend), -0.5, 0.5)
    return np.asarray(agreement.blocks.shifts[np.column_stack([x, y])] + vertex)
