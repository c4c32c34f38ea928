"""One pass over two sets: propose, verify and refine, decide."""

import numpy as np

from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.leverage_sort import leverage_scores, pair_by_rank
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.em import PointPrediction
from tiepoint.algorithms.point_matching.few_points import match_few
from tiepoint.algorithms.point_matching.pairing import pair_up
from tiepoint.algorithms.point_matching.schedule import RIVAL_STAGES, SCHEDULE, run_schedule
from tiepoint.algorithms.point_matching.search import PointSearch
from tiepoint.algorithms.point_matching.task import PointTask
from tiepoint.algorithms.point_matching.verdict import PointJudge
from tiepoint.algorithms.result import Attempt, Result

_CHECKED = 500  # of LevSort's pairs, that growth starts from


def match_once(task: PointTask, attempts: list[Attempt]) -> Result:
    """The stages that run are added to `attempts`."""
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


def outcome_of(result: Result) -> str:
    return f"{result.verdict}, with {len(result.pairs):,} pairs" if result.transform else "no match"
