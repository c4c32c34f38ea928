"""EM for B = D·map(A) + noise, where each row of D picks one row of A, or none (clutter)."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.bend import fit_polynomial, monomials, most_terms
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import PARAMETERS
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose, rounding_error

_ROUNDS = 30
_SETTLED = 0.03  # relative change of the variance at which the rounds stop
_TAIL = 8.0  # Student's degrees of freedom: real keypoints miss by 4σ far more often than Gauss's
_NEGLIGIBLE = 1e-3
_SURE = 0.99  # the largest prior share, so that a gross miss is always clutter


@dataclass(frozen=True, eq=False)
class Clustering:
    model: Model
    matrix: Floats
    noise: float
    """A true pair's standard deviation per axis, after any smooth bend is taken out."""
    probabilities: Floats
    """For each candidate, the probability that it is a true pair. Keep those above a half."""


def fit_clustering(
    a: Floats,
    b: Floats,
    predicted: Floats,
    *,
    noise: float,
    clutter: float | Floats,
    model: Model = Model.AUTO,
    least_noise: float = 0.0,
) -> Clustering:
    """Find which candidate pairs (a[i], b[i]) are true, and the map that they support.

    Pairs that follow a smooth bend of the map, as under lens distortion, count as true.

    Args:
        a, b: k×2, the two ends of each candidate.
        predicted: k×2, where a first map puts `a`.
        noise: How far that map may miss, per axis. Err on the wide side.
        clutter: The density per unit area with which a false candidate's B end falls near its
            prediction, for all or for each: 1 / the area searched.
        model: The model to fit. If the pairs do not fix it, the one that they support.
        least_noise: The noise is never taken to be less than this.

    Raises:
        FitError: No candidate lies near the map.
    """
    floor = max(rounding_error(a, b), least_noise**2)
    basis = monomials(a - a.mean(0), most_terms(len(a)))
    variance, share = max(noise**2, floor), 0.5
    misses = squared_lengths(b - predicted)
    weights = pair_probabilities(misses, variance, share, clutter)
    for _ in range(_ROUNDS):
        live = np.flatnonzero(weights > _NEGLIGIBLE)
        if not len(live):
            raise FitError("No pair lies near the map.")
        pull = (weights * steadiness(misses, variance))[live]
        fitted, matrix = fit_or_choose(model, a[live], b[live], pull)
        residuals, count = b - apply(matrix, a), float(weights.sum())
        used_up = PARAMETERS[fitted]
        bend = fit_polynomial(basis[:, live], residuals[live], pull, floor)
        if bend.is_curved:
            residuals, used_up = residuals - bend.at(basis), 2 * bend.terms
        misses = squared_lengths(residuals)
        last = variance
        variance = max(float(pull @ misses[live]) / max(2 * count - used_up, 1), floor)
        share = min(count / len(b), _SURE)
        weights = pair_probabilities(misses, variance, share, clutter)
        if abs(variance - last) <= _SETTLED * last:
            break
    return Clustering(fitted, matrix, float(np.sqrt(variance * _TAIL / (_TAIL - 2))), weights)


def pair_probabilities(
    misses: Floats,
    variance: float | Floats,
    share: float,
    clutter: float | Floats,
    rows_b: Indices | None = None,
) -> Floats:
    """The E step: each candidate's probability, from its squared miss and the prior `share`."""
    likelihood = share * pair_likelihoods(misses, variance)
    claims = likelihood if rows_b is None else np.bincount(rows_b, likelihood)[rows_b]
    probabilities: Floats = likelihood / (claims + (1 - share) * clutter)
    return probabilities


def pair_likelihoods(misses: Floats, variance: float | Floats) -> Floats:
    """The density per unit area with which a true pair has these squared misses."""
    inverse = 1 / (variance + misses * (1 / _TAIL))
    # Student's density goes with the fifth power, which multiplying reaches much faster than `**`.
    densities: Floats = np.square(np.square(variance * inverse)) * inverse * (0.5 / np.pi)
    return densities


def steadiness(misses: Floats, variance: float | Floats) -> Floats:
    """The weight that Student's distribution gives a true pair in the M step."""
    weights: Floats = (_TAIL + 2) * variance / (_TAIL * variance + misses)
    return weights
