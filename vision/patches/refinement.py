"""Sub-pixel partners, from coarse patches down to those of the full-size images."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats, median_length, rough_median
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply, inverse_2x2, jacobian
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import in_parts, normalised
from tiepoint.vision.patches.guided_matching import common_axes
from tiepoint.vision.patches.sampling import sample

_RADIUS = 10
_ITERATIONS = 3
_ZOOM = 4  # from one level to the next, so that the last one's error stays under a pixel
_ALIKE = 0.5
_MOST_DRIFT = 2.5  # patch pixels
_MOST_ERROR = 3.0  # times the typical pair's standard error
_FEWEST_KEPT = 0.3  # share of the pairs that must survive a finer level, for it to be used


def refine(pair: ImagePair, matrix: Floats, pairs: Floats, step: float) -> Floats:
    """Move the B ends of pairs (n×4) found on pixels `step` times the finest, and drop poor ones.

    It stops at the level where finer pixels no longer help, as in blurred or unlike images.
    """
    scatter = _scatter(pairs)
    for finer_step in finer_steps(step):
        pair.progress("Refining the pairs")
        at = pairs[:, :2]
        moved, error = track(pair, at, pairs[:, 2:], jacobian(matrix, at), finer_step)
        found = np.isfinite(error)
        if found.mean() < _FEWEST_KEPT:
            return pairs
        finer = np.column_stack([pairs[:, :2], moved])[
            error <= _MOST_ERROR * np.median(error[found])
        ]
        last, scatter = scatter, _scatter(finer)
        if not scatter <= 1.1 * last:
            return pairs
        pairs = finer
    return pairs


def finer_steps(step: float) -> Iterator[float]:
    """The pixel sizes on which to refine pairs that were found on pixels of this size."""
    step = 2 ** max(0, math.floor(math.log2(step / 2)))
    while step > 1:
        yield step
        step /= _ZOOM
    yield 1


def track(
    pair: ImagePair,
    at: Floats,
    predicted: Floats,
    linear: Floats,
    step: float,
    radius: int = _RADIUS,
    iterations: int = _ITERATIONS,
) -> tuple[Floats, Floats]:
    """Where B shows the points `at` of A, each under its own local affine map.

    Returns the positions, and their standard errors in B's pixels: infinite for a failure.
    """
    tick = partial(pair.progress, "Refining the pairs")

    def aligned(at: Floats, start: Floats, axes: Floats, in_b: Floats) -> tuple[Floats, Floats]:
        cut = partial(sample, pair.b, axes=in_b, radius=radius)
        found, errors = align(sample(pair.a, at, axes, radius), cut, start, in_b, tick, iterations)
        return found, errors * np.sqrt(np.abs(np.linalg.det(in_b)))

    axes = patch_axes(linear, step)
    return in_parts(aligned, 2 * radius + 1, at, predicted, axes, linear @ axes)


def patch_axes(linear: Floats, step: float) -> Floats:
    """Pixel sides in A for each patch, along directions that all patches share."""
    if not len(linear):
        return linear
    axes = common_axes(rough_median(linear))
    directions = axes / np.hypot(*axes)
    in_b = (linear.reshape(-1, 2) @ directions).reshape(linear.shape)
    finest = np.maximum(1, 1 / np.hypot(in_b[:, 0], in_b[:, 1]))
    each: Floats = directions * np.maximum(finest, step * np.minimum(*finest.T)[:, None])[:, None]
    return each


def align(
    templates: Floats,
    cut: Callable[[Floats], Floats],
    start: Floats,
    axes: Floats,
    tick: Callable[[], None] = lambda: None,
    iterations: int = _ITERATIONS,
) -> tuple[Floats, Floats]:
    """Lucas–Kanade shifts, blind to each patch's brightness, contrast and polarity.

    `cut` gives B's patches around positions (n×2), with pixel sides `axes`. Returns the
    positions that suit the templates best, and their standard errors: infinite for a failure.
    """
    templates = normalised(templates)
    shifts = np.zeros((len(start), 2, 1))
    for _ in range(iterations):
        tick()
        patches = normalised(cut(start + (axes @ shifts)[..., 0]))
        zncc = np.einsum("nij,nij->n", templates, patches)
        patches *= np.sign(zncc)[:, None, None]
        moments = _moments(templates, patches)
        covariance = inverse_2x2(moments[..., :2] + 1e-6 * np.eye(2))
        shifts += (covariance @ moments[..., 2:]).clip(-1, 1)
    variance = (2.001 - 2 * np.abs(zncc)) / (templates.shape[1] - 2) ** 2
    error = np.sqrt(variance * np.trace(covariance, axis1=1, axis2=2))
    failed = (np.abs(zncc) < _ALIKE) | (np.abs(shifts).max((1, 2)) > _MOST_DRIFT)
    return start + (axes @ shifts)[..., 0], np.where(failed, np.inf, error)


def _moments(templates: Floats, patches: Floats) -> Floats:
    """n×2×3, over inner pixels: the mean patch's gradient times itself and times the difference.

    All patches are taken as one run of memory, which is twice as quick as row by row.
    """
    count, side = patches.shape[:2]
    both, terms = (templates + patches).ravel(), np.zeros((3, patches.size), np.float32)
    for row, step in enumerate((1, side)):
        np.subtract(both[2 * step :], both[: -2 * step], out=terms[row, step:-step])
    np.subtract(templates.ravel(), patches.ravel(), out=terms[2])
    inner = np.zeros((side, side), np.float32)
    inner[1:-1, 1:-1] = 1
    rows = terms.reshape(3, count, inner.size)
    rows *= inner.ravel()
    sums = rows @ inner.ravel()
    moments = np.vecdot(rows[:, None], rows[:2]) - sums[:, None] * sums[:2] / inner.sum()
    return np.asarray(moments.T / [16, 16, 4])


def _scatter(pairs: Floats) -> float:
    """The typical residual of the best homography; infinite if the pairs fix none."""
    a, b = pairs[:, :2], pairs[:, 2:]
    try:
        return median_length(apply(fit(Model.HOMOGRAPHY, a, b), a) - b)
    except FitError:
        return np.inf
