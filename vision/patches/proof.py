"""From rough maps to the proven ones, with sharp pairs."""

from collections.abc import Iterable

import numpy as np

from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import jacobian
from tiepoint.vision.conclusion import Finding
from tiepoint.vision.patches.growth import Seed, Support, grow
from tiepoint.vision.patches.refinement import refine
from tiepoint.vision.patches.rivalry import contenders, explains
from tiepoint.vision.patches.survey import common_axes
from tiepoint.vision.pyramid import Pyramid

_FAILURES = 4  # seeds that lead nowhere, before the rest are given up
_RIVAL_VOTES = 0.2  # share of the first proven seed's pairs that a rival's seed must have


def prove(a: Pyramid, b: Pyramid, seeds: Iterable[Seed], progress: Progress) -> list[Finding]:
    """The best map that the seeds lead to, then its rivals; nothing if none is proven."""
    proven: dict[Support, Seed] = {}
    failures = fewest = 0
    for seed in seeds:
        if len(seed.a) < fewest:
            break
        if any(explains(s, seed.a, seed.b).mean() > 0.5 for s in proven):
            continue
        support = grow(a, b, seed, progress)
        if support is not None and support.is_proof:
            proven[support] = seed
            fewest = max(fewest, int(_RIVAL_VOTES * len(seed.a)))
        elif (failures := failures + 1) == _FAILURES:
            break
    if not proven:
        return []
    return [_sharpened(a, b, s, proven[s], progress) for s in contenders(list(proven))]


def _sharpened(a: Pyramid, b: Pyramid, support: Support, seed: Seed, progress: Progress) -> Finding:
    patches = np.column_stack([support.a, support.b])[support.agrees]
    keypoints = np.column_stack([seed.a, seed.b])[explains(support, seed.a, seed.b)]
    linear = jacobian(support.matrix, patches[:, :2].mean(0))
    step = (
        np.linalg.norm(support.axes, axis=0).min()
        / np.linalg.norm(common_axes(linear), axis=0).min()
    )
    pairs = refine(a, b, support.matrix, np.concatenate([patches, keypoints]), step, progress)
    reach = float(np.linalg.norm(linear @ support.axes, 2))
    return Finding("features", support.matrix, pairs, reach)
