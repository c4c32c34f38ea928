"""What two images share under a map, what is left of each, and whether the shared part is a scene.

Dust, a sensor's pattern, a graticule and a caption match perfectly between unrelated pictures. But
so does the view of a still camera, of which much may have changed. They differ in what is left:
what a still scene leaves unexplained is of the same kind as what it explains, or lies beside it.
"""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.detail import Detail, widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.peak_kinds import FEW, are_one_kind, differ_in_tone
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.same_pixels import alike_pixels, detail_stays, has_grain, pasted_pixels
from tiepoint.vision.working_image import WorkingImage

_SIDE = 600  # the images are halved for as long as they stay larger than this
_IN_PART = 0.15  # share of the strongest peaks
_PLACE = 1 / 7  # the side of a neighbourhood, as a share of the frame's
_PART, _MOSTLY = 0.06, 0.7  # shares of an area
_BY_CHANCE = 0.005
_BLUR = 4.0  # pixels


class SharedDetail:
    """The peaks of detail that both images show under one map, and those that only one does."""

    def __init__(self, pair: ImagePair, matrix: Floats) -> None:
        self._pair, self.matrix = pair, matrix
        self._views = a, b = aligned(pair.a, pair.b, matrix)
        usable, self._pasted = a.usable & b.usable, pasted_pixels(a, b)
        differs = usable & ~self._pasted & widened(has_grain(a) | has_grain(b), 3)
        self._is_copy = self._pasted.sum() > _MOSTLY * (self._pasted | differs).sum()
        self._marks, self._hidden = (x | self._pasted for x in alike_pixels(a.grey, b.grey, usable))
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
        is_one_kind = are_one_kind(self._own, self._peaks)
        return is_one_kind or differ_in_tone(self._peaks) or self.shares_a_part

    @property
    def leaves_much(self) -> bool:
        """Whether both have detail of their own: a longer exposure merely shows more."""
        return self.leaves_much_in(self._views[0])

    def leaves_much_in(self, part: WorkingImage) -> bool:
        """Likewise, on the usable pixels of a view of A."""
        places = (2 * np.column_stack([x.places.real, x.places.imag]) for x in self._own)
        own = min(part.read(part.usable, apply(self._views[0].to_full, x)).sum() for x in places)
        return bool(own > 1 + FEW * min(each.shared.sum() for each in self._peaks))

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
        pair = self._pair
        return replace(pair, a=pair.a.with_base(a), b=pair.b.with_base(b), is_cleaned=True)

    def without_insets(self) -> ImagePair:
        """Both images with any picture painted out that was pasted into them."""
        if self._is_copy or not self._pasted.any():
            return self._pair
        a, b = (view.without(self._pasted) for view in self._views)
        return replace(self._pair, a=self._pair.a.with_base(a), b=self._pair.b.with_base(b))

    @cached_property
    def _painted(self) -> list[tuple[WorkingImage, WorkingImage]]:
        hidden, (a, b) = self._hidden, self._views
        if self._pasted.any() and not detail_stays(replace(a, usable=a.usable & ~self._pasted), b):
            hidden = self._pasted  # the rest is large soft things that overlap where they were
        return [(view, view.without(hidden)) for view in self._views]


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
