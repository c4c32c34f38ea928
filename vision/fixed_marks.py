"""Marks that keep their place in the frame: captions, watermarks, graticules and dust.

They match each other perfectly, while the scene between them does not match at all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.matrices import translation
from tiepoint.algorithms.result import Result
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.shared_detail import SharedDetail, widened
from tiepoint.vision.spots.route import SpotRoute
from tiepoint.vision.working_image import WorkingImage

_COARSE, _SIDE = 140, 480  # canvases; the small one spares most pairs the large one
_BRIEFLY = 3  # stages
_SAME_SIZE = 0.02  # by how much a map of marks onto marks may seem to change lengths
_STILL = 0.4  # working pixels by which a mark may seem to move
_SOME, _MANY = 0.05, 0.2  # shares of the pairs, which can bend a slight move or prove a map
_RIM = 0.15  # share of the frame, on each side, that captions keep to
_STRAY = 0.03  # share of a caption that may seem to lie within the rim
_BEYOND_CHANCE = 2.0  # times as much as chance would share
_DIFFERS = 0.1  # unshared detail, as a share of the shared
_DIFFERS_AT_ALL = 0.002  # a few stars, under a caption or on a banded sensor
_AS_MUCH = 0.7  # share of the marks that a map must bring together, to rest on it
_FRINGE = 3  # side of the square that is hidden around each shared pixel
_NEIGHBOURHOOD, _BACKDROP = 49, 21  # sides, in canvas pixels
_DENSE = 0.15  # share of the frame, beyond which a mask may leave no room for patches
_WIDESPREAD = 0.35  # share of the frame
_UNCHANGED = 0.15  # share of all detail
_SAME_TONES = 0.9  # correlation of the backdrops


@dataclass(frozen=True, eq=False)
class FixedMarks:
    """The detail that two images share at a fixed place in the frame, while the rest differs."""

    a: Pyramid
    b: Pyramid
    shift: Floats
    seen: SharedDetail

    def carries(self, result: Result) -> bool:
        """Whether a map of the result, such as a graticule's symmetry, may owe its proof to it."""
        still = max(_still_share(each, self.shift, self.a) for each in (result, *result.rivals))
        return still >= _SOME or any(map(self._maps_onto_itself, _rigid_maps(result)))

    def _maps_onto_itself(self, matrix: Floats) -> bool:
        seen = SharedDetail(self.a, self.b, matrix, _SIDE)
        marks = self.seen.shared & seen.views[1].usable
        return _differs(seen) and (seen.shared & marks).sum() > _AS_MUCH * marks.sum()

    def lies_over(self, result: Result) -> bool:
        """Whether the result explains detail all over the frame, and not one thing passing by."""
        assert result.matrix is not None
        explained = SharedDetail(self.a, self.b, result.matrix, _SIDE).shared & ~self.seen.shared
        return _is_widespread(explained) and not self.carries(result)

    @property
    def is_dense(self) -> bool:
        return bool(self.seen.shared.mean() > _DENSE)

    def may_be_scenery(self, are_spots: bool) -> bool:
        """Two aligned channels may share only some spots, and a still camera's scene may change."""
        if _is_drawn(self.seen):
            return False
        return (are_spots and _is_widespread(self.seen.shared)) or self._is_partly_unchanged()

    def _is_partly_unchanged(self) -> bool:
        """Whether a good part of the frame is the same in both, backdrop and all."""
        shared, unshared = self.seen.shared, np.logical_or(*self.seen.unshared)
        same, other = (
            cv2.blur(np.float32(1) * x, (_NEIGHBOURHOOD,) * 2) for x in (shared, unshared)
        )
        calm = shared & (other < _DIFFERS * same)
        if calm.sum() <= _UNCHANGED * (calm.sum() + unshared.sum()) or not _is_widespread(calm):
            return False
        (aa, ab), (_, bb) = np.cov([backdrop[calm] for backdrop in self._backdrops])
        return bool(ab >= _SAME_TONES * np.sqrt(aa * bb))

    def painted_out(self) -> list[Pyramid]:
        """Both images with their backdrop over the marks. Bold marks leave a trace."""
        images = []
        for image, view, backdrop in zip(
            (self.a, self.b), self.seen.views, self._backdrops, strict=True
        ):
            grey = np.where(self._marks(image, view), _on(image, view, backdrop), image.base.grey)
            images.append(image.with_base(replace(image.base, grey=grey)))
        return images

    def masked(self) -> list[Pyramid]:
        """Both images without the marks. Dense marks leave too little between them."""
        return [
            image.with_base(image.base.without(self._marks(image, view)))
            for image, view in zip((self.a, self.b), self.seen.views, strict=True)
        ]

    def _marks(self, image: Pyramid, view: WorkingImage) -> Mask:
        return _on(image, view, np.float32(1) * widened(self.seen.shared, _FRINGE)) > 0.5

    @cached_property
    def _backdrops(self) -> list[Floats]:
        levels = ((255 * view.grey.clip(0, 1)).astype(np.uint8) for view in self.seen.views)
        return [cv2.medianBlur(each, _BACKDROP) / np.float32(255) for each in levels]


