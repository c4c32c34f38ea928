"""EM for B = D·map(A) + noise, where each row of D picks one row of A, or none (clutter)."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.bend import fit_polynomial, monomials, most_terms
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import PARAMETERS
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose, rounding_error

_ROUNDS = 30
_SETTLED = 0.03  # relative change of the variance at which the rounds stop
_TAIL = 8.0  # Student's degrees of freedom: real keypoints are 4σ off far more often than Gauss's
_NEGLIGIBLE = 1e-3
_SURE = 0.99  # the largest prior share, so that a gross residual is always clutter


@dataclass(frozen=True, eq=False)
class Clustering:
    model: Model
    matrix: Floats
    noise: float
    """An inlier's standard deviation per axis, after any smooth deformation is taken out."""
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

    Pairs that follow a smooth deformation of the map, as under lens distortion, count as true.

    Args:
        a, b: k×2, the two ends of each candidate.
        predicted: k×2, where a first map puts `a`.
        noise: How far that map may be off, per axis. Err on the wide side.
        clutter: The density per unit area with which a false candidate's B end falls near its
            prediction, for all or for each: 1 / the area searched.
        model: The model to fit. If the pairs do not fix it, the one that they support.
        least_noise: The noise is never taken to be less than this.

    Raises:
        FitError: No candidate lies near the map.
    """
    floor = max(rounding_error(a, b), least_noise**2)
    basis = monomials(a - a.mean(0), most_terms(len(a)))
    variance, share, clutter = max(noise**2, floor), 0.5, np.reshape(clutter, (-1, 1))
    squares = squared_lengths(b - predicted)
    probabilities = expectation(squares[:, None], variance, share, clutter)[0][:, 0]
    for _ in range(_ROUNDS):
        live = np.flatnonzero(probabilities > _NEGLIGIBLE)
        if not len(live):
            raise FitError("No pair lies near the map.")
        weights = (probabilities * irls_weights(squares, variance))[live]
        fitted, matrix = fit_or_choose(model, a[live], b[live], weights)
        residuals, parameters = b - apply(matrix, a), PARAMETERS[fitted]
        deformation = fit_polynomial(basis[:, live], residuals[live], weights, floor)
        if deformation.is_curved:
            residuals, parameters = residuals - deformation.at(basis), 2 * deformation.terms
        squares, inliers, last = squared_lengths(residuals), float(probabilities.sum()), variance
        variance = max(noise_variance(squares[live], weights, inliers, parameters), floor)
        share = min(inliers / len(b), _SURE)
        probabilities = expectation(squares[:, None], variance, share, clutter)[0][:, 0]
        if abs(variance - last) <= _SETTLED * last:
            break
    return Clustering(fitted, matrix, float(np.sqrt(variance * _TAIL / (_TAIL - 2))), probabilities)


def expectation(
    squares: Floats, variance: float | Floats, share: float, clutter: float | Floats
) -> tuple[Floats, Floats]:
    """The E step, for n points that each pick one of k candidates, or none.

    `squares` (n×k) are squared residuals. `variance` is per axis and `clutter` per unit area, each
    one for all or n×1, and `share` is the prior probability of an inlier. Returns each candidate's
    probability (n×k), and each point's likelihood ratio against clutter alone (n×1).
    """
    odds = inlier_density(squares, variance) * (share / clutter)
    ratios = odds.sum(1, keepdims=True) + (1 - share)
    return odds / ratios, ratios


def inlier_density(squares: Floats, variance: float | Floats) -> Floats:
    """Student's density in the plane, per unit area, at these squared residuals."""
    inverse = 1 / (variance + squares * (1 / _TAIL))
    # It goes with the fifth power, which multiplying reaches much faster than `**`.
    densities: Floats = np.square(np.square(variance * inverse)) * inverse * (0.5 / np.pi)
    return densities


def irls_weights(squares: Floats, variance: float | Floats) -> Floats:
    """The weight that Student's distribution gives an inlier in the M step."""
    weights: Floats = (_TAIL + 2) * variance / (_TAIL * variance + squares)
    return weights


def noise_variance(squares: Floats, weights: Floats, inliers: float, parameters: int) -> float:
    """The M step's variance per axis, allowing for the parameters that were fitted."""
    return float(np.vdot(weights, squares)) / max(2 * inliers - parameters, 1)
