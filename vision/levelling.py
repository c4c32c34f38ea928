"""A version of an image in which no detail is bold: neither an edge, nor a set of stripes."""

import math
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid

_SIDE, _GLANCE, _SMALLEST = 500, 200, 32  # pixels a side: of the result, of a glance, of a quarter
_STAGE = "Levelling the contrast"
_GRAIN, _AROUND = 0.7, 1.5  # pixels of blur
_UNLIKE, _ALIKE = 0.4, 0.8  # correlations
_BACKGROUND = 0.03  # waves for each pixel; slower ones are shading
_CONTRAST = 0.15  # of the tone range
_RINGS = 96  # from no frequency to one wave for each pixel
_SPIKE = 3.5  # times the typical amplitude in its ring
_DOMINANT = 0.12  # share of the slopes' energy
_SHADING = 1 / 18  # of the image's side
_DARKEST = 0.1  # of the tone range, so that the logarithm does not bring out the grain


def levelled(pair: ImagePair, scale: float, explained: Transform | None = None) -> ImagePair:
    """Both on pixels of one size, if B enlarges A by `scale`: finer detail is in one only.

    The edges that a map has `explained` are left out.
    """
    step = max(pair.a.step_for(_SIDE), pair.b.step_for(_SIDE) / scale)
    jobs = (
        (pair.a, step, pair.b, explained),
        (pair.b, step * scale, pair.a, explained and explained.inverse),
    )
    a, b = in_parallel(lambda job: _levelled(*job), jobs, _STAGE, pair.progress)
    return replace(pair, a=a, b=b, is_cleaned=True)


def _levelled(image: Pyramid, step: float, other: Pyramid, to_other: Transform | None) -> Pyramid:
    """Rebuilt from its `directions`, less the spikes in their spectrum."""
    base = image.reduced(max(math.sqrt(image.size.prod()) / step, _SMALLEST))
    field = directions(base.grey)
    if to_other:
        height, width = base.grey.shape
        view = other.render(Projective(base.to_full).then(to_other), (width, height))
        field *= _unshared(_slopes(base.grey), _slopes(view.grey) * view.usable)
    curvature = cv2.Sobel(field[0], -1, 1, 0, ksize=1) + cv2.Sobel(field[1], -1, 0, 1, ksize=1)
    frequency = _frequencies(*curvature.shape)
    spectrum = np.fft.rfft2(-curvature) / (frequency**2 + _BACKGROUND**2)
    spectrum *= _gains(np.abs(spectrum) + 1e-9, frequency)
    detail = np.fft.irfft2(spectrum, curvature.shape).astype(np.float32)
    return image.with_base(replace(base, grey=0.5 + _CONTRAST * detail / (detail.std() + 1e-9)))


def _unshared(own: Floats, other: Floats) -> Floats:
    """From 1 where two gradient fields are unlike, to 0."""
    products = (own, other), (own, own), (other, other)
    ab, aa, bb = (cv2.GaussianBlur((x * y).sum(0), (0, 0), _AROUND) for x, y in products)
    return np.asarray(((_ALIKE - ab / np.sqrt(aa * bb + 1e-20)) / (_ALIKE - _UNLIKE)).clip(0, 1))


def directions(grey: Floats) -> Floats:
    """2×h×w: the gradient, shortened so that a bold pixel counts little more than a plain one."""
    slopes = _slopes(grey)
    lengths = cv2.magnitude(*slopes)
    return np.asarray(slopes / (lengths + np.median(lengths[::3, ::3]) + 1e-4))


def _slopes(grey: Floats) -> Floats:
    smooth = cv2.GaussianBlur(grey, (0, 0), _GRAIN)
    return np.array([cv2.Sobel(smooth, -1, x, 1 - x, ksize=1) for x in (1, 0)])


def is_striped(image: Pyramid) -> bool:
    """Whether spikes dominate a spectrum that its quarters have in common, unlike an edge's."""
    logs = np.log(image.reduced(_GLANCE).grey.clip(0) + _DARKEST)  # a shadow is a factor
    height, width = np.array(logs.shape) // 2
    if min(height, width) < _SMALLEST:
        return False
    detail = logs - cv2.blur(logs, (1 + 2 * round(_SHADING * math.sqrt(logs.size)),) * 2)
    quarters = detail[: 2 * height, : 2 * width].reshape(2, height, 2, width).swapaxes(1, 2)
    window = np.sqrt(cv2.createHanningWindow((width, height), cv2.CV_32F))
    frequency = _frequencies(height, width)
    energy = np.square(frequency * np.abs(np.fft.rfft2(quarters * window))) + 1e-20
    energy = np.median(energy / energy.sum((2, 3), keepdims=True), (0, 1))
    return bool(energy[_gains(np.sqrt(energy), frequency) < 1].sum() > _DOMINANT * energy.sum())


def _frequencies(height: int, width: int) -> Floats:
    return np.asarray(np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)))


def _gains(amplitude: Floats, frequency: Floats) -> Floats:
    """Those that bring each spike down to the typical amplitude at its frequency."""
    ring = (_RINGS * frequency).astype(int)
    sums, counts = (np.bincount(ring.ravel(), x) for x in (np.log(amplitude).ravel(), None))
    gains = np.exp(sums / np.maximum(counts, 1))[ring] / amplitude
    return np.where(gains < 1 / _SPIKE, gains, 1)
