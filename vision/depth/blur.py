"""Motion blur doubles every edge along one direction, and so passes for slight parallax."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.sampling import sample

_TRIED, _RADIUS = 40, 5  # pairs, and of a patch in its own pixels
_LONGEST = 24  # such pixels each way; under more blur, no patch matches


def is_motion_blur(pair: ImagePair, fit: EpipolarFit, pixel: float) -> bool:
    """Whether one filter on the main plane explains the pairs off it better than their parallax.

    `pixel` is the side of a patch's pixel in B.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(fit.in_relief))
    a, b, plane = fit.a[rows[:_TRIED]], fit.b[rows[:_TRIED]], fit.geometry.plane
    parallax = (b - plane(a)) / pixel
    if (reach := math.ceil(2 * np.median(np.hypot(*parallax.T))) + 1) > _LONGEST:
        return False
    in_b = np.broadcast_to(
        pixel * np.linalg.svd(parallax, full_matrices=False)[2].T, (len(a), 2, 2)
    )
    in_a = np.linalg.solve(plane.jacobian(a), in_b)
    from_a, from_b = sample(pair.a, a, in_a, _RADIUS), sample(pair.b, b, in_b, _RADIUS)
    by_parallax = np.median((_normalised(from_a) * _normalised(from_b)).sum((1, 2)))
    around_b = sample(pair.a, plane.inverse(b), in_a, _RADIUS + reach)
    around_a = sample(pair.b, plane(a), in_b, _RADIUS + reach)
    return bool(max(_filtered(around_b, from_b), _filtered(around_a, from_a)) > by_parallax)


def _filtered(windows: Floats, patches: Floats) -> float:
    """The patches' typical ZNCC with the windows, under the best filter along their rows."""
    side = patches.shape[1]
    rim = (windows.shape[1] - side) // 2
    taps = _centred(sliding_window_view(windows[:, rim:-rim], side, axis=2).swapaxes(2, 3))
    design, target = taps.reshape(-1, taps.shape[3]), _centred(patches).ravel()
    weights = np.linalg.lstsq(design.T @ design, design.T @ target)[0]
    return float(np.median((_normalised(taps @ weights) * _normalised(patches)).sum((1, 2))))


def _centred(patches: Floats) -> Floats:
    return np.asarray(patches - patches.mean((1, 2), keepdims=True))


def _normalised(patches: Floats) -> Floats:
    centred = _centred(patches)
    return np.asarray(centred / (np.linalg.norm(centred, axis=(1, 2), keepdims=True) + 1e-9))
