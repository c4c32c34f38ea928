"""A stack's voxels are seldom cubes, so a map that is rigid in space is not rigid in them."""

from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform


class Voxels(NamedTuple):
    """The sides of A's and of B's along x, y and z, in any one unit."""

    a: tuple[float, ...]
    b: tuple[float, ...]


def rescaled(transform: Transform, by_a: Floats, by_b: Floats) -> Transform:
    """The same map, once each side's coordinates are multiplied by a factor for each axis."""
    if isinstance(transform, Projective):
        return Projective(
            affine(np.diag(by_b), 0) @ transform.matrix @ affine(np.diag(1 / by_a), 0)
        )
    from tiepoint.algorithms.elastic.transform import Elastic

    if not isinstance(transform, Elastic):
        return rescaled(transform.inverse, by_b, by_a).inverse
    return transform.reframed(*(Projective(affine(np.diag(by), 0)) for by in (by_a, by_b)))


def mean_factor(factors: Floats) -> float:
    return float(factors.prod() ** (1 / len(factors)))
