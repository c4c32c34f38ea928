"""Two sets may share one part alone. Around it points meet by chance, and pull the map far off."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.point_matching.evidence import INSIDE, evidence_for, log_maps
from tiepoint.algorithms.point_matching.growth import POOL
from tiepoint.algorithms.point_matching.one_pass import match_once, outcome_of
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.task import Effort, PointTask
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import Transform

_FEWEST = 16  # pairs
_ALL_OVER = 0.7  # share of the smaller set
_STEPS = 3
_CLUSTERED = 12.0  # log likelihood ratio
_MARGIN = 1.25  # times the ellipse's radius, for the corners of a part of another shape
_BEYOND_FITTING = 10.0  # evidence; a map that is fitted to pairs of chance gets up to 7
_MOST = 0.6  # share of the overlap's points


class _Part(NamedTuple):
    points: PointSet
    matrix: Floats
    around: float
    """The share of the overlap's points that lie outside it."""


def on_shared_part(
    result: Result, task: PointTask, attempts: list[Attempt], judges: bool
) -> Result | None:
    """The match of that part by itself. If it `judges`, a lesser part is not vouched for."""
    is_sparse = _FEWEST <= len(result.pairs) < _ALL_OVER * min(len(task.a.cloud), len(task.b.cloud))
    if not (result.transform and result.verdict == Verdict.RELIABLE and is_sparse):
        return None
    pairs, there = result.pairs, result.transform
    if task.is_reversed:  # so that A to B and B to A find the same part
        pairs, there = pairs[:, ::-1], there.inverse
    if not (part := _only_part(task.as_searched, pairs[pairs[:, 0].argsort()], there)):
        return None
    if task.is_reversed:
        narrowed = replace(task, b=part.points, guess=np.linalg.inv(part.matrix))
    else:
        narrowed = replace(task, a=part.points, guess=part.matrix)
    alone = match_once(replace(narrowed, effort=Effort.QUICK), [])
    attempts.append(Attempt("The part that holds the pairs, by itself", outcome_of(alone)))
    is_lesser = judges and not task.known and part.around > _MOST
    if alone.transform and not (is_lesser and alone.verdict == Verdict.RELIABLE):
        return alone
    best = alone if alone.transform else result
    reason = (
        f"{len(best.pairs):,} pairs agree on one part, but the {part.around:.0%} of the overlap "
        "around it matches nothing: place a pair, or mark that part as a region."
    )
    return replace(best, verdict=Verdict.UNVERIFIED, reason=reason)


def _only_part(task: PointTask, pairs: Indices, there: Transform) -> _Part | None:
    """The ellipse of A in which the pairs crowd, if the map is no better than chance outside."""
    a, b = task.a, task.b
    rows_a, rows_b = pairs[:: 1 + len(pairs) // POOL].T
    from_a, from_b = a.given[rows_a], b.given[rows_b]
    central = np.argsort(squared_lengths(from_a - np.median(from_a, axis=0)))[: len(rows_a) // 2]
    matrix = fit_or_choose(Model.AFFINE, from_a[central], from_b[central])[1]
    sample = a.cloud.shuffled[:POOL]
    partners, squares = _nearest(task, a.mapped(sample, matrix, b))
    overlap = sample[squares * b.cloud.density(partners) < INSIDE]
    at, is_paired = a.cloud.points[overlap], a.are_among(pairs[:, 0])[overlap]
    paired, core = a.to_cloud(from_a), central
    for _ in range(_STEPS):  # each ellipse's pairs give the next a better shape
        among = paired[core]
        rim = _MARGIN * _scan(radii := _mahalanobis(at, among), is_paired)
        core = np.flatnonzero(_mahalanobis(paired, among) <= rim)
        if not len(around := overlap[radii > rim]) or len(core) < _FEWEST // 2:
            return None
    if _holds(there, task, around):
        return None
    inside = np.flatnonzero(_mahalanobis(a.cloud.points, among) <= rim)
    # Counting pairs gives its size far more steadily than the ellipse does.
    share = is_paired.mean() / is_paired[radii <= np.median(radii[is_paired])].mean()
    return _Part(a.only(inside), matrix, 1 - share)


def _mahalanobis(points: Floats, among: Floats) -> Floats:
    offsets, precision = points - among.mean(0), np.linalg.pinv(np.cov(among.T), hermitian=True)
    return np.asarray(np.sqrt(np.abs(np.vecdot(offsets @ precision, offsets))))


def _scan(radii: Floats, is_paired: Mask) -> float:
    """Kulldorff's scan statistic: the radius within which pairs crowd, or infinity."""

    def log_likelihood(hits: Floats, trials: Floats) -> Floats:
        misses = trials - hits
        return np.asarray(xlogy(hits, hits) + xlogy(misses, misses) - xlogy(trials, trials))

    if not is_paired.any():
        return np.inf
    order = np.argsort(radii)
    hits, trials = is_paired[order].cumsum(), np.arange(1.0, len(order) + 1)
    split = log_likelihood(hits, trials) + log_likelihood(hits[-1] - hits, trials[-1] - trials)
    gains = (split - split[-1]) * (hits / trials > is_paired.mean())
    return float(radii[order[gains.argmax()]]) if gains.max() > _CLUSTERED else np.inf


def _holds(there: Transform, task: PointTask, places: Indices) -> bool:
    """Whether the map beats chance at these points of A. It was not sought among them."""
    a, b, terms = task.a, task.b, task.a.dimensions + 1
    images = b.to_cloud(there(a.from_cloud(a.cloud.points[places])))
    evidence = evidence_for(a.cloud, b.cloud, places, *_nearest(task, images), terms)
    return evidence + log_maps(a.cloud, b.cloud, terms) > _BEYOND_FITTING


def _nearest(task: PointTask, images: Floats) -> tuple[Indices, Floats]:
    """For positions in B's cloud: the nearest points, and the squared distances."""
    partners = task.b.cloud.nearest(images := np.nan_to_num(images), 1)[:, 0]
    return partners, squared_lengths(task.b.cloud.points[partners] - images)
