"""Whether a list of pairs shows epipolar geometry beyond chance, and whether it determines it.

Pairs on one plane suit a whole family of fundamental matrices, and any two more pick one of the
family. So there are two tests: of all the pairs, and of those off the main plane.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, first_of_each
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.fitting import find_geometry
from tiepoint.algorithms.epipolar.geometry import FREEDOM, EpipolarGeometry, sampson_distances
from tiepoint.algorithms.epipolar.planes import OFF_PLANE, main_plane, plane_distances, stands_out
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.false_alarms import binomial_evidence
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective

_SIGNIFICANT = 3.0  # evidence
_PARALLAXES = OFF_PLANE * 2.0 ** np.arange(5)  # tolerances from the plane, beyond which pairs count
_SHUFFLES = 8
_SURE_PLANE = 2 * FREEDOM  # pairs; fewer may share a plane by accident, across a rough flat scene
_BEYOND = 5  # times the typical parallax off the plane
_BESIDE = 0.25  # share of a parallax
_ROUGH = 3  # times the tolerance


@dataclass(frozen=True, eq=False)
class EpipolarFit:
    geometry: EpipolarGeometry
    a: Floats
    b: Floats
    tolerance: float
    """The largest Sampson distance of an inlier."""
    inliers: Mask
    off_plane: Mask
    evidence: float
    """That so many pairs lie on their lines."""
    depth_evidence: float
    """That so many of those off the main plane do."""

    @property
    def proof(self) -> float:
        """The weaker evidence of the two."""
        return min(self.evidence, self.depth_evidence)

    @property
    def in_relief(self) -> Mask:
        """The pairs that show the depth."""
        return self.inliers & self.off_plane

    @property
    def lone_levers(self) -> Mask:
        """The inliers that lie far beyond the depths of the rest, each with no other beside it.

        A false pair lands anywhere. So far along its line, it tilts the lines at no cost.
        """
        parallax = (self.b - self.geometry.plane(self.a)) @ [1, 1j]
        if not len(relief := parallax[self.in_relief]):
            return self.in_relief
        far = self.in_relief & (np.abs(parallax) > _BEYOND * np.median(np.abs(relief)))
        for row in np.flatnonzero(far):
            far[row] = (np.abs(relief - parallax[row]) < _BESIDE * abs(parallax[row])).sum() == 1
        return np.asarray(far)

    @property
    def distances(self) -> Floats:
        return sampson_distances(self.geometry.fundamental, self.a, self.b)

    @property
    def beats_chance(self) -> bool:
        return self.evidence >= _SIGNIFICANT

    @property
    def is_determined(self) -> bool:
        return self.proof >= _SIGNIFICANT

    def take(self, rows: Indices | Mask) -> "EpipolarFit":
        kept = {name: getattr(self, name)[rows] for name in ("a", "b", "inliers", "off_plane")}
        return replace(self, **kept)

    def result(self, route: str) -> Result:
        """With every pair: an outlier has a probability of 0."""
        count, total = int(self.inliers.sum()), len(self.inliers)
        pairs = f"{count} pairs" if count == total else f"{count} of {total} pairs"
        if self.is_determined:
            reason = f"The scene has depth: {pairs} lie on their epipolar lines, far beyond chance."
        elif self.beats_chance:
            reason = undetermined(pairs)
        else:
            reason = f"{pairs} lie on their epipolar lines, too few to rule out chance."
        return Result(
            verdict=Verdict.RELIABLE if self.is_determined else Verdict.UNVERIFIED,
            reason=reason,
            route=route,
            model=Model.EPIPOLAR,
            epipolar=self.geometry,
            evidence=self.proof,
            points_a=self.a,
            points_b=self.b,
            pairs=np.column_stack([np.arange(total)] * 2),
            probabilities=self.inliers.astype(float),
        )


def undetermined(pairs: str) -> str:
    return (
        f"{pairs} agree but show no depth, so the epipolar geometry is not determined: the scene "
        "may be flat, or the camera only turned; choose homography or auto."
    )


def judge_epipolar(
    a: Floats, b: Floats, tolerance: float, geometry: EpipolarGeometry | None = None
) -> EpipolarFit:
    """Test pairs (a[i], b[i]) that were not picked for lying on epipolar lines.

    `tolerance` is the largest Sampson distance of a true pair: about a pixel for a matcher's.
    Unless the geometry is given, it is fitted robustly. Raises FitError for under eight pairs.
    """
    # One point paired again and again is one witness.
    rows = np.arange(len(a))
    for points in a, b:
        rows = rows[first_of_each(np.floor(points[rows] / tolerance) @ [1, 1j])]
    if len(rows) <= FREEDOM:
        raise FitError(f"The epipolar model needs 8 distinct pairs; there are {len(rows)}.")
    geometry = geometry or find_geometry(a[rows], b[rows], tolerance)
    inliers = sampson_distances(geometry.fundamental, a, b) < tolerance
    off_plane = stands_out(geometry.plane, a, b, tolerance)
    off = rows[off_plane[rows]]
    evidence = _evidence(geometry, a[rows], b[rows], inliers[rows], tolerance)
    planes = [geometry.plane]
    if len(rows) - len(off) < _SURE_PLANE:
        planes.append(main_plane(geometry.fundamental, a[rows], b[rows], _ROUGH * tolerance))
    depth = min(_depth_evidence(each, a[off], b[off], inliers[off], tolerance) for each in planes)
    return EpipolarFit(geometry, a, b, tolerance, inliers, off_plane, evidence, depth)


def _evidence(
    geometry: EpipolarGeometry, a: Floats, b: Floats, inliers: Mask, tolerance: float
) -> float:
    """The null model pairs the same points at random, so that clusters and rows prove nothing."""
    rng = np.random.default_rng(0)
    shuffled = (
        sampson_distances(geometry.fundamental, a, rng.permutation(b)) for _ in range(_SHUFFLES)
    )
    strip = 2 * math.sqrt(2) * tolerance / math.sqrt(12 * b.var(0).mean())
    chance = max(strip, float(np.mean([each < tolerance for each in shuffled])))
    log_tests = math.log10(3 * math.comb(len(a), FREEDOM))
    return binomial_evidence(len(a) - FREEDOM, max(inliers.sum() - FREEDOM, 0), chance, log_tests)


def _depth_evidence(
    plane: Projective, a: Floats, b: Floats, inliers: Mask, tolerance: float
) -> float:
    """The null model: a pair that misses the plane does so in any direction alike."""
    misses = plane_distances(plane, a, b)
    best = 0.0
    for least in _PARALLAXES:
        off = misses > least * tolerance
        if (hits := int(inliers[off].sum())) > 2:
            chance = np.mean(2 / np.pi * np.arcsin(tolerance / misses[off]))
            log_tests = math.log10(math.comb(int(off.sum()), 2) * len(_PARALLAXES))
            best = max(best, binomial_evidence(int(off.sum()) - 2, hits - 2, chance, log_tests))
    return best
