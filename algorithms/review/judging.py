"""A fresh fit and verdict for pairs that a person has placed or edited."""

import math
from dataclasses import dataclass, field

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.consensus import Consensus, find_consensus
from tiepoint.algorithms.review.coverage import Gap, distinct_count, find_gap
from tiepoint.algorithms.transform import apply, pairs_needed
from tiepoint.algorithms.uncertainty import map_leverage

_CLICK_NOISE = 0.5  # pixels per axis, for a pair placed with care
_LEAST_WEIGHT = 0.05  # a placed pair always has a say, however precise the others are
_SLACK = 2.0  # pixels by which a pair may miss and still be beyond doubt
_ROUGH_CLICK = 0.01  # of the pairs' extent
_SPARE_PAIRS = 2  # beyond those that the map uses up; one alone could not say which is wrong
_AMPLE_SPARE_PAIRS = 5
_UNCHECKED = 0.97  # a leverage at which a pair's residual shows 3% of its error
_SETTLED = 50  # automatic pairs that make it needless to choose the model again
_FALSE_ALARMS = 1e-3


@dataclass(frozen=True, eq=False)
class Review:
    result: Result
    suspects: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The pairs that disagree with the rest."""
    gap: Gap | None = None
    """What the layout lacks, and where another pair is needed."""


def review_pairs(
    a: Floats,
    b: Floats,
    model: Model,
    *,
    bounds: tuple[Floats, Floats],
    resolution: float,
    by_hand: Mask,
    found: Result | None,
) -> Review:
    """Fit and judge the pairs (a[i], b[i]); those not `by_hand` come from the result `found`.

    `bounds` holds A's and B's corners, and `resolution` is a pixel's size in B's units.
    """
    if not len(a):
        reason = "There are no pairs: match automatically, or click to place some."
        return Review(
            Result(verdict=Verdict.NO_MATCH, reason=reason, route="hand", points_a=a, points_b=b)
        )
    automatic = int((~by_hand).sum())
    start = None
    if found and found.model and found.matrix is not None and automatic >= _SETTLED:
        start = (found.model, found.matrix) if found.verdict == Verdict.RELIABLE else None
    consensus = find_consensus(a, b, _SLACK * resolution, start)

    weight = np.clip((consensus.noise / (_CLICK_NOISE * resolution)) ** 2, _LEAST_WEIGHT, 1)
    wanted = _model_to_show(consensus, b, resolution) if model == Model.AUTO else model
    fitted, matrix = fit_or_choose(wanted, a, b, np.where(by_hand, weight, 1.0))
    gap = find_gap(model, consensus, a[consensus.agreeing], bounds)

    # A search picks pairs for agreeing, so they prove nothing unless the search was a proof.
    proven = found is not None and found.verdict == Verdict.RELIABLE
    evidence = consensus.agreeing & (by_hand | proven)
    if found and found.verdict == Verdict.AMBIGUOUS and automatic:
        verdict, reason = Verdict.AMBIGUOUS, found.reason
    elif doubt := (
        _too_few(a[evidence], max(pairs_needed(fitted), pairs_needed(Model.AFFINE)), gap)
        or _chance_agreement(consensus, bounds[1])
        or _bend(consensus, fitted, matrix, a, resolution)
        or _hidden_slip(consensus, a, resolution)
    ):
        verdict, reason = Verdict.UNVERIFIED, doubt
    else:
        verdict, reason = Verdict.RELIABLE, _agreement(consensus, fitted)

    result = Result(
        verdict=verdict,
        reason=reason,
        route=found.route if found and automatic else "hand",
        model=fitted,
        matrix=matrix,
        points_a=a,
        points_b=b,
        pairs=np.repeat(np.arange(len(a))[:, None], 2, axis=1),
        probabilities=consensus.agreeing.astype(float),
        rivals=found.rivals if found and verdict == Verdict.AMBIGUOUS else (),
    )
    return Review(result, np.flatnonzero(~consensus.agreeing), gap)


def _model_to_show(consensus: Consensus, b: Floats, resolution: float) -> Model:
    """A few pairs cannot prove a richer model, but nobody clicks as badly as a poor one implies."""
    if len(b) > pairs_needed(Model.HOMOGRAPHY) + 1 or not consensus.agreeing.all():
        return consensus.model
    careless = max(_SLACK * resolution, _ROUGH_CLICK * float(np.ptp(b, axis=0).max()))
    return Model.HOMOGRAPHY if consensus.noise > careless else consensus.model


def _too_few(evidence: Floats, used_up: int, gap: Gap | None) -> str | None:
    needed = used_up + _SPARE_PAIRS
    distinct = distinct_count(evidence, needed)
    if gap and len(evidence) >= used_up:
        return gap.advice
    if distinct < needed:
        return f"Too few pairs to check the map: place {needed - distinct} more."
    return None


def _chance_agreement(consensus: Consensus, bounds_b: Floats) -> str | None:
    """Bound how many sets of pairs would agree this well if each B point were put at random."""
    count, agreeing = len(consensus.agreeing), int(consensus.agreeing.sum())
    used_up = pairs_needed(consensus.model)
    area = float(np.ptp(bounds_b, axis=0).prod())
    reach = math.pi * (3 * consensus.noise) ** 2
    if reach == 0:
        return None
    subsets = math.lgamma(count + 1) - math.lgamma(agreeing + 1) - math.lgamma(count - agreeing + 1)
    luck = (agreeing - used_up) * math.log(reach / max(area, reach))
    if math.log(count) + subsets + luck < math.log(_FALSE_ALARMS):
        return None
    return "The pairs agree on no map: check those with the largest residuals."


def _hidden_slip(consensus: Consensus, a: Floats, resolution: float) -> str | None:
    """Among few pairs, a bad one passes for noise or is absorbed by the map."""
    agreeing = a[consensus.agreeing]
    if len(agreeing) >= pairs_needed(consensus.model) + _AMPLE_SPARE_PAIRS:
        return None
    if consensus.noise > _SLACK * resolution:
        return "The pairs scatter too much for so few to show a bad one: place more."
    if map_leverage(consensus.model, consensus.matrix, agreeing, agreeing).max() > _UNCHECKED:
        return "The map rests on one pair that no other checks: place another near it."
    return None


def _bend(
    consensus: Consensus, model: Model, matrix: Floats, a: Floats, resolution: float
) -> str | None:
    """Whether suspects, or too stiff a model, pull the map away from what the rest say."""
    pull = math.sqrt(2 * np.mean((apply(matrix, a) - apply(consensus.matrix, a)) ** 2))
    if pull <= max(resolution, 1.5 * consensus.noise):
        return None
    if pairs_needed(model) < pairs_needed(consensus.model) or consensus.agreeing.all():
        return f"The {model} model is {pull:.3g} off the pairs: choose {consensus.model} or Auto."
    suspects = int((~consensus.agreeing).sum())
    who = "1 pair disagrees" if suspects == 1 else f"{suspects} pairs disagree"
    return f"{who} with the rest, bending the map by {pull:.3g}: move, disable or delete as marked."


def _agreement(consensus: Consensus, model: Model) -> str:
    agreeing, count = int(consensus.agreeing.sum()), len(consensus.agreeing)
    if agreeing == count:
        return f"After your edits, all {count} pairs agree on one {model} map."
    return f"{agreeing} of {count} pairs agree on one {model} map; the marked ones barely move it."
