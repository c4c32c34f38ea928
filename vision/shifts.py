"""Shifts from one cross-correlation, which pools faint detail."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import CANVAS, SEARCH, band_pass

_PEAKS = 4
_ROOM = 1.4  # the canvas's sides over the frame's, so that shifts of up to 70% do not wrap round
_STANDS_OUT = 5.0  # standard deviations of the correlation


def propose_shifts(pair: ImagePair) -> Iterator[Hypothesis]:
    """For frames of about one size."""
    if np.abs(np.log2(pair.a.size / pair.b.size)).max() < 1:
        yield from shifted(pair, np.eye(3), CANVAS)


def propose_secondary(pair: ImagePair, best: Hypothesis) -> list[Hypothesis]:
    """The map shifted to where the images correlate half as well or more, as on a loose grid.

    Patches also try the next best in any case: it may be the ground under bold shadows.
    """
    found = list(shifted(pair, best.matrix, stands_out=0))
    own = next((each.merit for each in found if best.explains(each.pairs).all()), 0)
    strong = [each for each in found if each.merit > own / 2]
    tried = max(strong, [] if best.is_coarse else found[:2], key=len)
    return [replace(each, route=best.route) for each in tried]


def shifted(
    pair: ImagePair, matrix: Floats, side: float = 0.7 * CANVAS, stands_out: float = _STANDS_OUT
) -> Iterator[Hypothesis]:
    """The best shifts of A, made before the map."""
    step, at = pair.a.step_for(side), pair.footprints[0].samples
    size = np.array([cv2.getOptimalDFTSize(int(n)) for n in _ROOM * pair.a.size / step + 1])
    to_a = affine(step * np.eye(2), (pair.a.size - step * size) / 2)
    views = pair.a.render(to_a, tuple(size)), pair.b.render(matrix @ to_a, tuple(size))
    a, b = (cv2.dft(band_pass(view) * view.usable) for view in views)
    spectrum = cv2.mulSpectrums(b, a, 0, conjB=True)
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
