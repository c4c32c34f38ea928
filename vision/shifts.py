"""Shifts from one cross-correlation, which pools faint detail: of frames, or of a leftover."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.corners import shows_detail
from tiepoint.vision.patches.guided_matching import CANVAS, SEARCH, band_pass

_PEAKS = 4
_ROOM = 1.4  # the canvas's sides over the frame's, so that shifts of up to 70% do not wrap round
_STANDS_OUT = 5.0  # standard deviations of the correlation
_MUCH_LEFT = 1 / 3  # times what the pairs cover


def propose_shifts(pair: ImagePair) -> Iterator[Hypothesis]:
    """For frames of about one size."""
    if np.abs(np.log2(pair.a.size / pair.b.size)).max() < 1:
        yield from _shifted(pair, np.eye(3), pair.footprints[0].samples, np.inf, CANVAS)


def propose_secondary(pair: ImagePair, best: Hypothesis, even_faint: bool) -> list[Hypothesis]:
    """The map shifted to where the images correlate half as well or more, as on a loose grid."""
    everywhere, stands_out = pair.footprints[0].samples, 0 if even_faint else _STANDS_OUT
    found = list(_shifted(pair, best.matrix, everywhere, np.inf, CANVAS * 0.7, stands_out))
    return [replace(each, route=best.route) for each in found if each.merit > found[0].merit / 2]


def propose_for_leftover(pair: ImagePair, best: Hypothesis) -> Iterator[Hypothesis]:
    """The map, or no map, shifted to suit the overlap's detail that lies far from its pairs."""
    overlap = pair.overlap(best.matrix, best.pairs[:, :2].mean(0))[::3]
    reach = np.sqrt(hull_area(overlap) / len(overlap))
    is_far = best.is_far_from_pairs(overlap, 1.2)
    is_left = is_far & shows_detail(pair.a, overlap, reach / 4)
    if is_left.sum() > _MUCH_LEFT * (~is_far).sum():
        for matrix in (best.matrix, np.eye(3)):
            yield from islice(_shifted(pair, matrix, overlap[is_left], reach, CANVAS * 0.7), 1)


def _shifted(
    pair: ImagePair,
    matrix: Floats,
    at: Floats,
    reach: float,
    side: float,
    stands_out: float = _STANDS_OUT,
) -> Iterator[Hypothesis]:
    """The best shifts of what A shows within `reach` of these points, made before the map."""
    step = pair.a.step_for(side)
    size = np.array([cv2.getOptimalDFTSize(int(n)) for n in _ROOM * pair.a.size / step + 1])
    to_a = affine(step * np.eye(2), (pair.a.size - step * size) / 2)
    views = pair.a.render(to_a, tuple(size)), pair.b.render(matrix @ to_a, tuple(size))
    far = np.ones(size[::-1], np.uint8)
    far[tuple(apply(np.linalg.inv(to_a), at).astype(int).T[::-1])] = 0
    near = cv2.distanceTransform(far, cv2.DIST_L2, 3) < reach / step
    a, b = (band_pass(view) * view.usable for view in views)
    spectrum = cv2.mulSpectrums(cv2.dft(b), cv2.dft(a * near), 0, conjB=True)
    surface = np.fft.fftshift(cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT))
    least = stands_out * surface.std()
    for _ in range(_PEAKS):
        _, top, _, peak = cv2.minMaxLoc(surface)
        if top <= least:
            return
        cv2.circle(surface, peak, SEARCH, 0, cv2.FILLED)
        moved = matrix @ translation(step * (peak - size // 2))
        if (shown := pair.b.shows(apply(moved, at))).any():
            anchors = np.array([at[shown].min(0), at[shown].max(0)])
            yield Hypothesis("features", moved, np.hstack([anchors, apply(moved, anchors)]), top)
