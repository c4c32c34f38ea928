"""Preemptive scoring: thousands of seeds are judged at once on the points around them."""

import math
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Mask
from tiepoint.algorithms.clustering_matrix import inlier_density
from tiepoint.algorithms.point_matching.cloud import Cloud, as_points, squared
from tiepoint.algorithms.point_matching.em import PointPrediction
from tiepoint.algorithms.point_matching.growth import PointHypothesis
from tiepoint.algorithms.point_matching.seeds import SeedBatch, Seeds

FIRST_RING = 17
# The neighbours seen by each ring's end, and the score to go on, as a share of chance's best.
_RINGS = ((FIRST_RING, 0.0), (41, 0.4), (100, 1.0))
_LAST_CHANCE = 0.7  # that share, where a small set has no more neighbours to offer
_SPARSE = 0.3  # share of inliers at which the rings must be wider to meet any
_SURVIVING = 8  # one seed in so many goes on to the next ring
_FEWEST_SURVIVORS = 24
_CONVINCING = 6.0  # log odds beyond the best that chance gives, at which the check stops early
_TOO_FEW_TO_CHECK = 10
_GROWN_PER_BATCH = 3
_PROBES = 4


def check_locally(
    batch: SeedBatch, b: Cloud, known: list[PointHypothesis]
) -> list[PointPrediction]:
    """The few seeds that predict the points around them and lead to no `known` map, best first.

    Each ring scores the maps on neighbours that they have not been fitted to, then refits the
    best. So the score stays an honest likelihood ratio, and chance reaches log(number of seeds).
    """
    seeds, a, share = batch.seeds, batch.a, batch.share
    chance, seen = math.log(max(len(seeds), 1)), 1
    is_tiny = min(len(a), len(b)) < _TOO_FEW_TO_CHECK
    for usual_reach, hurdle in _RINGS:
        reach = usual_reach if share > _SPARSE else usual_reach * 3 // 2
        if not len(seeds):
            return []
        least = -np.inf if is_tiny else chance * (hurdle if reach < len(a) else _LAST_CHANCE)
        seeds = _check_ring(seeds, a, b, share, slice(seen, reach), least)
        seen = reach
        for hypothesis in known:  # refitting draws seeds that were merely near a map onto it
            seeds = seeds[~agree_with(hypothesis, seeds, a)]
        if seen >= len(a) or (len(seeds) and seeds.score[0] > chance + _CONVINCING):
            break
    best = np.arange(min(len(seeds), _GROWN_PER_BATCH))
    return _predictions(seeds[best], batch, seen) if len(best) else []


def agree_with(hypothesis: PointHypothesis, seeds: Seeds, a: Cloud) -> Mask:
    """Which seeds put their centre and its nearest neighbours where the map does."""
    if not len(seeds):
        return np.zeros(0, bool)
    probes = a.rings(seeds.members[0], _PROBES).T
    targets = as_points(seeds.at(a.offsets(probes, probes[:1])))
    return np.asarray(hypothesis.puts(a.points[probes], targets, seeds.density).all(0))


def _check_ring(
    seeds: Seeds, a: Cloud, b: Cloud, share: float, ranks: slice, least: float
) -> Seeds:
    """The best seeds, best first, after scoring and refitting on the neighbours of these ranks."""
    ring = np.ascontiguousarray(a.rings(seeds.members[0], ranks.stop)[:, ranks].T)
    offsets = a.offsets(ring, seeds.members[:1])
    predicted = seeds.at(offsets)
    nearest, density = b.snap(predicted, seeds.density)
    residuals = nearest - predicted
    variances = seeds.variance * (1 + seeds.leverage(offsets))
    odds = inlier_density(squared(residuals), variances, b.dimensions) * (
        share / b.per_volume(density)
    )
    ratios = odds + (1 - share)
    if ranks.start == 1:  # the points that a seed was made from are no evidence for it
        for member in seeds.members[1:]:
            used = ring == member
            odds[used], ratios[used] = 0, 1
    score = seeds.score + np.log(ratios).sum(0)
    best = np.flatnonzero(score > least)
    if not len(best):
        return seeds[best]
    best = best[np.argsort(-score[best])[: max(len(seeds) // _SURVIVING, _FEWEST_SURVIVORS)]]
    weights = odds.take(best, 1) / ratios.take(best, 1)
    survivors = replace(seeds, score=score)[best]
    return survivors.refitted(offsets.take(best, -1), residuals.take(best, -1), weights * weights)


def _predictions(seeds: Seeds, batch: SeedBatch, reach: int) -> list[PointPrediction]:
    # A part holds the likeliest points, so growth starts from all of it.
    rings = batch.a.rings(seeds.members[0], reach if batch.rows is None else len(batch.a)).T
    offsets = batch.a.offsets(rings, seeds.members[:1])
    predicted = as_points(seeds.at(offsets)).astype(float)
    variances = seeds.variance * (1 + np.abs(seeds.leverage(offsets))).astype(float)
    rows = rings if batch.rows is None else batch.rows[rings]
    return [
        PointPrediction(rows[:, i], predicted[:, i], variances[:, i]) for i in range(len(seeds))
    ]
