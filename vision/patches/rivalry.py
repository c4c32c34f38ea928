"""Which of several proven maps is the answer, or whether the images cannot tell."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import apply, jacobian
from tiepoint.vision.patches.growth import Support
from tiepoint.vision.patches.survey import RADIUS

_SAME_MAP = 3.0  # canvas pixels
_SHARED = 0.3  # share of the leader's patches that a rival must be tried on
_AS_WELL = 0.85  # share of those that it must explain as well
_NEARLY = 0.1  # a correlation this much lower is as good: resampling alone costs that


def explains(support: Support, a: Floats, b: Floats) -> Mask:
    """Whether each pair follows the support's map."""
    misses = (apply(np.linalg.inv(support.matrix), b) - a) @ np.linalg.inv(support.axes).T
    return np.asarray(np.linalg.norm(misses, axis=1) < _SAME_MAP)


def contenders(supports: list[Support]) -> list[Support]:
    """The best map, and after it any others that explain the same patches about as well."""
    if not supports:
        return []
    leader = max(supports, key=lambda support: support.area)
    for other in supports:
        if _rivals(other, leader) and not _rivals(leader, other):
            leader = other
    return [
        leader,
        *(other for other in supports if other is not leader and _rivals(other, leader)),
    ]


def _rivals(other: Support, leader: Support) -> bool:
    """Whether `other` finds other partners, as good, for the leader's patches of A or of B."""
    mine, likeness = leader.agrees, leader.survey.likeness[leader.agrees]
    if explains(other, leader.a[mine], leader.b[mine]).mean() > 0.5:
        return False
    axes_b = jacobian(leader.matrix, leader.a[mine].mean(0)) @ leader.axes
    scores = np.where(other.agrees, other.survey.likeness, 0)
    for own, theirs, axes in ((leader.a, other.a, leader.axes), (leader.b, other.b, axes_b)):
        to_canvas = np.linalg.inv(axes).T @ [1, 1j]
        near = np.abs((own[mine] @ to_canvas)[:, None] - theirs @ to_canvas) < 1.5 * RADIUS
        tried = near.any(1)
        as_well = (near * scores).max(1) >= likeness - _NEARLY
        if tried.mean() >= _SHARED and as_well[tried].mean() >= _AS_WELL:
            return True
    return False
