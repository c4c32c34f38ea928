"""Reasons not to vouch for a list of pairs. Each check returns what to tell the person, or None."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS, pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.review.consensus import Consensus
from tiepoint.algorithms.review.coverage import Gap, distinct_count
from tiepoint.algorithms.uncertainty import map_leverage

SLACK = 2.0  # pixels by which a pair may miss and still be beyond doubt
_SPARE_PAIRS = 2  # beyond those that the map uses up; one alone could not say which is wrong
_AMPLE_SPARE_PAIRS = 5
_UNCHECKED = 0.97  # a leverage at which a pair's residual shows 3% of its error
_FALSE_ALARMS = 1e-3


def too_few(evidence: Floats, model: Model, gap: Gap | None) -> str | None:
    used_up = _used_up(model)
    needed = used_up + _SPARE_PAIRS
    distinct = distinct_count(evidence, needed)
    if gap and len(evidence) >= used_up:
        return gap.advice
    if distinct < needed:
        return f"Too few pairs to check the map: place {needed - distinct} more."
    return None


def chance_agreement(consensus: Consensus, bounds_b: Floats) -> str | None:
    """Bound how many sets of pairs would agree this well if each B point were put at random."""
    count, inliers = len(consensus.inliers), int(consensus.inliers.sum())
    used_up = pairs_needed(consensus.model)
    area = float(np.ptp(bounds_b, axis=0).prod())
    reach = math.pi * (3 * consensus.noise) ** 2
    if reach == 0:
        return None
    subsets = math.lgamma(count + 1) - math.lgamma(inliers + 1) - math.lgamma(count - inliers + 1)
    luck = (inliers - used_up) * math.log(reach / max(area, reach))
    if math.log(count) + subsets + luck < math.log(_FALSE_ALARMS):
        return None
    return "The pairs agree on no map: check those with the largest residuals."


def hidden_slip(consensus: Consensus, a: Floats, resolution: float) -> str | None:
    """Among few pairs, a bad one passes for noise or is absorbed by the map."""
    inliers = a[consensus.inliers]
    if len(inliers) >= _used_up(consensus.model) + _AMPLE_SPARE_PAIRS:
        return None
    if consensus.noise > SLACK * resolution:
        return "The pairs scatter too much for so few to show a bad one: place more."
    if map_leverage(consensus.model, consensus.matrix, inliers, inliers).max() > _UNCHECKED:
        return "The map rests on one pair that no other checks: place another near it."
    return None


def bend(
    consensus: Consensus, model: Model, matrix: Floats, a: Floats, resolution: float
) -> str | None:
    """Whether suspects, or too stiff a model, pull the map away from what the rest say."""
    pull = math.sqrt(2 * np.mean((apply(matrix, a) - apply(consensus.matrix, a)) ** 2))
    if pull <= max(resolution, 1.5 * consensus.noise):
        return None
    if PARAMETERS[model] < PARAMETERS[consensus.model]:
        return f"The {model} model is too stiff for these pairs: choose {consensus.model} or Auto."
    if not (suspects := int((~consensus.inliers).sum())):
        return None
    who = "1 pair disagrees" if suspects == 1 else f"{suspects} pairs disagree"
    return f"{who} with the rest, bending the map: move, disable or delete as marked."


def _used_up(model: Model) -> int:
    """A simpler map is trusted only with pairs enough to have shown an affine one."""
    return max(pairs_needed(model), pairs_needed(Model.AFFINE))
