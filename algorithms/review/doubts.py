"""Reasons not to vouch for a list of pairs. Each check returns what to tell the person, or None."""

import math

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, rms_length
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.false_alarms import SIGNIFICANT, binomial_evidence
from tiepoint.algorithms.fitting import PARAMETERS, flat_models, pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.review.consensus import Consensus
from tiepoint.algorithms.review.coverage import Gap, distinct_count
from tiepoint.algorithms.uncertainty import map_leverage

SLACK = 2.0  # pixels by which a pair may be off and still be an inlier
CLICK_NOISE = 0.5  # pixels per axis, for a pair placed with care
HANDFUL = 30  # pairs, of which fewer cannot tell their own noise from a bend
_FEWEST_FOR_A_BEND = 12
_CHECKED = 3.0  # pixels, RMS, within which pairs must predict each other, unless they are dense
_DENSE = 0.5  # the mean leverage up to which the others, more than a pair itself, place the map
_EXPLAINED = 0.5  # share of a flat map's misses that a bend may leave
CROWD = 100  # pairs, among which whatever is left can pass for noise
_SPARE_PAIRS = 2  # beyond those that the map uses up; one alone could not say which is wrong
_AMPLE_SPARE_PAIRS = 5
UNCHECKED = 0.97  # a leverage at which a pair's residual shows 3% of its error
_SCREENFUL = 1500  # pixels across, at which images are clicked on and most matchers work


def working_pixel(bounds: Floats, resolution: float) -> float:
    """How precise a good pair is: to a pixel, or to a screen's if the input is larger."""
    return max(resolution, float(np.ptp(bounds, axis=0).max()) / _SCREENFUL)


def hidden_bend(misses: Floats, model: Model, pixel: float) -> float:
    """The RMS length of what clicks cannot explain in a flat map's misses (n×d).

    Short of a crowd, the pairs cannot show whether that is noise or a bend, which no mean removes.
    """
    freedom = misses.size - flat_models(misses.shape[1])[model]
    if freedom <= 0 or len(misses) >= CROWD:
        return 0.0
    variance = float(np.square(misses).sum()) / freedom
    clicks = (CLICK_NOISE * pixel) ** 2
    is_beyond_chance = variance > clicks * (1 + 2 * math.sqrt(2 / freedom))
    return math.sqrt(misses.shape[1] * (variance - clicks)) if is_beyond_chance else 0.0


def unexplained_scatter(bend: float, pixel: float) -> str | None:
    if bend <= 2 * SLACK * pixel:
        return None
    return (
        f"The pairs miss a flat map by about {bend:.3g}, far more than clicks do: place more to "
        "follow the bend, or choose a flat model to accept that error."
    )


def too_few(witnesses: Floats, model: Model, gap: Gap | None) -> str | None:
    used_up = _used_up(model, witnesses.shape[1])
    needed = used_up + _SPARE_PAIRS
    distinct = distinct_count(witnesses, needed)
    if gap and len(witnesses) >= used_up:
        return gap.advice
    if distinct < needed:
        return f"Too few pairs to check the map: place {needed - distinct} more."
    return None


def chance_agreement(consensus: Consensus, bounds_b: Floats) -> str | None:
    """The a-contrario test, against B points that were each put anywhere within the bounds."""
    if consensus.noise == 0:
        return None
    count, dimensions = len(consensus.inliers), bounds_b.shape[1]
    used_up = pairs_needed(consensus.model, dimensions)
    gate = BALL[dimensions] * (3 * consensus.noise) ** dimensions
    chance = gate / max(float(np.ptp(bounds_b, axis=0).prod()), gate)
    log_tests = math.log10(count * math.comb(count, used_up))
    witnesses = int(consensus.inliers.sum()) - used_up
    if binomial_evidence(count - used_up, witnesses, chance, log_tests) > SIGNIFICANT:
        return None
    return "The pairs agree on no map: check those with the largest residuals."


def hidden_slip(consensus: Consensus, a: Floats, resolution: float) -> str | None:
    """Among few pairs, a bad one passes for noise or is absorbed by the map."""
    inliers = a[consensus.inliers]
    if len(inliers) >= _used_up(consensus.model, a.shape[1]) + _AMPLE_SPARE_PAIRS:
        return None
    if consensus.noise > SLACK * resolution:
        return "The pairs scatter too much for so few to show a bad one: place more."
    if map_leverage(consensus.model, consensus.matrix, inliers, inliers).max() > UNCHECKED:
        return "The map rests on one pair that no other checks: place another near it."
    return None


def distorted_fit(
    consensus: Consensus, model: Model, matrix: Floats, a: Floats, resolution: float
) -> str | None:
    """Whether outliers, or too stiff a model, pull the map away from what the rest say."""
    bias = rms_length(apply(matrix, a) - apply(consensus.matrix, a))
    if bias <= max(resolution, 1.5 * consensus.noise):
        return None
    if PARAMETERS[model] < PARAMETERS[consensus.model]:
        return f"The {model} model is too stiff for these pairs: choose {consensus.model} or Auto."
    return disagreement(consensus)


def disagreement(consensus: Consensus) -> str | None:
    if not (outliers := int((~consensus.inliers).sum())):
        return None
    who = "1 pair disagrees" if outliers == 1 else f"{outliers} pairs disagree"
    return f"{who} with the rest, bending the map: move, disable or delete as marked."


def unchecked_bend(
    a: Floats, miss: float, flat_miss: float, leverages: Floats, resolution: float
) -> str | None:
    """An elastic map follows any pairs, so only their RMS leave-one-out `miss` vouches for it."""
    if (distinct := distinct_count(a, HANDFUL)) < _FEWEST_FOR_A_BEND:
        return f"Too few pairs to check a bend: place {_FEWEST_FOR_A_BEND - distinct} more."
    is_dense = distinct >= HANDFUL and leverages.mean() <= _DENSE
    is_explained = miss <= _EXPLAINED * flat_miss or len(a) >= CROWD
    if (is_dense and is_explained) or miss <= _CHECKED * resolution:
        return None
    return f"The pairs predict each other only to {miss:.2g}: place more, to check the bend."


def _used_up(model: Model, dimensions: int) -> int:
    """A simpler map is trusted only with pairs enough to have shown an affine one."""
    return max(pairs_needed(model, dimensions), pairs_needed(Model.AFFINE, dimensions))
