"""The error of any map, flat or elastic, between inputs that are deformed."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.assignment import quick_tree
from tiepoint.algorithms.bend import shared_by_neighbours
from tiepoint.algorithms.clustering_matrix import irls_weights
from tiepoint.algorithms.elastic.fitting import fit_elastic
from tiepoint.algorithms.elastic.transform import Elastic
from tiepoint.algorithms.transform import Transform

_ENOUGH = 20_000  # pairs
_AROUND = 8  # pairs
_BY_CHANCE = 1.5  # times the usual mean of their squared misses, which noise seldom exceeds
_PEAK = 3  # the squared error on a tear, against its mean over those pairs
_RAMP = 4  # times the usual strain
_BESIDE = 2  # the second nearest pair is about as far as the middle of a gap
_ONWARD = 4  # times the bend: the error at one standard deviation of the pairs beyond them
_MESH = 4  # a place that is no further from a pair than pairs are from their fourth is among them
_THINNEST = 1e-3  # of the pairs' variance, added across those that lie on a line or in a plane


class DeformationError:
    """Measures a map against the best elastic map through its pairs, which has an error too."""

    def __init__(self, transform: Transform, a: Floats, b: Floats) -> None:
        step = 1 + len(a) // _ENOUGH
        a, b = a[::step], b[::step]
        start = transform.smoothness if isinstance(transform, Elastic) else None
        squares = squared_lengths(b - transform(a))
        irls = irls_weights(squares, float(np.median(squares)) / a.shape[1] + 1e-300, a.shape[1])
        self._best = fit_elastic(a, b, irls=irls, start=start, search=False)
        self._transform = transform
        self._unfollowed = shared_by_neighbours(
            a, np.minimum(irls, 1)[:, None] * (b - self._best.transform(a))
        )
        self._expected = a.shape[1] * (self._best.noise**2 + self._best.held_out_variances)
        self._scores = self._best.scores
        self._pairs = quick_tree(a)
        some = a[:: 1 + len(a) // 500]
        spread = np.cov(a.T) + _THINNEST * a.var(0).sum() * np.eye(a.shape[1])
        self._whiten = np.linalg.cholesky(np.linalg.inv(spread))
        self._whitened_pairs = quick_tree(a @ self._whiten)
        self._spacing = float(np.median(self._gaps(some, min(_MESH, len(a)))))
        self._usual = float(np.median(self._scores[self._around(some)].mean(1)))
        self._linear = np.median(self._best.transform.jacobian(some), axis=0)
        self._steep = _RAMP**2 * float(np.median(self._strain(some)))

    def squared(self, at: Floats) -> Floats:
        """The expected squared length of the error, at points (n×d) of A.

        One smoothness serves the whole field, so its variance knows nothing of a tear or a crease.
        There, the held-out pairs nearby miss by more than they do elsewhere.
        """
        bias = squared_lengths(self._transform(at) - self._best.transform(at))
        variance = at.shape[1] * self._best.variance(at) + self._beyond_the_pairs(at)
        near = self._around(inside := np.nan_to_num(at).clip(self._pairs.mins, self._pairs.maxes))
        excess = self._scores[near].mean(1) - _BY_CHANCE * self._usual
        misfit = _PEAK * excess * self._expected[near].mean(1)
        misfit = np.maximum(misfit, self._on_a_ramp(inside))
        return np.asarray(bias + variance + np.maximum(self._unfollowed, misfit))

    def _beyond_the_pairs(self, at: Floats) -> Floats:
        """The field relaxes there, but a scene may go on bending as it did among them."""
        beyond = np.maximum(self._gaps(np.nan_to_num(at, posinf=0, neginf=0)) - self._spacing, 0)
        return np.asarray(np.square(_ONWARD * self._best.bend * beyond))

    def _gaps(self, at: Floats, rank: int = 1) -> Floats:
        """The Mahalanobis distance to the nearest pair, or to that of this rank."""
        return np.asarray(self._whitened_pairs.query(at @ self._whiten, [rank])[0])[:, 0]

    def _on_a_ramp(self, at: Floats) -> Floats:
        """A map bridges a tear with a steep ramp, and it may lie anywhere between the pairs."""
        gaps = np.asarray(self._pairs.query(at, [_BESIDE])[0])[:, 0]
        return np.asarray(np.maximum(self._strain(at) - self._steep, 0) * gaps**2)

    def _strain(self, at: Floats) -> Floats:
        """Squared."""
        return np.asarray(np.square(self._best.transform.jacobian(at) - self._linear).sum((1, 2)))

    def _around(self, at: Floats) -> Indices:
        return np.asarray(self._pairs.query(at, range(1, min(_AROUND, self._pairs.n) + 1))[1])
