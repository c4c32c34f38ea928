"""Seeds from a rough idea of the map, which reach deeper than constellations do."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.point_matching.cloud import Cloud, Complexes, as_complex
from tiepoint.algorithms.point_matching.constellations import whiten
from tiepoint.algorithms.point_matching.planar_seeds import PlanarSeeds
from tiepoint.algorithms.point_matching.seeds import Seeds
from tiepoint.algorithms.point_matching.spatial.seeds import SpatialSeeds


def with_linear(
    a: Cloud, b: Cloud, anchors: Indices, partners: Indices, linear: Floats, slack: float
) -> Seeds:
    """Each anchor sent to each of its partners (a row for each) by a d×d map (or one for each)."""
    rows = np.repeat(anchors, partners.shape[1]), partners.ravel()
    if a.dimensions == 3:
        each = np.broadcast_to(np.reshape(linear, (-1, 1, 3, 3)), (*partners.shape, 3, 3))
        return SpatialSeeds.from_linear(
            a, b, rows, each.reshape(-1, 3, 3).transpose(1, 2, 0), slack
        )
    return PlanarSeeds.from_linear(a, b, rows, _for_each(partners, linear), slack)


def flipped(
    a: Cloud,
    b: Cloud,
    pairs: tuple[Indices, Indices],
    others: Indices,
    linear: Floats,
    slack: float,
) -> Seeds:
    """Each pair's anchor sent to other partners instead, by a half turn or a mirror of its map.

    One swapped point fixes either. The mirror is a true one in A, or else in B.
    """
    local = _for_each(others, linear)
    step_b = (b.z[others] - b.z[pairs[1], None]).ravel()
    back = _inverted(local)
    step_a = back[0] * step_b + back[1] * step_b.conj()
    in_a, in_b = (np.array([0 * s, -np.exp(2j * np.angle(s))]) for s in (step_a, step_b))
    flips = np.hstack([-local, _composed(local, in_a), _composed(in_b, local)])
    rows = np.tile(np.repeat(pairs[0], others.shape[1]), 3), np.tile(others.ravel(), 3)
    return PlanarSeeds.from_linear(a, b, rows, flips, slack)


def by_outline(
    a: Cloud, b: Cloud, rows: tuple[Indices, Indices], anchors: int, partners: int, slack: float
) -> Seeds:
    """LevSort on whole sets, allowing each anchor several partners of about its leverage rank.

    If the rows cover the same field, only a rotation of either handedness is left between them once
    they are whitened, and one pair fixes it.
    """
    (white_a, from_a), (white_b, from_b) = (
        _whitened(cloud.z[chosen]) for cloud, chosen in zip((a, b), rows, strict=True)
    )
    # Points halfway out or more fix the rotation well, yet still have neighbours all round.
    order_a, order_b = np.argsort(np.abs(white_a)), np.argsort(np.abs(white_b))
    outer = order_a[np.linspace(len(order_a) // 2, len(order_a) - 1, anchors).astype(int)]
    partners = min(partners, len(order_b))
    ranks = np.searchsorted(np.abs(white_b[order_b]), np.abs(white_a[outer]))
    first = np.clip(ranks - partners // 2, 0, len(order_b) - partners)
    i, j = np.repeat(outer, partners), order_b[first[:, None] + np.arange(partners)].ravel()
    unit_a, unit_b = np.sign(white_a[i]), np.sign(white_b[j])
    none = np.zeros_like(unit_a)
    rotations = np.array([np.r_[unit_b * unit_a.conj(), none], np.r_[none, unit_b * unit_a]])
    linear = _composed(from_b, _composed(rotations, _inverted(from_a)))
    return PlanarSeeds.from_linear(
        a, b, (np.tile(rows[0][i], 2), np.tile(rows[1][j], 2)), linear, slack
    )


def _for_each(partners: Indices, linear: Floats) -> Complexes:
    """A 2×2 map, or one for each row of partners, as (direct, mirrored) for every partner."""
    across, down = np.moveaxis(as_complex(np.swapaxes(linear, -1, -2)), -1, 0)
    parts = np.stack([across - 1j * down, across + 1j * down]).reshape(2, -1, 1) / 2
    return np.broadcast_to(parts, (2, *partners.shape)).reshape(2, -1)


def _whitened(z: Complexes) -> tuple[Complexes, Complexes]:
    """The points with unit spread, and the linear map (direct, mirrored) back from there."""
    white = whiten(z[:, None])[0][:, 0] * len(z) ** 0.5
    return white, np.array([z @ white.conj(), z @ white]) / (2 * len(z))


def _composed(second: Complexes, first: Complexes) -> Complexes:
    first = first.reshape(2, -1)
    return np.asarray(second[0] * first + second[1] * first[::-1].conj())


def _inverted(linear: Complexes) -> Complexes:
    direct, mirrored = linear
    return np.asarray(
        np.array([direct.conj(), -mirrored]) / (abs(direct) ** 2 - abs(mirrored) ** 2)
    )
