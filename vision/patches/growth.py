"""Prove a rough map, and extend it over all that the two images share.

Each patch is looked for in a window around its predicted place. If the map is false, a patch
is as likely to be found anywhere in its window, so the chance that many agree is known.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import apply, jacobian
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.patches.survey import RADIUS, SEARCH, Survey, common_axes, overlap, survey
from tiepoint.vision.pyramid import Pyramid

STAGE = "Checking a map against the pixels"

CANVAS = 280  # side of the largest canvas: room for about 300 patches
ALIKE = 0.55  # a weaker peak is neither for nor against the map
_AGREES = 1.3  # canvas pixels
_CHANCE = math.pi * _AGREES**2 / (2 * SEARCH - 1) ** 2
_PROOF = 6.0  # one false alarm in a million
_CHANCE_IN_LINE = 0.3  # that a patch on the right row agrees: 2.6 px of 11, and the fit's help
_PINNED = 3.0  # evidence that the patches do more than find their rows
_DIRECTIONS = np.array(
    [[math.cos(n * math.pi / 16), math.sin(n * math.pi / 16)] for n in range(16)]
)
_HOPELESS = -4.0  # evidence that unrelated images often reach
_ROUNDS = 8
_FEWEST = 6  # agreeing patches to go on from
_FOR_HOMOGRAPHY = 12  # fewer patches give a wild perspective
_REACH = 2.0  # each round covers this many times the span of the patches so far
_LEAST_REACH = 40  # but at least this many pixels each way
_MOST_STRETCH = 100.0  # two grazing views at right angles reach about 50
_WIDER, _STRONGER = 1.3, 0.15  # gains in area and in evidence that are worth another round
_SPANNED, _AGREEING = 0.75, 0.8  # shares of the overlap and of the patches that leave none to gain


@dataclass(frozen=True, eq=False)
class Seed:
    """A rough map, and the pairs near which it is expected to hold."""

    matrix: Floats
    a: Floats
    b: Floats
    among: int = 1000
    """How many maps it was picked from, each with its own chance of a false alarm."""


@dataclass(frozen=True, eq=False)
class Support:
    """A map and the survey that it was checked on."""

    matrix: Floats
    survey: Survey
    agrees: Mask
    evidence: float
    """Minus log10 of the number of maps this well supported that chance would give."""
    pinned: float
    """The same if chance already put each patch on the right line, as in text or brickwork."""

    @cached_property
    def a(self) -> Floats:
        """Every patch's centre in A, at full size."""
        return apply(self.survey.to_a, self.survey.sought)

    @cached_property
    def b(self) -> Floats:
        return apply(self.survey.to_b, self.survey.found)

    @property
    def pairs(self) -> Floats:
        """Rows of (xa, ya, xb, yb) for the patches that agree."""
        return np.hstack([self.a, self.b])[self.agrees]

    @property
    def axes(self) -> Floats:
        """2×2: a canvas pixel's sides in A, as columns."""
        return self.survey.to_a[:2, :2]

    @property
    def is_proof(self) -> bool:
        return self.evidence >= _PROOF and self.pinned >= _PINNED

    @property
    def area(self) -> float:
        """The part of A that the agreeing patches cover, in square pixels."""
        return float(self.agrees.sum() * abs(np.linalg.det(self.axes)) * (2 * RADIUS) ** 2)


def grow(
    a: Pyramid, b: Pyramid, seed: Seed, progress: Progress, canvas: float = CANVAS
) -> Support | None:
    """The best supported map that the seed leads to, proven or not."""
    best: Support | None = None
    matrix, anchors = seed.matrix, seed.a
    for _ in range(_ROUNDS):
        progress(STAGE)
        if not _is_plausible(matrix, anchors):
            break
        shared = overlap(a, b, matrix, anchors.mean(0))
        region = _surroundings(matrix, anchors, shared)
        if len(region) < 3:
            break
        support = _fit(survey(a, b, matrix, region, canvas), seed.among)
        if support is None or not _is_plausible(support.matrix, support.a[support.agrees]):
            break
        matrix, anchors = support.matrix, support.a[support.agrees]
        stalled = best is not None and _has_stalled(support, best)
        if best is None or support.evidence > best.evidence or _is_wider(support, best):
            best = support
        if stalled or support.evidence < _HOPELESS or _is_complete(support, shared):
            break
    return best


