"""Two images of which one is out of focus. A blur moves corners, unless both images have it."""

import math
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.transform import Projective
from tiepoint.vision.detail import widened
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.same_pixels import fit_locally
from tiepoint.vision.verification import refined_on_detail
from tiepoint.vision.working_image import WorkingImage

_CANVAS = 160
_FINE, _COARSE = 1.5, 4.0  # canvas pixels of blur, between which the images are compared
_SIDE = 15  # canvas pixels
_SHARED, _ALIKE = 0.8, 0.9  # correlations: in such a square, and once the blur is allowed for
_ROUND = 0.4  # the blur's least variance over its most; a smear or offset rows go one way
_MATTERS = 1.5  # working pixels
_GRAIN = 0.5  # share of the blur that both get as well, since grain is all that is finer


def refocused(pair: ImagePair, verified: Hypothesis) -> tuple[ImagePair, Hypothesis]:
    """Both equally blurred, and the map refined if patches can. The same two, if as sharp."""
    if not verified.witnesses or verified.has_like_tones:
        return pair, verified
    at = verified.pairs[:, :2]
    scale = Projective(verified.matrix).scale_at(at.mean(0))
    step = max(pair.a.step_for(_CANVAS), pair.b.base.step / scale)
    to_a, size = framing(step * np.eye(2), at)
    variance = _more_blur(pair.a.render(to_a, size), pair.b.render(verified.matrix @ to_a, size))
    blur = step * math.sqrt(abs(variance))  # in A's pixels
    if blur < _MATTERS * max(pair.a.base.step, pair.b.base.step / scale):
        return pair, verified
    in_a, in_b = (math.hypot(is_sharper, _GRAIN) for is_sharper in (variance > 0, variance < 0))
    a, b = _softer(pair.a, in_a * blur), _softer(pair.b, in_b * blur * scale)
    soft = replace(pair, a=a, b=b, is_cleaned=True)
    again = PATCHES.verify(soft, replace(verified, is_coarse=False))
    if not verified.is_coarse and again.evidence < verified.evidence:
        return pair, verified
    if not again.is_verified:
        return soft, verified
    refined = refined_on_detail(soft, again, PATCHES)
    return soft, replace(refined, route=verified.route, may_be_symmetry=verified.may_be_symmetry)


def _more_blur(first: WorkingImage, second: WorkingImage) -> float:
    """The variance of the round blur that turns one into the other: below 0 if that is the first.

    A blur is a diffusion, and so adds half its covariance times the second derivatives.
    """
    inner = ~widened(~(first.usable & second.usable), 2 * round(_COARSE) + 1)
    a, b = (view.blurred(_FINE).grey - view.blurred(_COARSE).grey for view in (first, second))
    b *= np.sign(a[inner] @ b[inner])  # it may be a negative
    energy, misfit = fit_locally(a, b, _SIDE)
    inner &= misfit < (1 - _SHARED**2) * energy  # all else may differ, as around one object
    if inner.sum() < 2 * _SIDE**2:
        return 0
    a, b = (each / np.linalg.norm(each[inner]) for each in (a, b))
    curvatures = (cv2.Sobel((a + b) / 8, -1, x, 2 - x)[inner] / 2 for x in (2, 1, 0))
    terms, change = np.column_stack([(a + b)[inner], *curvatures]), (b - a)[inner]
    _, xx, xy, yy = weights = np.linalg.lstsq(terms, change)[0]
    least, most = sorted(np.linalg.eigvalsh([[xx, xy / 2], [xy / 2, yy]]), key=abs)
    is_alike = np.square(change - terms @ weights).sum() < 2 * (1 - _ALIKE)
    return float(least + most) / 2 if is_alike and least * most > _ROUND * most**2 else 0


def _softer(image: Pyramid, blur: float) -> Pyramid:
    return image.with_base(image.base.blurred(blur / image.base.step))
