"""Which of a list of pairs agree on one map, when any of them may be a person's slip."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.model_choice import fit_or_choose, squared_lengths
from tiepoint.algorithms.transform import PARAMETERS, apply
from tiepoint.algorithms.uncertainty import map_leverage

_FALSE_ACCUSATIONS = 0.01  # expected number of sound pairs that are doubted, per list
_TRIPLES = 200  # with half the pairs wrong, all are spoilt once in 10¹¹ times
_JUDGES = 200  # pairs on which a triple's map is scored
_FEWEST_TO_DOUBT = 5  # with fewer, any one of the pairs could be the wrong one
_MANY = 200  # from here on, no single pair has the leverage to matter
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Consensus:
    model: Model
    matrix: Floats
    agreeing: Mask
    noise: float
    """The agreeing pairs' standard deviation per axis; 0 if the fit uses them up."""


def find_consensus(
    a: Floats, b: Floats, slack: float, start: tuple[Model, Floats] | None = None
) -> Consensus:
    """Fit the best half of the pairs, then admit each pair that it predicts.

    A pair within `slack` of the map always agrees. `start` is a model and map known to be right.
    """
    if len(a) < _FEWEST_TO_DOUBT:
        return _fitted(Model.AUTO, a, b, np.ones(len(a), bool))
    model = start[0] if start else Model.AUTO
    misses = _squared_misses(start[1], a, b) if start else _misses_of_best_triple(a, b)
    half = (len(a) + 4) // 2
    # The best half alone would understate the noise, so start from a few times its reach.
    reach = np.sqrt(np.partition(misses, half - 1)[half - 1]) * (2 if len(a) < _MANY else 4)
    found = _fitted(model, a, b, misses <= max(reach, slack) ** 2)
    for _ in range(_ROUNDS):
        agreeing = found.agreeing | _predicted_by(found, a, b, slack)
        if agreeing.sum() == found.agreeing.sum():
            break
        found = _fitted(model, a, b, agreeing)
    return found


def _squared_misses(matrix: Floats, a: Floats, b: Floats) -> Floats:
    return squared_lengths(apply(matrix, a) - b)


def _misses_of_best_triple(a: Floats, b: Floats) -> Floats:
    """Least median of squares over the affine maps through three pairs."""
    rng = np.random.default_rng(0)
    design = np.column_stack([(a - a.mean(0)) / (np.ptp(a, axis=0).max() or 1), np.ones(len(a))])
    judges = rng.permutation(len(a))[:_JUDGES]
    triples = judges[rng.random((_TRIPLES, len(judges))).argpartition(2)[:, :3]]
    maps = np.linalg.pinv(design[triples]) @ b[triples]
    misses = squared_lengths(design[judges] @ maps - b[judges])
    middle = (len(judges) + 4) // 2 - 1
    best = maps[np.partition(misses, middle)[:, middle].argmin()]
    return squared_lengths(design @ best - b)


def _fitted(model: Model, a: Floats, b: Floats, agreeing: Mask) -> Consensus:
    a, b = a[agreeing], b[agreeing]
    model, matrix = fit_or_choose(model, a, b)
    freedom = 2 * len(a) - PARAMETERS[model]
    noise = math.sqrt(_squared_misses(matrix, a, b).sum() / freedom) if freedom else 0.0
    return Consensus(model, matrix, agreeing, noise)


def _predicted_by(found: Consensus, a: Floats, b: Floats, slack: float) -> Mask:
    """An F test of each pair's miss against the noise and the map's own uncertainty there."""
    freedom = 2 * int(found.agreeing.sum()) - PARAMETERS[found.model]
    if freedom == 0:
        return np.ones(len(a), bool)
    limit = freedom * ((len(a) / _FALSE_ACCUSATIONS) ** (2 / freedom) - 1) * found.noise**2
    misses = _squared_misses(found.matrix, a, b)
    if len(a) < _MANY:
        misses /= 1 + map_leverage(found.model, found.matrix, a[found.agreeing], a)
    return misses <= max(limit, slack**2)
