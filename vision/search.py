"""The attempts that can be made on two images. Each gives a result only if it has a proof."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.vision.conclusion import Finding, conclude, with_keypoints
from tiepoint.vision.extrapolation import hull_area, sway
from tiepoint.vision.features.route import FeatureSearch, Stage
from tiepoint.vision.patches.clicks import from_clicks
from tiepoint.vision.patches.growth import Seed
from tiepoint.vision.patches.proof import Prover
from tiepoint.vision.patches.survey import overlap
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.route import Depth, SpotSearch

_WELL_SPREAD = 0.35  # share of the overlap that lies among the pairs
_AS_WIDE = 0.7  # share of another finding's area
_PINNED_DOWN = 0.008  # how far the map may sway, as a share of B's longer side


class Search:
    def __init__(self, a: Pyramid, b: Pyramid, options: Options, progress: Progress) -> None:
        self.a, self.b, self.options, self._progress = a, b, options, progress
        self._prover = Prover(a, b, options.known_pairs, progress)
        self._features = FeatureSearch(a, b, options.keypoints, progress)
        self.by_position = SpotSearch(a, b, options, progress)
        self._blocks: tuple[Floats, Floats] = np.empty((0, 2)), np.empty((0, 2))
        self.too_local: Result | None = None
        """A map that is proven on too small a part to be trusted on the rest."""

    def on(self, a: Pyramid, b: Pyramid) -> "Search":
        return Search(a, b, self.options, self._progress)

    def clicks(self) -> Result | None:
        return self._widened(from_clicks(self._prover))

    def features(self, stage: Stage) -> Result | None:
        return self._widened(self._prover.from_seeds(self._features.seeds(stage), stage.patience))

    def spots(self, depth: Depth, flips: tuple[int, ...] = (1, 1)) -> Result | None:
        result = self.by_position.attempt(depth, flips)
        if result is None or result.rivals or self.options.method != Method.AUTO:
            return result
        # Spots that have not moved are set aside as defects, which may leave only a passer-by.
        area = hull_area(result.matched_a)
        if (self.a.size == self.b.size).all() and area < _WELL_SPREAD * self.a.size.prod():
            corners = self.a.corners()
            still = self._prover.from_seeds([Seed(np.eye(3), corners, corners)])
            if still and _AS_WIDE * still[0].area > area:
                return self._concluded(still)
        return result

    def structure(self) -> Result | None:
        findings = self._by_structure
        if len(findings) == 1 and self.options.method == Method.AUTO:
            # If the tones are alike after all, patches give sharper pairs.
            (rough,) = findings
            seed = Seed(rough.matrix, rough.pairs[:, :2], rough.pairs[:, 2:])
            sharp = self._prover.from_seeds([seed])
            if sharp and sharp[0].area > _AS_WIDE * rough.area:
                findings = sharp
        return self._concluded(findings) if findings else None

    def keypoints(self) -> tuple[Floats, Floats]:
        """The keypoints found so far: SIFT's, or else the spots, or else the structure's blocks."""
        a, b = (found.strongest(None).points for found in self._features.frontal)
        if len(a) and len(b):
            return a, b
        spots = self.by_position.unproven
        return (spots.points_a, spots.points_b) if spots else self._blocks

    def follows_clicks(self, result: Result) -> bool:
        known = self.options.known_pairs
        if result.matrix is None or not len(known):
            return False
        misses = np.linalg.norm(apply(result.matrix, known[:, :2]) - known[:, 2:], axis=1)
        return bool(np.median(misses) < self._prover.click)

    @cached_property
    def _by_structure(self) -> list[Finding]:
        from tiepoint.vision.structure.search import find_by_structure

        known = self.options.known_pairs
        match = find_by_structure(self.a, self.b, known_pairs=known, progress=self._progress)
        if match is None:
            return []
        self._blocks = match.a, match.b
        if not match.is_proof or (not (match.rivals or len(known)) and self._prover.is_pattern()):
            return []
        return [
            Finding.settled("structure", m.matrix, np.hstack([m.a, m.b])[m.agrees], m.noise)
            for m in (match, *match.rivals)
        ]

    def _widened(self, findings: list[Finding]) -> Result | None:
        """Patches may agree on one part only, and say little about the map elsewhere."""
        if len(findings) != 1:
            return self._concluded(findings) if findings else None
        (found,) = findings
        shared = overlap(self.a, self.b, found.matrix, found.pairs[:, :2].mean(0))
        if found.area > _WELL_SPREAD * hull_area(shared):
            return self._concluded(findings)
        wider = self._by_structure if self.options.method == Method.AUTO else []
        if wider and _AS_WIDE * wider[0].area > found.area:
            return self._concluded(wider)
        result = self._concluded(findings)
        doubt = sway(result, shared)
        if doubt < _PINNED_DOWN * self.b.size.max():
            return result
        reason = (
            f"{len(result.pairs)} pairs agree on one small part of the images, but elsewhere the "
            f"map may be {doubt:.0f} px off; place a pair far from them, or draw a region."
        )
        self.too_local = replace(result, verdict=Verdict.UNVERIFIED, reason=reason)
        return None

    def _concluded(self, findings: list[Finding]) -> Result:
        result = conclude(findings, self.options)
        return with_keypoints(result, *self.keypoints(), self.options.keypoints)