def _is_wider(new: Support, old: Support) -> bool:
    return new.is_proof and new.area > _WIDER * old.area


def _has_stalled(new: Support, old: Support) -> bool:
    gain = new.evidence - old.evidence
    return gain < max(_STRONGER * old.evidence, 0.5) and not _is_wider(new, old)


def _is_complete(support: Support, shared: Floats) -> bool:
    spans = np.ptp(support.a[support.agrees], axis=0) > _SPANNED * np.ptp(shared, axis=0)
    return bool(spans.all() and support.is_proof and support.agrees.mean() > _AGREEING)


def _is_plausible(matrix: Floats, at: Floats) -> bool:
    """Whether a camera or a scanner could give this map around these points."""
    depth = at @ matrix[2, :2] + matrix[2, 2]
    if not np.isfinite(matrix).all() or depth.min() * depth.max() <= 0:
        return False
    most, least = np.linalg.svd(jacobian(matrix, at.mean(0)), compute_uv=False)
    return bool(most < _MOST_STRETCH * least)


def _surroundings(matrix: Floats, anchors: Floats, shared: Floats) -> Floats:
    """Points that outline the part of the overlap within reach of the anchors."""
    if not len(shared):
        return shared
    centre = anchors.mean(0)
    axes = common_axes(jacobian(matrix, centre))
    to_axes = np.linalg.inv(axes).T
    known = (anchors - centre) @ to_axes
    low, high = np.minimum(_REACH * known.min(0), -_LEAST_REACH), _REACH * known.max(0)
    within = ((shared - centre) @ to_axes).clip(low, np.maximum(high, _LEAST_REACH))
    region: Floats = within @ axes.T + centre
    return region


def _fit(patches: Survey, tried: int) -> Support | None:
    """Correct the survey's map to suit as many of its patches as possible."""
    alike = patches.likeness >= ALIKE
    if alike.sum() < _FEWEST:
        return None
    correction = _consensus(patches.sought[alike], patches.found[alike])
    if correction is None:
        return None
    misses = apply(correction, patches.sought) - patches.found
    agrees = alike & (np.linalg.norm(misses, axis=1) < _AGREES)
    trials, successes = int(alike.sum()), int(agrees.sum())
    if successes < _FEWEST:
        return None
    matrix = patches.to_b @ correction @ np.linalg.inv(patches.to_a)
    evidence = _surprise(trials, successes, _CHANCE) - math.log10(math.comb(trials, 4) * tried)
    in_line = int((np.abs(misses[alike] @ _DIRECTIONS.T) < _AGREES).sum(0).max())
    pinned = _surprise(in_line, successes, _CHANCE_IN_LINE)
    return Support(matrix, patches, agrees, evidence, pinned)


def _consensus(sought: Floats, found: Floats) -> Floats | None:
    rows, kept = cv2.estimateAffine2D(sought, found, ransacReprojThreshold=_AGREES, maxIters=300)
    if rows is None:
        return None
    if kept.sum() >= _FOR_HOMOGRAPHY:
        matrix, more = cv2.findHomography(sought, found, cv2.USAC_DEFAULT, _AGREES, maxIters=300)
        if matrix is not None and more.sum() >= kept.sum():
            return np.asarray(matrix)
    return np.vstack([rows, [0, 0, 1]])


def _surprise(trials: int, successes: int, chance: float) -> float:
    """Any four patches fix a map; Chernoff's bound limits how many more agree by chance."""
    n, k = trials - 4, successes - 4
    if k <= n * chance:
        return 0.0
    surprise = k * math.log10(k / (n * chance))
    if k < n:
        surprise += (n - k) * math.log10((n - k) / (n * (1 - chance)))
    return surprise
