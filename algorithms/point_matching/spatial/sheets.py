"""Sets that are all but flat, as beads on a coverslip are, are matched face on, in the plane."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.constellations import group_size
from tiepoint.algorithms.point_matching.point_set import FLAT, PointSet, least_variance
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective

_THIN = 0.2  # standard deviation across the sheet, in spacings within it
_DEEP = 9.0  # variance across the sheet, against the noise's, from which on depth is measured
_STIFF = (Model.RIGID, Model.SIMILARITY)


class Sheet(NamedTuple):
    """A set in axes of its own, of which the last is its normal."""

    to_axes: Floats
    face: PointSet


def sheet_of(points: PointSet) -> Sheet | None:
    """None if the set is too thick for one, or a mere line."""
    cloud = points.cloud
    if cloud.dimensions == 2 or len(cloud) < group_size(cloud) - 1:
        return None
    (across, narrow, wide), axes = np.linalg.eigh(np.cov(cloud.points.T))
    if narrow < FLAT or across > _THIN**2 * 12 * np.sqrt(narrow * wide) / len(cloud):
        return None
    axes = np.array([axes[:, 2], axes[:, 1], np.cross(axes[:, 2], axes[:, 1])])
    to_axes = affine(axes, 0) @ translation(-points.from_cloud(cloud.points.mean(0)))
    return Sheet(to_axes, PointSet(apply(to_axes, points.given)[:, :2], None, points.name))


def face_on_options(options: Options, a: Sheet, b: Sheet) -> Options:
    """A sheet that is turned over looks mirrored, and its own axes hide a plain shift."""
    from_a, from_b = np.hsplit(options.known_pairs.reshape(-1, 6), 2)
    known = np.hstack([apply(a.to_axes, from_a)[:, :2], apply(b.to_axes, from_b)[:, :2]])
    return replace(options, model=Model.AUTO, mirror=True, known_pairs=known)


def shows_depth(face_on: Result, a: PointSet, b: PointSet) -> bool:
    """Whether the pairs agree across their sheets too, and so fix a map of space."""
    from_a, from_b = a.given[face_on.pairs[:, 0]], b.given[face_on.pairs[:, 1]]
    model, matrix = fit_or_choose(Model.AFFINE, from_a, from_b)
    mapped = apply(matrix, from_a)
    noise = squared_lengths(from_b - mapped).mean() / 3 + FLAT * b.size**2
    return model == Model.AFFINE and least_variance(mapped) > _DEEP * noise


def lifted(
    face_on: Result, a: PointSet, b: PointSet, sheets: tuple[Sheet, Sheet], options: Options
) -> Result:
    """The same pairs in space, under a map that takes one normal to the other without a mirror."""
    result = replace(face_on, points_a=a.given, points_b=b.given, leverages=None)
    if face_on.linear is None:
        return result
    from_a, from_b = result.matched_a, result.matched_b
    (to_a, _), (to_b, _) = sheets
    # Two made-up pairs, on either side of the middle, fix what the real ones leave open.
    area, reach = np.linalg.det(face_on.linear), np.array([[a.size], [-a.size]])
    off_a = from_a.mean(0) + reach * to_a[2, :3]
    off_b = from_b.mean(0) + reach * to_b[2, :3] * np.sign(area) * np.sqrt(abs(area))
    ends = np.vstack([from_a, off_a]), np.vstack([from_b, off_b])
    model, matrix = fit_or_choose(options.model, *ends)
    rivals = tuple(lifted(rival, a, b, sheets, options) for rival in face_on.rivals)
    result = replace(result, model=model, transform=Projective(matrix), rivals=rivals)
    is_fixed = options.model == Model.TRANSLATION or (
        options.model in _STIFF and not options.mirror
    )
    fits = result.rms <= 2 * np.hypot(face_on.rms, _thickness(from_b)) + FLAT**0.5 * b.size
    if face_on.verdict != Verdict.RELIABLE or (is_fixed and fits):
        return result
    reason = (
        f"{len(from_a):,} pairs agree, but they lie in one plane, which leaves the map open across "
        "it: "
    )
    if fits:
        reason += "match them in 2-D, or choose the rigid model and rule mirrors out."
    else:
        reason += f"match them in 2-D, as the {model} model does not fit them."
    return replace(result, verdict=Verdict.UNVERIFIED, reason=reason)


def _thickness(points: Floats) -> float:
    return float(np.sqrt(max(least_variance(points), 0)))
