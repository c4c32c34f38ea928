"""Verify a rough map by guided matching, and grow it over all that the two images share.

The null model: if the map is false, a patch is as likely to be found anywhere in its window.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, first_of_each, squared_lengths
from tiepoint.algorithms.false_alarms import aperture_evidence, binomial_evidence
from tiepoint.algorithms.matrices import apply, depth, jacobian
from tiepoint.vision.hypothesis import Hypothesis, Witnesses
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import (
    ALIKE,
    CANVAS,
    RADIUS,
    SEARCH,
    PatchMatches,
    common_axes,
    match_patches,
)
from tiepoint.vision.patches.refinement import refine

_INLIER = 1.3  # canvas pixels
_CHANCE = math.pi * _INLIER**2 / (2 * SEARCH - 1) ** 2
_SIGNIFICANT = 7.0  # evidence; well above the other verifiers', as patches overlap a little
_APERTURE = 5.0  # evidence against the map slid along a line
_HOPELESS = -3.0  # evidence that unrelated images often reach
_BEYOND_SYMMETRY = 0.35  # share of the patches that a mirror or a negative must explain
_ROUNDS = 8
_FEWEST = 6  # inliers to go on from
_FOR_HOMOGRAPHY = 12  # fewer give a wild perspective
_REACH = 2.0  # each round covers this many times the span of the inliers so far
_LEAST_REACH = 40  # but at least this many pixels each way
_MOST_STRETCH = 100.0  # two grazing views at right angles reach about 50
_WIDER, _STRONGER = 1.3, 0.15  # gains in area and in evidence that are worth another round
_SPANNED, _MOST_AGREE = 0.75, 0.8  # shares of the overlap and the patches that leave none to gain


@dataclass(frozen=True)
class PatchVerifier:
    rounds: int = _ROUNDS
    """One is enough for a map that is nearly right all over."""

    def verify(self, pair: ImagePair, hypothesis: Hypothesis) -> Hypothesis:
        return _grow(pair, hypothesis, self.rounds) or replace(hypothesis, is_verified=False)

    def refine(self, pair: ImagePair, verified: Hypothesis) -> Hypothesis:
        """Both the patches and the route's own keypoints become pairs."""
        seen, proposed = verified.seen, verified.pairs
        linear = jacobian(verified.matrix, seen.inliers[:, :2].mean(0))
        own, finest = (np.linalg.norm(x, axis=0).min() for x in (seen.axes, common_axes(linear)))
        pairs = np.concatenate([seen.inliers, proposed[verified.explains(proposed)]])
        refined = refine(pair, verified.matrix, pairs, own / finest)
        pairs = seen.inliers if refined is pairs else refined  # proposed ones may be mere guesses
        # SIFT repeats a keypoint for each of its orientations, and in each view.
        pairs = pairs[first_of_each(pairs[:, :2].round() @ [1, 1j])]
        tolerance = float(np.linalg.norm(verified.axes_in_b, 2))
        return replace(verified, route="features", pairs=pairs, tolerance=tolerance)


PATCHES, ONE_LOOK = PatchVerifier(), PatchVerifier(rounds=1)


def _grow(pair: ImagePair, start: Hypothesis, rounds: int) -> Hypothesis | None:
    """Match around its pairs, refit, and widen, for as long as that gains."""
    best: Hypothesis | None = None
    matrix, anchors = start.matrix, start.pairs[:, :2]
    for _ in range(rounds):
        pair.progress("Checking a map against the pixels")
        if not _is_plausible(matrix, anchors):
            break
        overlap = pair.overlap(matrix, anchors.mean(0))
        if len(overlap) < 3:
            break
        region = _surroundings(matrix, anchors, overlap)
        now = _corrected(start, match_patches(pair.a, pair.b, matrix, region, CANVAS))
        if now is None or not _is_plausible(now.matrix, now.seen.inliers[:, :2]):
            break
        matrix, anchors, last = now.matrix, now.seen.inliers[:, :2], best
        is_wider = last is None or (now.is_verified and now.seen.area > _WIDER * last.seen.area)
        gain = now.evidence - last.evidence if last else math.inf
        best = now if is_wider or gain > 0 else last
        has_stalled = not is_wider and gain < max(_STRONGER * now.evidence, 0.5)
        if has_stalled or now.evidence < _HOPELESS or _is_complete(now, overlap):
            break
    return best


