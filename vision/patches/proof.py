"""From rough maps to the proven ones, with sharp pairs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply, jacobian, translation
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.conclusion import Finding
from tiepoint.vision.patches.fixed_pattern import is_fixed_pattern
from tiepoint.vision.patches.growth import Seed, Support, grow
from tiepoint.vision.patches.refinement import refine
from tiepoint.vision.patches.repeats import repeats
from tiepoint.vision.patches.rivalry import contenders, explains
from tiepoint.vision.patches.survey import common_axes
from tiepoint.vision.pyramid import Pyramid

_FAILURES = 4  # seeds that lead nowhere, before the rest are given up
_MOST_MAPS = 6
_RIVAL_VOTES = 0.2  # share of the best proven seed's pairs that a rival's seed must have
_STANDS_OUT = 0.6  # share of its patches that must agree with the one right map of a pattern
_CLICK = 0.015  # share of the image's longer side

Proven = dict[Support, Seed]


@dataclass(frozen=True, eq=False)
class Prover:
    a: Pyramid
    b: Pyramid
    known_pairs: Floats
    progress: Progress

    @property
    def click(self) -> float:
        """How far a rough click may miss, in pixels of B."""
        return _CLICK * float(self.b.size.max())

    def from_seeds(self, seeds: Iterable[Seed], patience: int = _FAILURES) -> list[Finding]:
        """The best proven map and then its rivals, or nothing."""
        proven = self.grown(seeds, patience)
        best = contenders(list(proven))
        if len(best) == 1 and (copies := list(repeats(best[0]))):
            proven |= self.grown(copies)
            best = contenders(list(proven))
            # On a pattern, a false map can bring some cells together too.
            if len(best) == 1 and (best[0].agrees.mean() < _STANDS_OUT or self.is_pattern()):
                return []
        if len(best) > 1 and len(self.known_pairs):
            # A scene that repeats has more maps than seeds, so move each through the clicks.
            proven |= self.grown(self._through_clicks(support.matrix) for support in best)
            best = contenders(self._nearest_to_clicks(list(proven)))
        return [self.sharpened(support, proven[support]) for support in best]

    def is_pattern(self) -> bool:
        """Whether either image matches itself as well when moved, so that no one map is right."""
        for image in (self.a, self.b):
            corners = image.corners()
            itself = grow(image, image, Seed(np.eye(3), corners, corners), self.progress)
            if itself is not None:
                moved = replace(self, a=image, b=image).grown(repeats(itself))
                if len(contenders([itself, *moved])) > 1:
                    return True
        return False

    def grown(self, seeds: Iterable[Seed], patience: int = _FAILURES) -> Proven:
        """The distinct maps that are proven, from seeds in order of merit."""
        proven: Proven = {}
        failures = fewest = 0
        for seed in seeds:
            if len(seed.a) < fewest or failures == patience or len(proven) == _MOST_MAPS:
                break
            if any(explains(support, seed.a, seed.b).mean() > 0.5 for support in proven):
                continue
            found = grow(self.a, self.b, seed, self.progress)
            if found and found.is_proof and not is_fixed_pattern(self.a, self.b, found):
                proven[found] = seed
                fewest = max(fewest, int(_RIVAL_VOTES * len(seed.a)))
            else:
                failures += 1
        return proven

    def _through_clicks(self, matrix: Floats) -> Seed:
        a, b = self.known_pairs[:, :2], self.known_pairs[:, 2:]
        return Seed(translation(np.median(b - apply(matrix, a), axis=0)) @ matrix, a, b)

    def _nearest_to_clicks(self, supports: list[Support]) -> list[Support]:
        a, b = self.known_pairs[:, :2], self.known_pairs[:, 2:]
        misses = [np.median(np.linalg.norm(apply(s.matrix, a) - b, axis=1)) for s in supports]
        if min(misses) > 2 * self.click:
            return supports
        limit = min(misses) + self.click
        return [support for support, miss in zip(supports, misses, strict=True) if miss < limit]

    def sharpened(self, support: Support, seed: Seed) -> Finding:
        """The map with its patches and its seed's keypoints, refined on the full-size images."""
        patches = support.pairs
        keypoints = np.hstack([seed.a, seed.b])[explains(support, seed.a, seed.b)]
        linear = jacobian(support.matrix, patches[:, :2].mean(0))
        own, finest = (np.linalg.norm(x, axis=0).min() for x in (support.axes, common_axes(linear)))
        pairs = np.concatenate([patches, keypoints])
        pairs = refine(self.a, self.b, support.matrix, pairs, own / finest, self.progress)
        # SIFT repeats a keypoint for each of its orientations, and in each view.
        pairs = pairs[np.sort(np.unique(pairs[:, :2].round() @ [1, 1j], return_index=True)[1])]
        reach = float(np.linalg.norm(linear @ support.axes, 2))
        return Finding.near("features", support.matrix, pairs, reach)
