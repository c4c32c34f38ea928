"""The entry point: from two tables of positions to a result."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, rms_length
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.leverage_sort import leverage_scores, pair_by_rank
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.bursts import one_per_burst
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.em import PointPrediction
from tiepoint.algorithms.point_matching.few_points import match_few
from tiepoint.algorithms.point_matching.growth import POOL
from tiepoint.algorithms.point_matching.known_pairs import PLAINLY
from tiepoint.algorithms.point_matching.local_check import FIRST_RING
from tiepoint.algorithms.point_matching.pairing import pair_up
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.remainder import remainder_of
from tiepoint.algorithms.point_matching.schedule import RIVAL_STAGES, SCHEDULE, run_schedule
from tiepoint.algorithms.point_matching.search import PointSearch
from tiepoint.algorithms.point_matching.spatial import sheets
from tiepoint.algorithms.point_matching.task import Effort, PointTask
from tiepoint.algorithms.point_matching.verdict import PointJudge
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.threads import one_blas_thread

_DEFAULTS = Options()
_THREADED = 5000  # points
_STRONGEST = (40, 200)
_UNEQUAL = ((60, 250), (60, 1000), (30, 500), (40, 2000))  # for a field 4 to 50 times larger
_CHECKED = 500  # of LevSort's pairs, that growth starts from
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
    has_pixels: bool = False,
    progress: Progress = silent,
) -> Result:
    """Find the map from A to B, and the pairs, from positions alone.

    Args:
        a, b: Rows of (x, y), or both of (x, y, z). Rows with a missing value are never paired.
        options: The method (`levsort`, or any other for local LevSort), model and known pairs.
        strength_a, strength_b: One value a row; the strongest points are tried first.
        effort: How long to search before giving up. The verdict is as strict at every effort.
        guess: A rough matrix to try first. Unlike known pairs, it never decides between rivals.
        has_pixels: Whether the caller goes on to images, which show defects and tears better.
        progress: Told the stage, often.

    Raises:
        InputError: A set has the wrong shape, or more points than the limit.
    """
    set_a, set_b = PointSet(a, strength_a, "A"), PointSet(b, strength_b, "B")
    if set_a.dimensions != set_b.dimensions:
        raise InputError("One set has a z and the other has none: give both, or neither.")
    guess = options.guess if guess is None else guess
    task = PointTask(set_a, set_b, options, effort, guess, progress)
    attempts: list[Attempt] = []
    match = _match if options.method == Method.LEVSORT else _match_coarse_to_fine
    # The matrices are so narrow that waking a second thread costs more than it saves.
    with one_blas_thread() if max(len(a), len(b)) > _THREADED else nullcontext():
        result = match(task, attempts)
        if not has_pixels and match is not _match:
            result = _match_remainder(result, task, attempts) or result
            result = _match_what_moved(result, task, attempts) or result
    return replace(result, points_a=a, points_b=b, attempts=tuple(attempts))


def _match(task: PointTask, attempts: list[Attempt]) -> Result:
    """One pass: propose, verify and refine, decide. The stages that run are added to `attempts`."""
    task.progress("Matching positions")
    judge = PointJudge(task)
    if refusal := judge.unsearchable():
        return refusal
    if min(len(task.a.cloud), len(task.b.cloud)) < group_size(task.a.cloud):
        attempts.append(Attempt("Every pairing of a few points", "none can be checked"))
        return match_few(judge, task.options)

    search, rival_stages = PointSearch(task.as_searched), RIVAL_STAGES[task.a.dimensions]
    stages = SCHEDULE[task.a.dimensions] + rival_stages
    # Degenerate seeds give infinities, which fail every check: cheaper than testing for each.
    with np.errstate(all="ignore"):
        if task.options.method == Method.LEVSORT:
            is_found, stages = search.hypotheses.verify(_by_levsort(search.task)), rival_stages
            attempts.append(Attempt("LevSort", "found a map" if is_found else "found no map"))
        attempts += run_schedule(search, stages)
    matches = []
    for hypothesis in search.hypotheses.candidates():
        task.progress("Pairing points")
        if match := pair_up(hypothesis, task):
            matches.append(match)
    return judge.decide(matches)


def _by_levsort(task: PointTask) -> PointPrediction:
    """LevSort as published: equally many of the strongest points, paired by rank of leverage."""
    a, b = task.a, task.b
    count = min(len(a.cloud), len(b.cloud))
    rows_a = a.strongest(count)
    from_a, from_b = a.cloud.points[rows_a], b.cloud.points[b.strongest(count)]
    scores_a, scores_b = (leverage_scores(points - points.mean(0)) for points in (from_a, from_b))
    rows = pair_by_rank(scores_a, scores_b)
    positions = apply(fit_or_choose(Model.AFFINE, from_a[rows], from_b)[1], from_a[rows])
    variance = rms_length(from_b - positions) ** 2 / a.dimensions + (1e-4 * b.cloud.spacing) ** 2
    checked = rows_a[rows[:_CHECKED]]
    return PointPrediction(checked, positions[:_CHECKED], np.full(len(checked), variance))


def _match_coarse_to_fine(task: PointTask, attempts: list[Attempt]) -> Result:
    """Some of the points first, if any stand out. Their map is then a guess for all."""
    if flat := _match_sheets(task, attempts):
        return flat
    for cloud in (task.a.cloud, task.b.cloud):
        if cloud.dimensions == 3 and 0 < len(cloud) <= POOL:  # both are asked for wide rings later
            cloud.tabulate(FIRST_RING)
    strong = _match_bursts(task, attempts) or _match_strongest(task, attempts)
    if strong:
        task = replace(task, effort=Effort.QUICK, guess=strong.matrix)
    result = _match(task, attempts)
    # The other points may drown the evidence.
    return strong if strong and result.verdict == Verdict.NO_MATCH else result


def _match_sheets(task: PointTask, attempts: list[Attempt]) -> Result | None:
    """Two thin sets in space, face on. If the pairs show depth too, they are the guess for it."""
    a, b = task.a, task.b
    if not (sheet_a := sheets.sheet_of(a)) or not (sheet_b := sheets.sheet_of(b)):
        return None
    options = sheets.face_on_options(task.options, sheet_a, sheet_b)
    face_on = replace(task, a=sheet_a.face, b=sheet_b.face, options=options, guess=None)
    found = _match_coarse_to_fine(face_on, [])
    attempts.append(Attempt("Both thin sets face on", _outcome(found)))
    if found.transform and sheets.shows_depth(found, a, b):
        guess = fit_or_choose(Model.AFFINE, a.given[found.pairs[:, 0]], b.given[found.pairs[:, 1]])
        return _match(replace(task, guess=guess[1]), attempts)
    if found.transform or (a.is_flat() and b.is_flat()):
        return sheets.lifted(found, a, b, (sheet_a, sheet_b), task.options)
    return None


def _match_bursts(task: PointTask, attempts: list[Attempt]) -> Result | None:
    a, b = one_per_burst(task.a), one_per_burst(task.b)
    if a is task.a and b is task.b:
        return None
    result = _match(replace(task, a=a, b=b, effort=min(task.effort, Effort.NORMAL)), [])
    attempts.append(Attempt("One point of each tight burst", _outcome(result)))
    return result if result.verdict in (Verdict.RELIABLE, Verdict.AMBIGUOUS) else None


def _match_strongest(task: PointTask, attempts: list[Attempt]) -> Result | None:
    """Strong keypoints are the likeliest to be in both sets, and at similar densities."""
    fewer, more = sorted((len(task.a.cloud), len(task.b.cloud)))
    if fewer < group_size(task.a.cloud) or (task.a.strength is None and task.b.strength is None):
        return None
    counts = [(count, count) for count in sorted({min(count, fewer) for count in _STRONGEST})]
    if task.effort > Effort.QUICK:  # if one field is a small part of the other, it has fewer
        counts += [both for few, many in _UNEQUAL for both in ((few, many), (many, few))]
    for count_a, count_b in counts:
        a, b = task.a.thinned(count_a), task.b.thinned(count_b)
        if len(a.cloud) + len(b.cloud) <= more:
            result = _match(replace(task, a=a, b=b, effort=Effort.QUICK), [])
            stage = f"The strongest {len(a.cloud):,} points of A and {len(b.cloud):,} of B"
            attempts.append(Attempt(stage, _outcome(result)))
            if result.verdict == Verdict.RELIABLE:
                return result
    return None


def _outcome(result: Result) -> str:
    return f"{result.verdict}, with {len(result.pairs):,} pairs" if result.transform else "no match"


def _match_remainder(result: Result, task: PointTask, attempts: list[Attempt]) -> Result | None:
    """A map is not the whole truth if another one holds where it pairs nothing."""
    if result.verdict != Verdict.RELIABLE or not (rest := remainder_of(result, task)):
        return None
    other = _match(rest, [])
    attempts.append(Attempt("The part of the overlap that has no pairs", _outcome(other)))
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


def _match_what_moved(result: Result, task: PointTask, attempts: list[Attempt]) -> Result | None:
    """Hot pixels have the very same coordinates in both sets. Prefer a map of the other points."""
    a, b = task.a, task.b
    for still in () if task.known else (result, *result.rivals):
        rows_a, rows_b = still.pairs[:: 1 + len(still.pairs) // 100].T
        gaps = np.abs(a.given[rows_a] - b.given[rows_b]).max(1, initial=0)
        if len(gaps) < group_size(a.cloud) or np.mean(gaps < _UNMOVED * b.spacing) < _MOSTLY:
            continue
        rest = replace(task, a=a.without(still.pairs[:, 0]), b=b.without(still.pairs[:, 1]))
        moved = _match(replace(rest, effort=min(task.effort, Effort.NORMAL), guess=None), [])
        attempts.append(Attempt("Without the points that did not move", _outcome(moved)))
        if moved.verdict == Verdict.RELIABLE:
            note = f"; {len(still.pairs):,} points that did not move at all were set aside."
            return replace(moved, reason=moved.reason.removesuffix(".") + note)
    return None
