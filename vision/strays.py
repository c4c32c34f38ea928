"""The final map against the pixels of the whole overlap: where does B show A's detail elsewhere?

The patches are small and sought far, so that they see a thin strip or a few cells that have moved.
"""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, lengths_of
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.detail import grain, widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.patches.correlation import correlate, lone_peaks, squares
from tiepoint.vision.patches.guided_matching import band_pass
from tiepoint.vision.pyramid import framing
from tiepoint.vision.same_pixels import fit_locally

_CANVAS = 400
_RADIUS, _SEARCH, _SPACING = 4, 11, 7  # canvas pixels
_SIDE, _REACH = 2 * _RADIUS + 1, _RADIUS + _SEARCH
_MOST = 400  # patches
_SEEN, _FOUND, _IN_PLACE = 0.75, 0.85, 0.93  # ZNCC
_BETTER = 0.35  # a stray's shortfall from 1, over that in place
_OFF, _BEYOND_NOISE = 0.6, 2.5  # canvas pixels, and standard deviations
_BESIDE, _TOGETHER = 8, 2  # patches
_ALIKE = 0.4, 0.3  # by which two misses may differ: canvas pixels, plus a share of their length


def found_off_the_map(pair: ImagePair, best: Result, overlap: Floats) -> Floats | None:
    """The patches (n×4) that match far better a little way off, as their neighbours do."""
    assert best.transform
    scale = best.transform.flat.scale_at(overlap.mean(0))
    step = max(pair.a.step_for(_CANVAS), pair.b.base.step / scale)
    to_a, size = framing(step * np.eye(2), overlap)
    to_b = Projective(to_a).then(best.transform)
    views = pair.a.render(to_a, size), pair.b.render(to_b, size)
    a, b = (np.pad(band_pass(view) * view.usable, _REACH) for view in views)
    b *= np.sign(np.vdot(a, b))
    is_unlike = _unlike(a, b, np.pad(views[0].usable & views[1].usable, _REACH))
    corners = cv2.goodFeaturesToTrack(
        a, _MOST, 1e-4, _SPACING, mask=is_unlike.view(np.uint8), blockSize=5
    )
    if corners is None:
        return None
    at = corners[:, 0].astype(float)
    scores = correlate(squares(a, at - _RADIUS, _SIDE), squares(b, at - _REACH, 2 * _REACH + 1))
    is_seen = scores.max((1, 2)) > _SEEN
    at, scores = at[is_seen], scores[is_seen]
    misses, zncc = lone_peaks(scores)
    least = max(_OFF, _BEYOND_NOISE * best.noise / (step * scale))

    def are_off(misses: Floats, zncc: Floats) -> Mask:
        x, y = (at + misses).round().astype(int).T
        is_better = (zncc > _FOUND) & (1 - zncc < _BETTER * (1 - scores[:, _SEARCH, _SEARCH]))
        return np.asarray(is_better & (lengths_of(misses) > least) & is_unlike[y, x])

    if not (sure := _moved_together(at, misses, are_off(misses, zncc))).any():
        return None
    # A patch that is alone, or ambiguous, needs only to match with the nearest sure one's miss.
    misses = misses[sure][nearest(at[sure], at, 1)[1][:, 0]]
    x, y = misses.round().astype(int).T + _SEARCH
    rows = sure | are_off(misses, scores[np.arange(len(at)), y, x])
    return np.hstack([apply(to_a, at - _REACH), to_b(at - _REACH + misses)])[rows]


def _unlike(a: Floats, b: Floats, usable: Mask) -> Mask:
    """The centres of the patches that differ, and by more than two exposures do."""
    energy, misfit = fit_locally(a, b, _SIDE)
    inner = ~widened(~usable, _SIDE - 2)
    least = np.maximum((1 - _IN_PLACE**2) * energy, 4 * grain(misfit[inner]))
    return np.asarray(inner & (misfit > least))


def _moved_together(at: Floats, misses: Floats, is_off: Mask) -> Mask:
    """A lookalike lies anywhere. Patches that overlap would find the same one."""
    if not is_off.any():
        return is_off
    gaps, near = nearest(at, at, _BESIDE + 1)
    own = misses[:, None]
    are_alike = lengths_of(misses[near] - own) < _ALIKE[0] + _ALIKE[1] * lengths_of(own)
    return np.asarray(is_off & ((are_alike & is_off[near] & (gaps > _SIDE)).sum(1) >= _TOGETHER))
