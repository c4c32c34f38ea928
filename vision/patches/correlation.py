"""Cross-correlation of many small patches at once."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Indices, Mask, Pixels

_FLAT = 1e-10  # a sum of squares below which a patch has no pattern
_LEAST_ROUNDNESS = 0.25
_ROUND = 0.15  # a peak that is more of a ridge can slide
_DISTINCT = 0.75  # a peak's shortfall from 1, over that of any place 2 pixels or more away
_AROUND = np.array([[-1], [0], [1]])
_PART = 150_000  # pixels of patches that stay in the processor's cache


def in_parts(
    measure: Callable[..., tuple[Floats, Floats]], side: int, *columns: Floats
) -> tuple[Floats, Floats]:
    """The positions and scores of patches with this side, a few hundred rows at a time."""
    if not (count := len(columns[0])):
        return np.empty((0, 2)), np.empty(0)
    if (number := math.ceil(count * side**2 / _PART)) == 1:
        return measure(*columns)
    parts = (np.array_split(column, number) for column in columns)
    positions, scores = zip(*map(measure, *parts), strict=True)
    return np.concatenate(positions), np.concatenate(scores)


def squares(image: Pixels, corners: Floats | Indices, side: int) -> Floats:
    """The patches (n×side×side…) of an image whose top-left pixels are at `corners` (n×2)."""
    x, y = corners.astype(int).T
    windows = sliding_window_view(image, (side, side, *image.shape[2:]))[y, x]
    return np.asarray(windows.reshape(len(x), side, side, *image.shape[2:]))


def normalised(patches: Floats) -> Floats:
    """Patches (n×h×w) with zero mean and unit length; flat ones become zero."""
    rows = patches.reshape(-1, size := math.prod(patches.shape[1:]))
    rows = rows - (rows @ np.full(size, 1 / size, rows.dtype))[:, None]
    rows /= np.sqrt(np.vecdot(rows, rows) + _FLAT)[:, None]
    return rows.reshape(patches.shape)


def cross_correlate(templates: Floats, windows: Floats) -> Floats:
    """Each template (n×p×p, or n×p×p×c) times every place in its window (n×w×w…): n×s×s sums."""
    count, side = templates.shape[:2]
    width, row = windows.shape[1], math.prod(templates.shape[2:])
    shifts, templates = width - side + 1, templates.reshape(count, 1, side * row, 1)
    sums = np.empty((count, shifts, shifts, 1), windows.dtype)
    # With one copy of the window for each column shift, every patch is a run of memory.
    # A patch's rows are copied as single items, which is three times as quick.
    windows, item = np.ascontiguousarray(windows), np.dtype((np.void, row * windows.itemsize))
    each, down, across = windows.strides[:3]
    lines = np.ndarray((count, shifts, width), item, windows, 0, (each, across, down))
    runs = np.empty((part := 1 + _PART // (shifts * width * row), shifts, width), item)
    strides = runs.strides[0], item.itemsize, runs.strides[1], windows.itemsize
    patches = np.ndarray((part, shifts, shifts, side * row), windows.dtype, runs, 0, strides)
    for start in range(0, count, part):
        rows, filled = np.s_[start : start + part], min(part, count - start)
        runs[:filled] = lines[rows]
        np.matmul(patches[:filled], templates[rows], out=sums[rows])
    return sums[..., 0]


def correlate(templates: Floats, windows: Floats) -> Floats:
    """The same as ZNCC, for grey patches."""
    side, width = templates.shape[1], windows.shape[1]
    box, windows = _running_sums(side, width), normalised(windows)
    products = cross_correlate(normalised(templates), windows)
    sums, energies = (
        ((box @ each).reshape(-1, width) @ box.T).reshape(products.shape)
        for each in (windows, np.square(windows))
    )
    scores: Floats = products / np.sqrt(np.maximum(energies - sums**2 / side**2, 1e-5))
    return scores


@cache
def _running_sums(side: int, width: int) -> Floats:
    """The matrix that adds up each run of `side` among `width` values."""
    shifts = width - side + 1
    return (np.tri(shifts, width, side - 1) - np.tri(shifts, width, -1)).astype(np.float32)


def peaks(scores: Floats, ranks: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The top of each surface (n×s×s) between its samples, or the peak where `ranks` is highest.

    Returns its (x, y) from the centre; its height, or 0 if it is on the rim; and its roundness,
    from 1 for a dome to 0 for a ridge.
    """
    count, side = scores.shape[:2]
    ranks = scores if ranks is None else ranks
    top = np.array(np.divmod(ranks.reshape(count, side * side).argmax(1), side))
    y, x = inner = top.clip(1, side - 2)
    near = scores.take((np.arange(count) * side + y + _AROUND[:, None]) * side + x + _AROUND)
    (nw, n, ne), (w, height, e), (sw, s, se) = near.astype(float)
    xx, yy, xy = 2 * height - w - e, 2 * height - n - s, (ne + sw - nw - se) / 4
    determinant = np.maximum(xx * yy - xy**2, 1e-30)
    steps = np.column_stack([yy * (e - w) - xy * (s - n), xx * (s - n) - xy * (e - w)])
    offsets = np.column_stack([x, y]) - side // 2 + (steps / (2 * determinant[:, None])).clip(-1, 1)
    roundness = 4 * determinant / ((xx + yy) ** 2 + 1e-20)
    return offsets, np.where((inner == top).all(0), height, 0), roundness


def lone_peaks(scores: Floats) -> tuple[Floats, Floats]:
    """The same places and heights, with a height of 0 for a peak that does not stand out."""
    offsets, zncc, roundness = peaks(scores)
    x, y = np.abs(np.arange(side := scores.shape[1]) - side // 2 - offsets.T[..., None]) >= 2
    runner_up = np.where(x[:, None] | y[..., None], scores, -1).max((1, 2))
    return offsets, zncc * ((roundness > _ROUND) & (1 - zncc < _DISTINCT * (1 - runner_up)))


def gradients(patches: Floats) -> Floats:
    """n×2×(h−2)×(w−2): the gradient along x and y of the patches' inner pixels."""
    across = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]
    down = patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    return np.stack([across, down], axis=1) / 2


def is_corner(patches: Floats) -> Mask:
    """Whether each patch changes in every direction. One that shows an edge can slide along it."""
    gradient = gradients(patches).reshape(len(patches), 2, (patches.shape[1] - 2) ** 2)
    (xx, xy), (_, yy) = (gradient @ gradient.transpose(0, 2, 1)).astype(float).transpose(1, 2, 0)
    return np.asarray(4 * (xx * yy - xy**2) > _LEAST_ROUNDNESS * (xx + yy) ** 2)
