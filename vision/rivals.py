"""Other maps that a repeating scene would allow, and whether one does as well as the best."""

import cv2
import numpy as np

from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.patches.guided_matching import CANVAS, RADIUS, SEARCH, band_pass
from tiepoint.vision.pyramid import Pyramid

_PIECE = RADIUS + SEARCH  # the radius of the piece whose copies are sought, in canvas pixels
_A_COPY = 0.8  # ZNCC
_AS_STRONG = 0.25  # share of the piece's variance
_COPIES = 4
_SHARED = 0.3  # share of the leader's inliers that a rival must be tried on
_AS_WELL = 0.8  # share of the leader's score there


def repeats(a: Pyramid, best: Hypothesis) -> list[Hypothesis]:
    """The map moved to the nearest secondary peaks of a central piece of A, sought in A itself.

    Descriptors pair the cells of a grid at random, so they may suggest one of its maps alone.
    """
    inliers, axes = best.seen.inliers[:, :2], best.seen.axes
    at = inliers[np.linalg.norm(inliers - inliers.mean(0), axis=1).argmin()]
    middle = CANVAS // 2
    to_a = affine(axes, at - axes @ [middle, middle])
    detail = band_pass(a.render(to_a, (2 * middle + 1,) * 2))
    piece = detail[(np.s_[middle - _PIECE : middle + _PIECE + 1],) * 2]
    scores = cv2.matchTemplate(detail, piece, cv2.TM_CCOEFF_NORMED)
    # On a blank, the correlation is rounding error over zero.
    energy = cv2.blur(np.square(detail), piece.shape)[_PIECE:-_PIECE, _PIECE:-_PIECE]
    scores[energy < _AS_STRONG * np.square(piece).mean()] = 0
    tops = (scores > _A_COPY) & (scores == cv2.dilate(scores, np.ones((5, 5))))
    moves = np.argwhere(tops)[:, ::-1] + _PIECE - middle
    moves = moves[np.argsort(np.hypot(*moves.T), kind="stable")][1 : 1 + _COPIES]
    anchors = at + 2 * _PIECE * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ axes.T
    matrices = (best.matrix @ translation(axes @ move) for move in moves)
    return [
        Hypothesis(best.route, matrix, np.hstack([anchors, apply(matrix, anchors)]), tests=_COPIES)
        for matrix in matrices
    ]


def contenders(tested: list[Hypothesis]) -> list[Hypothesis]:
    """The best verified map, and after it any others that explain the same detail about as well."""
    verified = [each for each in tested if each.is_verified]
    if not verified:
        return []
    leader = max(verified, key=lambda each: each.seen.area)
    for other in verified:
        if _is_rival(other, leader) and not _is_rival(leader, other):
            leader = other
    best = [leader]
    for other in verified:
        if _is_rival(other, leader) and not any(_are_one(other, each) for each in best):
            best.append(other)
    return best


def _are_one(first: Hypothesis, second: Hypothesis) -> bool:
    return bool(first.explains(second.seen.inliers).mean() > 0.5)


def _is_rival(other: Hypothesis, leader: Hypothesis) -> bool:
    """Whether `other` finds other partners, as good, for the leader's inliers in A or in B."""
    mine, theirs = leader.seen, other.seen
    if _are_one(other, leader):
        return False
    for side, axes in ((np.s_[:2], mine.axes), (np.s_[2:], leader.axes_in_b)):
        to_canvas = np.linalg.inv(axes).T @ [1, 1j]
        gaps = np.abs(mine.inliers[:, None, side] @ to_canvas - theirs.pairs[:, side] @ to_canvas)
        near = gaps < 0.75 * mine.side
        tried = near.any(1)
        score, to_match = (near * theirs.scores).max(1).sum(), mine.scores[mine.scores > 0][tried]
        if tried.mean() >= _SHARED and score >= _AS_WELL * to_match.sum():
            return True
    return False
