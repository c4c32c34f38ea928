"""Seeds for the rivals that a found map would have in a lattice, a copy or a symmetric shape."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from tiepoint.algorithms.arrays import Indices
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.cloud import SMALL, Cloud, squared
from tiepoint.algorithms.point_matching.growth import PointHypothesis
from tiepoint.algorithms.point_matching.search import BLURRED, PointSearch
from tiepoint.algorithms.point_matching.seeds import SeedBatch, Seeds
from tiepoint.algorithms.point_matching.spatial.groups import CONGRUENT
from tiepoint.algorithms.point_matching.spatial.proposers import View, congruent_seeds

_SHORT_SHIFTS = 5
_FAR_SHIFTS = 1000  # in a larger set, constellations find the copies that lie farther off
_ROTATED_ANCHORS, _ROTATED_PARTNERS = 8, 20
_FLIPPED_ANCHORS = 1.5  # over the squared share of inliers
_FEW_PAIRS = 60  # which may, by chance, hold little of a rival
_SLACK = 0.02
_CLUTTERED = 0.7  # share of inliers
_COPY_SHARE = 0.8  # of the found map's share of inliers, that a copy is expected to have
_EXPECTED_HITS = 5
_GATE, _GATE_SLACK = 12, 0.008  # so many noise variances, and so many squared spacings
_MOST_PROBES = 16


def anywhere(search: PointSearch) -> Iterator[SeedBatch]:
    """The best map shifted to every point of B, and in the plane rotated or mirrored too."""
    if not search.found:
        return
    best, a, b = _most_paired(search), search.a, search.b
    seeds = _shifted(best, a, b, _FAR_SHIFTS if len(b) <= SMALL else _FAR_SHIFTS // 5)
    if a.dimensions == 2:
        pairs = best.rows, best.partners
        seeds += guesses.by_outline(a, b, pairs, _ROTATED_ANCHORS, _ROTATED_PARTNERS, _SLACK)
    yield _as_sharp_as(best, seeds, a, b)
    if a.dimensions == 2 and best.share < _CLUTTERED and len(b) <= _FAR_SHIFTS:
        yield from _flipped(best, a, b)


def turned_in_space(search: PointSearch) -> Iterator[SeedBatch]:
    """A symmetry of either set keeps its distances, once the best map has undone any stretch."""
    if len(search.found) != 1:
        return
    best, a, b = search.found[0], search.a, search.b
    linear = best.jacobian(a.points[best.rows].mean(0, keepdims=True))[0]
    views = [(View.of(a, linear), View.of(b))]
    if np.linalg.cond(linear) > 1 + _SLACK:
        views.append((View.of(a), View.of(b, np.linalg.pinv(linear))))
    is_clean = best.share >= _CLUTTERED and best.blur <= BLURRED
    neighbours, batches = (4, 1 + (len(b) > _FAR_SHIFTS)) if is_clean else (6, None)
    for both in views:
        for seeds in islice(congruent_seeds(search, both, neighbours, CONGRUENT, _SLACK), batches):
            yield _as_sharp_as(best, seeds, a, b)
            if len(search.found) > 1:
                return


def next_door(search: PointSearch) -> Iterator[SeedBatch]:
    """The shortest shifts, which tell a lattice from a few copies."""
    if len(search.found) > 1:
        best, a, b = _most_paired(search), search.a, search.b
        yield _as_sharp_as(best, _shifted(best, a, b, _SHORT_SHIFTS), a, b)


def _most_paired(search: PointSearch) -> PointHypothesis:
    return max(search.found, key=lambda found: len(found.rows))


def _shifted(best: PointHypothesis, a: Cloud, b: Cloud, shifts: int) -> Seeds:
    anchors = best.rows[_anchor_pairs(best)]
    points = a.points[anchors]
    everyone = np.broadcast_to(np.arange(len(b)), (len(anchors), len(b)))
    partners = everyone if len(b) <= shifts else b.nearest(best.at(points), shifts)
    return guesses.with_linear(a, b, anchors, partners, best.jacobian(points), _SLACK)


def _flipped(best: PointHypothesis, a: Cloud, b: Cloud) -> Iterator[SeedBatch]:
    """In clutter the pairs are a lopsided sample of the scene, whose outline shows no symmetry.

    But they are free of A's share of the clutter, so the seeds are checked on them first.
    """
    # The less clutter there is, the likelier that the outline has shown it already.
    count = min(math.ceil(_FLIPPED_ANCHORS / best.share**2), len(best.rows), _MOST_PROBES)
    paired, chosen = Cloud(a.points[best.rows]), np.arange(count) * len(best.rows) // count
    everyone = np.broadcast_to(np.arange(len(b)), (count, len(b)))
    pairs, linear = (chosen, best.partners[chosen]), best.jacobian(paired.points[chosen])
    seeds = guesses.flipped(paired, b, pairs, everyone, linear, _SLACK)
    # Such a seed is about as exact as the map that it was made from.
    seeds = replace(seeds, rss=np.minimum(seeds.rss, seeds.freedom * (3 * best.variance)))
    batch = _as_sharp_as(replace(best, share=best.share**0.5), seeds, paired, b)
    yield replace(batch, rows=best.rows)
    if len(best.rows) < _FEW_PAIRS:
        yield _as_sharp_as(best, replace(seeds, members=best.rows[seeds.members]), a, b)


def _anchor_pairs(best: PointHypothesis) -> Indices:
    """Enough of the map's pairs for one's A point to have a partner under a rival too."""
    return np.linspace(0, len(best.rows) - 1, 2 + int(3 / best.share)).astype(int)


def _as_sharp_as(best: PointHypothesis, seeds: Seeds, a: Cloud, b: Cloud) -> SeedBatch:
    """The noise is known by now, so merely counting close hits drops nearly all false seeds."""
    probes = min(math.ceil(_EXPECTED_HITS / best.share), _MOST_PROBES)
    ring = np.ascontiguousarray(a.rings(seeds.members[0], probes + 1).T)
    predicted = seeds.at(a.offsets(ring[1:], ring[:1]))
    squares = squared(b.snap(predicted, seeds.density)[0] - predicted)
    gate = _GATE * best.variance + _GATE_SLACK / best.density
    hits = (squares < gate).sum(0)
    least = (len(ring) - 1) * best.share / 2
    return SeedBatch(seeds[hits >= least], _COPY_SHARE * best.share, a)
