"""The simplest model that a list of pairs supports."""

import math
from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit, flat_models
from tiepoint.algorithms.matrices import apply

_HURDLE = 6.0  # with the price per parameter, noise alone wins under 1 time in 200
_LEAST_PRICE = 2.3
_ROUNDING = 1e-13  # share of the coordinates' size below which residuals are arithmetic, not data
_HINT = 4.0  # noise variances explained, well short of what a homography needs to be chosen
_NEAR_ENOUGH = 0.01  # share of B's extent by which a simpler map may miss three pairs


def choose_model(a: Floats, b: Floats, weights: Floats | None = None) -> tuple[Model, Floats]:
    """The simplest model that no richer one beats, and its map, for n ≥ 1 pairs (a[i], b[i]).

    Weights are relative. Pairs that fix no richer model (one pair, or a line of them) get the
    richest that they do fix, so this never fails.
    """
    weights = np.ones(len(a)) if weights is None else weights
    count = float(weights.sum() ** 2 / (weights @ weights))
    share = weights / weights.sum()
    floor = rounding_error(a, b)
    fits: dict[Model, tuple[Floats, float]] = {}
    counts, coordinates = flat_models(a.shape[1]), a.shape[1] * count
    for model, parameters in counts.items():
        if model != Model.HOMOGRAPHY or (
            coordinates > parameters + 1
            and Model.AFFINE in fits
            and _hints_at_perspective(fits[Model.AFFINE][0], a, b, share, coordinates - parameters)
        ):
            with suppress(FitError):
                matrix = fit(model, a, b, weights)
                fits[model] = matrix, float(share @ squared_lengths(b - apply(matrix, a))) + floor

    def beats(rich: Model, simple: Model) -> bool:
        freedom = coordinates - counts[rich]
        if freedom < 1:  # the richer map fits any pairs, so there is no noise level to test with
            return fits[simple][1] > _NEAR_ENOUGH**2 * float(b.var(0).sum()) + 2 * floor
        extra = counts[rich] - counts[simple]
        return advantage(fits[simple][1] / fits[rich][1], extra, freedom) > 0

    models = list(fits)
    chosen = next(m for i, m in enumerate(models) if not any(beats(r, m) for r in models[i + 1 :]))
    return chosen, fits[chosen][0]


def _hints_at_perspective(
    affine: Floats, a: Floats, b: Floats, share: Floats, freedom: float
) -> bool:
    """A score test: whether one Gauss-Newton step towards a homography explains anything.

    This spares most lists of pairs a fit that costs more than all the others together.
    """
    mapped, root = apply(affine, a), np.sqrt(share)[:, None]
    residuals, mapped = ((b - mapped) * root).ravel(), mapped - share @ mapped
    design = np.column_stack([a - share @ a, np.ones(len(a))]) * root
    jacobian = (mapped[:, :, None] * design[:, None, :2]).reshape(-1, 4)
    jacobian -= design @ np.linalg.solve(design.T @ design, design.T @ jacobian)
    jacobian = jacobian.reshape(-1, 2)
    (x, y), ((xx, xy), (_, yy)) = (residuals @ jacobian).tolist(), (jacobian.T @ jacobian).tolist()
    explained = yy * x * x - 2 * xy * x * y + xx * y * y
    return (
        bool(explained * freedom > _HINT * (xx * yy - xy * xy) * (residuals @ residuals))
        or freedom < 8
    )


def fit_or_choose(
    model: Model, a: Floats, b: Floats, weights: Floats | None = None
) -> tuple[Model, Floats]:
    """The flat model asked for, if it is one that the pairs fix; or else the one they support."""
    if model in flat_models(a.shape[1]):
        with suppress(FitError):
            return model, fit(model, a, b, weights)
    return choose_model(a, b, weights)


def advantage(ratio: float, extra: int, freedom: float) -> float:
    """Positive if `extra` parameters earn their place by dividing the squared residuals by `ratio`.

    This is an F test in Bartlett's form, whose price per parameter grows with the data as BIC's
    does. `freedom` is the number of coordinates less the richer model's parameters.
    """
    price = max(_LEAST_PRICE, math.log(freedom / 2))
    return (freedom + extra / 2 - 1) * math.log(ratio) - _HURDLE - extra * price


def rounding_error(a: Floats, b: Floats) -> float:
    """The squared residual in B that floating point alone can cause."""
    size_a, size_b = (float(np.abs(p - p[0]).max()) for p in (a, b))
    from_a = float(np.abs(a[0]).max()) * size_b / size_a if size_a else 0.0
    return (_ROUNDING * (float(np.abs(b[0]).max()) + from_a + size_b)) ** 2 + 1e-300
