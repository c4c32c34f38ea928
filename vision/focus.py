"""Two images of which one is out of focus. A blur moves corners, and hides what else differs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import jacobian
from tiepoint.vision.hidden_errors import anisotropy
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import normalised
from tiepoint.vision.patches.guided_matching import RADIUS, common_axes
from tiepoint.vision.patches.sampling import sample
from tiepoint.vision.pyramid import Pyramid

_CANVAS = 500
_PATCHES, _REACH = 40, 19  # how many are cut, and their radius with room for the widest blur
_BLURS = np.array([0, 1, 1.4, 1.8, 2.3, 2.9, 3.6, 4.5, 5.6])  # canvas pixels
_GRAIN = 0.8  # of blur, that both get in any case
_DENOISE = 0.4  # share of the blur that both get on top, against grain
_MATTERS = 1.2  # canvas pixels
_FLOOR = 0.01  # 1 − ZNCC; a closer likeness counts for no more
_CLOSER, _IF_UNLIKE = 1.15, 1.5  # times as small a misfit, and more for each unit that is left
_ROUND = 2.0  # anisotropy that may be left; a smear leaves more


class Defocus(NamedTuple):
    """The Gaussian blur that one image has more than the other, in the pixels of each."""

    in_a: float
    in_b: float
    is_a_sharper: bool

    def evened_out(self, pair: ImagePair) -> ImagePair:
        """The blurred one loses its grain, which would hold each patch where it is first sought."""
        shares = math.hypot(1, _DENOISE), _DENOISE
        of_a, of_b = shares if self.is_a_sharper else shares[::-1]
        a, b = _softer(pair.a, of_a * self.in_a), _softer(pair.b, of_b * self.in_b)
        grainy = replace(pair, a=a) if self.is_a_sharper else replace(pair, b=b)
        return replace(pair, a=a, b=b, blur=self.in_a, unblurred=pair, grainy=grainy)


def defocus_under(pair: ImagePair, matrix: Floats, pairs: Floats) -> Defocus | None:
    """The blur that makes the patches at these pairs (n×4) most alike, if a round one does much."""
    if not len(pairs):
        return None
    ends = np.hsplit(pairs[:: 1 + len(pairs) // _PATCHES], 2)
    linear = jacobian(matrix, ends[0])
    steps = pair.a.step_for(_CANVAS), pair.b.step_for(_CANVAS)
    axes = common_axes(np.median(linear, axis=0), *steps)
    frames = np.broadcast_to(axes, linear.shape), linear @ axes
    a, b = (
        _at_each_blur(sample(image, at, sides, _REACH, is_rough=True))
        for image, at, sides in zip((pair.a, pair.b), ends, frames, strict=True)
    )
    zncc = np.abs([np.einsum("knij,nij->kn", x, y[0]) for x, y in ((a, b), (b, a))])
    misfits = np.exp(np.log(1 + _FLOOR - zncc).mean(2))
    side, level = np.unravel_index(misfits.argmin(), misfits.shape)
    left = misfits[side, level]
    if _BLURS[level] < _MATTERS or misfits[0, 0] / left < _CLOSER + _IF_UNLIKE * left:
        return None
    in_a, in_b = _BLURS[level] * np.sqrt(np.median(np.abs(np.linalg.det(frames)), axis=1))
    evened = (a[0], b[level]) if side else (a[level], b[0])
    return Defocus(in_a, in_b, is_a_sharper=not side) if anisotropy(*evened) < _ROUND else None


def _at_each_blur(patches: Floats) -> Floats:
    """blurs×n×s×s: the middle of each patch, normalised."""
    gaps = np.arange(-RADIUS, RADIUS + 1)[:, None] - np.arange(-_REACH, _REACH + 1)
    kernels = np.exp(-0.5 * np.square(gaps / np.hypot(_BLURS, _GRAIN)[:, None, None, None]))
    kernels = (kernels / kernels.sum(-1, keepdims=True)).astype(np.float32)
    middles = kernels @ patches @ kernels.mT
    return normalised(np.concatenate(middles)).reshape(middles.shape)


def _softer(image: Pyramid, blur: float) -> Pyramid:
    return image.with_base(image.base.blurred(blur / image.base.step))
