"""Seeds for the rivals that a found map would have in a lattice, a copy or a symmetric shape."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Indices
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.cloud import SMALL, Cloud, squared
from tiepoint.algorithms.point_matching.growth import Growth
from tiepoint.algorithms.point_matching.seeds import Batch, Seeds

_SHORT_SHIFTS = 5
_FAR_SHIFTS = 1000  # in a larger set, constellations find the copies that lie farther off
_TURNED_ANCHORS, _TURNED_PARTNERS = 8, 20
_SLACK = 0.02
_CLUTTERED = 0.43  # share with partners
_COPY_SHARE = 0.8  # of the found map's share of partners, that a copy is expected to have
_EXPECTED_HITS = 5
_GATE, _GATE_SLACK = 12, 0.008  # so many noise variances, and so many squared spacings
_MOST_PROBES = 16


def anywhere(growth: Growth, a: Cloud, b: Cloud) -> Batch:
    """The map shifted to every point of B, and turned or mirrored within its own pairs."""
    shifted = _shifted(growth, a, b, _FAR_SHIFTS if len(b) <= SMALL else _FAR_SHIFTS // 5)
    pairs = growth.rows, growth.partners
    turned = guesses.by_outline(a, b, pairs, _TURNED_ANCHORS, _TURNED_PARTNERS, _SLACK)
    if growth.share < _CLUTTERED and len(b) <= _FAR_SHIFTS:
        turned += _flipped(growth, a, b)
    return _as_sharp_as(growth, shifted + turned, a, b)


def next_door(growth: Growth, a: Cloud, b: Cloud) -> Batch:
    """The shortest shifts, which tell a lattice from a few copies."""
    return _as_sharp_as(growth, _shifted(growth, a, b, _SHORT_SHIFTS), a, b)


def _shifted(growth: Growth, a: Cloud, b: Cloud, shifts: int) -> Seeds:
    anchors = growth.rows[_anchor_pairs(growth)]
    points = a.points[anchors]
    everyone = np.broadcast_to(np.arange(len(b)), (len(anchors), len(b)))
    partners = everyone if len(b) <= shifts else b.nearest(growth.at(points), shifts)
    return guesses.with_linear(a, b, anchors, partners, growth.slopes(points), _SLACK)


def _flipped(growth: Growth, a: Cloud, b: Cloud) -> Seeds:
    """In clutter the pairs are a lopsided sample of the scene, whose outline shows no symmetry."""
    chosen = _anchor_pairs(growth)
    pairs = growth.rows[chosen], growth.partners[chosen]
    everyone = np.broadcast_to(np.arange(len(b)), (len(chosen), len(b)))
    return guesses.flipped(a, b, pairs, everyone, growth.slopes(a.points[pairs[0]]), _SLACK)


def _anchor_pairs(growth: Growth) -> Indices:
    """Enough of the map's pairs for one's A point to have a partner under a rival too."""
    return np.linspace(0, len(growth.rows) - 1, 2 + int(3 / growth.share)).astype(int)


def _as_sharp_as(growth: Growth, seeds: Seeds, a: Cloud, b: Cloud) -> Batch:
    """The noise is known by now, so merely counting close hits drops nearly all false seeds."""
    probes = min(math.ceil(_EXPECTED_HITS / growth.share), _MOST_PROBES)
    ring = np.ascontiguousarray(a.rings(seeds.members[0], probes + 1).T)
    predicted = seeds.at(a.z.take(ring[1:]) - a.z.take(ring[0]))
    misses = squared(b.snap(predicted, seeds.density)[0] - predicted)
    gate = _GATE * growth.variance + _GATE_SLACK / growth.density
    hits = (misses < gate).sum(0)
    least = (len(ring) - 1) * growth.share / 2
    return Batch(seeds[hits >= least], _COPY_SHARE * growth.share, a)
