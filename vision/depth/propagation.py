"""Match propagation (Lhuillier and Quan, 2002): each pair predicts the corners around it.

A corner is looked for under the affine map through the nearby pairs that move alike, so the pairs
spread over each surface from its seeds, and stop at its outline.
"""

from collections.abc import Sequence

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import ALIKE, PatchScale, look_for
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.neighbours import nearest

_ALIKE_ON_LINE = 0.72  # ZNCC
_SURE = 0.85  # ZNCC on its line, beyond which a corner is not looked for again
_ON_LINE = 1.0  # patch pixels
_ANCHORS = 4  # of the nearest pairs, the first that predicts something new is followed
_REMEMBERED = 3  # places where each corner was looked for
_FELLOWS = 3  # neighbours that must move like a pair, for it to count
_RIVALS = 4  # of the nearest pairs in B
_SAME_PLACE, _ELSEWHERE = 8, 20  # patch pixels
_TRICKLE, _TRICKLE_ON_LINES = 0.03, 0.1  # share of the pairs; a wave that finds fewer is the last


class Propagation:
    """Corners of A, each with the best partner that has been found for it."""

    def __init__(self, pair: ImagePair, corners: Floats, scale: PatchScale, search: int) -> None:
        """Each patch is looked for `search` of its pixels each way."""
        self._pair, self._scale, self._search = pair, scale, search
        self._best = LocalMaps(np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 2, 2)))
        self._tried, self._zncc = np.empty((_REMEMBERED, 0, 2)), np.empty(0)
        self._is_final = np.empty(0, bool)
        self.include(corners)

    def include(self, corners: Floats) -> None:
        nowhere = np.full(corners.shape, np.inf)
        self._best = self._best.joined(LocalMaps(corners, nowhere, np.zeros((len(corners), 2, 2))))
        self._tried = np.concatenate([self._tried, [nowhere] * _REMEMBERED], 1)
        self._is_final = np.append(self._is_final, np.zeros(len(corners), bool))
        self._zncc = np.append(self._zncc, np.zeros(len(corners)))

    @property
    def is_paired(self) -> Mask:
        return self._zncc > 0

    @property
    def is_settled(self) -> bool:
        return bool(self._is_final.any())

    @property
    def pairs(self) -> LocalMaps:
        """The best at each place of B, if its neighbours bear it out."""
        found = self._best.take(self.is_paired).take(~self._is_outdone())
        found, fellows = found.fitted_to(found, self._scale.in_a)
        return found.take(fellows >= _FELLOWS)

    @property
    def score(self) -> float:
        return float((self._zncc[self.is_paired] - _ALIKE_ON_LINE).sum())

    @property
    def folding(self) -> float:
        """The share of the pairs that land on another's place in B, as where a scene repeats."""
        return float(self._is_outdone().sum() / max(self.is_paired.sum(), 1))

    def _is_outdone(self) -> Mask:
        """Whether a better pair, from elsewhere in A, has about the same place in B."""
        found = self._best.take(self.is_paired)
        zncc = (self._zncc + self._is_final)[self.is_paired]
        gaps, near = nearest(found.b, found.b, _RIVALS)
        expected = (found.a.take(near, 0) - found.a[:, None]) @ found.linear.mT
        pixel = self._scale.in_b
        collides = (gaps < _SAME_PLACE * pixel) & (
            squared_lengths(expected) > (2 * gaps + _ELSEWHERE * pixel) ** 2
        )
        return np.asarray((collides & (zncc[near] > zncc[:, None])).any(1))

    def settle(self) -> None:
        """Let no later seed undo the pairs so far."""
        self._is_final = self.is_paired

    def spread(
        self, seeds: LocalMaps, reaches: Sequence[float], guide: EpipolarGeometry | None = None
    ) -> None:
        """From the seeds outwards, in waves of so many patch pixels; along any guide's lines."""
        front = known = seeds
        for reach in reaches if len(seeds) else ():
            front = front.fitted_to(known, self._scale.in_a)[0]
            front = self._best.take(self._offer(*self._predicted(front, reach, guide), guide))
            if len(front) <= (_TRICKLE_ON_LINES if guide else _TRICKLE) * self.is_paired.sum():
                return
            known = self._best.take(self.is_paired)

    def _predicted(
        self, front: LocalMaps, reach: float, guide: EpipolarGeometry | None
    ) -> tuple[Indices, LocalMaps]:
        """The corners that the front puts where they have not been looked for."""
        open_rows = np.flatnonzero(self._zncc < _SURE if guide else ~self._is_final)
        gaps, near = nearest(front.a, self._best.a.take(open_rows, 0), _ANCHORS)
        within = gaps < reach * self._scale.in_a
        # One guess for each corner and anchor, by corner and then by distance.
        rows, anchors = open_rows[within.nonzero()[0]], front.take(near[within])
        at = self._best.a.take(rows, 0)
        (x, y), linear = (at - anchors.a).T[..., None], anchors.linear
        places = anchors.b + linear[..., 0] * x + linear[..., 1] * y
        places -= guide.residuals(at, places) if guide else 0
        seen = np.concatenate([self._tried, self._best.b[None]]).take(rows, 1)
        covered = (self._search / 2 * self._scale.in_b) ** 2
        new = np.flatnonzero((squared_lengths(places - seen) > covered).all(0))
        first = new[np.diff(rows[new], prepend=-1) > 0]
        return rows[first], LocalMaps(at, places, linear).take(first)

    def _offer(self, rows: Indices, guesses: LocalMaps, guide: EpipolarGeometry | None) -> Indices:
        """Look for some corners. Returns those that do better than so far."""
        self._tried[:, rows] = np.concatenate([guesses.b[None], self._tried[:-1].take(rows, 1)])
        shown = self._pair.b.shows(guesses.b)
        rows, guesses = rows[shown], guesses.take(shown)
        found, zncc = look_for(self._pair, guesses, self._scale.step, self._search)
        gains = zncc > np.maximum(self._zncc[rows], _ALIKE_ON_LINE if guide else ALIKE)
        if guide:
            across = squared_lengths(guide.residuals(guesses.a, found))
            gains &= across < (_ON_LINE * self._scale.in_b) ** 2
        rows = rows[gains]
        self._best.b[rows], self._best.linear[rows] = found[gains], guesses.linear[gains]
        self._zncc[rows] = zncc[gains]
        return rows
