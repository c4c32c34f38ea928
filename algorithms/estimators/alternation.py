"""Local search for Y = D·A·X: assign rows, fit X by least squares, and repeat."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.regression import least_squares
from tiepoint.algorithms.tables import EPSILON

_MAX_ROUNDS = 30
_SETTLED = 1e-3  # the share of the cost that a round must save for another to follow
_CLEAR_ODDS = 100

Assign = Callable[[Floats, Floats], Indices]
"""Given A·X and Y, the row of A for each row of Y."""


class Fit(NamedTuple):
    cost: float
    rows: Indices
    coefficients: Floats


def assign_nearest(predicted: Floats, y: Floats) -> Indices:
    return nearest_rows(predicted, y)[1]


def _fit_rows(a: Floats, y: Floats, rows: Indices) -> Fit:
    chosen = a[rows]
    coefficients = least_squares(chosen, y)[0]
    return Fit(float(np.square(y - chosen @ coefficients).sum()), rows, coefficients)


def alternate(a: Floats, y: Floats, start: Floats, assign: Assign, progress: Progress) -> Fit:
    """Descend from the coefficients `start` until the fit stops improving."""
    best = _fit_rows(a, y, assign(*_within_reach(a, start, y)))
    for _ in range(_MAX_ROUNDS):
        progress("Refining the pairing")
        fit = _fit_rows(a, y, assign(*_within_reach(a, best.coefficients, y)))
        if fit.cost >= (1 - _SETTLED) * best.cost:
            return fit if fit.cost < best.cost else best
        best = fit
    return best


def clear_rows(a: Floats, y: Floats, rows: Indices, coefficients: Floats) -> Mask:
    """The rows of Y whose partner is 100 times likelier than any other row of A, given the map.

    Unrelated tables also fit closely once their rows may move, but few of those rows are clear.
    """
    predicted, seen = _within_reach(a, coefficients, y)
    own = np.square(seen - predicted[rows]).sum(axis=1)
    freedom = max(len(y) - a.shape[1], 1) * seen.shape[1]
    variance = own.sum() / freedom + EPSILON * np.var(predicted, axis=0).max()
    distances, nearest = nearest_rows(predicted, seen, 2)
    rival = np.where(nearest[:, 0] == rows, distances[:, 1], distances[:, 0])
    is_clear: Mask = np.square(rival) - own > 2 * variance * np.log(_CLEAR_ODDS)
    return is_clear


def _within_reach(a: Floats, coefficients: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A·X and Y in the d directions that X reaches; the others cannot favour one row of A."""
    if y.shape[1] <= a.shape[1]:
        return a @ coefficients, y
    axes = np.linalg.qr(coefficients.T).Q
    return a @ (coefficients @ axes), y @ axes
