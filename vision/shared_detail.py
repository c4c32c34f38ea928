"""What two images share under a map, what is left of each, and whether the shared part is a scene.

Dust, a sensor's pattern, a graticule and a caption match perfectly between unrelated pictures. But
so does the view of a still camera, of which much may have changed. They differ in what is left:
what a still scene leaves unexplained is of the same kind as what it explains, or lies beside it.
"""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels, squared_lengths
from tiepoint.vision.detail import FAINTEST, Detail, Peaks, grain, widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.working_image import WorkingImage

_SIDE = 600  # the images are halved for as long as they stay larger than this
_MISFIT, _SLIP = 0.35, 0.5  # by which a mark may differ: a share of its energy, and pixels
_SAME = 0.1  # a pixel's squared difference between the images, over its energy
_SOFT = 0.25  # a mark's squared slope over its energy, from about 3 pixels across
_ABOVE_GRAIN = 20.0  # a mark's energy over the grain's
_IDENTICAL = 0.25  # share of the noise, by which two copies of one picture may differ
_FEW = 0.04  # share of the peaks
_FEWEST, _LIKEST, _MOST = 8, 3, 200  # peaks
_IN_PART, _HALF = 0.15, 0.5
_TELLING = 13  # lookalikes that must be expected, for a test to say anything
_AS_OFTEN, _AT_TIMES = 0.65, 0.42  # the faintest shared peaks have no unexplained like
_FARTHER = 2.5  # times as far from the shared peaks as those are from each other
_PLACE = 1 / 7  # the side of a neighbourhood, as a share of the frame's
_PART, _MOSTLY = 0.06, 0.7  # shares of an area
_BY_CHANCE = 0.005
_BLUR = 4.0  # pixels


