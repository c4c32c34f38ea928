"""Fit a list of pairs, and vouch for it if no doubt remains."""

from dataclasses import dataclass, field

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.fitting import PARAMETERS, pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review import doubts
from tiepoint.algorithms.review.consensus import Consensus, find_consensus
from tiepoint.algorithms.review.coverage import Gap, find_gap
from tiepoint.algorithms.transform import Projective

_CLICK_NOISE = 0.5  # pixels per axis, for a pair placed with care
_LEAST_WEIGHT = 0.05  # a placed pair always has a say, however precise the others are
_ROUGH_CLICK = 0.04  # of the pairs' extent
_SETTLED = 50  # automatic pairs that make it needless to choose the model again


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
    if found and found.model in PARAMETERS and found.matrix is not None and automatic >= _SETTLED:
        start = (found.model, found.matrix) if found.verdict == Verdict.RELIABLE else None
    consensus = find_consensus(a, b, doubts.SLACK * resolution, start)

    weight = np.clip((consensus.noise / (_CLICK_NOISE * resolution)) ** 2, _LEAST_WEIGHT, 1)
    wanted = _model_to_show(consensus, a, b, resolution) if model == Model.AUTO else model
    fitted, matrix = fit_or_choose(wanted, a, b, np.where(by_hand, weight, 1.0))
    gap = find_gap(model, consensus, a[consensus.inliers], bounds)

    # A search picks pairs for agreeing, so they are no evidence unless it verified its map.
    verified = found is not None and found.verdict == Verdict.RELIABLE
    witnesses = consensus.inliers & (by_hand | verified)
    if found and found.verdict == Verdict.AMBIGUOUS and automatic:
        verdict, reason = Verdict.AMBIGUOUS, found.reason
    elif doubt := (
        doubts.distorted_fit(consensus, fitted, matrix, a, resolution)
        or doubts.too_few(a[witnesses], fitted, gap)
        or doubts.chance_agreement(consensus, bounds[1])
        or doubts.hidden_slip(consensus, a, resolution)
    ):
        verdict, reason = Verdict.UNVERIFIED, doubt
    else:
        verdict, reason = Verdict.RELIABLE, _agreement(consensus, fitted)

    result = Result(
        verdict=verdict,
        reason=reason,
        route=found.route if found and automatic else "hand",
        model=fitted,
        transform=Projective(matrix),
        evidence=found.evidence if found and verified and automatic else np.nan,
        attempts=found.attempts if found else (),
        points_a=a,
        points_b=b,
        pairs=np.repeat(np.arange(len(a))[:, None], 2, axis=1),
        probabilities=consensus.inliers.astype(float),
        rivals=found.rivals if found and verdict == Verdict.AMBIGUOUS else (),
    )
    return Review(result, np.flatnonzero(~consensus.inliers), gap)


def _model_to_show(consensus: Consensus, a: Floats, b: Floats, resolution: float) -> Model:
    """A few rough pairs cannot prove a richer model, and yet the simplest is no safe guess."""
    if len(b) >= _SETTLED or consensus.noise <= doubts.SLACK * resolution:
        return consensus.model
    model = max(consensus.model, Model.SIMILARITY, key=PARAMETERS.__getitem__)
    if len(b) > pairs_needed(Model.HOMOGRAPHY) + 1 or not consensus.inliers.all():
        return model
    worst = np.abs(apply(fit_or_choose(model, a, b)[1], a) - b).max()
    return Model.HOMOGRAPHY if worst > _ROUGH_CLICK * np.ptp(b, axis=0).max() else model


def _agreement(consensus: Consensus, model: Model) -> str:
    inliers, count = int(consensus.inliers.sum()), len(consensus.inliers)
    if inliers == count:
        return f"After your edits, all {count} pairs agree on one {model} map."
    return f"{inliers} of {count} pairs agree on one {model} map; the marked ones barely move it."
