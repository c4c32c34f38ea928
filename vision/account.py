"""What two images share in place, what is left of each, and whether the shared part is a scene.

Dust, a sensor's pattern, a graticule and a caption match perfectly between unrelated pictures. But
so does the view of a still camera, of which much may have changed. They differ in what is left:
what a still scene leaves unexplained is of the same kind as what it explains, or lies beside it.
"""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.matrices import translation
from tiepoint.vision.detail import FAINTEST, Detail, Peaks, grain, widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.working_image import WorkingImage

_SIDE = 600  # the images are halved for as long as they stay larger than this
_MISFIT, _SLIP = 0.35, 0.7  # by which a mark may differ: a share of its energy, and pixels
_ABOVE_GRAIN = 20.0  # a mark's energy over the grain's
_IDENTICAL = 0.25  # share of the noise, by which two copies of one picture may differ
_FEW = 0.04  # share of the peaks
_LIKEST, _MOST = 5, 200  # peaks
_IN_PART, _HALF = 0.15, 0.5  # how far the likes of the strongest unexplained peaks must be shared
_STRONGER = 1.7  # times the energy of the shared peaks, from which half is needed
_FARTHER = 2.5  # times as far from the shared peaks as those are from each other
_PART, _MOSTLY = 1 / 3, 0.6  # a part's side as a share of the frame's, and a share of an area


class Account:
    def __init__(self, pair: ImagePair, shift: Floats) -> None:
        self._pair, self.shift = pair, shift
        """From A's frame to B's."""
        a = pair.a.level(pair.a.step_for(_SIDE))
        b = pair.b.render(translation(shift) @ a.to_full, a.grey.shape[::-1])
        usable, self._views, pasted = a.usable & b.usable, (a, b), _pasted(a, b)
        self._is_copy = pasted.sum() > _MOSTLY * usable.sum()
        self._pasted, self._marks = pasted, _alike(a.grey, b.grey, usable) | pasted
        self._painted = a.without(self._marks), b.without(self._marks)
        # Bold marks hide the scene's peaks, which are therefore sought in what is left.
        self._left = Detail([view.grey for view in self._painted], usable)
        self._grains = self._left.grains(~self._marks)
        self._peaks = Detail([a.grey, b.grey], usable).peaks(self._grains, ~pasted)
        left = self._left.peaks(self._grains, ~self._marks)
        self._own = [each.take(each.shared < 1 / 3) for each in left]

    @cached_property
    def is_scenery(self) -> bool:
        if not self.leaves_much:
            return bool(self._is_copy or self.shares_peaks)
        # Marks have the same tones in both images.
        is_inverted = all(each.inverted.sum() > np.sqrt(len(each)) for each in self._peaks)
        return is_inverted or any(map(_are_one_kind, self._own, self._peaks)) or self.shares_a_part

    @property
    def leaves_much(self) -> bool:
        """Whether both have detail of their own: a longer exposure merely shows more."""
        shared = min(each.shared.sum() for each in self._peaks)
        return bool(min(map(len, self._own)) > 1 + _FEW * shared)

    @property
    def shares_peaks(self) -> bool:
        """Whether more is shared than grain, faint traces and pasted pixels."""
        return all(each.shared.sum() > _FEW * len(each) + 0.5 for each in self._peaks)

    @cached_property
    def shares_a_part(self) -> bool:
        """Whether a good part of the frame is the same in all its detail, the shading too."""
        left = self._left
        beneath = left.is_clear(self._grains).all(0) * (2 * left.shared - 1)
        side = round(_PART * np.sqrt(beneath.size))
        # Nothing shows beneath an area that is all painted out.
        is_solid = cv2.blur(np.float32(1) * left.on_grid(self._marks), (side // 2 + 1,) * 2) > 0.9
        shared = np.where(is_solid, 1, beneath) * ~left.on_grid(self._pasted)
        return bool(cv2.blur(shared, (side, side), borderType=cv2.BORDER_CONSTANT).max() > _MOSTLY)

    def rest(self, is_masked: bool = False) -> ImagePair:
        """Both images with what they share painted out, and masked too if asked."""
        a, b = (
            painted if is_masked else replace(painted, usable=view.usable)
            for view, painted in zip(self._views, self._painted, strict=True)
        )
        return replace(self._pair, a=self._pair.a.with_base(a), b=self._pair.b.with_base(b))


def _are_one_kind(own: Peaks, every: Peaks) -> bool:
    """Whether the shared peaks mingle with the unexplained ones, and include their like."""
    is_shared = every.shared > 0.75
    if len(shared := every.take(is_shared)) < 2:
        return False
    strongest = own.take(slice(min(2 + len(own) // 3, _MOST)))
    from_own = np.abs(strongest.places[:, None] - shared.places).min(1)
    among = np.sort(np.abs(shared.places[:_MOST, None] - shared.places), axis=1)[:, 1]
    left, kept = (np.quantile(each.energies.sum(1), 0.75) for each in (own, shared))
    gaps = np.square(np.log(strongest.energies[:, None] / every.energies)).mean(2)
    likest = np.argsort(gaps, axis=1)[:, :_LIKEST]
    has_like = is_shared[likest] & (np.take_along_axis(gaps, likest, axis=1) < 1)
    mingles = np.median(from_own) < _FARTHER * np.median(among)
    return bool(mingles and has_like.mean() > (_IN_PART if left < _STRONGER * kept else _HALF))


def _alike(grey_a: Floats, grey_b: Floats, usable: Mask) -> Mask:
    """The pixels of the fine detail that both show."""
    a, b = _fine(grey_a), _fine(grey_b)
    energy, misfit = _fit_locally(a, b, 7)
    # A smooth thing that has moved a little correlates too, but leaves a misfit for its slope.
    across, down = (cv2.Scharr(a, -1, x, 1 - x, scale=1 / 32) for x in (1, 0))
    slope = cv2.blur(across * across + down * down, (7, 7))
    is_clear = a * b > max(FAINTEST**2, _ABOVE_GRAIN * grain(energy[usable]))
    return widened(is_clear & (misfit < np.minimum(_MISFIT * energy, _SLIP**2 * slope)), 5)


def _fine(grey: Floats) -> Floats:
    """Above a median, so that a bold line casts no halo."""
    small = cv2.resize(grey, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    backdrop = cv2.resize(cv2.medianBlur(small, 5), grey.shape[::-1])
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.7) - backdrop)


def _pasted(a: WorkingImage, b: WorkingImage) -> Mask:
    """Where even the noise is the same, which no two exposures give."""
    energy, misfit = _fit_locally(cv2.Laplacian(a.grey, -1), cv2.Laplacian(b.grey, -1), 15)
    noise = 20 * (_IDENTICAL * a.noise) ** 2  # with the Laplacian's gain
    is_same = misfit < np.clip(noise, energy / 1e5, energy / 50)
    return widened(is_same & (energy > FAINTEST**2), 19)


def _fit_locally(a: Pixels, b: Pixels, side: int) -> tuple[Floats, Floats]:
    """The energy of `a` in squares, and what is left of it after the best multiple of `b`."""
    aa, ab, bb = (cv2.blur(x * y, (side, side)) for x, y in ((a, a), (a, b), (b, b)))
    return np.asarray(aa), aa - np.square(ab.clip(0)) / np.maximum(bb, 1e-12)
