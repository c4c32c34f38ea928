"""Layouts in the unit cube, from which `make_problem` and `unrelated_sets` draw points in space."""

import numpy as np
from numpy.random import Generator

from tiepoint.algorithms.arrays import Floats, lengths_of
from tiepoint.algorithms.point_matching.problems import packed


def uniform(rng: Generator, count: int) -> Floats:
    return rng.random((count, 3))


def slab(rng: Generator, count: int) -> Floats:
    return uniform(rng, count) * [1, 1, 0.03]


def layers(rng: Generator, count: int) -> Floats:
    """As when z is the number of a slice."""
    return np.column_stack([rng.random((count, 2)), rng.integers(5, size=count) / 5])


def shell(rng: Generator, count: int) -> Floats:
    points = rng.standard_normal((count, 3))
    return np.asarray(0.5 + points / lengths_of(points)[:, None] * [0.5, 0.3, 0.3])


def packed_shell(rng: Generator, count: int) -> Floats:
    """Like the nuclei of an embryo, which keep their distance."""
    return packed(rng, count, shell)


def clusters(rng: Generator, count: int) -> Floats:
    centres = uniform(rng, max(count // 30, 4))
    return np.asarray(rng.normal(rng.choice(centres, count), 0.3 / count ** (1 / 3)))


def doubles(rng: Generator, count: int) -> Floats:
    """Most points are detected twice or more, a little apart."""
    centres = uniform(rng, max(count // 2, 4))
    return np.asarray(rng.normal(rng.choice(centres, count), 0.03 / count ** (1 / 3)))


def strings(rng: Generator, count: int) -> Floats:
    """Points along a few straight fibres."""
    ends = rng.choice(rng.random((8, 2, 3)), count)
    return np.asarray(ends[:, 0] + rng.random((count, 1)) * (ends[:, 1] - ends[:, 0]))


def lattice(rng: Generator, count: int) -> Floats:
    side = round(count ** (1 / 3))
    return np.asarray(np.indices((side,) * 3).reshape(3, -1).T / side)