def _is_complete(grown: Hypothesis, overlap: Floats) -> bool:
    spans = np.ptp(grown.seen.inliers[:, :2], axis=0) > _SPANNED * np.ptp(overlap, axis=0)
    return bool(spans.all() and grown.is_verified and grown.seen.share > _MOST_AGREE)


def _is_plausible(matrix: Floats, at: Floats) -> bool:
    """Whether a camera or a scanner could give this map around these points."""
    depths = depth(matrix, at)
    if not np.isfinite(matrix).all() or depths.min() * depths.max() <= 0:
        return False
    most, least = np.linalg.svd(jacobian(matrix, at.mean(0)), compute_uv=False)
    return bool(most < _MOST_STRETCH * least)


def _surroundings(matrix: Floats, anchors: Floats, overlap: Floats) -> Floats:
    """Points that outline the part of the overlap within reach of the anchors."""
    centre = anchors.mean(0)
    axes = common_axes(jacobian(matrix, centre))
    to_axes = np.linalg.inv(axes).T
    known = (anchors - centre) @ to_axes
    low, high = np.minimum(_REACH * known.min(0), -_LEAST_REACH), _REACH * known.max(0)
    within = ((overlap - centre) @ to_axes).clip(low, np.maximum(high, _LEAST_REACH))
    region: Floats = within @ axes.T + centre
    return region


def _corrected(hypothesis: Hypothesis, patches: PatchMatches) -> Hypothesis | None:
    """The map that suits as many of the patches as possible, with its evidence."""
    alike = patches.zncc >= ALIKE
    if alike.sum() < _FEWEST:
        return None
    if (correction := _ransac(patches.sought[alike], patches.found[alike])) is None:
        return None
    residuals = patches.found - apply(correction, patches.sought)
    inliers = alike & (squared_lengths(residuals) < _INLIER**2)
    trials, count = int(alike.sum()), int(inliers.sum())
    if count < _FEWEST:
        return None
    # Any four patches fix a map, and so are no evidence for it.
    log_tests = math.log10(math.comb(trials, 4) * hypothesis.tests)
    evidence = binomial_evidence(trials - 4, count - 4, _CHANCE, log_tests)

    def odds_at(offsets: Floats) -> tuple[Floats, Floats]:
        near = squared_lengths(residuals[alike] - offsets[:, None]) < _INLIER**2
        return near.astype(float), np.ones(near.shape)

    pairs = np.hstack([apply(patches.to_a, patches.sought), apply(patches.to_b, patches.found)])
    is_flipped = hypothesis.is_mirrored or patches.is_negative[inliers].mean() > 0.5
    return replace(
        hypothesis,
        matrix=patches.to_b @ correction @ np.linalg.inv(patches.to_a),
        evidence=evidence,
        is_verified=evidence >= _SIGNIFICANT
        and aperture_evidence(odds_at, SEARCH - 1, trust=0.5) >= _APERTURE,
        may_be_symmetry=bool(is_flipped and count < _BEYOND_SYMMETRY * len(inliers)),
        witnesses=Witnesses(pairs, patches.zncc * inliers, patches.to_a[:2, :2], 2 * RADIUS),
    )


def _ransac(sought: Floats, found: Floats) -> Floats | None:
    """OpenCV's, which stops early and so is several times quicker than `algorithms.robust`."""
    rows, kept = cv2.estimateAffine2D(sought, found, ransacReprojThreshold=_INLIER, maxIters=300)
    if rows is None:
        return None
    if kept.sum() >= _FOR_HOMOGRAPHY:
        matrix, more = cv2.findHomography(sought, found, cv2.USAC_DEFAULT, _INLIER, maxIters=300)
        if matrix is not None and more.sum() >= kept.sum():
            return np.asarray(matrix)
    return np.vstack([rows, [0, 0, 1]])
