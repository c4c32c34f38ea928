"""What keeps its place in the frame, and whether a map may rest on it."""

from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, median_length
from tiepoint.algorithms.matrices import apply, translation
from tiepoint.algorithms.result import Result
from tiepoint.vision.detail import widened
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_mask
from tiepoint.vision.patches.corners import share_by_contrast
from tiepoint.vision.patches.guided_matching import ALIKE, CANVAS, band_pass, match_patches
from tiepoint.vision.same_pixels import detail_stays
from tiepoint.vision.shared_detail import SharedDetail, aligned

_EXACTLY, _NEARLY, _PULLED = 0.15, 0.6, 2.0  # canvas pixels
# The patches that must stay exactly, and their share of those that nearly do.
_GLANCE, _LOOK, _CLOSE_LOOK = (2, 0), (6, 0.4), (6, 0.25)
_SAME_SIZE = 0.1
_LOOSELY = 1.5  # pixels of their own canvas, by which blocks may misplace a map
_WEAK = 15.0  # evidence that marks can give as spots, however soft and faint
_MOSTLY, _MORE = 0.7, 0.03  # of the witnesses' squared contrast: a share, or this over their own
_PINNED = 0.25  # share of the pairs
_RIM = 40  # canvas pixels; twice as far as a thing reaches past its pairs
_BOLD, _SHOWING = 8.0, 0.2  # times the typical misfit, and the share of a mark's contrast


class FixedMarks:
    """Guards a pair of images against maps that lay dust, a pattern or a caption on itself."""

    def __init__(self, pair: ImagePair) -> None:
        self._pair = pair
        self._shared: dict[tuple[float, ...], SharedDetail] = {}

    @cached_property
    def still(self) -> SharedDetail | None:
        """What the images share with no movement, if some patches stay exactly in place."""
        a, b = self._pair.a, self._pair.b
        if np.abs(b.size / a.size - 1).max() < _SAME_SIZE:
            # If one image was cropped, marks keep to an edge of the frame.
            for shift in map(np.array, dict.fromkeys([(0, 0), tuple(b.size - a.size)])):
                if not _stay(self._moves(shift, CANVAS / 2), *_GLANCE):
                    continue
                moves = self._moves(shift, CANVAS)
                # A scene that moves a few pixels behind the marks pulls each patch a little.
                are_pulled = (moves < _PULLED).sum() > len(moves) / 2
                if _stay(moves, *_LOOK) or (are_pulled and self._does_detail_stay(shift)):
                    return self._shared_at(shift)
        return None

    @property
    def has_refused(self) -> bool:
        """Whether something matched in place, and was not believed."""
        return any(map(self.refuses, self._shared.values()))

    def refuses(self, shared: SharedDetail, is_by_spots: bool = False) -> bool:
        """Whether what it shares is no scene, unless the user has said that nothing moved."""
        pair = self._pair
        has_clicks = len(pair.options.known_pairs) > 0
        is_meant = has_clicks and pair.click_residual(shared.matrix) < pair.click_tolerance
        if is_meant or shared.is_scenery:
            return False
        if is_by_spots or shared is self.still or not shared.shares_the_strongest:
            return True
        # Marks that are among the strongest detail would hold patches exactly in place.
        return _stay(self._moves(shared.matrix[:2, 2], 2 * CANVAS), *_CLOSE_LOOK)

    def rules_out(self, verified: Hypothesis, on_rest: bool) -> bool:
        """Whether this map merely lays one image's marks, or their traces, on the other's."""
        a, b = np.hsplit(verified.seen.inliers if verified.witnesses else verified.pairs, 2)
        shifts = np.outer([0, 0.5, 1], self._pair.b.size - self._pair.a.size)
        shift = shifts[np.abs(shifts - np.median(b - a, axis=0)).argmin(0), [0, 1]]
        reach = _NEARLY * self._pair.a.step_for(CANVAS) / (1 + on_rest)
        if verified.is_coarse:
            reach = _LOOSELY * float(np.linalg.norm(verified.seen.axes, 2))
        fitted = apply(verified.matrix, a)
        # Loose pairs cannot tell a move from less. A bend is no looseness, but traces can fake one.
        if on_rest or not verified.bends:
            reach = max(reach, 2 * median_length(b - fitted))
        gaps = (np.abs(ends - a - shift).max(1) for ends in (b, fitted))
        if all(np.median(each) > reach for each in gaps):
            return False
        is_new = tuple(shift) not in self._shared
        if is_new and self._explains_the_boldest(verified) and not self._does_detail_stay(shift):
            return False
        is_by_spots = not (verified.witnesses or verified.depth)
        shared = self._shared_at(shift)
        return self.refuses(shared, is_by_spots) or (on_rest and shared is self.still)

    def lie_behind(self, moved: Hypothesis) -> bool:
        """Whether it follows one thing, which hides them. Marks would lie over it."""
        assert self.still
        a, b = aligned(self._pair.a, self._pair.b, self.still.matrix)
        followed = aligned(self._pair.a, self._pair.b, moved.matrix)[1]
        ends = moved.pairs[:, :2], moved.pairs[:, 2:] - self.still.matrix[:2, 2]
        here, there = (hull_mask(apply(a.from_full, each), a.grey.shape) for each in ends)
        rim = _RIM * max(a.grey.shape) // CANVAS
        vacated, around = here & ~widened(there, rim), ~widened(here | there, rim)
        first, ground, thing = map(band_pass, (a, b, followed))
        if not (vacated.any() and _are_alike(first[around], ground[around])):
            return False
        over_it, ground = (first - thing)[vacated], ground[vacated]
        is_bold = np.abs(ground) > _BOLD * np.median(np.abs(over_it))
        return bool(is_bold.any() and np.median(over_it[is_bold] / ground[is_bold]) < _SHOWING)

    def pin_down(self, bent: Result) -> bool:
        """Whether a good part of a bend's pairs stay in place, on what is left of them."""
        assert self.still
        moves = bent.matched_b - apply(self.still.matrix, bent.matched_a)
        return bool((lengths_of(moves) < _NEARLY * self._pair.a.step_for(CANVAS)).mean() > _PINNED)

    def _explains_the_boldest(self, verified: Hypothesis) -> bool:
        """Soft marks agree only where both scenes are quiet. A scene agrees where it is bold."""
        if not (seen := verified.witnesses):
            return verified.evidence > _WEAK
        return share_by_contrast(self._pair, seen) > min(_MOSTLY, seen.share + _MORE)

    def _moves(self, shift: Floats, side: float) -> Floats:
        a, b = self._pair.a, self._pair.b
        patches = match_patches(a, b, translation(shift), a.corners(), side)
        return np.asarray(np.abs(patches.found - patches.sought)[patches.zncc >= ALIKE].max(1))

    def _does_detail_stay(self, shift: Floats) -> bool:
        return detail_stays(*aligned(self._pair.a, self._pair.b, translation(shift)))

    def _shared_at(self, shift: Floats) -> SharedDetail:
        if (key := tuple(shift)) not in self._shared:
            self._shared[key] = SharedDetail(self._pair, translation(shift))
        return self._shared[key]


def _are_alike(a: Floats, b: Floats) -> bool:
    return bool(a @ b > _MOSTLY * np.linalg.norm(a) * np.linalg.norm(b))


def _stay(moves: Floats, fewest: int, share: float) -> bool:
    return bool((moves < _EXACTLY).sum() >= max(fewest, share * (moves < _NEARLY).sum()))
