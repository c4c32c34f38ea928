"""Errors of a map that would pass for the pairs' own noise, or not show in them at all."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import CANVAS, band_pass
from tiepoint.vision.pyramid import framing

_REACH = 8  # canvas pixels
_CLEAR = 0.3  # correlation; below it, the tones of two sensors give lobes by chance
_SYMMETRIC = 0.85  # correlation of the surface with itself, turned about its middle
_SIGNIFICANT = 4.0  # standard deviations


def off_centre(pair: ImagePair, transform: Transform, region: Floats) -> float:
    """How far the correlation's middle is from the map in B's pixels, or 0 if it has one peak.

    Relief that is lit from two directions has moved its shading. The images' correlation then has
    lobes all around the true map, and patches and blocks agree on any one of those.
    """
    step = pair.a.step_for(CANVAS)
    to_a, size = framing(step * np.eye(2), region)
    if min(size) < 8 * _REACH:
        return 0
    views = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    a, b = (band_pass(view) * view.usable for view in views)
    surface = np.abs(cv2.matchTemplate(b, a[_REACH:-_REACH, _REACH:-_REACH], cv2.TM_CCORR_NORMED))
    if surface.max() < _CLEAR:
        return 0
    moments = cv2.moments(np.maximum(surface - surface.max() / 2, 0))
    middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    around = cv2.getRectSubPix(surface, (_REACH + 1,) * 2, middle.tolist()).ravel()
    distance = float(np.linalg.norm(middle - _REACH))
    is_lobed = distance > 1 and np.corrcoef(around, around[::-1])[0, 1] > _SYMMETRIC
    return distance * step * transform.flat.scale_at(region.mean(0)) if is_lobed else 0


def row_jitter(places: Floats, residuals: Floats) -> float:
    """The RMS length of what pairs on the same rows share, however far apart, as a scan's do."""
    order = np.argsort(places[:, 1], kind="stable")
    x, residuals = places[order, 0], residuals[order]
    products = (residuals[1:] * residuals[:-1]).sum(1)[np.abs(np.diff(x)) > np.ptp(x) / 5]
    is_clear = products.sum() > _SIGNIFICANT * math.sqrt(products @ products)
    return math.sqrt(products.mean()) if is_clear else 0