def despite_fixed_marks(
    first: Result, pair: ImagePair, search: Callable[[ImagePair, int | None], Result]
) -> Result:
    """Search again without any marks. What they alone prove stands only if they may be scenery."""
    if not (marks := _find_marks(first, pair.a, pair.b)):
        return first
    stands = first.matrix is not None and (
        marks.may_be_scenery(SpotRoute(pair).only)
        or (
            len(pair.options.known_pairs) > 0
            and pair.click_residual(first.matrix) < pair.click_tolerance
        )
    )

    def again(images: list[Pyramid]) -> Result | None:
        result = search(replace(pair, a=images[0], b=images[1]), _BRIEFLY if stands else None)
        later = (
            replace(each, stage=f"{each.stage}, without the marks") for each in result.attempts
        )
        is_found = result.verdict in (Verdict.RELIABLE, Verdict.AMBIGUOUS)
        return replace(result, attempts=(*first.attempts, *later)) if is_found else None

    second = again(marks.masked())
    # The gaps in a mask are alike in both images, and can pass for spots.
    if second and not stands and not (second.route == "spots" and marks.carries(second)):
        is_same = replace(first, transform=second.transform).rms < 1
        return first if is_same and first.verdict == second.verdict else second
    if marks.is_dense and not (second and marks.lies_over(second)):
        second = again(marks.painted_out())
    if second and marks.lies_over(second):
        return second
    if stands or first.matrix is None:
        return first
    reason = (
        "Only marks at a fixed place in the frame match, such as a caption, watermark or dust; "
        "place three rough pairs, or draw a region around what the images share."
    )
    kept = {name: getattr(first, name) for name in ("route", "points_a", "points_b", "attempts")}
    return Result(verdict=Verdict.NO_MATCH, reason=reason, **kept)


def _find_marks(result: Result, a: Pyramid, b: Pyramid) -> FixedMarks | None:
    """The marks that may have given this result, or kept the search from finding any."""
    shift = _shift_of_marks(result, a, b)
    still = _still_share(result, shift, a)
    # Patches on marks pair exactly, unlike those of two sensors.
    is_loose = result.route == "features" and result.noise > 2 * _STILL * a.base.step
    if result.matrix is not None and still < _SOME and (is_loose or not _rigid_maps(result)):
        return None
    for side in (_SIDE,) if still >= _SOME or result.rivals else (_COARSE, _SIDE):
        seen = SharedDetail(a, b, translation(shift), side)
        if not _differs(seen):
            return None
        if still < _MANY and seen.shared.sum() <= _BEYOND_CHANCE * seen.by_chance.sum():
            return None
    marks = FixedMarks(a, b, shift, seen)
    return marks if result.matrix is None or marks.carries(result) else None


def _shift_of_marks(result: Result, a: Pyramid, b: Pyramid) -> Floats:
    """Marks keep to an edge or the middle of the frame, unless a captioned image was cropped."""
    if not len(result.pairs):
        return np.zeros(2)
    move: Floats = np.median(result.matched_b - result.matched_a, axis=0)
    on_rim = (np.abs(result.matched_a / a.size - 0.5) > 0.5 - _RIM).any(1)
    if on_rim.mean() > 1 - _MANY and (np.abs(move) < _RIM * a.size).all():
        return move
    shifts = np.outer([0, 0.5, 1], b.size - a.size)
    return np.asarray(shifts[np.abs(shifts - move).argmin(0), [0, 1]])


def _still_share(result: Result, shift: Floats, a: Pyramid) -> float:
    """The share of pairs that stay exactly in place; 0 if they are part of a wider scatter."""
    moves = np.abs(result.matched_b - result.matched_a - shift).max(1) / (_STILL * a.base.step)
    still, nearly = (int(np.count_nonzero(moves < reach)) for reach in (1, 4))
    return still / len(moves) if still > nearly / 2 else 0.0


def _rigid_maps(result: Result) -> list[Floats]:
    """The maps that could take marks onto marks."""
    return [
        each.matrix
        for each in (result, *result.rivals)
        if each.matrix is not None
        and each.linear is not None
        and np.abs(np.linalg.svd(each.linear, compute_uv=False) - 1).max() < _SAME_SIZE
    ]


def _differs(seen: SharedDetail) -> bool:
    """Both must have detail of their own: a longer exposure merely shows more."""
    own, shared = min(own.sum() for own in seen.unshared), seen.shared.sum()
    return bool(own > _DIFFERS * shared or (own > _DIFFERS_AT_ALL * shared and _is_drawn(seen)))


def _is_drawn(seen: SharedDetail) -> bool:
    """Whether what is shared is ruled or keeps to the rim, as scenery hardly ever does."""
    middle = tuple(slice(round(_RIM * n), round((1 - _RIM) * n)) for n in seen.shared.shape)
    own = min(own[middle].sum() for own in seen.unshared)
    strays = max(_DIFFERS * own, _STRAY * seen.shared.sum()) if own else 0
    return bool(seen.shared[middle].sum() < strays) or seen.is_ruled


def _is_widespread(mask: Mask) -> bool:
    """By the area of the rectangle that has the same spread."""
    moments = cv2.moments(mask.view(np.uint8))
    spread = np.sqrt(abs(moments["mu20"] * moments["mu02"] - moments["mu11"] ** 2))
    return bool(12 * spread > _WIDESPREAD * mask.size * moments["m00"])


def _on(image: Pyramid, view: WorkingImage, values: Floats) -> Floats:
    """Values on a view's canvas, carried to the image's working pixels."""
    to_base = np.linalg.inv(image.base.to_full) @ view.to_full
    return np.asarray(cv2.warpAffine(values, to_base[:2], image.base.grey.shape[::-1]))
