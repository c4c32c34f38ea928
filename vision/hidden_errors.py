"""Errors of a map that would pass for the pairs' own noise, or not show in them at all."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.patches.correlation import gradients
from tiepoint.vision.patches.guided_matching import CANVAS, SEARCH, band_pass
from tiepoint.vision.patches.refinement import patch_axes, track
from tiepoint.vision.pyramid import framing

_REACH = 8  # canvas pixels
_CLEAR = 0.3  # correlation; below it, the tones of two sensors give lobes by chance
_SYMMETRIC = 0.85  # correlation of the surface with itself, turned about its middle
_SMEARED = 4.0  # anisotropy
_RIDGE = 0.6  # share of the correlation's top
_SIGNIFICANT = 4.0  # standard deviations
_STEADY = 0.15  # pixels, RMS; a wobble that matters leaves more in the pairs
_ASTRAY = 0.6  # pixels, RMS; less may come from the shapes of spots
_SMALL = 3  # a patch's radius
_SAMPLE, _AROUND = 200, 8  # pairs


def displaced_detail(pair: ImagePair, transform: Transform, region: Floats) -> float:
    """How far off the map may be in B's pixels, if the correlation around it is no one peak."""
    step = pair.a.step_for(CANVAS)
    to_a, size = framing(step * np.eye(2), region)
    if min(size) < 8 * _REACH:
        return 0
    views = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    a, b = (band_pass(view) * view.usable for view in views)
    # A flat map finds the middle of a short smear. A bend wanders along it.
    smear = _smear(a, b, SEARCH if isinstance(transform, Projective) else _REACH / 2)
    return max(_off_centre(a, b), smear) * step * transform.flat.scale_at(region.mean(0))


def _correlation(a: Floats, b: Floats, reach: int) -> Floats:
    return np.abs(cv2.matchTemplate(b, a[reach:-reach, reach:-reach], cv2.TM_CCORR_NORMED))


def _off_centre(a: Floats, b: Floats) -> float:
    """Relief that is lit from two directions has moved its shading. The correlation then has lobes
    all around the true map, and patches and blocks agree on any one of those."""
    if (surface := _correlation(a, b, _REACH)).max() < _CLEAR:
        return 0
    moments = cv2.moments(np.maximum(surface - surface.max() / 2, 0))
    middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    around = cv2.getRectSubPix(surface, (_REACH + 1,) * 2, middle.tolist()).ravel()
    distance = float(np.linalg.norm(middle - _REACH))
    is_hollow = around[len(around) // 2] < _RIDGE * surface.max()  # unlike a river's one long peak
    is_lobed = is_hollow and np.corrcoef(around, around[::-1])[0, 1] > _SYMMETRIC
    return distance if is_lobed else 0


def anisotropy(a: Floats, b: Floats) -> float:
    """How much sharper one stack of patches is than the other: along a line, over across it."""
    first, second = (np.cov(gradients(x).swapaxes(0, 1).reshape(2, -1)) for x in (a, b))
    sharpness = np.abs(np.linalg.eigvals(np.linalg.pinv(second) @ first))
    return float(sharpness.max() / (sharpness.min() + 1e-12))


def _smear(a: Floats, b: Floats, least: float) -> float:
    """Half the length of the ridge that a long motion blur makes. Pairs lie anywhere along it."""
    if anisotropy(a[None], b[None]) <= _SMEARED:
        return 0
    surface = _correlation(a, b, 2 * _REACH)
    length = np.hypot(*(np.argwhere(surface > _RIDGE * surface.max()) - 2 * _REACH).T).max()
    return float(length) / 2 if length > least else 0


def wobble(pair: ImagePair, flat: Result) -> float:
    """The RMS length of a displacement that changes from one pair to the next, as in a heat haze.

    The pairs' own patches average much of it away, and the rest looks like their noise. But small
    patches that touch share it, and share no noise.
    """
    assert flat.transform
    if flat.rms < _STEADY or len(flat.pairs) <= _AROUND:
        return 0
    every = 1 + len(flat.pairs) // _SAMPLE
    a, b = flat.matched_a[::every], flat.matched_b[::every]
    linear = flat.transform.jacobian(a)
    sides = (2 * _SMALL + 1) * patch_axes(linear, 1)
    steps = np.concatenate([np.zeros_like(a), sides[..., 0], sides[..., 1]])
    a, b, linear = np.tile(a, (3, 1)) + steps, np.tile(b, (3, 1)), np.tile(linear, (3, 1, 1))
    found, errors = track(pair, a, b + np.vecdot(linear, steps[:, None]), linear, 1, _SMALL)
    misses = np.where(np.isfinite(errors)[:, None], flat.residuals_of(a, found), np.nan)
    own, beside = misses[: len(a) // 3], misses.reshape(3, -1, 2)[1:]
    # A bend is all in the pairs around, and a wobble only in part. No pair serves both patches.
    around = flat.residuals[nearest(flat.matched_a, a[: len(own)], 1 + _AROUND)[1][:, 1:]]
    first, second = around[:, ::2].mean(1), around[:, 1::2].mean(1)
    products = np.vecdot(own, beside), np.vecdot(own - first, beside - second)
    shared = min(shared_length(products[0]), 2 * shared_length(products[1]))
    # What they share proves it, but falls short of it.
    return shared and max(shared, min(_excess(misses, errors), 2 * shared))


def wander(pair: ImagePair, flat: Result) -> float:
    """The RMS length by which spots each move on their own, beyond what their noise explains."""
    assert flat.transform
    if flat.rms < _ASTRAY:
        return 0
    every = 1 + len(flat.pairs) // _SAMPLE
    a, b = flat.matched_a[::every], flat.matched_b[::every]
    # Blurred noise pulls a patch as far as grain does, but leaves no misfit to tell it by.
    found, errors = track(pair.grainy or pair, a, b, flat.transform.jacobian(a), 1, 2 * _SMALL)
    bend = flat.residuals[nearest(flat.matched_a, a, 1 + _AROUND)[1][:, 1:]].mean(1)
    return _excess(flat.residuals_of(a, found) - bend, _SIGNIFICANT * errors)


def _excess(misses: Floats, errors: Floats) -> float:
    excess = (squared_lengths(misses) - errors**2)[np.isfinite(errors)]
    return math.sqrt(max(excess.mean(), 0)) if len(excess) > _AROUND else 0


def shared_length(products: Floats) -> float:
    """The RMS of what two measurements of each miss share, from their products; 0 if by chance.

    The test takes their roots, so that a few large ones do not drown the rest.
    """
    products = products[np.isfinite(products)]
    roots = np.sign(products) * np.sqrt(np.abs(products))
    is_clear = roots.sum() > _SIGNIFICANT * math.sqrt(roots @ roots)
    return math.sqrt(max(products.mean(), 0)) if is_clear else 0
