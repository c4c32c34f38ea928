"""The kinds of array that the layers pass around, and the way from a caller's values to one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiepoint.algorithms.errors import InputError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[Any]


BALL = {2: np.pi, 3: 4 / 3 * np.pi}
"""The area or volume within a distance of 1."""


def as_numbers(given: object, name: str) -> Pixels:
    """Real numbers of any shape, in native byte order, with NaN for a masked array's gaps."""
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"{name} has rows of unequal length.") from error
    if not is_real(array):
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name} values.")
    if isinstance(given, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(given), np.nan, array)
    return in_native_order(array)


def is_real(array: Pixels) -> bool:
    return array.dtype.kind in "biuf"


def in_native_order(array: Pixels) -> Pixels:
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def squared_lengths(vectors: Floats) -> Floats:
    """Along the last axis. For so few coordinates, adding them up beats NumPy's reductions."""
    lengths: Floats = vectors[..., 0] ** 2
    for axis in range(1, vectors.shape[-1]):
        lengths += vectors[..., axis] ** 2
    return lengths


def lengths_of(vectors: Floats) -> Floats:
    return np.sqrt(squared_lengths(vectors))


def rms_length(vectors: Floats) -> float:
    return float(np.sqrt(squared_lengths(vectors).mean()))


def median_length(vectors: Floats) -> float:
    return float(np.sqrt(np.median(squared_lengths(vectors))))


def rough_median(rows: Floats) -> Floats:
    """Along the first axis, from a few dozen rows: ten times as quick as the exact one."""
    sample = np.sort(rows[:: 1 + len(rows) // 40], axis=0)
    return np.asarray(sample[len(sample) // 2])


def first_of_each(keys: Pixels) -> Indices:
    """The row at which each distinct key, a number or a row of them, first occurs; in order."""
    return np.sort(np.unique(keys, axis=0 if keys.ndim > 1 else None, return_index=True)[1])


def as_positions(given: object, dimensions: int) -> Floats:
    """A caller's points, …×d."""
    points = as_numbers(given, "positions").astype(float, copy=False)
    if points.size and points.shape[-1:] != (dimensions,):
        axes = ", ".join("xyz"[:dimensions])
        raise InputError(f"positions must be rows of ({axes}), but its shape is {points.shape}.")
    return points if points.size else points.reshape(-1, dimensions)
