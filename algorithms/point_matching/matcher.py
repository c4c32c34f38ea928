"""The entry point: from two tables of positions to a result."""

from contextlib import nullcontext
from dataclasses import replace

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.bursts import one_per_burst
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.growth import POOL
from tiepoint.algorithms.point_matching.local_check import FIRST_RING
from tiepoint.algorithms.point_matching.one_pass import match_once, outcome_of
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.remainder import match_unpaired_part, match_what_moved
from tiepoint.algorithms.point_matching.shared_part import on_shared_part
from tiepoint.algorithms.point_matching.spatial import sheets
from tiepoint.algorithms.point_matching.task import Effort, PointTask
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.threads import one_blas_thread

_DEFAULTS = Options()
_THREADED = 5000  # points
_STRONGEST = (40, 200)
_UNEQUAL = ((60, 250), (60, 1000), (30, 500), (40, 2000))  # for a field 4 to 50 times larger


def match_point_sets(
    a: Floats,
    b: Floats,
    options: Options = _DEFAULTS,
    *,
    strength_a: Floats | None = None,
    strength_b: Floats | None = None,
    effort: Effort = Effort.FULL,
    has_pixels: bool = False,
    progress: Progress = silent,
) -> Result:
    """Find the map from A to B, and the pairs, from positions alone.

    Args:
        a, b: Rows of (x, y), or both of (x, y, z). Rows with a missing value are never paired.
        options: The method (`levsort`, or any other for local LevSort), model and hints.
        strength_a, strength_b: One value a row; the strongest points are tried first.
        effort: How long to search before giving up. The verdict is as strict at every effort.
        has_pixels: Whether the caller goes on to images, which show defects and tears better.
        progress: Told the stage, often.

    Raises:
        InputError: A set has the wrong shape, or more points than the limit.
    """
    set_a, set_b = PointSet(a, strength_a, "A"), PointSet(b, strength_b, "B")
    if set_a.dimensions != set_b.dimensions:
        raise InputError("One set has a z and the other has none: give both, or neither.")
    task = PointTask(set_a, set_b, options, effort, options.guess, progress)
    attempts: list[Attempt] = []
    match = match_once if options.method == Method.LEVSORT else _match_coarse_to_fine
    # The matrices are so narrow that waking a second thread costs more than it saves.
    with one_blas_thread() if max(len(a), len(b)) > _THREADED else nullcontext():
        result = match(task, attempts)
        if not has_pixels and match is not match_once:
            result = match_unpaired_part(result, task, attempts) or result
            result = match_what_moved(result, task, attempts) or result
        if match is not match_once:
            result = on_shared_part(result, task, attempts, judges=not has_pixels) or result
    return replace(result, points_a=a, points_b=b, attempts=tuple(attempts))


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
    result = match_once(task, attempts)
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
    attempts.append(Attempt("Both thin sets face on", outcome_of(found)))
    if found.transform and sheets.shows_depth(found, a, b):
        guess = fit_or_choose(Model.AFFINE, a.given[found.pairs[:, 0]], b.given[found.pairs[:, 1]])
        return match_once(replace(task, guess=guess[1]), attempts)
    if found.transform or (a.is_flat() and b.is_flat()):
        return sheets.lifted(found, a, b, (sheet_a, sheet_b), task.options)
    return None


def _match_bursts(task: PointTask, attempts: list[Attempt]) -> Result | None:
    a, b = one_per_burst(task.a), one_per_burst(task.b)
    if a is task.a and b is task.b:
        return None
    result = match_once(replace(task, a=a, b=b, effort=min(task.effort, Effort.NORMAL)), [])
    attempts.append(Attempt("One point of each tight burst", outcome_of(result)))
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
            result = match_once(replace(task, a=a, b=b, effort=Effort.QUICK), [])
            stage = f"The strongest {len(a.cloud):,} points of A and {len(b.cloud):,} of B"
            attempts.append(Attempt(stage, outcome_of(result)))
            if result.verdict == Verdict.RELIABLE:
                return result
    return None
