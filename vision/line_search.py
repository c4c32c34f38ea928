"""The place along a line in B that looks like a point of A."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.vision.image import Plane
from tiepoint.vision.patches.correlation import correlate
from tiepoint.vision.patches.sampling import sample_plane

_RADIUS = 7  # of a patch, in its own pixels
_STRETCH = 24  # steps either way that one window covers
_MOST_STEPS = 1000
_ALIKE = 0.75  # correlation
_LEAD = 1.5  # times its own shortfall from 1, by which any other peak must fall short


def snap_along(
    a: Plane, b: Plane, at_a: Floats, linear: Floats, ends: Floats, pixel: float
) -> Floats | None:
    """Between two `ends` (2×2) in B, in steps of a `pixel`; None if no one place stands out.

    `linear` is the local 2×2 map from A to B.
    """
    length = float(np.linalg.norm(ends[1] - ends[0]))
    if not length or not abs(np.linalg.det(linear)) > 1e-6:
        return None
    x, y = step = (ends[1] - ends[0]) / length * pixel
    axes, span = np.array([[x, -y], [y, x]]), 2 * _STRETCH + 1
    count = min(int(length / pixel), _MOST_STEPS) + 1
    start = ends.mean(0) - step * (count - 1) / 2
    template = sample_plane(a, at_a[None], np.linalg.solve(linear, axes)[None], _RADIUS)
    centres = start + np.arange(_STRETCH, count + _STRETCH, span)[:, None] * step
    windows = sample_plane(b, centres, np.tile(axes, (len(centres), 1, 1)), _RADIUS + _STRETCH)
    scores = correlate(template.repeat(len(centres), 0), windows)[:, _STRETCH].ravel()[:count]
    peaks = 1 + np.flatnonzero((scores[1:-1] >= scores[:-2]) & (scores[1:-1] > scores[2:]))
    if not len(peaks):
        return None
    best, *others = peaks[np.argsort(-scores[peaks])]
    before, height, after = scores[best - 1 : best + 2]
    if height < _ALIKE or (others and 1 - scores[others[0]] < _LEAD * (1 - height)):
        return None
    return np.asarray(
        start + step * (best + (after - before) / (4 * height - 2 * (before + after)))
    )
