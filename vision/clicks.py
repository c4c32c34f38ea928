"""The route that starts from the pairs that the user has placed, however roughly."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply, translation
from tiepoint.algorithms.review.consensus import find_consensus
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair

# Few pairs cannot tell a steep view from rough clicks, nor pairs on one line a mirror.
_MODELS = (
    (Model.HOMOGRAPHY, np.eye(3)),
    (Model.AFFINE, np.eye(3)),
    (Model.SIMILARITY, np.eye(3)),
    (Model.SIMILARITY, np.diag([1.0, -1.0, 1.0])),
)


def propose_from_clicks(pair: ImagePair, route: str) -> Iterator[Hypothesis]:
    known = pair.options.known_pairs
    if len(known) > 2:
        known = known[find_consensus(known[:, :2], known[:, 2:], pair.click_tolerance).inliers]
    for model, mirror in _MODELS:
        with suppress(FitError):
            matrix = fit(model, apply(mirror, known[:, :2]), known[:, 2:]) @ mirror
            yield Hypothesis(route, matrix, known, tests=len(_MODELS))


def through_clicks(hypothesis: Hypothesis, known: Floats) -> Hypothesis:
    """The map shifted onto the known pairs: where a pattern repeats, they say which is meant."""
    shift = np.median(known[:, 2:] - apply(hypothesis.matrix, known[:, :2]), axis=0)
    return replace(hypothesis, matrix=translation(shift) @ hypothesis.matrix, pairs=known)
