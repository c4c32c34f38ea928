"""EM for B = D·map(A) + noise, where each row of D picks one row of A, or none (clutter)."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.bend import fit_polynomial, monomials, most_terms
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import flat_models
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose, rounding_error

_ROUNDS = 30
_SETTLED = 0.03  # relative change of the variance at which the rounds stop
_TAIL = 8.0  # Student's degrees of freedom: real keypoints are 4σ off far more often than Gauss's
_PEAKS = {
    d: math.gamma((_TAIL + d) / 2) / math.gamma(_TAIL / 2) / (_TAIL * math.pi) ** (d / 2)
    for d in (2, 3)
}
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
        a, b: k×d, the two ends of each candidate.
        predicted: k×d, where a first map puts `a`.
        noise: How far that map may be off, per axis. Err on the wide side.
        clutter: The density per unit area with which a false candidate's B end falls near its
            prediction, for all or for each: 1 / the area searched.
        model: The model to fit. If the pairs do not fix it, the one that they support.
        least_noise: The noise is never taken to be less than this.

    Raises:
        FitError: No candidate lies near the map.
    """
    floor, dimensions = max(rounding_error(a, b), least_noise**2), a.shape[1]
    basis = monomials(a - a.mean(0), most_terms(*a.shape))
    variance, share, clutter = max(noise**2, floor), 0.5, np.reshape(clutter, (-1, 1))
    squares = squared_lengths(b - predicted)
    probabilities = expectation(squares[:, None], variance, share, clutter, dimensions)[0][:, 0]
    for _ in range(_ROUNDS):
        live = np.flatnonzero(probabilities > _NEGLIGIBLE)
        if not len(live):
            raise FitError("No pair lies near the map.")
        weights = (probabilities * irls_weights(squares, variance, dimensions))[live]
        fitted, matrix = fit_or_choose(model, a[live], b[live], weights)
        residuals, parameters = b - apply(matrix, a), flat_models(dimensions)[fitted]
        deformation = fit_polynomial(basis[:, live], residuals[live], weights, floor)
        if deformation.is_curved:
            residuals, parameters = residuals - deformation.at(basis), deformation.coefficients.size
        squares, inliers, last = squared_lengths(residuals), float(probabilities.sum()), variance
        variance = noise_variance(squares[live], weights, dimensions * inliers - parameters)
        variance = max(variance, floor)
        share = min(inliers / len(b), _SURE)
        probabilities = expectation(squares[:, None], variance, share, clutter, dimensions)[0][:, 0]
        if abs(variance - last) <= _SETTLED * last:
            break
    return Clustering(fitted, matrix, float(np.sqrt(variance * _TAIL / (_TAIL - 2))), probabilities)


def expectation(
    squares: Floats,
    variance: float | Floats,
    share: float,
    clutter: float | Floats,
    dimensions: int,
) -> tuple[Floats, Floats]:
    """The E step, for n points that each pick one of k candidates, or none.

    `squares` (n×k) are squared residuals. `variance` is per axis and `clutter` per unit area or
    volume, each one for all or n×1, and `share` is the prior probability of an inlier. Returns each
    candidate's probability (n×k), and each point's likelihood ratio against clutter alone (n×1).
    """
    odds = inlier_density(squares, variance, dimensions) * (share / clutter)
    ratios = odds.sum(1, keepdims=True) + (1 - share)
    return odds / ratios, ratios


def inlier_density(squares: Floats, variance: float | Floats, dimensions: int) -> Floats:
    """Student's density, per unit area or volume, at these squared residuals."""
    inverse = 1 / (variance + squares * (1 / _TAIL))
    # It goes with the fifth power, which multiplying reaches much faster than `**`.
    densities: Floats = np.square(np.square(variance * inverse)) * inverse * _PEAKS[dimensions]
    return densities if dimensions == 2 else densities * np.sqrt(inverse)


def irls_weights(squares: Floats, variance: float | Floats, dimensions: int = 2) -> Floats:
    """The weight that Student's distribution gives an inlier in the M step."""
    weights: Floats = (_TAIL + dimensions) * variance / (_TAIL * variance + squares)
    return weights


def noise_variance(squares: Floats, weights: Floats, freedom: float) -> float:
    """The M step's variance per axis. `freedom` is the inliers' coordinates less the parameters."""
    return float(np.vdot(weights, squares)) / max(freedom, 1)