class SharedDetail:
    """The peaks of detail that both images show under one map, and those that only one does."""

    def __init__(self, pair: ImagePair, matrix: Floats) -> None:
        self._pair, self.matrix = pair, matrix
        self._views = a, b = aligned(pair.a, pair.b, matrix)
        usable, self._pasted = a.usable & b.usable, _pasted(a, b)
        differs = usable & ~self._pasted & widened(_has_grain(a) | _has_grain(b), 3)
        self._is_copy = self._pasted.sum() > _MOSTLY * (self._pasted | differs).sum()
        self._marks, self._hidden = (x | self._pasted for x in _alike(a.grey, b.grey, usable))
        self._place = round(_PLACE * np.sqrt(usable.size))
        # Bold marks hide the scene's peaks, which are therefore sought without them. Between dense
        # ones there is too little to paint from, and so those are blurred away.
        is_dense = (_density(self._marks, self._place) > _MOSTLY) & ~self._pasted
        views, sparse = (
            aligned(_despeckled(pair.a), _despeckled(pair.b), matrix),
            self._marks & ~is_dense,
        )
        blurred = (
            np.where(is_dense, cv2.GaussianBlur(x.grey, (0, 0), _BLUR), x.grey) for x in views
        )
        self._left = Detail(
            [replace(a, grey=x, usable=usable).without(sparse).grey for x in blurred], usable
        )
        self._grains = self._left.grains(~self._marks)
        self._peaks = Detail([x.grey for x in views], usable).peaks(self._grains, ~self._pasted)
        self._own = [x.take(x.shared < 1 / 3) for x in self._left.peaks(self._grains, ~sparse)]

    @cached_property
    def is_scenery(self) -> bool:
        if not self.leaves_much:
            return bool(self._is_copy or self.shares_the_strongest)
        return self.is_mingled or self.shares_a_part

    @property
    def is_mingled(self) -> bool:
        """Whether what is shared is the scene's own detail, scattered among what is not."""
        return any(map(_are_one_kind, self._own, self._peaks)) or _differ_in_tone(self._peaks)

    @property
    def leaves_much(self) -> bool:
        """Whether both have detail of their own: a longer exposure merely shows more."""
        shared = min(each.shared.sum() for each in self._peaks)
        return bool(min(map(len, self._own)) > 1 + _FEW * shared)

    @property
    def shares_the_strongest(self) -> bool:
        """Whether more is shared than grain, faint traces and pasted pixels."""
        strongest = (each.shared[: 2 + len(each) // 3] for each in self._peaks)
        return all(each.sum() > _IN_PART * len(each) + 0.5 for each in strongest)

    @cached_property
    def shares_a_part(self) -> bool:
        """Whether a good part of the frame is the same in all its detail, the shading too."""
        left, side = self._left, self._place // 2 + 1
        is_detailed = left.on_grid(widened(self._marks, self._place // 3 + 1) & ~self._pasted)
        shared = left.shading * (left.is_clear(self._grains).all(0) & is_detailed)
        own = np.concatenate([each.places for each in self._own])
        shared[own.imag.astype(int), own.real.astype(int)] = -(side**2) / 4
        part = (_density(shared, side) > _MOSTLY).mean()
        return bool(part > _PART and (1 - part) ** len(own) < _BY_CHANCE)  # that it holds none

    def rest(self, is_masked: bool = False) -> ImagePair:
        """Both images with what they share painted out, and masked too if asked."""
        a, b = (x if is_masked else replace(x, usable=view.usable) for view, x in self._painted)
        return replace(self._pair, a=self._pair.a.with_base(a), b=self._pair.b.with_base(b))

    @cached_property
    def _painted(self) -> list[tuple[WorkingImage, WorkingImage]]:
        return [(view, view.without(self._hidden)) for view in self._views]


def _density(values: Floats | Mask, side: int) -> Pixels:
    return np.asarray(cv2.blur(values.astype(np.float32), (side, side)))


def aligned(a: Pyramid, b: Pyramid, matrix: Floats) -> tuple[WorkingImage, WorkingImage]:
    """Both on a level of A that is fine enough to show marks."""
    level = a.level(a.step_for(_SIDE))
    return level, b.render(matrix @ level.to_full, level.grey.shape[::-1])


def _despeckled(image: Pyramid) -> Pyramid:
    """Hot pixels and cosmic rays are no part of a scene. Demosaicing makes them 3 pixels wide."""
    grey = cv2.medianBlur(image.base.grey, 5 if image.base.step == 1 else 3)
    return image.with_base(replace(image.base, grey=np.asarray(grey)))


def _differ_in_tone(peaks: list[Peaks]) -> bool:
    """Whether many are shared, each in another contrast. Marks look the same in both images."""
    gains = np.concatenate(
        [peaks[0].gains[peaks[0].is_shared], 1 / (peaks[1].gains[peaks[1].is_shared] + 1e-9)]
    )
    if len(gains) < _FEWEST + _FEW * sum(map(len, peaks)):
        return False
    return bool(np.median(np.abs(gains / np.median(np.abs(gains)) - 1)) > _HALF)


def _are_one_kind(own: Peaks, every: Peaks) -> bool:
    """Whether the shared peaks mingle with the unexplained ones, and cannot be told from them.

    That is the nearest-neighbour test for two samples: of one kind, a peak's lookalikes are shared
    as often as all peaks are. A third of all peaks need not mingle, as a logo has fewer.
    """
    shared, count = every.take(every.is_shared), min(2 + len(own) // 3, _MOST)
    if len(shared) < _FEWEST or np.median(own.finest_correlations[:count]) > _HALF:
        return False  # in the second case, one pattern lies over both kinds
    from_own = np.abs(own.places[:count, None] - shared.places).min(1)
    among = np.sort(np.abs(shared.places[:_MOST, None] - shared.places), axis=1)[:, 1]
    if np.median(from_own) > _FARTHER * np.median(among) and 2 * len(shared) <= len(own):
        return False
    return _pass_for(own, shared, count, _AS_OFTEN) and _pass_for(shared, own, _MOST, _AT_TIMES)


def _pass_for(peaks: Peaks, others: Peaks, count: int, share: float) -> bool:
    """Whether the lookalikes of the strongest are `others`, `share` times as often as by lot."""
    looks = np.concatenate([peaks.looks, others.looks])
    gaps = squared_lengths(peaks.looks[:count, None] - looks)
    is_other = np.argsort(gaps, axis=1)[:, 1 : 1 + _LIKEST] >= len(peaks)
    expected = is_other.size * len(others) / (len(looks) - 1)
    return bool(expected >= _TELLING and is_other.sum() >= share * expected)


def _alike(grey_a: Floats, grey_b: Floats, usable: Mask) -> tuple[Mask, Mask]:
    """The pixels of the fine detail that both surely show, and of all that may belong to it."""
    a, b = _fine(grey_a), _fine(grey_b)
    energy, misfit = _fit_locally(a, b, 7)
    # A smooth thing that has moved a little correlates too, but leaves a misfit for its slope.
    across, down = (cv2.Scharr(a, -1, x, 1 - x, scale=1 / 32) for x in (1, 0))
    slope = cv2.blur(across * across + down * down, (7, 7))
    noise = grain(energy[usable])
    is_clear = a * b > max(FAINTEST**2, _ABOVE_GRAIN * noise)
    cores = is_clear & (misfit < np.minimum(_MISFIT * energy, _SLIP**2 * slope + 5 * noise))
    # A bold mark goes on across busy parts of the scene, where only its own pixels agree.
    may_be_marks = cores | is_clear & (np.square(a - b) < _SAME * a * b)
    count, parts = cv2.connectedComponents(may_be_marks.view(np.uint8))
    whole = (np.bincount(parts[cores], minlength=count) > 0)[parts]
    # A soft mark fades out slowly. Beside a sharp one, the scene is too precious to paint over.
    fringes = widened(cores & (slope < _SOFT * energy), 3)
    return widened(cores | fringes, 3), widened(whole | fringes, 3)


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


def _has_grain(image: WorkingImage) -> Mask:
    """Not where it is saturated or padded, which shows neither a copy nor a second exposure."""
    return np.asarray(np.abs(cv2.Laplacian(image.grey, -1)) > FAINTEST)


def _fit_locally(a: Pixels, b: Pixels, side: int) -> tuple[Floats, Floats]:
    """The energy of `a` in squares, and what is left of it after the best multiple of `b`."""
    aa, ab, bb = (cv2.blur(x * y, (side, side)) for x, y in ((a, a), (a, b), (b, b)))
    return np.asarray(aa), aa - np.square(ab.clip(0)) / np.maximum(bb, 1e-12)
