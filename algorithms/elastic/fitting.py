"""Fit an elastic map to pairs, and tell whether it predicts better than the flat map."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, rms_length, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.clustering_matrix import expectation, irls_weights
from tiepoint.algorithms.elastic.basis import MARGIN, SineBasis
from tiepoint.algorithms.elastic.regression import FieldRegression, Posterior
from tiepoint.algorithms.elastic.transform import Elastic, Field, Smoothness
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose, rounding_error
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.algorithms.transform import Projective

_FUNCTIONS = (200, 600)  # the fewest and the most; the most follow waves of an eighth of the extent
_PERSPECTIVE = 0.35  # share of the affine map's squared residuals that a homography must leave
_LEAST_STRETCH = 0.15  # against the flat map, in any direction; at 0 the map could fold
_STIFFER = 1.15
_CELLS = 64  # into which the pairs' extent is cut, to even out their density and to hold some out
_MOST_HELD_OUT = 1500
_SCORED = 0.95
_LOCAL = 3  # times the least gain, by which one part alone may bend instead
_CLEARLY = 0.15  # share of its own squared error, by which the elastic map must win
_MOST_LEVERAGE = 1 - 1e-4


@dataclass(frozen=True, eq=False)
class ElasticFit:
    transform: Elastic
    posterior: Posterior
    a: Floats
    b: Floats
    precisions: Floats
    probabilities: Floats
    weights: Floats
    """With which each pair was fitted: the product of those two and its IRLS weight."""
    span: Floats
    """Two opposite corners of the part of A that the field was fitted over."""

    @property
    def noise(self) -> float:
        """The standard deviation per axis of a pair of precision 1."""
        return math.sqrt(self.posterior.variance)

    @cached_property
    def leverages(self) -> Floats:
        """The share of each pair's own error that the map follows."""
        return np.minimum(self.weights * self.posterior.leverage(self.a), _MOST_LEVERAGE)

    @cached_property
    def residuals(self) -> Floats:
        """Leave-one-out: each pair's against the map that the others give."""
        return (self.b - self.transform(self.a)) / (1 - self.leverages[:, None])

    @cached_property
    def held_out_variances(self) -> Floats:
        """The variance at each pair of the map that the others give."""
        return self.posterior.variance * self.posterior.leverage(self.a) / (1 - self.leverages)

    @property
    def scores(self) -> Floats:
        """Each pair's squared residual, against what one of precision 1 is expected to have."""
        variances = self.noise**2 + self.held_out_variances
        return np.asarray(squared_lengths(self.residuals) / (self.a.shape[1] * variances))

    def variance(self, at: Floats) -> Floats:
        """The map's own, per axis, at points (n×d) of A. It grows without end beyond the pairs."""
        basis = self.transform.basis
        from_middle = np.abs((at - basis.origin) / basis.size - 0.5) * (1 + 2 * MARGIN)
        beyond = np.maximum(from_middle - 0.5, 0) / MARGIN
        field = self.bend**2 / at.shape[1] * squared_lengths(beyond)
        return np.asarray(self.posterior.variance * self.posterior.leverage(at) + field)

    @cached_property
    def bend(self) -> float:
        """The field's RMS length at the true pairs."""
        at = self.a[self.probabilities > 0.5] if self.probabilities.max() > 0.5 else self.a
        return rms_length(self.transform(at) - self.transform.base(at))

    def with_weights(self, irls: Floats, probabilities: Floats) -> "ElasticFit":
        """The M step."""
        return fit_elastic(
            self.a,
            self.b,
            precisions=self.precisions,
            probabilities=probabilities,
            irls=irls,
            over=self.span,
            start=self.transform.smoothness,
        )

    def with_detail(self, detail: Field) -> "ElasticFit":
        return replace(self, transform=replace(self.transform, detail=detail))

    def refitted(self, rows: Indices | slice, stiffness: float) -> "ElasticFit":
        """Through some of the pairs alone, with the weights that they have."""
        return fit_elastic(
            self.a[rows],
            self.b[rows],
            precisions=self.weights[rows] / self.probabilities[rows],
            probabilities=self.probabilities[rows],
            over=self.span,
            start=self.transform.smoothness,
            search=False,
            stiffness=stiffness,
            detail=self.transform.detail,
        )

    def beats_flat(self, least: float) -> bool:
        """Whether it predicts unseen pairs better than its flat map: clearly, and by `least` RMS.

        Whole blocks are held out, since neighbouring pairs often share their errors.
        """
        rows = np.flatnonzero(self.probabilities > 0.5)
        if not len(rows):
            return False
        rows = rows[:: 1 + len(rows) // _MOST_HELD_OUT]
        a, b, weights, cells = self.a[rows], self.b[rows], self.weights[rows], _cells(self.a[rows])
        residuals, white = b - self.transform(a), self.posterior.whitened(a)
        for cell in np.unique(cells):
            block = cells == cell
            hat = white[block] @ white[block].T * weights[block]
            residuals[block] = np.linalg.solve(
                np.eye(len(hat)) - _MOST_LEVERAGE * hat, residuals[block]
            )
        # The worst few are left out: a block at the rim is extrapolated to, not predicted.
        squares = np.sort([squared_lengths(b - self.transform.base(a)), squared_lengths(residuals)])
        flat, elastic = squares[:, : math.ceil(_SCORED * len(rows))].mean(1)
        most = np.quantile(squared_lengths(self.transform(a) - self.transform.base(a)), 0.99)
        matters = flat - elastic > least**2 or most > (_LOCAL * least) ** 2
        return bool(matters and flat - elastic > _CLEARLY * elastic)


@one_blas_thread()
def fit_elastic(
    a: Floats,
    b: Floats,
    *,
    precisions: Floats | None = None,
    probabilities: Floats | None = None,
    irls: Floats | float = 1.0,
    noise_range: tuple[float, float] = (0, math.inf),
    over: Floats | None = None,
    start: Smoothness | None = None,
    search: bool = True,
    stiffness: float = 1.0,
    detail: Field | None = None,
) -> ElasticFit:
    """The elastic map through pairs (a[i], b[i]), both n×d. It never folds.

    Args:
        precisions: For each pair, one over its variance, in any common unit.
        probabilities: That each pair is a true one.
        irls: Further weights, as `reweighted` gives them.
        noise_range: Bounds on the noise of a pair of precision 1. A few pairs cannot tell it.
        over: Points of A that span where the field is wanted, beyond the pairs.
        start: The smoothness to search from or, without `search`, to use.
        stiffness: The factor by which the shortest waves that are followed are made longer.
        detail: A finer field to keep on top.
    """
    precisions = np.ones(len(a)) if precisions is None else precisions
    probabilities = np.ones(len(a)) if probabilities is None else probabilities
    weights, count = precisions * probabilities * irls, float(probabilities.sum())
    base = Projective(_flat_map(a, b, probabilities))
    span = np.array([a.min(0), a.max(0)]) if over is None else np.vstack([a, over])
    basis = SineBasis.around(span, int(np.clip(count * (a.shape[1] - 1), *_FUNCTIONS)))
    least = max(noise_range[0], math.sqrt(rounding_error(a, b) * precisions.max()))
    regression = FieldRegression(
        basis, a, b - base(a), weights, count - a.shape[1] - 1, (least, max(least, noise_range[1]))
    )
    posterior = regression.posterior(start) if start and not search else regression.likeliest(start)
    likeliest, fading = posterior.smoothness, 1.0
    while True:
        if (factor := stiffness * fading) != 1:
            stiffer = replace(likeliest, resolution=likeliest.resolution * factor)
            posterior = regression.posterior(stiffer, fading)
        transform = Elastic(base, basis, posterior.coefficients, likeliest, detail)
        if not may_fold(transform):
            span = np.array([span.min(0), span.max(0)])
            return ElasticFit(transform, posterior, a, b, precisions, probabilities, weights, span)
        fading *= _STIFFER
        detail = detail and detail._replace(coefficients=detail.coefficients / _STIFFER)


def reweighted(fitted: ElasticFit, clutter: float) -> tuple[Floats, Floats]:
    """The E step: each pair's IRLS weight and probability, from its leave-one-out residual.

    `clutter` is the density with which a false pair's B end falls near the map.
    """
    variances = fitted.noise**2 / fitted.precisions + fitted.held_out_variances
    squares, share = (
        squared_lengths(fitted.residuals),
        np.clip(fitted.probabilities.mean(), 0.5, 0.99),
    )
    dimensions = fitted.a.shape[1]
    probabilities = expectation(
        squares[:, None], variances[:, None], float(share), clutter, dimensions
    )[0]
    return irls_weights(squares, variances, dimensions), probabilities[:, 0] + 1e-9


def _flat_map(a: Floats, b: Floats, probabilities: Floats) -> Floats:
    """The nearest over the area that the pairs cover, however unevenly they do."""
    cells = _cells(a)
    totals = np.bincount(cells, probabilities)[cells]
    weights = probabilities / np.maximum(totals, 1)
    affine = fit_or_choose(Model.AFFINE, a, b, weights)[1]
    if len(a) >= 4 * len(affine):
        with suppress(FitError):
            homography = fit(Model.HOMOGRAPHY, a, b, weights)
            flat, steep = (weights @ squared_lengths(apply(m, a) - b) for m in (affine, homography))
            return homography if steep < _PERSPECTIVE * flat else affine
    return affine


def _cells(points: Floats) -> Indices:
    across = round(_CELLS ** (1 / points.shape[1]))
    shares = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-300)
    places = np.minimum(shares * across, across - 1).astype(int)
    return np.asarray(places @ across ** np.arange(points.shape[1]))


def may_fold(transform: Elastic) -> bool:
    """A map is one-to-one if, with the flat map undone, its Jacobian is positive definite."""
    basis = transform.fields[-1].basis
    axes = [
        low + size * (np.arange(2 * count) + 0.5) / (2 * count)
        for low, size, count in zip(basis.origin, basis.size, basis.counts, strict=True)
    ]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))
    along = [
        np.sum([each.on_grid(series, axes, axis) for each, series in transform.fields], axis=0)
        for axis in range(len(axes))
    ]
    gradients = np.array(along).reshape(len(axes), len(axes), -1).T
    if transform.base.is_affine:
        undone = np.linalg.pinv(transform.base.jacobian(grid[0]))
        strain = np.tensordot(undone, gradients, (1, 1)).transpose(1, 0, 2)
    else:
        valid = transform.is_valid(grid)
        strain = np.linalg.solve(transform.base.jacobian(grid[valid]), gradients[valid])
    # Most places are so little strained that their eigenvalues need no look.
    strain = strain[np.einsum("nij,nij->n", strain, strain) > (1 - _LEAST_STRETCH) ** 2]
    return bool((np.linalg.eigvalsh(strain + strain.mT) / 2 < _LEAST_STRETCH - 1).any())
