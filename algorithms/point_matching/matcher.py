"""The entry point: from two tables of positions to a result."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.constellations import SIZE
from tiepoint.algorithms.point_matching.few_points import match_few
from tiepoint.algorithms.point_matching.hints import Clicks, near_guess
from tiepoint.algorithms.point_matching.ladder import Effort, Ladder
from tiepoint.algorithms.point_matching.pairing import Pairing, pair_up
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.search import Search
from tiepoint.algorithms.point_matching.verdict import Judge
from tiepoint.algorithms.point_matching.whole_sets import start_by_levsort
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result

_DEFAULTS = Options()
_HARD_TO_PROVE = 10  # points, below which even a right map may fall short of a proof
_PLAUSIBLE = 3.0  # log false alarms
_MAPS_THROUGH_A_CLICK = 8  # a square lattice's turns and mirrors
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
    progress("Matching positions")
    set_a, set_b = PointSet(a, strength_a, "A"), PointSet(b, strength_b, "B")
    clicks = Clicks(options.known_pairs, set_a, set_b) if len(options.known_pairs) else None
    by_levsort = options.method == Method.LEVSORT
    judge = Judge(set_a, set_b, "levsort" if by_levsort else "positions", clicks)
    if early := _without_search(judge, options):
        return early

    search = Search(set_a.cloud, set_b.cloud, progress)
    # Degenerate seeds give infinities, which fail every check: cheaper than testing for each.
    with np.errstate(all="ignore"):
        if by_levsort:
            search.try_start(start_by_levsort(set_a, set_b))
        else:
            _search(search, judge, options.model, effort, guess)
        search.look_for_repeats()
    progress("Pairing points")
    proven = [p for growth in search.found if (p := pair_up(growth, set_a, set_b, options.model))]
    if not proven:
        return _unproven(search, judge, options.model)

    still = next((pairing for pairing in proven if _is_unmoved(pairing, judge)), None)
    if still and not clicks and not by_levsort:
        rest_a, rest_b = a.astype(float), b.astype(float)
        rest_a[still.pairs[:, 0]] = rest_b[still.pairs[:, 1]] = np.nan
        moved = match_point_sets(
            rest_a, rest_b, options, effort=min(effort, Effort.NORMAL), progress=progress
        )
        if moved.verdict == Verdict.RELIABLE:
            note = f"; {len(still.pairs):,} points that did not move at all were set aside."
            return replace(moved, points_a=a, points_b=b, reason=moved.reason[:-1] + note)
    return judge.decide(proven)


def _without_search(judge: Judge, options: Options) -> Result | None:
    sides = judge.a, judge.b
    for side in sides:
        if not len(side.cloud):
            return judge.refusal(f"{side.name} has no usable points.")
    if min(len(side.cloud) for side in sides) < SIZE:
        return match_few(judge, options)
    for side in sides:
        if side.is_collinear():
            return judge.refusal(
                f"The points of {side.name} lie on one line, which fixes no map of the plane: "
                "add points off that line."
            )
    return None


def _search(
    search: Search, judge: Judge, model: Model, effort: Effort, guess: Floats | None
) -> None:
    """Follow the caller's hints, then climb the ladder: a hint may be wrong, or have rivals."""
    ladder = Ladder(judge.a, judge.b, effort)
    if judge.clicks:
        search.try_until_found(judge.clicks.along_plain_map())
        if len(judge.clicks.at_a) < 3 or not search.found:
            search.try_until_found(judge.clicks.pivoting(), _MAPS_THROUGH_A_CLICK)
    if guess is not None:
        search.try_until_found(near_guess(guess, judge.a, judge.b))
    if model == Model.TRANSLATION:
        search.try_until_found(ladder.unturned())
    search.climb(ladder)


def _unproven(search: Search, judge: Judge, model: Model) -> Result:
    closest, fewest = search.closest, min(len(search.a), len(search.b))
    if closest and fewest < _HARD_TO_PROVE and closest.log_false_alarms < _PLAUSIBLE:
        pairing = pair_up(closest, judge.a, judge.b, model)
        if pairing and pairing.fits_model:
            reason = f"{len(pairing.pairs)} pairs agree on this map, too few to rule out chance."
            return judge.result(pairing, Verdict.UNVERIFIED, reason)
    if judge.route == "levsort":
        return judge.refusal(
            "Sorting the leverage scores does not pair these sets, as it needs the same points in "
            "both, next to no noise and no ties: choose clustering or auto."
        )
    return judge.refusal(
        f"No map pairs the {len(search.a):,} points of A with the {len(search.b):,} of B better "
        "than chance would: if they do overlap, place two or three pairs by hand."
    )


def _is_unmoved(pairing: Pairing, judge: Judge) -> bool:
    """Whether the pairs have the very same coordinates in both sets, as hot pixels do."""
    rows_a, rows_b = pairing.pairs[:: 1 + len(pairing.pairs) // 100].T
    gaps = np.abs(judge.a.given[rows_a] - judge.b.given[rows_b]).max(1)
    return bool((gaps < _UNMOVED * judge.b.cloud.spacing * judge.b.size).mean() > 0.8)
