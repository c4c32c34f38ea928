"""One step of growth's EM: assign the admitted points, then refit the map.

The mixture is that of `clustering_matrix`. Here the candidates change with every step, and each
point is predicted without its own pair (leave-one-out), so that none can vouch for itself.
"""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.bend import Polynomial, fit_polynomial
from tiepoint.algorithms.clustering_matrix import expectation, irls_weights, noise_variance
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import INSIDE

# Variances are in squared spacings of B.
TIGHT = 5e-4  # too small to hide false pairs or any perspective
_NOISY = 0.004  # from here on, a point's partner is often not the nearest
_LEAST_VARIANCE = 1e-8
_SPARE_PAIRS = 0.5  # beyond those that fix an affine map
_MOST_INFLUENCE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class PointPrediction:
    """Where a map puts some rows of A (n×d in B's cloud), and each position's variance per axis."""

    rows: Indices
    positions: Floats
    variances: Floats
    horizon: Floats | None = None
    """For a map in perspective, how depth changes with the offset from the first row."""


@dataclass(frozen=True, eq=False)
class EmStep:
    polynomial: Polynomial
    leverage: Floats
    """At every point of the pool. The other arrays have an entry for each of `rows`."""
    rows: Indices
    partners: Indices
    probabilities: Floats
    """That each row's nearest point is its partner."""
    squares: Floats
    """The squared distance to that point."""
    residuals: Floats
    weights: Floats
    influence: Floats
    """The hat matrix's diagonal: the share of its own residual that the fit follows."""
    inliers: float
    variance: float
    density: float
    share: float
    score: float
    """Log likelihood ratio, against chance, of the prediction that the step began with."""

    @property
    def noise(self) -> float:
        """The variance in squared spacings."""
        return self.variance * self.density

    def has_converged(self, last: "EmStep") -> bool:
        # Among clutter the variance falls slowly, and stopping early would keep false pairs.
        is_steady = (0.88 if self.noise > TIGHT else 0.5) < self.variance / last.variance < 1.1
        return is_steady and self.inliers < 1.01 * last.inliers + 0.2

    def map_variance(self, basis: Floats, most_deformation: Floats) -> Floats:
        """The squared standard error at each point, in noise variances, without its own pair.

        That is the leverage, and more where no pairs show that the map does not curve.
        """
        linear = self.polynomial.linear
        squared_scale = squared_lengths(linear).sum() / len(linear)
        curving = self.polynomial.leverage_of_next_degree(basis)
        most_curving = most_deformation * squared_scale / self.variance
        variance: Floats = self.leverage + np.minimum(curving, most_curving)
        variance[self.rows] /= 1 - self.influence
        return variance

    def studentised_squares(self) -> Floats:
        """The squared residuals, with the part put back that the fit took by following them."""
        return self.squares / np.maximum(1 - self.influence, 0.05)

    def predict(self, rows: Indices, basis: Floats, map_variance: Floats) -> PointPrediction:
        positions, spread = self.polynomial.at(basis), 1 + map_variance
        freedom = positions.shape[1] * max(self.inliers - self.polynomial.terms, 1.5)
        gain = 1 / (1 - self.influence)
        positions[self.rows] -= (gain - 1)[:, None] * self.residuals
        own = self.weights * gain * squared_lengths(self.residuals) / (self.variance * freedom)
        spread[self.rows] *= np.maximum(1 - own, 0.1)
        variances = spread[rows] * (self.variance * (1 + 8 / freedom))
        return PointPrediction(rows, positions[rows], variances)


def em_step(
    start: PointPrediction, basis: Floats, b: Cloud, least_variance: float, last: EmStep | None
) -> EmStep | None:
    """`start.rows` are columns of `basis`. None if too few pairs are left to fix a map."""
    if not np.isfinite(start.positions).all():
        return None
    is_noisy = last is not None and last.noise > _NOISY
    partners = b.nearest(start.positions, 3 if is_noisy else 1)
    targets, densities = b.points.take(partners, 0), b.density(partners[:, 0]).astype(float)
    squares = squared_lengths(targets - start.positions[:, None])
    variances, share = start.variances[:, None], last.share if last else 0.5
    dimensions, clutter = b.dimensions, b.per_volume(densities)[:, None]
    probabilities, ratios = expectation(squares, variances, share, clutter, dimensions)
    inliers = float(probabilities.sum())
    if not inliers > dimensions + 1 + _SPARE_PAIRS:
        return None

    weights = probabilities * irls_weights(squares, variances, dimensions) + 1e-300
    weights *= inliers / weights.sum()
    totals = weights.sum(1)
    means = (
        np.einsum("ij,ijk->ik", weights, targets) / totals[:, None] if is_noisy else targets[:, 0]
    )
    density = inliers / float(totals @ (1 / densities))
    admitted, floor = basis.take(start.rows, 1), _LEAST_VARIANCE / density
    polynomial = fit_polynomial(admitted, means, totals, floor)
    fitted, leverage = polynomial.at(admitted), polynomial.leverage(basis)
    squares = squared_lengths(targets - fitted[:, None])
    inside = int(np.count_nonzero(squares[:, 0] * densities < INSIDE))
    variance = noise_variance(squares, weights, dimensions * (inliers - polynomial.terms))
    return EmStep(
        polynomial=polynomial,
        leverage=leverage,
        rows=start.rows,
        partners=partners[:, 0],
        probabilities=probabilities[:, 0],
        squares=squares[:, 0],
        residuals=means - fitted,
        weights=totals,
        influence=np.minimum(totals * leverage[start.rows], _MOST_INFLUENCE),
        inliers=inliers,
        variance=max(variance + floor, least_variance),
        density=density,
        share=(inliers + 1) / (max(inside, inliers) + 2),
        score=float(np.log(ratios).sum()),
    )
