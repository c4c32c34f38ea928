"""Two images of which one is out of focus. A blur moves corners, unless both images have it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.detail import widened
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.pyramid import Pyramid, framing

_CANVAS = 160
_FINE, _COARSE = 1.5, 4.0  # canvas pixels of blur, between which the images are compared
_ALIKE = 0.9  # correlation, once the blur is allowed for
_MATTERS = 1.5  # working pixels
_GRAIN = 0.5  # share of the blur that both get as well, since grain is all that is finer


def equally_sharp(pair: ImagePair, verified: Hypothesis) -> ImagePair:
    """The very same object, unless one image is the other blurred."""
    at = verified.pairs[:, :2]
    scale = Projective(verified.matrix).scale_at(at.mean(0))
    step = max(pair.a.step_for(_CANVAS), pair.b.base.step / scale)
    to_a, size = framing(step * np.eye(2), at)
    views = pair.a.render(to_a, size), pair.b.render(verified.matrix @ to_a, size)
    inner = ~widened(~(views[0].usable & views[1].usable), 2 * round(_COARSE) + 1)
    a, b = (_blurred(view.grey, _FINE) - _blurred(view.grey, _COARSE) for view in views)
    if not (a[inner].any() and b[inner].any()):
        return pair
    a, b = (each / np.linalg.norm(each[inner]) for each in (a, b))
    # A blur is a diffusion: the difference is half its variance times the mean's Laplacian.
    mean = a + b
    terms = np.column_stack([mean[inner], cv2.Laplacian(mean, -1)[inner] / 4])
    weights = np.linalg.lstsq(terms, (b - a)[inner])[0]
    misfit = float(np.square((b - a)[inner] - terms @ weights).sum())
    blur = step * math.sqrt(abs(weights[1]))  # in A's pixels
    if misfit > 2 * (1 - _ALIKE) or blur < _MATTERS * max(
        pair.a.base.step, pair.b.base.step / scale
    ):
        return pair
    in_a, in_b = (math.hypot(1, _GRAIN), _GRAIN)[:: 1 if weights[1] > 0 else -1]
    return replace(pair, a=_softer(pair.a, in_a * blur), b=_softer(pair.b, in_b * blur * scale))


def _softer(image: Pyramid, blur: float) -> Pyramid:
    base = image.base
    return image.with_base(replace(base, grey=_blurred(base.grey, blur / base.step)))


def _blurred(grey: Floats, blur: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), blur))
