"""The error of any map, flat or elastic, between inputs that are deformed."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.elastic.fitting import fit_elastic, reweighted
from tiepoint.algorithms.transform import Transform

_ENOUGH = 20_000  # pairs


class DeformationError:
    """Measures a map against the best elastic map through its pairs, which has an error too."""

    def __init__(self, transform: Transform, a: Floats, b: Floats) -> None:
        step = 1 + len(a) // _ENOUGH
        a, b = a[::step], b[::step]
        first = fit_elastic(a, b)
        self._transform = transform
        self._best = first.with_weights(reweighted(first, 1e-300)[0], np.ones(len(a)))
        # What neighbours' residuals share is deformation too fine to follow, rather than noise.
        residuals = b - self._best.transform(a)
        distances, near = nearest_rows(a, a, 2)
        shared = (residuals * residuals[near[:, 1]]).sum(1)[distances[:, 1] > 0]
        self._unfollowed = max(float(shared.mean()), 0) if len(shared) else 0.0

    def squared(self, at: Floats) -> Floats:
        """The expected squared length of the error, at points (n×d) of A."""
        bias = squared_lengths(self._transform(at) - self._best.transform(at))
        return np.asarray(bias + at.shape[1] * self._best.variance(at) + self._unfollowed)
