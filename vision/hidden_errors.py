"""Errors of a map that would pass for the pairs' own noise, or not show in them at all."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import gradients
from tiepoint.vision.patches.guided_matching import CANVAS, SEARCH, band_pass
from tiepoint.vision.pyramid import framing

_REACH = 8  # canvas pixels
_CLEAR = 0.3  # correlation; below it, the tones of two sensors give lobes by chance
_SYMMETRIC = 0.85  # correlation of the surface with itself, turned about its middle
_SMEARED = 4.0  # times as much sharper than the other along one line, as one image is across it
_RIDGE = 0.6  # share of the correlation's top
_SIGNIFICANT = 4.0  # standard deviations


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
    is_lobed = distance > 1 and np.corrcoef(around, around[::-1])[0, 1] > _SYMMETRIC
    return distance if is_lobed else 0


def _smear(a: Floats, b: Floats, least: float) -> float:
    """Half the length of the ridge that a long motion blur makes. Pairs lie anywhere along it."""
    first, second = (np.cov(gradients(each[None]).reshape(2, -1)) for each in (a, b))
    sharpness = np.abs(np.linalg.eigvals(np.linalg.pinv(second) @ first))
    if sharpness.max() <= _SMEARED * sharpness.min():
        return 0
    surface = _correlation(a, b, 2 * _REACH)
    length = np.hypot(*(np.argwhere(surface > _RIDGE * surface.max()) - 2 * _REACH).T).max()
    return float(length) / 2 if length > least else 0


def row_jitter(places: Floats, residuals: Floats) -> float:
    """The RMS length of what pairs on the same rows share, however far apart, as a scan's do."""
    order = np.argsort(places[:, 1], kind="stable")
    x, residuals = places[order, 0], residuals[order]
    products = (residuals[1:] * residuals[:-1]).sum(1)[np.abs(np.diff(x)) > np.ptp(x) / 5]
    is_clear = products.sum() > _SIGNIFICANT * math.sqrt(products @ products)
    return math.sqrt(products.mean()) if is_clear else 0
