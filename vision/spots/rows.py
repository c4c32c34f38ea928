"""Spots that lie in rows, as in text or brickwork, find partners once the rows line up."""

import numpy as np

from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import apply

_REACH = 1.5  # times the pairs' RMS miss
_STRONGEST = 250  # spots of A that are tried
_SLIDES = np.array([-6, -4.3, -3, 3, 4.3, 6])  # reaches; uneven, so that a lattice meets few
_DIRECTIONS = np.exp(1j * np.pi * np.arange(16) / 16)
_PINNED = 5.0  # times the partners that the rows alone bring


def is_pinned(result: Result) -> bool:
    """Whether the map finds far more partners than it would if slid along any line."""
    assert result.matrix is not None
    predicted, b = apply(result.matrix, result.points_a), result.points_b
    predicted = predicted[((predicted >= b.min(0)) & (predicted <= b.max(0))).all(1)][:_STRONGEST]
    gaps = np.subtract.outer(b @ [1, 1j], predicted @ [1, 1j]) / (_REACH * result.rms + 1e-9)
    gaps = gaps[np.abs(gaps) < _SLIDES.max() + 1]
    partners = np.count_nonzero(np.abs(gaps) < 1)
    slid = np.abs(gaps - np.outer(_DIRECTIONS, _SLIDES)[..., None]) < 1
    by_direction = np.median(slid.sum(2), axis=1)
    chance = np.median(by_direction)
    return bool(partners - chance > _PINNED * (by_direction.max() - chance - np.sqrt(chance)))
