"""Other maps that a repeating scene would allow, and whether one does as well as the best."""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Mask, lengths_of, median_length
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.patches.guided_matching import CANVAS, RADIUS, SEARCH, band_pass
from tiepoint.vision.pyramid import Pyramid

_PIECE = RADIUS + SEARCH  # the radius of the piece whose copies are sought, in canvas pixels
A_COPY = 0.8  # ZNCC; so much of that between the two images is worth a test
_AS_STRONG = 0.25  # share of the piece's variance
_AROUND = 5  # witnesses
_COPIES = 4
_TURN = 35  # degrees
_SHARED = 0.3  # share of the leader's inliers that a rival must be tried on
_AS_WELL = 0.8  # share of the leader's score there
_AS_SURE = 0.7  # share of the best direct map's evidence, that a mirrored one needs
_MUCH = 0.35  # share of the leader's area
_BY_CHANCE = -3.0  # evidence that false maps seldom pass, where the null model holds


def repeats(a: Pyramid, best: Hypothesis) -> list[Hypothesis]:
    """The map moved to the nearest secondary peaks of a central piece of A, sought in A itself.

    Descriptors pair the cells of a grid at random, so they may suggest one of its maps alone.
    """
    inliers, axes = best.seen.inliers[:, :2], best.seen.axes
    # What the images do not share, such as a curve on a grid, would make the piece unique.
    around = nearest(best.seen.pairs[:, :2], inliers, _AROUND)[1]
    unshared = (best.seen.scores[around] == 0).sum(1)
    at = inliers[np.lexsort([lengths_of(inliers - inliers.mean(0)), unshared])[0]]
    middle = CANVAS // 2
    to_a = affine(axes, at - axes @ [middle, middle])
    detail = band_pass(a.render(to_a, (2 * middle + 1,) * 2))
    piece = detail[(np.s_[middle - _PIECE : middle + _PIECE + 1],) * 2]
    scores = cv2.matchTemplate(detail, piece, cv2.TM_CCOEFF_NORMED)
    # On a blank, the correlation is rounding error over zero.
    energy = cv2.blur(np.square(detail), piece.shape)[_PIECE:-_PIECE, _PIECE:-_PIECE]
    scores[energy < _AS_STRONG * np.square(piece).mean()] = 0
    least = A_COPY * (1 if best.is_coarse else best.seen.typical_score)
    tops = (scores > least) & (scores == cv2.dilate(scores, np.ones((5, 5))))
    moves = np.argwhere(tops)[:, ::-1] + _PIECE - middle
    moves = moves[np.argsort(np.hypot(*moves.T), kind="stable")][1 : 1 + _COPIES]
    anchors = at + 2 * _PIECE * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ axes.T
    matrices = (best.matrix @ translation(axes @ move) for move in moves)
    merits = scores[tuple((moves + middle - _PIECE).T[::-1])]
    return [
        Hypothesis(best.route, matrix, np.hstack([anchors, apply(matrix, anchors)]), merit, _COPIES)
        for matrix, merit in zip(matrices, merits.tolist(), strict=True)
    ]


def turned(best: Hypothesis) -> Hypothesis:
    """The map after a turn about the middle of its inliers, which rings would not show."""
    inliers = best.seen.inliers[:, :2]
    centre = inliers.mean(0)
    matrix = best.matrix @ np.vstack([cv2.getRotationMatrix2D(centre, _TURN, 1), [0, 0, 1]])
    return Hypothesis(best.route, matrix, np.hstack([inliers, apply(matrix, inliers)]))


def contenders(tested: list[Hypothesis]) -> list[Hypothesis]:
    """The best verified map, then any that explain its detail as well, or much else."""
    verified = [each for each in tested if each.is_verified]
    if not verified:
        return []
    # A mere symmetry is no rival to a plain map, but one mirror is to another.
    sure = [each for each in verified if not each.may_be_symmetry]
    if sure:
        are_mirrors = all(each.is_mirrored for each in sure)
        verified = [x for x in verified if x in sure or (are_mirrors and x.is_mirrored)]
    # A nearly symmetric thing, such as a brain, also matches in a mirror, only less well.
    direct = max((each.evidence for each in verified if not each.is_mirrored), default=0)
    verified = [x for x in verified if not x.is_mirrored or x.evidence >= _AS_SURE * direct]
    leader = max(verified, key=lambda each: each.seen.area)
    for other in verified:
        if _does_as_well(other, leader) and not _does_as_well(leader, other):
            leader = other
    best = [leader]
    for other in verified:
        if any(_are_one(other, each) for each in best):
            continue
        as_well, least = _does_as_well(other, leader), _MUCH * leader.seen.area / other.seen.area
        if as_well or max(_new(other, leader, x, 1) for x in (0, 1)) > least:
            is_apart = not as_well and min(_new(other, leader, x, 2) for x in (0, 1)) > 0.5
            best.append(replace(other, is_apart=is_apart))
    return best


def stands_out(leader: Hypothesis, tested: list[Hypothesis], margin: float) -> bool:
    """Whether it is so many times as far above chance as any plainly different map.

    Those are decoys. Where pictures are made of like pieces, such as letters or the bands of a
    gel, any map finds more agreement than a verifier's null model allows for.
    """
    at, to_canvas = leader.seen.inliers[:, :2], np.linalg.inv(leader.axes_in_b).T
    for other in tested:
        if margin * (other.evidence - _BY_CHANCE) > leader.evidence - _BY_CHANCE:
            apart = (apply(other.matrix, at) - apply(leader.matrix, at)) @ to_canvas
            # Two flat maps of one bend cross somewhere. Two shifts of a pattern never do.
            if median_length(apart) > 2 * SEARCH or lengths_of(apart).min() > SEARCH:
                return False
    return True


def _are_one(first: Hypothesis, second: Hypothesis) -> bool:
    return bool(first.explains(second.seen.inliers).mean() > 0.5)


def _new(other: Hypothesis, leader: Hypothesis, side: int, reach: float) -> float:
    """The share of the other's inliers that none of the leader's is near."""
    return float(1 - _near(other, leader, side, reach)[:, leader.seen.scores > 0].any(1).mean())


def _near(own: Hypothesis, other: Hypothesis, side: int, reach: float = 1) -> Mask:
    """Which of the other's witnesses each own inlier overlaps, in A (side 0) or in B."""
    to_canvas = np.linalg.inv(own.axes_in_b if side else own.seen.axes).T @ [1, 1j]
    mine, theirs = (np.hsplit(x, 2)[side] @ to_canvas for x in (own.seen.inliers, other.seen.pairs))
    return np.asarray(np.abs(mine[:, None] - theirs) < 0.75 * reach * own.seen.side)


def _does_as_well(other: Hypothesis, leader: Hypothesis) -> bool:
    """Whether `other` finds other partners, as good, for the leader's inliers in A or in B."""
    if _are_one(other, leader):
        return False
    scores = leader.seen.scores[leader.seen.scores > 0]
    for near in (_near(leader, other, side) for side in (0, 1)):
        tried, score = near.any(1), (near * other.seen.scores).max(1).sum()
        if tried.mean() >= _SHARED and score >= _AS_WELL * scores[tried].sum():
            return True
    return False
