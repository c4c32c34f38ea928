"""The attempts that can be made on two images. Each gives a result only if it has a proof."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Method, Verdict
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.vision.conclusion import Finding, conclude, with_keypoints
from tiepoint.vision.features.route import FeatureSearch, Stage
from tiepoint.vision.patches.fixed_pattern import is_shift
from tiepoint.vision.patches.proof import Prover
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.keypoints import Keypoints, keypoints_of


class Search:
    def __init__(self, a: Pyramid, b: Pyramid, options: Options, progress: Progress) -> None:
        self.a, self.b, self.options, self._progress = a, b, options, progress
        self._prover = Prover(a, b, options.known_pairs, progress)
        self._features = FeatureSearch(a, b, options.keypoints, progress)
        self._spots: dict[tuple[Pyramid, bool], Keypoints] = {}
        self.by_position: Result | None = None
        """What the likeliest keypoints' positions gave, short of a proof."""

    def clicks(self) -> Result | None:
        if len(self.options.known_pairs) < 2:
            return None
        return self._concluded(self._prover.from_clicks())

    def features(self, stage: Stage) -> Result | None:
        return self._concluded(self._prover.from_seeds(self._features.seeds(stage)))

    def spots(self, effort: str, opposite: tuple[bool, bool] = (False, False)) -> Result | None:
        # Imported here, as SciPy takes longer to load than two photographs take to match.
        from tiepoint.vision.spots.route import Effort, extended, match_positions

        a, b = self._keypoints(self.a, opposite[0]), self._keypoints(self.b, opposite[1])
        result = match_positions(a, b, self.options, Effort[effort], self._progress)
        if result.verdict not in (Verdict.RELIABLE, Verdict.AMBIGUOUS):
            if not any(opposite):
                self.by_position = result
            return None
        if self.options.method == Method.LEVSORT:
            return result
        result = conclude(extended(result, a, b, self._progress), self.options.model)
        return with_keypoints(result, a.spots.points, b.spots.points, self.options.keypoints)

    def structure(self) -> Result | None:
        from tiepoint.vision.structure.search import find_by_structure

        known, progress = self.options.known_pairs, self._progress
        match = find_by_structure(self.a.base, self.b.base, known_pairs=known, progress=progress)
        if not match or not match.is_proof:
            return None
        return self._concluded(
            [
                Finding.near("structure", m.matrix, np.hstack([m.a, m.b])[m.agrees], 2 * m.noise)
                for m in (match, *match.rivals)
            ]
        )

    def keypoints(self) -> tuple[Floats, Floats]:
        """The keypoints found so far: SIFT's, or else the spots."""
        a, b = (found.strongest(None).points for found in self._features.frontal)
        if self.by_position and not (len(a) and len(b)):
            return self.by_position.points_a, self.by_position.points_b
        return a, b

    def _keypoints(self, image: Pyramid, opposite: bool) -> Keypoints:
        if (image, opposite) not in self._spots:
            found = keypoints_of(image, self.options, self._progress, opposite)
            self._spots[image, opposite] = found
        return self._spots[image, opposite]

    def _concluded(self, findings: list[Finding]) -> Result | None:
        if not findings:
            return None
        result = conclude(findings, self.options.model)
        return with_keypoints(result, *self.keypoints(), self.options.keypoints)
