"""Imported pairs, judged under any model. Their outliers stay listed, but get no say in a fit."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, median_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.fitting import PARAMETERS
from tiepoint.algorithms.result import IMPORTED, Result
from tiepoint.algorithms.review.coverage import overlap_grid
from tiepoint.algorithms.review.doubts import CROWD, SLACK, working_pixel
from tiepoint.algorithms.review.judging import review_pairs
from tiepoint.algorithms.review.outliers import FEWEST, MapInliers, OutlierSearch, area_of
from tiepoint.algorithms.voxels import Voxels

_EXPLAINED = 0.85  # of the number of a map's pairs
_OFF_THE_MAP = 2 * SLACK  # pixels
_FAR = 6  # times the lower quartile of the misses, which noise exceeds once in 30,000 times
_A_PART = 0.1  # of the pairs
_COVERED = 0.25  # share of the overlap
_ONE_PATCH = (
    "The pairs that agree lie in one small part of the overlap, and those elsewhere are outliers: "
    "the map may hold only there."
)
_AMPLE = 10  # evidence
_MOSTLY = 2 / 3  # of a map's pairs: part of any bend runs along some lines
_BENT = "Far more of the pairs follow one map than lie on epipolar lines: choose Auto."
_BY_CHANCE = "No more of the imported pairs agree on one model than chance would give."
_SECOND_MOTION = (
    "Many pairs that miss the map move as their neighbours do: there may be depth, a tear or a "
    "second motion. Disable the pairs of one part."
)


@dataclass(frozen=True, eq=False)
class Screening:
    outliers: Mask
    found: Result | None = None
    """Of the inliers. It stands for a search's result, which edits amend and need not repeat."""


def screen_pairs(
    a: Floats,
    b: Floats,
    model: Model,
    *,
    bounds: tuple[Floats, Floats],
    resolution: float,
    stiffness: float = 1.0,
    voxels: Voxels | None = None,
) -> Screening:
    """A list that is short, or shows nothing beyond chance, has no outliers."""
    whole, pixel = Screening(np.zeros(len(a), bool)), working_pixel(bounds[1], resolution)
    if len(a) < FEWEST:
        return whole
    search = OutlierSearch(a, b, pixel)
    on_map = search.on_a_map()
    inliers, is_plane = on_map.inliers if on_map else None, False
    lines = search.on_lines(on_map) if model != Model.ELASTIC and a.shape[1] == 2 else None
    if lines and model == Model.EPIPOLAR:
        is_bent = on_map is not None and lines.inliers.sum() < _MOSTLY * on_map.inliers.sum()
        return _of_lines(lines, is_bent) if lines.beats_chance else whole
    if lines and _shows_depth(lines, on_map, pixel):
        if model not in PARAMETERS:
            return _of_lines(lines)
        inliers, is_plane = lines.inliers & ~lines.off_plane, True

    def judged(rows: Mask) -> Result:
        given = np.ones(int(rows.sum()), bool)
        return review_pairs(
            *(a[rows], b[rows], model),
            bounds=bounds,
            resolution=resolution,
            by_hand=given,
            imported=given,
            found=None,
            stiffness=stiffness,
            voxels=voxels,
        ).result

    if inliers is None or inliers.sum() < FEWEST // 4:
        return Screening(whole.outliers, _doubted(judged(~whole.outliers), _BY_CHANCE))
    inliers = inliers.copy()
    found = judged(inliers)
    if not found.probabilities.all():
        inliers[inliers] = found.probabilities > 0
        found = judged(inliers)
    if on_map and not is_plane and _misses_a_part(on_map.misses[search.coherent], pixel):
        return Screening(~inliers, _doubted(found, _SECOND_MOTION))
    if not is_plane and found.matrix is not None:
        overlap = overlap_grid(found.matrix, *bounds)
        if area_of(a[inliers]) < _COVERED * min(area_of(overlap), area_of(a)):
            return Screening(~inliers, _doubted(found, _ONE_PATCH))
    is_settled = found.verdict == Verdict.RELIABLE and inliers.sum() >= CROWD
    return Screening(~inliers, found if is_settled else None)


def _doubted(found: Result, reason: str) -> Result:
    return replace(found, verdict=Verdict.UNVERIFIED, reason=reason)


def _misses_a_part(misses: Floats, pixel: float) -> bool:
    """Given the coherent pairs' distances from a map."""
    if len(misses) < FEWEST:
        return False
    far = misses > max(_OFF_THE_MAP * pixel, _FAR * float(np.quantile(misses, 0.25)))
    return bool(far.sum() > max(FEWEST / 2, _A_PART * len(misses)))


def _of_lines(lines: EpipolarFit, is_bent: bool = False) -> Screening:
    found = lines.take(lines.inliers).result(IMPORTED)
    return Screening(~lines.inliers, _doubted(found, _BENT) if is_bent else found)


def _shows_depth(lines: EpipolarFit, on_map: MapInliers | None, pixel: float) -> bool:
    """Whether the lines hold what the map does, as tightly: a bend in the plane would not."""
    if not lines.is_determined:
        return False
    if on_map is None or not (held := on_map.misses < _OFF_THE_MAP * pixel).any():
        return True
    # Beside a plane, false pairs that slid along parallel edges give weak evidence of depth too.
    if lines.in_relief.sum() < _A_PART * held.sum() and lines.depth_evidence < _AMPLE:
        return False
    distances = median_length(lines.geometry.residuals(lines.a[held], lines.b[held]))
    is_tight = distances <= np.median(on_map.misses[held])
    return bool(is_tight and lines.inliers.sum() > _EXPLAINED * held.sum())
