"""The part of the overlap in which a map pairs nothing, although both sets have points there."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Indices, Mask, squared_lengths
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.cloud import CLOSE
from tiepoint.algorithms.point_matching.evidence import INSIDE
from tiepoint.algorithms.point_matching.growth import POOL
from tiepoint.algorithms.point_matching.local_check import FIRST_RING
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.task import Effort, PointTask
from tiepoint.algorithms.result import Result

_CHANCE = 1e-3  # that outliers alone leave a whole neighbourhood without a pair
_SMALLEST = 5  # points in a neighbourhood
_BEYOND_CHANCE = 4  # times as many such neighbourhoods


def remainder_of(result: Result, task: PointTask) -> PointTask | None:
    """The task of matching that part by itself, or a sample of it. None if there is none."""
    assert result.transform
    a, b, sample = task.a, task.b, task.a.cloud.shuffled[:POOL]
    paired_a = _paired(a, result.pairs[:, 0])
    if not len(inliers := sample[paired_a[sample]]):
        return None
    share = np.clip(paired_a[a.cloud.rings(inliers, CLOSE + 1)[:, 1:]].mean(), 0.1, 0.9)
    ring = int(np.clip(np.log(_CHANCE) / np.log(1 - share), _SMALLEST, FIRST_RING))
    fewest = 1 + _BEYOND_CHANCE * len(inliers) / share * (1 - share) ** ring
    alone = sample[~paired_a[sample]]
    if len(stranded := alone[~paired_a[a.cloud.rings(alone, ring)].any(1)]) <= fewest:
        return None

    images = b.to_cloud(result.transform(a.from_cloud(a.cloud.points[stranded])))
    paired_b, near = _paired(b, result.pairs[:, 1]), b.cloud.nearest(np.nan_to_num(images), ring)
    gaps = squared_lengths(b.cloud.points[near[:, 0]] - images) * b.cloud.density(near[:, 0])
    if len(in_both := np.flatnonzero((gaps < INSIDE) & ~paired_b[near].any(1))) <= fewest:
        return None

    width = min(FIRST_RING * len(a.cloud) // len(sample), POOL)
    chosen = in_both[: POOL // width]
    rest_a, rest_b = (
        a.cloud.rings(stranded[chosen], width),
        b.cloud.nearest(images[chosen], 3 * width),
    )
    return replace(
        task,
        a=a.only(np.unique(rest_a[~paired_a[rest_a]])),
        b=b.only(np.unique(rest_b[~paired_b[rest_b]])),
        options=Options(mirror=task.options.mirror),
        effort=Effort.QUICK,
        guess=result.matrix,
    )


def _paired(points: PointSet, rows: Indices) -> Mask:
    """For each point of the cloud, whether it is at one of the caller's rows."""
    is_listed, is_paired = np.zeros(len(points.given), bool), np.zeros(len(points.cloud), bool)
    is_listed[rows] = True
    is_paired[points.places[is_listed[points.rows]]] = True
    return is_paired
