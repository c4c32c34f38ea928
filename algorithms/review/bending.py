"""An elastic map through a person's pairs, any of which may be a slip."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, rms_length, squared_lengths
from tiepoint.algorithms.bend import leftover_pattern
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic
from tiepoint.algorithms.review.consensus import Consensus, outlier_limit
from tiepoint.algorithms.review.doubts import CLICK_NOISE, HANDFUL, SLACK
from tiepoint.algorithms.transform import Transform

_FEWEST_TO_CHOOSE = 15
_FEWEST_TO_REJECT = 7
_MANY = 100  # pairs, among which a polynomial finds any bend worth a fit
_STRAYS = 0.05  # share of the pairs that, as a flat map's outliers, may be a local bend
_MATTERS = 1.5  # pixels, RMS, by which an elastic map must beat the flat one
_TAIL = 12  # degrees of freedom at most: real fields are rougher in places than their prior says
MEDIAN_SQUARE = {2: 2 * math.log(2), 3: 2.366}  # of a standard normal vector
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Bend:
    transform: Transform
    leverages: Floats
    inliers: Mask
    is_distorted: bool
    """Whether the outliers pull the map away from what the rest say."""
    sound: ElasticFit | None = None
    """Through the inliers alone; None where a search has checked the bend already."""


def may_bend(flat: Consensus, a: Floats, b: Floats, resolution: float) -> bool:
    """A quick look, which spares most flat scenes the elastic fit."""
    if len(a) < _FEWEST_TO_CHOOSE:
        return False
    if (~flat.inliers).sum() > max(2, _STRAYS * len(a)):
        return True
    if math.sqrt(a.shape[1]) * flat.noise < _MATTERS * resolution:
        return False
    ends = a[flat.inliers], b[flat.inliers]
    return len(a) < _MANY or leftover_pattern(flat.matrix, *ends) is not None


def fit_bend(
    a: Floats, b: Floats, resolution: float, stiffness: float, *, must_earn: bool
) -> Bend | None:
    """The map through all the pairs; None if it `must_earn` its place and a flat one will do."""
    click = CLICK_NOISE * resolution
    sound, inliers = _without_slips(a, b, resolution)
    if must_earn and not sound.beats_flat(max(_MATTERS * resolution, 2 * sound.noise)):
        return None
    if len(a) < HANDFUL:  # too few to tell noise from bend, so they are taken at their word
        sound = fit_elastic(a[inliers], b[inliers], noise_range=(click, click))
        shown = fit_elastic(a, b, noise_range=(click, click), stiffness=stiffness)
    else:
        start = sound.transform.smoothness
        shown = fit_elastic(a, b, start=start, search=False, stiffness=stiffness)
    pulls = shown.transform(a[~inliers]) - sound.transform(a[~inliers])
    is_distorted = distorts(pulls, sound.noise, resolution)
    return Bend(shown.transform, shown.leverages, inliers, is_distorted, sound)


def stand_out(misses: Floats, variances: Floats, resolution: float) -> Mask:
    """Which leave-one-out residuals (n×d) are too large for their variances per axis."""
    limit = outlier_limit(len(misses), min(max(len(misses) - 4, 1), _TAIL), misses.shape[1])
    return np.asarray(
        squared_lengths(misses) > np.maximum(limit * variances, (SLACK * resolution) ** 2)
    )


def distorts(pulls: Floats, noise: float, resolution: float) -> bool:
    """Whether outliers matter, given how far (k×d) each moves the map at its own place."""
    return len(pulls) > 0 and rms_length(pulls) > max(resolution, 1.5 * noise)


def _without_slips(a: Floats, b: Floats, resolution: float) -> tuple[ElasticFit, Mask]:
    """Backward elimination. A slip makes the field look rough, so it is judged from outside."""
    fitted, inliers = fit_elastic(a, b), np.ones(len(a), bool)
    for _ in range(_ROUNDS):
        if inliers.sum() < _FEWEST_TO_REJECT:
            break
        variances = fitted.noise**2 + fitted.held_out_variances
        scores = a.shape[1] * fitted.scores
        typical = np.median(scores) / MEDIAN_SQUARE[a.shape[1]]
        worst = stand_out(fitted.residuals, typical * variances, resolution)
        if len(a) >= _MANY and not worst.any():
            break
        worst[scores.argmax()] = True
        kept = inliers.copy()
        kept[inliers] = ~worst
        rest = fit_elastic(a[kept], b[kept], over=a, start=fitted.transform.smoothness)
        expected = max(rest.noise, CLICK_NOISE * resolution) ** 2 + rest.variance(a)
        cleared = kept | ~stand_out(b - rest.transform(a), expected, resolution)
        if (cleared == inliers).all():
            break
        inliers, start = cleared, rest.transform.smoothness
        same = (inliers == kept).all()
        fitted = rest if same else fit_elastic(a[inliers], b[inliers], over=a, start=start)
    return fitted, inliers
