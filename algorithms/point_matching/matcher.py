"""The entry point: from two tables of positions to a result."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.job import Job
from tiepoint.algorithms.point_matching.ladder import Effort
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.threads import one_blas_thread

_DEFAULTS = Options()
_THREADED = 5000  # points
_STRONGEST = (40, 200)
_UNEQUAL = ((60, 250), (60, 1000), (30, 500), (40, 2000))  # for a field 4 to 50 times larger
_MOSTLY = 0.8
_UNMOVED = 2e-3  # spacings; two measurements of a real point differ by more


def match_point_sets(
    a: Floats,
    b: Floats,
    options: Options = _DEFAULTS,
    *,
    strength_a: Floats | None = None,
    strength_b: Floats | None = None,
    effort: Effort = Effort.FULL,
    guess: Floats | None = None,
    progress: Progress = silent,
) -> Result:
    """Find the map from A to B, and the pairs, from positions alone.

    Args:
        a, b: n×2 and m×2 rows of (x, y). Rows with a missing value are never paired.
        options: The method (`levsort`, or any other for local LevSort), model and known pairs.
        strength_a, strength_b: One value a row; the strongest points are tried first.
        effort: How long to search before giving up. The verdict is as strict at every effort.
        guess: A rough 3×3 map to try first. Unlike known pairs, it never decides between rivals.
        progress: Told the stage, often.

    Raises:
        InputError: A set has the wrong shape, or more points than the limit.
    """
    set_a, set_b = PointSet(a, strength_a, "A"), PointSet(b, strength_b, "B")
    # The matrices are so narrow that waking a second thread costs more than it saves.
    is_threaded = max(len(a), len(b)) > _THREADED
    with one_blas_thread() if is_threaded else nullcontext():
        result = _match_in_stages(set_a, set_b, Job(options, effort, guess, progress))
    return replace(result, points_a=a, points_b=b)


def _match_in_stages(set_a: PointSet, set_b: PointSet, job: Job) -> Result:
    options = job.options
    if options.method == Method.LEVSORT:
        return job.match(set_a, set_b)
    strong = _match_strongest(set_a, set_b, job)
    if strong:
        job = replace(job, effort=Effort.QUICK, guess=strong.matrix)
    result = job.match(set_a, set_b)
    if strong and result.verdict == Verdict.NO_MATCH:  # the weak points drown the proof
        result = strong
    if not len(options.known_pairs):
        result = _match_what_moved(result, set_a, set_b, job) or result
    return result


def _match_strongest(a: PointSet, b: PointSet, job: Job) -> Result | None:
    """Strong keypoints are the likeliest to be in both sets, and at similar densities."""
    fewer, more = sorted((len(a.cloud), len(b.cloud)))
    if fewer < SIZE or (a.strength is None and b.strength is None):
        return None
    counts = [(count, count) for count in sorted({min(count, fewer) for count in _STRONGEST})]
    if job.effort > Effort.QUICK:  # if one field is a small part of the other, it has fewer
        counts += [both for few, many in _UNEQUAL for both in ((few, many), (many, few))]
    for count_a, count_b in counts:
        thin_a, thin_b = a.thinned(count_a), b.thinned(count_b)
        if len(thin_a.cloud) + len(thin_b.cloud) <= more:
            result = replace(job, effort=Effort.QUICK).match(thin_a, thin_b)
            if result.verdict == Verdict.RELIABLE:
                return result
    return None


def _match_what_moved(result: Result, a: PointSet, b: PointSet, job: Job) -> Result | None:
    """Hot pixels have the very same coordinates in both sets. Prefer a map of the other points."""
    for still in (result, *result.rivals):
        rows_a, rows_b = still.pairs[:: 1 + len(still.pairs) // 100].T
        gaps = np.abs(a.given[rows_a] - b.given[rows_b]).max(1, initial=0)
        if len(gaps) < SIZE or np.mean(gaps < _UNMOVED * b.cloud.spacing * b.size) < _MOSTLY:
            continue
        rest = a.without(still.pairs[:, 0]), b.without(still.pairs[:, 1])
        moved = replace(job, effort=min(job.effort, Effort.NORMAL), guess=None).match(*rest)
        if moved.verdict == Verdict.RELIABLE:
            note = f"; {len(still.pairs):,} points that did not move at all were set aside."
            return replace(moved, reason=moved.reason.removesuffix(".") + note)
    return None
