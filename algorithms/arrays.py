"""The kinds of array that the layers pass around, and the way from a caller's values to one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiepoint.algorithms.errors import InputError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[Any]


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
