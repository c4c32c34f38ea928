"""Small groups of neighbours in space, and signatures to look them up by.

Six points have leverage scores that no affine map changes. But in heavy clutter or noise hardly any
six are clean. Four often are, and their distances tell them apart if the map is nearly rigid.
"""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.point_matching.cloud import Cloud, squared
from tiepoint.algorithms.point_matching.constellations import Constellations, GroupKind
from tiepoint.algorithms.point_matching.spatial.seeds import cross, dot, inverse, moments, times

_ROUND_ENOUGH = 0.01  # 1 for a round group and 0 for a flat one, whose scores are all noise
_CENTRE_MARGIN = 0.08  # by which noise may lift the centre's score above another's
_EDGES = np.triu_indices(4, 1)
_RADIUS_WEIGHT = 0.4  # a whole set's outline is less sure than the distances between neighbours


def _by_leverage(cloud: Cloud, rings: Indices, choices: Indices) -> Constellations:
    offsets = cloud.offsets(rings, rings[:1])[:, choices].reshape(3, len(choices), -1)
    offsets -= offsets.mean(1, keepdims=True)
    scatter = moments(offsets, offsets)
    precision, volume = inverse(scatter)
    dual = times(precision, offsets)
    scores = dot(offsets, dual)
    # A group is reached from several of its points. Keep it only from the most central.
    central = scores[0] < scores[1:].min(0) + _CENTRE_MARGIN
    kept = np.flatnonzero(central & (volume > _ROUND_ENOUGH * (np.trace(scatter) / 3) ** 3))
    order = np.zeros((len(choices), len(kept)), np.intp)
    order[1:] = 1 + scores[1:].take(kept, 1).argsort(0)
    cells = order * scores.shape[1] + kept
    scores, outermost = scores.take(cells), dual.reshape(3, -1).take(cells[-1:], 1)
    # As in the plane, each root score is split into its parts along and across the outermost point.
    along = dot(offsets.reshape(3, -1).take(cells[:4], 1), outermost) / np.sqrt(scores[-1])
    across = np.sqrt(np.maximum(scores[:3] - along[:3] ** 2, 0))
    return Constellations(rings[choices].take(cells), np.concatenate([along, across]).T)


def _congruent(cloud: Cloud, rings: Indices, choices: Indices) -> Constellations:
    """The members are in order of distance from the centre, as rings are."""
    members = rings[choices].reshape(len(choices), -1)
    edges = cloud.offsets(members[_EDGES[0]], members[_EDGES[1]])
    return Constellations(members, np.sqrt(squared(edges)).T)


def _similar(cloud: Cloud, rings: Indices, choices: Indices) -> Constellations:
    groups = _congruent(cloud, rings, choices)
    sizes = np.sqrt(squared(groups.signatures.T))
    return Constellations(groups.members, groups.signatures / sizes[:, None])


def _concentric(cloud: Cloud, rings: Indices, choices: Indices) -> Constellations:
    """In a whitened set, a point's radius is the root of its leverage score in the whole."""
    groups = _congruent(cloud, rings, choices)
    radii = np.sqrt(squared(cloud.z.take(groups.members, 1)))
    signatures = [groups.signatures.T, _RADIUS_WEIGHT * radii[:1], radii[1:] - radii[0]]
    return Constellations(groups.members, np.concatenate(signatures).T)


SIX = GroupKind(6, _by_leverage)
CONGRUENT = GroupKind(4, _congruent)
SIMILAR = GroupKind(4, _similar)
CONCENTRIC = GroupKind(4, _concentric)


def frames(cloud: Cloud, members: Indices) -> Floats:
    """For each group of four, orthogonal axes (the columns) of its own size and handedness."""
    offsets = cloud.offsets(members[1:], members[:1])
    near, middle, far = offsets.swapaxes(0, 1)
    normal = cross(far, middle)
    normal *= np.where(dot(normal, near) < 0, np.float32(-1), np.float32(1))
    across = cross(normal, far)
    across *= np.sign(dot(across, middle))
    axes = np.stack([far, across, normal], 1)
    return np.asarray(axes * np.sqrt(squared(offsets).sum(0) / squared(axes)))
