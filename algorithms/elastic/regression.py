"""Gaussian-process regression of a displacement field, with its prior by marginal likelihood."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.linalg import lapack

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Smoothness
from tiepoint.algorithms.threads import one_blas_thread

_NEGLIGIBLE = 0.01  # a wave's prior variance, against the noise's, below which it is left out
_STRONGEST = 1e10  # and the most, which keeps the factorisation exact
_STEPS = {"resolution": 1.25, "length": 1.7, "order": 2.5}  # factors by which the search moves
_ORDERS = (1.4, 30)
_WORTH_A_STEP = 1.0  # log likelihood


@dataclass(frozen=True, eq=False)
class Posterior:
    basis: SineBasis
    smoothness: Smoothness
    variance: float
    """Of a pair of weight 1, per axis."""
    log_likelihood: float
    coefficients: Floats
    waves: Indices
    """The functions that the prior allows."""
    factor: Floats
    """The Cholesky factor of their coefficients' precision, in units of one over `variance`."""

    @one_blas_thread()
    def leverage(self, at: Floats) -> Floats:
        """The field's variance at points (n×d), in units of `variance`."""
        return np.maximum(self.basis.cosine_values(self._leverage_series, at), 0)

    @one_blas_thread()
    def whitened(self, at: Floats) -> Floats:
        """Rows for points (n×d) whose dot products are the field's covariances, in those units."""
        functions = self.basis.functions(at)[:, self.waves]
        return np.asarray(lapack.dtrtrs(self.factor, functions.T, lower=1)[0].T)

    @cached_property
    def _leverage_series(self) -> Floats:
        lower = lapack.dpotri(self.factor, lower=1)[0]
        # A quadratic form sees only the symmetric part, so one triangle, doubled, serves.
        lower.flat[:: len(lower) + 1] /= 2
        covariance = np.zeros((len(self.basis.frequencies),) * 2)
        covariance[np.ix_(self.waves, self.waves)] = lower
        return 2 * self.basis.quadratic_form(covariance)


class FieldRegression:
    """Displacements (n×d) seen at points (n×d), each with the variance σ² / weight.

    σ is estimated too, within `noise_range`.
    """

    def __init__(
        self,
        basis: SineBasis,
        points: Floats,
        displacements: Floats,
        weights: Floats,
        count: float,
        noise_range: tuple[float, float],
    ) -> None:
        """`count` is how many of the pairs are true, less those that the flat map used up."""
        self._basis, self._noise_range = basis, noise_range
        gram, projection = basis.normal_equations(points, displacements, weights)
        # By rising frequency, the waves that any prior allows are the leading ones.
        self._order = np.argsort(basis.frequencies, kind="stable")
        self._gram = gram.take(self._order, 0).take(self._order, 1)
        self._projection = projection[self._order]
        self._squares = float(weights @ squared_lengths(displacements))
        self._power = float(weights.sum()) / 2 ** points.shape[1]
        self._freedom = points.shape[1] * max(count, 1)

    def posterior(self, smoothness: Smoothness, fading: float = 1) -> Posterior:
        """`fading` divides the prior's amplitude."""
        dimensions = len(self._basis.counts)
        frequencies = np.append(
            self._basis.frequencies[self._order], 2 * np.pi / smoothness.resolution
        )
        falls = np.log1p((smoothness.length * frequencies) ** 2 / (2 * smoothness.order))
        logs = (smoothness.order + dimensions / 2) * (falls[-1] - falls[:-1])
        spectrum = np.exp(np.minimum(logs, math.log(_STRONGEST)))
        kept = max(int(np.count_nonzero(spectrum > _NEGLIGIBLE)), 1)
        prior = self._power * fading**2 / np.maximum(spectrum[:kept], 1 / _STRONGEST)

        precision = self._gram[:kept, :kept].copy()
        precision.flat[:: kept + 1] += prior
        factor = lapack.dpotrf(precision.T, lower=1, overwrite_a=1)[0]
        projection = self._projection[:kept]
        solution = lapack.dpotrs(factor, projection, lower=1)[0]
        unexplained = max(self._squares - float(np.vdot(projection, solution)), 0)
        variance = float(np.clip(math.sqrt(unexplained / self._freedom), *self._noise_range)) ** 2
        log_likelihood = -(unexplained / variance + self._freedom * math.log(variance)) / 2
        log_likelihood -= dimensions * float(np.log(factor.diagonal() / np.sqrt(prior)).sum())

        coefficients = np.zeros_like(self._projection)
        coefficients[self._order[:kept]] = solution
        return Posterior(
            self._basis,
            smoothness,
            variance,
            log_likelihood,
            coefficients.reshape(*self._basis.counts, -1),
            self._order[:kept],
            factor,
        )

    def likeliest(self, start: Smoothness | None) -> Posterior:
        """A coordinate search, which is short as `resolution` hardly depends on the other two."""
        side = float(self._basis.size.max())
        posterior = cache(self.posterior)
        best = posterior(start or Smoothness(side / 4, side / 6, 4))
        finest = np.pi / self._basis.frequencies.max()
        limits = {"resolution": (finest / 2, 4 * side), "length": (finest, side), "order": _ORDERS}
        for name in (*_STEPS, "resolution") if start else (*_STEPS, *_STEPS, "resolution"):
            for step in (_STEPS[name], 1 / _STEPS[name]):
                before = best
                while (
                    limits[name][0]
                    < (value := step * getattr(best.smoothness, name))
                    < limits[name][1]
                ):
                    tried = posterior(replace(best.smoothness, **{name: value}))
                    if tried.log_likelihood < best.log_likelihood + _WORTH_A_STEP:
                        break
                    best = tried
                if best is not before:
                    break
        return best
