"""A second motion: another map, on the detail that the best one leaves unexplained."""

import math
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import median_length
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.hypothesis import SAME_MAP, Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.corners import shows_detail
from tiepoint.vision.patches.guided_matching import CANVAS
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.shifts import shifted
from tiepoint.vision.verification import Check, refined_on_detail

_FAR = 1.1  # times as far from the pairs as they are from each other
# Times the area of the best map's pairs. Anything smaller is a thing that passes.
_PART, _PART_IF_STILL = 0.15, 0.35
_MOSTLY = 0.8  # share of its witnesses
_SAMPLE = 300  # pairs


def second_motion(pair: ImagePair, best: Hypothesis, rules_out: Check) -> list[Hypothesis]:
    """It is sought as the best map shifted, and as no map shifted."""
    if (rest := _leftover(pair, best)) is None:
        return []
    for matrix in (best.matrix, np.eye(3)):
        if proposed := next(shifted(rest, matrix), None):
            if best.witnesses and best.explains(proposed.pairs).all():
                continue
            other = PATCHES.verify(rest, proposed)
            if other.is_verified and _is_apart(other, best) and not rules_out(other):
                return [replace(refined_on_detail(pair, other, PATCHES), is_apart=True)]
    return []


def _leftover(pair: ImagePair, best: Hypothesis) -> ImagePair | None:
    """With A masked but for the overlap's detail that is far from the pairs; None if it is little.

    A map that could see both motions would straddle them, where they differ by a few pixels.
    """
    paired = best.pairs[:: 1 + len(best.pairs) // _SAMPLE, :2]
    overlap = pair.overlap(best.matrix, paired.mean(0))[::3]
    reach, spacing = (math.sqrt(hull_area(each) / len(each)) for each in (overlap, paired))
    is_far = np.abs((overlap @ [1, 1j])[:, None] - paired @ [1, 1j]).min(1) > _FAR * spacing
    has_detail = shows_detail(pair.a, overlap, reach / 4)
    if (is_left := has_detail & is_far).sum() <= _PART * (has_detail & ~is_far).sum():
        return None
    level = pair.a.level(pair.a.step_for(CANVAS) / 2)
    near = np.zeros(level.usable.shape, np.uint8)
    for centre in apply(level.from_full, overlap[is_left]).astype(int).tolist():
        cv2.circle(near, centre, round(_FAR * reach / level.step), 1, cv2.FILLED)
    return replace(pair, a=pair.a.with_base(replace(level, usable=level.usable & near.view(bool))))


def _is_apart(other: Hypothesis, best: Hypothesis) -> bool:
    """Whether it explains a fair part, which the best map misses by more than its pairs may."""
    a, b = np.hsplit(other.seen.inliers, 2)
    pixel = min(best.tolerance, float(np.linalg.norm(other.axes_in_b, 2)))
    misses = np.linalg.norm(b - apply(best.matrix, a), axis=1) > SAME_MAP * pixel
    is_still = median_length(best.pairs[:, 2:] - best.pairs[:, :2]) < SAME_MAP * pixel
    least = (_PART_IF_STILL if is_still else _PART) * hull_area(best.pairs[:, :2])
    return bool(misses.mean() > _MOSTLY and hull_area(a) > least)
