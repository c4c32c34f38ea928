"""The clustering matrix of a grown map over all the points, and the model of its pairs."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, rms_length
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.clustering_matrix import expectation, irls_weights
from tiepoint.algorithms.elastic.fitting import fit_elastic
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import choose_model, fit_or_choose
from tiepoint.algorithms.point_matching.bending import ElasticHypothesis
from tiepoint.algorithms.point_matching.cloud import CLOSE
from tiepoint.algorithms.point_matching.growth import PointHypothesis
from tiepoint.algorithms.point_matching.task import PointTask
from tiepoint.algorithms.transform import Projective, Transform

_CANDIDATES = 2  # rows of A that each row of B chooses between
_FARTHEST = 8.0  # standard deviations
_ROUNDS = 4
_ENOUGH_TO_CHOOSE = 20_000
_TOLERATED = 1.5  # times the pairs' scatter, by which a forced model's map may be off


@dataclass(frozen=True, eq=False)
class PointMatch:
    """A hypothesis carried over to all the points, with the map through its pairs."""

    hypothesis: PointHypothesis
    """In the direction of the search. All else is from A to B."""
    pairs: Indices
    """k×2, in the caller's rows."""
    probabilities: Floats
    model: Model
    transform: Transform
    supported: Model
    """The model that the pairs would choose, if `model` was forced."""
    misfit: float
    """The RMS distance between the two models' maps, in B's units."""
    fits_model: bool
    leverages: Floats | None = None


def pair_up(hypothesis: PointHypothesis, task: PointTask) -> PointMatch | None:
    """All the pairs of a grown map, and the map of the wanted model through them."""
    a, b, options = task.a, task.b, task.options
    pairs, probabilities, squares = _assign(hypothesis, task)
    if len(pairs) <= a.dimensions:
        return None
    from_a, from_b = a.given.take(pairs[:, 0], 0), b.given.take(pairs[:, 1], 0)
    wanted, is_bent = options.model, isinstance(hypothesis, ElasticHypothesis)
    if wanted == Model.ELASTIC or (wanted == Model.AUTO and is_bent):
        # The pairs of one point of A share its error, and so its weight.
        shares = probabilities / np.bincount(pairs[:, 0])[pairs[:, 0]]
        irls = irls_weights(squares, hypothesis.variance, a.dimensions)
        fit = fit_elastic(
            from_a, from_b, probabilities=shares, irls=irls, stiffness=options.stiffness
        )
        model = Model.ELASTIC
        return PointMatch(
            hypothesis, pairs, probabilities, model, fit.transform, model, 0.0, True, fit.leverages
        )
    step = 1 + len(pairs) // _ENOUGH_TO_CHOOSE
    some_a, some_b = from_a[::step], from_b[::step]
    supported, free = choose_model(some_a, some_b, probabilities[::step])
    if wanted == Model.AUTO and step == 1:
        return PointMatch(
            hypothesis, pairs, probabilities, supported, Projective(free), supported, 0.0, True
        )
    model = supported if wanted == Model.AUTO else wanted
    model, matrix = fit_or_choose(model, from_a, from_b, probabilities)
    misfit = rms_length(apply(matrix, some_a) - apply(free, some_a))
    scatter = rms_length(some_b - apply(free, some_a))
    fits = misfit <= _TOLERATED * max(scatter, hypothesis.noise**0.5 * b.spacing)
    return PointMatch(
        hypothesis, pairs, probabilities, model, Projective(matrix), supported, misfit, fits
    )


def _assign(hypothesis: PointHypothesis, task: PointTask) -> tuple[Indices, Floats, Floats]:
    """Let each row of B pick a row of A, or none. Gives the pairs' chances and squared misses."""
    a, b, searched = task.a, task.b, task.as_searched
    sides = (
        hypothesis.reach(searched.a.cloud.points),
        (np.arange(len(searched.b.cloud)), searched.b.cloud.points),
    )
    (places_a, at_a), (places_b, at_b) = sides[::-1] if task.is_reversed else sides
    variance = hypothesis.variance * (1 + 4 / len(hypothesis.rows))
    is_bent = isinstance(hypothesis, ElasticHypothesis)
    reach = max(_FARTHEST * variance**0.5, is_bent * hypothesis.density**-0.5)
    distances, picks = nearest_rows(at_a, at_b, _CANDIDATES, reach)
    near_one = np.flatnonzero(np.isfinite(distances[:, 0]))
    squares, picks = distances.take(near_one, 0) ** 2, picks[near_one, 0]
    chances = _chances(hypothesis, squares, variance, picks)
    if is_bent:  # beside a tear or a crease, all the true pairs miss by more
        places = at_b[near_one]
        near = nearest_rows(places, places, min(CLOSE + 1, len(places)))[1][:, 1:]
        for _ in range(_ROUNDS):
            misses = (chances * squares[:, 0])[near].sum(1) / b.dimensions
            local = np.maximum((misses + variance) / (chances[near].sum(1) + 1), variance)
            chances = _chances(hypothesis, squares, local[:, None], picks)

    likely, claims = np.flatnonzero(chances > 0.5), np.full(len(b.cloud), -1)
    claims[places_b[near_one[likely]]] = likely
    by_row = np.full(len(b.given), -1)
    by_row[b.rows] = claims[b.places]
    rows_b = np.flatnonzero(by_row >= 0)
    kept = by_row[rows_b]
    pairs = np.column_stack([a.row_of(places_a[picks[kept]]), rows_b])
    return pairs, chances[kept], squares[kept, 0]


def _chances(
    hypothesis: PointHypothesis, squares: Floats, variance: float | Floats, picks: Indices
) -> Floats:
    """A second claim on a row of A is only as likely as repeats turn out to be in these sets."""
    share, dimensions = hypothesis.share, len(hypothesis.centre)
    clutter = hypothesis.density ** (dimensions / 2)
    chances = expectation(squares, variance, share, clutter, dimensions)[0][:, 0]
    best = np.zeros(picks.max(initial=0) + 1)
    np.maximum.at(best, picks, chances)
    seconds = np.flatnonzero(chances < best[picks])
    claims, firsts = chances[seconds], float(best.sum())
    for _ in range(_ROUNDS):
        prior = min((chances[seconds].sum() + 0.1) / (firsts + 1) / share, 1)
        chances[seconds] = prior * claims / (prior * claims + 1 - claims)
    return chances
