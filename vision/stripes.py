"""A second opinion on pictures that bold stripes dominate: railings, the shadows of blinds, ledges.

Where one crosses an edge of the scene, it makes a corner that belongs to neither. Such corners can
outvote the scene. But stripes fill few frequencies, and the scene is still there in all the others.
"""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.result import Result
from tiepoint.vision.doubts import unverified
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.pyramid import Pyramid

_GLANCE, _SMALLEST = 200, 32  # pixels a side, of the reduced image and of its quarters
_RINGS = 96  # from no frequency to one wave for each pixel
_SPIKE = 3.5  # times the typical amplitude in its ring
_DOMINANT = 0.3  # share of the slopes' energy
_SHADING = 1 / 18  # of the image's side
_DARKEST = 0.1  # of the tone range, so that the logarithm does not bring out the grain
_MOST = 0.85  # share of the pairs
_SAME, _NEAR = 1.0, 4.0  # working pixels


def without_stripes(pair: ImagePair) -> ImagePair | None:
    """None unless they dominate both images."""
    if not all(_share_of_spikes(each) > _DOMINANT for each in (pair.a, pair.b)):
        return None
    return replace(pair, a=_notched(pair.a), b=_notched(pair.b), is_cleaned=True)


def reconciled(pair: ImagePair, first: Result, behind: Result) -> Result:
    """The `first` result, unless what is `behind` the stripes is plainly explained otherwise."""
    if behind.verdict != Verdict.RELIABLE or not (first.transform or behind.transform):
        return first
    gap = np.inf
    if first.transform and behind.transform:
        gaps = lengths_of(first.transform(behind.matched_a) - behind.transform(behind.matched_a))
        gap = float(np.quantile(gaps, _MOST)) / pair.b.base.step
    if gap > _NEAR:
        return unverified(behind, " behind bold stripes, which move otherwise: check them by eye")
    # Where a known pattern was cleaned away, that was done more exactly.
    return behind if gap > _SAME and behind.rms < first.rms and not pair.is_cleaned else first


def _share_of_spikes(image: Pyramid) -> float:
    """Of the slopes' energy, in a spectrum that the quarters have in common, unlike an edge's."""
    detail = _detail(image.reduced(_GLANCE).grey)
    height, width = np.array(detail.shape) // 2
    if min(height, width) < _SMALLEST:
        return 0
    quarters = detail[: 2 * height, : 2 * width].reshape(2, height, 2, width).swapaxes(1, 2)
    window = np.sqrt(cv2.createHanningWindow((width, height), cv2.CV_32F))
    frequency = _frequencies(height, width)
    energy = np.square(frequency * np.abs(np.fft.rfft2(quarters * window))) + 1e-20
    energy = np.median(energy / energy.sum((2, 3), keepdims=True), (0, 1))
    return float(energy[_gains(np.sqrt(energy), frequency) < 1].sum() / energy.sum())


def _notched(image: Pyramid) -> Pyramid:
    grey = image.base.grey
    spectrum = np.fft.rfft2(_detail(grey))
    gains = _gains(np.abs(spectrum) + 1e-9, _frequencies(*grey.shape))
    stripes = np.fft.irfft2((1 - gains) * spectrum, grey.shape)
    grey = ((grey + _DARKEST) / np.exp(stripes) - _DARKEST).astype(np.float32)
    return image.with_base(replace(image.base, grey=grey))


def _detail(grey: Floats) -> Floats:
    """In logarithms, as a shadow is a factor."""
    logs, side = np.log(grey.clip(0) + _DARKEST), 1 + 2 * round(_SHADING * np.sqrt(grey.size))
    return np.asarray(logs - cv2.blur(logs, (side, side)))


def _frequencies(height: int, width: int) -> Floats:
    return np.asarray(np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)))


def _gains(amplitude: Floats, frequency: Floats) -> Floats:
    """Those that bring each spike down to the typical amplitude at its frequency."""
    ring = (_RINGS * frequency).astype(int)
    sums, counts = (np.bincount(ring.ravel(), x) for x in (np.log(amplitude).ravel(), None))
    gains = np.exp(sums / np.maximum(counts, 1))[ring] / amplitude
    return np.where(gains < 1 / _SPIKE, gains, 1)
