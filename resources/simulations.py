"""The papers' simulated tables, with their truth and the scores that the papers report."""

from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.regression import least_squares

_TORUS_COLUMNS = 800
_CLUTTER_COLUMNS = 20
_NEIGHBOURS = 50


class ShuffledModel(NamedTuple):
    a: Floats
    y: Floats
    rows: Indices
    truth: Floats
    """Y without its noise."""


def shuffled_model(
    n: int, d: int, m: int, sigma: float, seed: int = 0, *, drawn: int | None = None
) -> ShuffledModel:
    """Y = Π·A·X + W with Gaussian A and X; or, with `drawn`, that many rows taken with repeats."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(n, d))
    rows = rng.permutation(n) if drawn is None else rng.integers(n, size=drawn)
    truth = a[rows] @ rng.normal(size=(d, m))
    return ShuffledModel(a, rng.normal(truth, sigma), rows, truth)


def affine_tracks(points: int, frames: int, seed: int = 0) -> Floats:
    """The exact x and y of points through frames under affine motion: points×(2·frames)."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 500, (points, 2))
    maps = np.eye(2) + rng.normal(0, 0.1, (frames, 2, 2))
    return np.hstack([places @ linear + rng.normal(0, 20, 2) for linear in maps])


def noisy_tori(
    seed: int = 0, rows_x: int = 500, rows_y: int = 700
) -> tuple[Floats, Floats, Floats]:
    """Ding and Ma's X and Y, one torus in 800 columns of noise, and the true points of Y.

    Y has more noise, and clutter far larger than the torus in 20 columns.
    """
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 0.4, (rows_x, _TORUS_COLUMNS))
    y = rng.normal(0, 1, (rows_y, _TORUS_COLUMNS))
    truth = _torus(rng, rows_y)
    x[:, :3] += _torus(rng, rows_x)
    y[:, :3] += truth
    y[:, 3 : 3 + _CLUTTER_COLUMNS] += rng.uniform(-20, 20, (rows_y, _CLUTTER_COLUMNS))
    return x, y, truth


def neighbours_kept(embedded: Floats, truth: Floats) -> float:
    """The share of each row's 50 nearest neighbours that are also its true ones."""
    found, true = (
        nearest_rows(rows, rows, _NEIGHBOURS + 1)[1][:, 1:] for rows in (embedded, truth)
    )
    return float((found[:, :, None] == true[:, None, :]).any(axis=2).mean())


def depth_explained(embedded: Floats, truth: Floats) -> float:
    """R² of the torus's z, its faintest direction, as a linear function of the embedding."""
    design, z = np.column_stack([embedded, np.ones(len(embedded))]), truth[:, 2:]
    return float(1 - np.var(z - design @ least_squares(design, z)[0]) / np.var(z))


def _torus(rng: np.random.Generator, count: int) -> Floats:
    u, v = rng.uniform(0, 2 * np.pi, (2, count))
    radius = 10 + 4 * np.cos(u)
    return np.column_stack([radius * np.cos(v), radius * np.sin(v), 4 * np.sin(u)])
