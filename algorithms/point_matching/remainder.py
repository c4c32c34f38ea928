"""The points that a map leaves are matched by themselves, in case it is not the whole truth."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, rms_length, squared_lengths
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.cloud import CLOSE
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.evidence import INSIDE
from tiepoint.algorithms.point_matching.growth import POOL
from tiepoint.algorithms.point_matching.known_pairs import PLAINLY
from tiepoint.algorithms.point_matching.local_check import FIRST_RING
from tiepoint.algorithms.point_matching.one_pass import match_once, outcome_of
from tiepoint.algorithms.point_matching.task import Effort, PointTask
from tiepoint.algorithms.result import Attempt, Result

_CHANCE = 1e-3  # that outliers alone leave a whole neighbourhood without a pair
_SMALLEST = 5  # points in a neighbourhood
_BEYOND_CHANCE = 4  # times as many such neighbourhoods
_FARTHER = 3  # times as many points of B, as the part may have moved
_MOSTLY = 0.8
_UNMOVED = 2e-3  # spacings; two measurements of a real point differ by more


def match_unpaired_part(result: Result, task: PointTask, attempts: list[Attempt]) -> Result | None:
    """A map is not the whole truth if another one holds where it pairs nothing."""
    if result.verdict != Verdict.RELIABLE or not (rest := _unpaired_part(result, task)):
        return None
    other = match_once(rest, [])
    attempts.append(Attempt("The part of the overlap that has no pairs", outcome_of(other)))
    if other.verdict not in (Verdict.RELIABLE, Verdict.AMBIGUOUS):
        return None
    if not _suit_only(np.hstack([other.matched_a, other.matched_b]), other, result):
        return None
    if task.known and _suit_only(task.options.known_pairs, result, other):
        return None
    reason = (
        f"{len(result.pairs):,} pairs agree on this map, but part of the overlap follows another, "
        "as beyond a tear: mark a region to match one part."
    )
    rival = replace(
        other,
        verdict=Verdict.AMBIGUOUS,
        reason=f"{len(other.pairs):,} pairs agree on this map, in one part of the overlap.",
        points_a=result.points_a,
        points_b=result.points_b,
        rivals=(),
    )
    return replace(result, verdict=Verdict.AMBIGUOUS, reason=reason, rivals=(rival,))


def _suit_only(pairs: Floats, first: Result, second: Result) -> bool:
    near, far = (rms_length(each.residuals_of(*np.hsplit(pairs, 2))) for each in (first, second))
    return PLAINLY * near < far


def match_what_moved(result: Result, task: PointTask, attempts: list[Attempt]) -> Result | None:
    """Hot pixels have the very same coordinates in both sets. Prefer a map of the other points."""
    a, b = task.a, task.b
    for still in () if task.known else (result, *result.rivals):
        rows_a, rows_b = still.pairs[:: 1 + len(still.pairs) // 100].T
        gaps = np.abs(a.given[rows_a] - b.given[rows_b]).max(1, initial=0)
        if len(gaps) < group_size(a.cloud) or np.mean(gaps < _UNMOVED * b.spacing) < _MOSTLY:
            continue
        rest = replace(task, a=a.without(still.pairs[:, 0]), b=b.without(still.pairs[:, 1]))
        moved = match_once(replace(rest, effort=min(task.effort, Effort.NORMAL), guess=None), [])
        attempts.append(Attempt("Without the points that did not move", outcome_of(moved)))
        if moved.verdict == Verdict.RELIABLE:
            note = f"; {len(still.pairs):,} points that did not move at all were set aside."
            return replace(moved, reason=moved.reason.removesuffix(".") + note)
    return None


def _unpaired_part(result: Result, task: PointTask) -> PointTask | None:
    """Where both sets have points but the map pairs none: the task of matching a sample of them."""
    assert result.transform
    a, b, sample = task.a, task.b, task.a.cloud.shuffled[:POOL]
    paired_a = a.are_among(result.pairs[:, 0])
    if not len(inliers := sample[paired_a[sample]]):
        return None
    share = np.clip(paired_a[a.cloud.rings(inliers, CLOSE + 1)[:, 1:]].mean(), 0.1, 0.9)
    ring = int(np.clip(np.log(_CHANCE) / np.log(1 - share), _SMALLEST, FIRST_RING))
    fewest = 1 + _BEYOND_CHANCE * len(inliers) / share * (1 - share) ** ring
    alone = sample[~paired_a[sample]]
    if len(stranded := alone[~paired_a[a.cloud.rings(alone, ring)].any(1)]) <= fewest:
        return None

    images = b.to_cloud(result.transform(a.from_cloud(a.cloud.points[stranded])))
    paired_b, near = b.are_among(result.pairs[:, 1]), b.cloud.nearest(np.nan_to_num(images), ring)
    gaps = squared_lengths(b.cloud.points[near[:, 0]] - images) * b.cloud.density(near[:, 0])
    if len(in_both := np.flatnonzero((gaps < INSIDE) & ~paired_b[near].any(1))) <= fewest:
        return None

    # In a large set, each point of the sample stands for many.
    width = min(FIRST_RING * len(a.cloud) // len(sample), POOL)
    chosen = in_both[: POOL // width]
    rest_a = a.cloud.rings(stranded[chosen], width)
    rest_b = b.cloud.nearest(images[chosen], _FARTHER * width)
    return replace(
        task,
        a=a.only(np.unique(rest_a[~paired_a[rest_a]])),
        b=b.only(np.unique(rest_b[~paired_b[rest_b]])),
        options=Options(mirror=task.options.mirror),
        effort=Effort.QUICK,
        guess=result.matrix,
    )
