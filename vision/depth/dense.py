"""From a survey that shows depth to many sub-pixel pairs over all that both images show."""

import math
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.epipolar.fitting import refit_fundamental
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry, sampson_distances
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.epipolar.planes import main_plane, stands_out
from tiepoint.vision.depth.findings import Findings
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import ALIKE, PatchScale, look_for
from tiepoint.vision.depth.propagation import Propagation
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.corners import both_show_detail, find_corners
from tiepoint.vision.patches.refinement import track

_PAIRS, _MOST_PAIRS = 1800, 3000  # aimed at for a megapixel, and for any size, unless asked for
_LEAST_YIELD = 0.22  # pairs for each corner
_SPACING, _CLOSEST = 4, 2  # pixels between corners
_SIDE = 560  # of the images as the patches see them
_SEARCH, _PLANE_SEARCH = 2, 3  # patch pixels; near pairs and the line predict a corner well
_WAVES = (24, 16, 16, 16, 16)  # patch pixels
_RADIUS = 6  # of the patches that are refined
_MOST_ERROR = 3.0  # times the typical pair's standard error
_ZOOM = 4  # from one level to the next
_LEAST_TOLERANCE = 0.5  # pixels
_LENIENT = 2.0  # times the survey's tolerance
_INLIER = 4.5  # times the median distance, which is three standard deviations
_ON_PLANE = 6  # pairs for each one off it
_FEWEST_ON_PLANE = 250


def densified(pair: ImagePair, found: Findings, more: LocalMaps) -> EpipolarFit:
    """The survey's fit with new pairs, all of them inliers. Its evidence stays the survey's."""
    surveyed, known = found.fit, found.pairs
    guide = _guide(surveyed)
    distances = sampson_distances(guide.fundamental, known.a, known.b)
    seeds = known.take(distances < _LENIENT * surveyed.tolerance)
    scale = PatchScale.of(pair, seeds, _SIDE)
    propagation = Propagation(pair, _corners(pair, found), scale, _SEARCH)
    propagation.spread(seeds.joined(more, _rest_of_plane(pair, found)), _WAVES, guide)
    pairs = max(seeds, propagation.pairs, key=len)
    off_plane = stands_out(guide.plane, pairs.a, pairs.b, surveyed.tolerance)
    a, b = _refined(pair, pairs.take(_balanced(off_plane)), scale)
    fundamental, tolerance = guide.fundamental, surveyed.tolerance
    least = _LEAST_TOLERANCE * pair.b.base.step
    for _ in range(2):
        fundamental = refit_fundamental(fundamental, a, b, tolerance)
        distances = sampson_distances(fundamental, a, b)
        tolerance = min(tolerance, max(_INLIER * float(np.median(distances)), least))
    kept = (distances < tolerance) & both_show_detail(pair, a, b, 2 * scale.in_a, 2 * scale.in_b)
    a, b = a[kept], b[kept]
    plane = main_plane(fundamental, a, b, surveyed.tolerance)
    return replace(
        surveyed,
        geometry=EpipolarGeometry(fundamental, plane),
        a=a,
        b=b,
        inliers=np.ones(len(a), bool),
        off_plane=stands_out(plane, a, b, surveyed.tolerance),
    )


def _corners(pair: ImagePair, found: Findings) -> Floats:
    """As many as should give the pairs that are wanted, by the survey's yield."""
    asked = 2 * (pair.options.keypoints or 0)
    usual = min(_PAIRS * (pair.a.size.prod() / 1e6) ** 0.25, _MOST_PAIRS)
    count = round(max(usual, asked) / max(float(found.is_paired.mean()), _LEAST_YIELD))
    room = math.sqrt(pair.a.size.prod() / count) / pair.a.base.step / 2
    spacing = int(np.clip(room, _CLOSEST, _SPACING)) if asked > usual else _SPACING
    corners = find_corners(pair.a, pair.a.corners(), count, spacing)
    return corners[np.lexsort(corners.T)]  # row by row, the image is read from the cache


def _rest_of_plane(pair: ImagePair, found: Findings) -> LocalMaps:
    """Pairs where the main plane goes on, beyond whatever stopped its spread."""
    plane, at = found.fit.geometry.plane, found.corners[found.is_shown & ~found.is_paired]
    at = at[plane.is_valid(at)]
    guesses = LocalMaps(at, plane(at), plane.jacobian(at))
    places, zncc = look_for(pair, guesses, found.scale.step, _PLANE_SEARCH)
    return replace(guesses, b=places).take(zncc > ALIKE)


def _guide(fit: EpipolarFit) -> EpipolarGeometry:
    """Consensus can settle on part of the true pairs. New ones must not be held to that alone."""
    fundamental = fit.geometry.fundamental
    for _ in range(2):
        fundamental = refit_fundamental(fundamental, fit.a, fit.b, _LENIENT * fit.tolerance)
    return replace(fit.geometry, fundamental=fundamental)


def _balanced(off_plane: Mask) -> Mask:
    """Thins out a plane that would outvote the rest, here and in the next program's RANSAC."""
    most = max(_ON_PLANE * int(off_plane.sum()), _FEWEST_ON_PLANE)
    rows, kept = np.flatnonzero(~off_plane), off_plane.copy()
    kept[rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]] = True
    return kept


def _refined(pair: ImagePair, pairs: LocalMaps, scale: PatchScale) -> tuple[Floats, Floats]:
    """Tracked down to the working images' own pixels, for as long as most pairs bear that."""
    step, finest = scale.step, max(pair.a.base.step, pair.b.base.step)
    while True:
        coarser, step = step, max(step / _ZOOM, finest)
        iterations = 1 if coarser < 2 * step else 2
        moved, errors = track(pair, pairs.a, pairs.b, pairs.linear, step, _RADIUS, iterations)
        if (found := np.isfinite(errors)).mean() > 0.5:
            is_exact = errors <= _MOST_ERROR * np.median(errors[found])
            pairs = replace(pairs, b=moved).take(is_exact)
        if step == finest or found.mean() <= 0.5:
            return pairs.a, pairs.b
