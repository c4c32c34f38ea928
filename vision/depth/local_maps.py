"""Pairs that each know the affine map around them."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.matrices import determinant_2x2, inverse_2x2
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.rows import Rows

_REACH = 40  # patch pixels, beyond which a neighbour has less say
_NEIGHBOURS = 10
_SLACK = 0.4  # by how much a neighbour on the same surface may be off, as a share of its distance
_TRUSTED = 8.0  # patch pixels: the linear map so far counts as a pair this far away on each axis
_MOST_STRETCH = 12.0


@dataclass(frozen=True, eq=False)
class LocalMaps(Rows):
    """Pairs, each with the linear map (n×2×2) of its surroundings."""

    a: Floats
    b: Floats
    linear: Floats

    def fitted_to(self, others: "LocalMaps", pixel: float) -> tuple["LocalMaps", Indices]:
        """With linear maps through the nearest of the others that move alike; and how many do.

        `pixel` is the size in A of the pixels on which the pairs were found.
        """
        near = nearest(others.a, self.a, _NEIGHBOURS)[1]
        steps = others.a.take(near, 0) - self.a[:, None]
        misses = others.b.take(near, 0) - self.b[:, None] - steps @ self.linear.mT
        lengths = squared_lengths(steps)
        in_a = squared_lengths(misses @ inverse_2x2(self.linear).mT)
        alike = (in_a < _SLACK**2 * lengths + pixel**2) & (lengths > pixel**2)
        weighted = steps * (alike / (1 + lengths / (_REACH * pixel) ** 2))[..., None]
        spread = weighted.mT @ steps + (_TRUSTED * pixel) ** 2 * np.eye(2)
        linear = self.linear + misses.mT @ weighted @ inverse_2x2(spread)
        is_sound = np.square(linear).sum((1, 2)) < _MOST_STRETCH * np.abs(determinant_2x2(linear))
        linear = np.where(is_sound[:, None, None], linear, self.linear)
        return LocalMaps(self.a, self.b, linear), alike.sum(1)
