"""The pairs that propagation starts from."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Mask
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry, sampson_distances
from tiepoint.algorithms.matrices import determinant_2x2, jacobian
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.features.lookup import Matches
from tiepoint.vision.features.voting import agreement, are_within
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair

_NEARBY = 0.2  # share of A's side
_VOTES = 3  # with the match's own
_SAMPLES = 1000
_FROM_A_PLANE = 100


def seeds_among(matches: Matches, pair: ImagePair) -> LocalMaps:
    """The matches that others nearby agree with, of the handedness that most of them have."""
    seeds = with_frames(matches)
    if len(seeds) < _VOTES:
        return seeds.take(np.arange(0))
    plain = np.tile(np.eye(2), (len(matches), 1, 1))
    near = are_within(matches.a, plain, _NEARBY**2 * pair.a.size.prod())
    seeds = seeds.take((agreement(matches, len(matches)) & near).sum(0) >= _VOTES)
    mirrored = determinant_2x2(seeds.linear) < 0
    return seeds.take(mirrored == (pair.options.mirror and 3 * mirrored.sum() > 2 * len(seeds)))


def seeds_on(plane: Hypothesis) -> LocalMaps:
    a, b = np.hsplit(plane.pairs[:: 1 + len(plane.pairs) // _FROM_A_PLANE], 2)
    return LocalMaps(a, b, jacobian(plane.matrix, a))


def seeds_on_lines(matches: Matches, geometry: EpipolarGeometry, tolerance: float) -> LocalMaps:
    """Once the geometry is known, a match needs no neighbours, and one can seed a small surface."""
    seeds = with_frames(matches)
    seeds = seeds.take(sampson_distances(geometry.fundamental, seeds.a, seeds.b) < tolerance)
    mirrored = determinant_2x2(seeds.linear) < 0
    return seeds.take(mirrored == (2 * mirrored.sum() > len(seeds)))


def with_frames(matches: Matches) -> LocalMaps:
    return LocalMaps(matches.a, matches.b, matches.linear)


def on_one_plane(seeds: LocalMaps, tolerance: float) -> Mask:
    """Which seeds follow the likeliest homography. OpenCV's search is the quickest."""
    none = np.zeros(len(seeds), bool)
    if len(seeds) < 4:
        return none
    b = seeds.b * [np.sign(np.median(determinant_2x2(seeds.linear))), 1]  # it refuses a mirror
    kept = cv2.findHomography(seeds.a, b, cv2.USAC_FAST, tolerance, maxIters=_SAMPLES)[1]
    return none if kept is None else np.asarray(kept.ravel() > 0)
