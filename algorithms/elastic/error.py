"""The error of any map, flat or elastic, between inputs that are deformed."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.bend import shared_by_neighbours
from tiepoint.algorithms.clustering_matrix import irls_weights
from tiepoint.algorithms.elastic.fitting import fit_elastic
from tiepoint.algorithms.elastic.transform import Elastic
from tiepoint.algorithms.transform import Transform

_ENOUGH = 20_000  # pairs


class DeformationError:
    """Measures a map against the best elastic map through its pairs, which has an error too."""

    def __init__(self, transform: Transform, a: Floats, b: Floats) -> None:
        step = 1 + len(a) // _ENOUGH
        a, b = a[::step], b[::step]
        start = transform.smoothness if isinstance(transform, Elastic) else None
        squares = squared_lengths(b - transform(a))
        irls = irls_weights(squares, squares.mean() / a.shape[1] + 1e-300, a.shape[1])
        self._best = fit_elastic(a, b, irls=irls, start=start, search=False)
        self._transform = transform
        self._unfollowed = shared_by_neighbours(a, b - self._best.transform(a))

    def squared(self, at: Floats) -> Floats:
        """The expected squared length of the error, at points (n×d) of A."""
        bias = squared_lengths(self._transform(at) - self._best.transform(at))
        return np.asarray(
            bias
            + at.shape[1] * self._best.variance(at) * self._best.roughness(at)
            + self._unfollowed
        )
