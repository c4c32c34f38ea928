"""Seeded matching problems with known answers, for tests, benchmarks and the manual."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from tiepoint.algorithms.arrays import Floats, Indices, rms_length, squared_lengths
from tiepoint.algorithms.matrices import affine, apply

Layout = Callable[[Generator, int], Floats]
"""Draws about so many points on the unit square, or in the unit cube."""

FIELD = 1000.0


def uniform(rng: Generator, count: int) -> Floats:
    return rng.random((count, 2))


def _clumps(rng: Generator, count: int, members: int, width: float) -> Floats:
    centres = rng.random((max(count // members, 3), 2))
    return np.asarray(rng.normal(rng.choice(centres, count), width / count**0.5))


def clusters(rng: Generator, count: int) -> Floats:
    return _clumps(rng, count, members=30, width=0.6)


def doubles(rng: Generator, count: int) -> Floats:
    """Most points are detected twice or more, a little apart."""
    return _clumps(rng, count, members=2, width=0.04)


def globular(rng: Generator, count: int) -> Floats:
    """A dense core in a thin halo."""
    return (
        0.5 + 0.05 * rng.standard_normal((count, 2)) / rng.uniform(0.15, 1.5, (count, 1)) ** 2 / 3
    )


def packed(rng: Generator, count: int, layout: Layout = uniform) -> Floats:
    """Like cells: of many candidates, each new point is the one farthest from the others."""
    points = layout(rng, count)
    for i in range(1, count):
        tries = layout(rng, 8)
        points[i] = tries[squared_lengths(tries[:, None] - points[:i]).min(1).argmax()]
    return points


def streets(rng: Generator, count: int) -> Floats:
    """Points strung along a few straight lines."""
    ends = rng.choice(rng.random((6, 2, 2)), count)
    return np.asarray(ends[:, 0] + rng.random((count, 1)) * (ends[:, 1] - ends[:, 0]))


def outline(rng: Generator, count: int) -> Floats:
    """Points round a smooth closed curve."""
    turns, waves = rng.uniform(0, 2 * np.pi, count), np.arange(2, 6)
    ripples = np.cos(turns[:, None] * waves + rng.uniform(0, 2 * np.pi, 4)) @ rng.normal(0, 0.04, 4)
    return np.asarray(
        0.5 + (0.35 + ripples)[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    )


def grid(rng: Generator, count: int) -> Floats:
    steps = np.linspace(0, 1, round(count**0.5))
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Problem:
    a: Floats
    b: Floats
    matrix: Floats
    pairs: Indices
    noise: float
    """Per axis, in B's units."""

    def error(self, matrix: Floats) -> float:
        """The RMS distance from the true map at the points that have partners, in B's units."""
        at = self.a[self.pairs[:, 0]]
        return rms_length(apply(matrix, at) - apply(self.matrix, at))


def random_map(
    rng: Generator, tilt: float = 1.0, mirror: bool = False, dimensions: int = 2
) -> Floats:
    """Any turn and shift, a scale from a half to two, and a stretch by `tilt` in any direction."""
    if dimensions == 3:
        before, after = Rotation.from_quat(rng.standard_normal((2, 4))).as_matrix()
        linear = after * [1, -1 if mirror else 1, tilt] @ before * 2 ** rng.uniform(-1, 1)
        return affine(linear, rng.normal(0, FIELD, 3))
    turn, axis = np.exp(2j * np.pi * rng.random(2))
    corners = np.array([1, -1j if mirror else 1j])
    corners = corners + (tilt - 1) / (tilt + 1) * axis * corners.conj()
    corners *= turn * 2 ** rng.uniform(-1, 1)
    return affine(np.array([corners.real, corners.imag]), rng.normal(0, FIELD, 2))


def make_problem(
    seed: int,
    count: int = 300,
    *,
    layout: Layout = uniform,
    outliers: float = 0.2,
    noise: float = 0.02,
    overlap: float = 1.0,
    tilt: float = 1.3,
    perspective: float = 0.0,
    matrix: Floats | None = None,
) -> Problem:
    """Two shuffled views of one scene, each of about `count` points.

    Args:
        outliers: The share of each set that has no partner, where the sets overlap.
        noise: Per axis, as a share of the mean spacing of B.
        overlap: The share of each set's field that the other sees too.
        tilt, perspective: The random map's stretch, and its change of depth across the field.
        matrix: A map to use in place of a random one.
    """
    rng = np.random.default_rng(seed)
    width = 2 - overlap
    scene = rng.permutation(layout(rng, round(count * width * (1 + outliers)))) * FIELD
    scene[:, 0] *= width
    dimensions = scene.shape[1]
    if matrix is None:
        foreshortening = np.eye(dimensions + 1)
        foreshortening[-1, 0] = perspective / FIELD
        matrix = random_map(rng, tilt, rng.random() < 0.5, dimensions) @ foreshortening
    lonely = round(len(scene) * outliers / (1 + outliers))
    in_a, in_b = np.arange(len(scene) - lonely), rng.permutation(np.arange(lonely, len(scene)))
    if overlap < 1:
        in_a, in_b = in_a[scene[in_a, 0] < FIELD], in_b[scene[in_b, 0] > FIELD * (width - 1)]
    corners = apply(matrix, FIELD * np.eye(dimensions + 1, dimensions, -1))
    deviation = noise * float(abs(np.linalg.det(corners[1:] - corners[0])) / count) ** (
        1 / dimensions
    )
    b = apply(matrix, scene[in_b]) + rng.normal(0, deviation, (len(in_b), dimensions))
    pairs = np.column_stack(np.intersect1d(in_a, in_b, return_indices=True)[1:])
    return Problem(scene[in_a], b, matrix, pairs, deviation)


def unrelated_sets(seed: int, layout: Layout, count_a: int, count_b: int) -> tuple[Floats, Floats]:
    """Two independent draws of one layout, rounded as a detector would report them."""
    rng = np.random.default_rng(seed)
    a, b = layout(rng, count_a) * FIELD, layout(rng, count_b) * FIELD
    return a.round(seed % 3), apply(
        random_map(rng, 1 + seed % 2 / 2, dimensions=b.shape[1]), b
    ).round(seed % 3)
