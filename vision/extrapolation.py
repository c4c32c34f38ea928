"""How far a map can be trusted beyond its pairs."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result

_KEPT = 0.7  # share of the pairs in each refit


def hull_area(points: Floats) -> float:
    return cv2.contourArea(cv2.convexHull(points.astype(np.float32))) if len(points) > 2 else 0.0


def sway(result: Result, at: Floats) -> float:
    """The most that the map moves at `at` (the median, in B) if the pairs on one side are left out.

    Unlike an error predicted from the noise, this also shows a surface that is not quite flat.
    """
    if result.model is None or result.matrix is None or not len(at):
        return 0.0
    model, a, b, whole = result.model, result.matched_a, result.matched_b, apply(result.matrix, at)
    centred = a - a.mean(0)
    along = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
    worst = 0.0
    for position in (*along, *-along):
        kept = position <= np.quantile(position, _KEPT)
        part = apply(fit_or_choose(model, a[kept], b[kept], None)[1], at)
        worst = max(worst, float(np.sqrt(np.median(squared_lengths(part - whole)))))
    return worst
