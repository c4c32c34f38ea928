"""A-contrario tests (Moisan and Stival, 2004): is this agreement more than chance would give?

Evidence is −log10 of the number of false alarms (NFA), which is the number of hypotheses that
could have been tried times the probability that one does this well by chance. Each verifier
brings its own null model, as the chance that one witness agrees.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats

SIGNIFICANT = 3.0
"""The evidence that verifies a map: at most one false alarm in a thousand searches."""
_TINY = 1e-15  # keeps the logs of a chance and of its complement finite
_ANGLES = np.arange(16) * np.pi / 16
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SLIDES = np.linspace(-1, 1, 7)


def binomial_evidence(
    trials: int, inliers: ArrayLike, chance: ArrayLike, log_tests: float
) -> float:
    """The evidence that `inliers` of so many independent `trials` agree, each with this `chance`.

    Arrays give several thresholds, of which the best counts; `log_tests` must allow for them.
    """
    hits, chance = np.atleast_1d(inliers), np.clip(chance, _TINY, 1 - _TINY)
    steps = np.arange(1, hits.max() + 1)
    log_choices = np.append(0, np.log((trials + 1 - steps) / steps).cumsum())
    # Past its likeliest term, a binomial tail is at most a falling geometric series.
    fall = chance / (1 - chance) * (trials - hits) / (hits + 1)
    rest = (trials - hits) * np.log1p(-chance) - np.log1p(-np.where(fall < 1, fall, 0))
    log_tails = log_choices[hits] + hits * np.log(chance) + np.minimum(rest, 0) * (fall < 1)
    return -min(float(log_tails.min()), 0) / math.log(10) - log_tests


def likelihood_evidence(odds: Floats, trust: ArrayLike, weights: ArrayLike = 1) -> Floats:
    """Each witness's log10 likelihood ratio, if it is an inlier with probability `trust`.

    Under the null model `odds` average 1, so by Markov's inequality the sum is evidence too.
    """
    return np.asarray(np.log10(1 + np.multiply(trust, odds - 1)) * weights)


def aperture_evidence(
    odds_at: Callable[[Floats], tuple[Floats, Floats]],
    reach: float,
    trust: ArrayLike,
    weights: ArrayLike = 1,
    directions: Floats = DIRECTIONS,
) -> float:
    """The aperture test: the evidence for a map against itself slid along the worst line.

    Lines of text, courses of bricks and furrows line up across, wherever they lie along.
    `odds_at(offsets)` takes m×d offsets from the map, up to `reach` long. It gives each of n
    witnesses' odds for each (m×n), and how much of each offset that witness could see (m×n).
    """
    lines = reach * _SLIDES[:, None] * directions[:, None]
    odds, seen = (each.reshape(*lines.shape[:2], -1) for each in odds_at(np.concatenate(lines)))
    tiny = 1e-9  # a witness that is nowhere on the line is neither for nor against
    along = odds.sum(1) / (seen.sum(1) + tiny)
    ratios = (odds[:, len(_SLIDES) // 2] + tiny) / (along + tiny)
    return float(likelihood_evidence(ratios, trust, weights).sum(1).min())
