"""What keeps its place in the frame, and whether a map may rest on it."""

from functools import cached_property, partial

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import translation
from tiepoint.vision.account import Account
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import ALIKE, CANVAS, match_patches

_EXACTLY, _NEARLY = 0.15, 0.6  # canvas pixels
_FEWEST = 6  # patches; a glance at half the size spares most pairs the count
_BUNCHED = 0.4  # share of those that nearly stay; a scatter of even width gives 0.06
_SAME_SIZE = 0.1


class Frame:
    def __init__(self, pair: ImagePair) -> None:
        self._pair = pair
        self._accounts: dict[tuple[float, ...], Account] = {}

    @cached_property
    def still(self) -> Account | None:
        """The account of no movement, if some detail stays exactly in place."""
        a, b = self._pair.a, self._pair.b
        if np.abs(b.size / a.size - 1).max() < _SAME_SIZE:
            # If one image was cropped, marks keep to an edge of the frame.
            for shift in dict.fromkeys([(0, 0), tuple(b.size - a.size)]):
                moves = partial(self._moves, np.array(shift))
                if _within(moves(CANVAS / 2), _EXACTLY) > 1 and _staying(moves(CANVAS)) >= _FEWEST:
                    return self._account(np.array(shift))
        return None

    @cached_property
    def has_marks(self) -> bool:
        """Whether what stays in place is no part of the scene."""
        return bool(
            self.still and not self.still.is_scenery and not self._is_clicked(self.still.shift)
        )

    def rules_out(self, verified: Hypothesis, on_rest: bool) -> bool:
        """Whether this map merely lays one image's marks, or their traces, on the other's."""
        pairs = verified.seen.inliers if verified.witnesses else verified.pairs
        moves = pairs[:, 2:] - pairs[:, :2]
        shifts = np.outer([0, 0.5, 1], self._pair.b.size - self._pair.a.size)
        shift = shifts[np.abs(shifts - np.median(moves, axis=0)).argmin(0), [0, 1]]
        moves = (moves - shift) / self._pair.a.step_for(CANVAS)
        if np.median(np.abs(moves).max(1)) > _NEARLY or self._is_clicked(shift):
            return False
        account = self._account(shift)
        if on_rest and account is self.still:  # traces pair less exactly
            return bool(np.abs(np.median(moves, axis=0)).max() < 2 * _EXACTLY)
        # Two sensors share little too, but they pair loosely and share more than grain.
        is_exact = _staying(moves) > 0 or account is self.still
        return not account.is_scenery and (is_exact or not account.shares_peaks)

    def _moves(self, shift: Floats, side: float) -> Floats:
        a, b = self._pair.a, self._pair.b
        patches = match_patches(a, b, translation(shift), a.corners(), side)
        return np.asarray((patches.found - patches.sought)[patches.zncc >= ALIKE])

    def _is_clicked(self, shift: Floats) -> bool:
        pair = self._pair
        has_clicks = len(pair.options.known_pairs) > 0
        return has_clicks and pair.click_residual(translation(shift)) < pair.click_tolerance

    def _account(self, shift: Floats) -> Account:
        if (key := tuple(shift)) not in self._accounts:
            self._accounts[key] = Account(self._pair, shift)
        return self._accounts[key]


def _within(moves: Floats, reach: float) -> int:
    return int((np.abs(moves).max(1) < reach).sum())


def _staying(moves: Floats) -> int:
    """How many stay exactly in place; 0 if they are only the middle of a wider scatter."""
    exactly, nearly = _within(moves, _EXACTLY), _within(moves, _NEARLY)
    return exactly if exactly > _BUNCHED * nearly else 0
