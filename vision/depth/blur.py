"""Motion blur shows every edge at both ends of its path, and so passes for two planes.

Blur is one filter all over the picture. Parallax differs from pair to pair.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import gradients, normalised
from tiepoint.vision.patches.sampling import sample
from tiepoint.vision.pyramid import Pyramid

_TRIED = 16  # pairs on the main plane, and as many off it
_RADIUS = 5  # of a patch, in its own pixels
_SIDE = 2 * _RADIUS + 1
_TAPS = 40  # at most; those of a longer filter are wider
_SHARPER = 1.5  # times the other image's detail along the parallax
_NEARLY = 1.25  # times the mismatch by parallax, for which the pairs were picked


def is_motion_blur(pair: ImagePair, fit: EpipolarFit, pixel: float) -> bool:
    """Whether one image is sharper along the parallax, and one filter on it explains the pairs.

    `pixel` is the side of a patch's pixel in B.
    """
    rng, plane = np.random.default_rng(0), fit.geometry.plane
    groups = fit.in_relief, fit.inliers & ~fit.off_plane
    rows = np.concatenate([rng.permutation(np.flatnonzero(each))[:_TRIED] for each in groups])
    a, b = fit.a[rows], fit.b[rows]
    parallax = (b - plane(a))[:_TRIED] / pixel
    axes = np.linalg.svd(parallax, full_matrices=False)[2].T
    reach = 2 * float(np.median(np.abs(parallax @ axes[:, 0])))
    in_b = np.broadcast_to(pixel * axes, (len(a), 2, 2))
    in_a = np.linalg.solve(plane.jacobian(a), in_b)
    from_a, from_b = sample(pair.a, a, in_a, _RADIUS), sample(pair.b, b, in_b, _RADIUS)
    along_a, along_b = _detail_along_rows(from_a), _detail_along_rows(from_b)
    if along_a > _SHARPER * along_b:
        strips, blurred = _strips(pair.a, plane.inverse(b), in_a, reach), from_b
    elif along_b > _SHARPER * along_a:
        strips, blurred = _strips(pair.b, plane(a), in_b, reach), from_a
    else:
        return False
    return _mismatch(_filtered(strips, blurred), blurred) < _NEARLY * _mismatch(from_a, from_b)


def _detail_along_rows(patches: Floats) -> float:
    """Over that along the columns."""
    across, down = np.square(gradients(patches)).sum((0, 2, 3))
    return float(across / (down + 1e-12))


def _strips(image: Pyramid, centres: Floats, axes: Floats, reach: float) -> Floats:
    """Patches that go on for at least `reach` more pixels to their left and right."""
    count = math.ceil(reach / _SIDE + 0.25)
    steps = _SIDE * np.arange(-count, count + 1)
    places = centres[:, None] + steps[:, None] * axes[:, None, :, 0]
    patches = sample(image, places.reshape(-1, 2), axes.repeat(len(steps), 0), _RADIUS)
    return np.concatenate(patches.reshape(len(centres), -1, _SIDE, _SIDE).swapaxes(0, 1), axis=2)


def _filtered(strips: Floats, patches: Floats) -> Floats:
    """The middles of the strips, under the filter along their rows that suits the patches best."""
    sums = sliding_window_view(strips.cumsum(2), _SIDE, axis=2)
    taps = np.diff(sums[:, :, :: math.ceil(sums.shape[2] / _TAPS)], axis=2).swapaxes(2, 3)
    taps = taps - taps.mean((1, 2), keepdims=True)
    design = taps.reshape(-1, taps.shape[3]).astype(float)
    weights = np.linalg.lstsq(design.T @ design, design.T @ patches.ravel())[0]
    return np.asarray(taps @ weights)


def _mismatch(first: Floats, second: Floats) -> float:
    """By how much the patches' typical ZNCC falls short of 1."""
    return 1 - float(np.median((normalised(first) * normalised(second)).sum((1, 2))))
