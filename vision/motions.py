"""A second motion: another map, on the detail that the best one leaves unexplained."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, median_length
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.vision.features.route import COARSE, FINE, FeatureRoute
from tiepoint.vision.hypothesis import SAME_MAP, Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.modelling import fit_flat, fit_model
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.overlap import core_area, hull_area
from tiepoint.vision.patches.corners import shows_detail
from tiepoint.vision.patches.guided_matching import CANVAS
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.shifts import shifted
from tiepoint.vision.verification import Check, refined_on_detail

_FAR = 1.1  # times as far from the pairs as they are from each other
_LEAST = 0.025  # times the detail that the best map's pairs cover
_PART, _PART_IF_STILL = 0.2, 0.35  # likewise; anything smaller may be a thing that passes
_MUCH = 0.3  # likewise; so much left over is searched whatever the tones, and for any map
_MOSTLY = 0.8  # share of its witnesses
_SAMPLE = 300  # pairs
_AROUND = 1.75  # steps between the overlap's points
_FEWEST_STRAYS = 40
_BY_FEATURES = 3  # maps


class Motion(NamedTuple):
    result: Result
    """Fitted to its own part alone."""
    is_rival: bool
    """Whether it is too much of the scene to be a car or a person. In tissue, any part is."""


def unexplained(
    pair: ImagePair, leader: Hypothesis, best: Result, overlap: Floats
) -> ImagePair | None:
    """`best` is the leader's result, and `overlap` holds points of A that B shows."""
    least = _LEAST if _may_show_small_parts(leader) else _MUCH
    return _leftover(pair, overlap, best.matched_a, least)


def second_motion(
    pair: ImagePair, rest: ImagePair, leader: Hypothesis, best: Result, rules_out: Check
) -> Motion | None:
    """On the `rest`, which is what the best map leaves `unexplained`."""
    covered, is_bent = hull_area(best.matched_a), best.model == Model.ELASTIC
    for proposed in _proposals(rest, leader, covered, is_bent):
        other = PATCHES.verify(rest, proposed)
        if not other.is_verified or rules_out(other):
            continue
        a, b = np.hsplit(other.seen.inliers, 2)
        pixel = min(leader.tolerance, float(np.linalg.norm(other.axes_in_b, 2)))
        reach, misses = SAME_MAP * max(pixel, best.rms), lengths_of(best.residuals_of(a, b))
        if np.mean(misses > reach) > _MOSTLY and hull_area(a) > _LEAST * covered:
            is_still = median_length(best.matched_b - best.matched_a) < reach
            result = fit_model(rest, refined_on_detail(pair, other, PATCHES))
            least = (_PART_IF_STILL if is_still else _PART) * covered
            return Motion(result, is_bent or core_area(result.matched_a) > least)
    return None


def second_layer(pair: ImagePair, best: Result) -> Result | None:
    """A map that most strays follow, all among the pairs: the scene behind bars or shadows."""
    if best.strays is None or len(best.strays) < max(_FEWEST_STRAYS, _PART * len(best.pairs)):
        return None
    (a, b), pixel = np.hsplit(best.strays, 2), pair.b.step_for(CANVAS)
    rows, kept = cv2.estimateAffine2D(a.copy(), b.copy(), ransacReprojThreshold=pixel / 2)
    if rows is None or (agree := kept.ravel().view(bool)).mean() < _MOSTLY:
        return None
    # On a bend that the map does not follow, the pairs beside them miss it alike.
    beside = best.residuals[nearest(best.matched_a, a[agree], 1)[1][:, 0]]
    is_apart = median_length(best.residuals_of(a[agree], b[agree]) - beside) > pixel
    if not is_apart or core_area(a[agree]) < _PART_IF_STILL * hull_area(best.matched_a):
        return None
    matrix = np.vstack([rows, [0, 0, 1]])
    return fit_flat(
        pair,
        Hypothesis(best.route, matrix, best.strays[agree], evidence=best.evidence, tolerance=pixel),
    )


def _may_show_small_parts(leader: Hypothesis) -> bool:
    """Where the tones are unlike, much is left unexplained anyway. Where nearly all patches agree,
    what is left is faint."""
    return not leader.witnesses or (leader.has_like_tones and leader.seen.share < 1 - 2 * _LEAST)


def _proposals(
    rest: ImagePair, leader: Hypothesis, covered: float, is_bent: bool
) -> Iterator[Hypothesis]:
    """The best map shifted; no map shifted; and any map, for a part that has turned."""
    is_much = rest.footprints[0].side ** 2 > _MUCH * covered
    for matrix in (leader.matrix, np.eye(3))[: 1 + is_much]:
        peaks = islice(shifted(rest, matrix), 2)  # the rim of the part still follows the best map
        if leader.witnesses and not is_bent:
            yield from islice((x for x in peaks if not leader.explains(x.pairs).all()), 1)
        else:
            yield from peaks
    if is_bent or (is_much and leader.has_like_tones):
        yield from islice(FeatureRoute(rest).frontal(FINE if is_bent else COARSE), _BY_FEATURES)


def _leftover(pair: ImagePair, overlap: Floats, paired: Floats, share: float) -> ImagePair | None:
    """With A masked but for the overlap's detail that is far from the pairs; None if it is little.

    A map that could see both motions would straddle them, where they differ by a few pixels.
    """
    paired = paired[:: 1 + len(paired) // _SAMPLE]
    step, spacing = (math.sqrt(hull_area(each) / len(each)) for each in (overlap, paired))
    is_far, reach = nearest(paired, overlap, 1)[0][:, 0] > _FAR * spacing, _AROUND * step
    if is_far.mean() <= share:
        return None
    has_detail = shows_detail(pair.a, overlap, reach / 4)
    is_left = has_detail & is_far
    level = pair.a.level(pair.a.step_for(CANVAS) / 2)
    least = share * (has_detail & ~is_far).sum()
    if is_left.sum() <= least:
        return None
    centres, near = apply(level.from_full, overlap[is_left]).astype(int), level.usable * np.uint8(0)
    for centre in centres.tolist():
        cv2.circle(near, centre, round(_FAR * reach / level.step), 1, cv2.FILLED)
    # Gaps between the pairs are scattered, and a thing that moved is in one piece.
    x, y = centres.clip(0, np.array(near.shape[::-1]) - 1).T
    pieces = cv2.connectedComponents(near)[1]
    is_large = np.bincount(pieces[y, x], minlength=pieces.max() + 1) > least
    if not (usable := level.usable & is_large[pieces] & near.view(bool)).any():
        return None
    return replace(pair, a=pair.a.with_base(replace(level, usable=usable)))
