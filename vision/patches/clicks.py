"""A search that starts from the pairs that the user has placed, however roughly."""

from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.review.consensus import find_consensus
from tiepoint.vision.conclusion import Finding
from tiepoint.vision.patches.growth import CANVAS, Seed, grow
from tiepoint.vision.patches.proof import Prover
from tiepoint.vision.patches.rivalry import contenders

_COARSE_CANVAS = CANVAS / 2.2  # on which a patch is looked for 5% of the image's side each way
# Few pairs cannot tell a steep view from rough clicks, nor pairs on one line a mirror.
_MODELS = (
    (Model.HOMOGRAPHY, np.eye(3)),
    (Model.AFFINE, np.eye(3)),
    (Model.SIMILARITY, np.eye(3)),
    (Model.SIMILARITY, np.diag([1.0, -1.0, 1.0])),
)


def from_clicks(prover: Prover) -> list[Finding]:
    """The best proven map through the known pairs and then its rivals, or nothing."""
    seeds = _seeds(prover.known_pairs[:, :2], prover.known_pairs[:, 2:], prover.click)
    proven = prover.grown(seeds, patience=len(seeds))
    if not proven:
        rough = (grow(prover.a, prover.b, seed, prover.progress, _COARSE_CANVAS) for seed in seeds)
        proven = prover.grown(Seed(s.matrix, s.a[s.agrees], s.b[s.agrees]) for s in rough if s)
    return [prover.sharpened(support, proven[support]) for support in contenders(list(proven))]


def _seeds(a: Floats, b: Floats, click: float) -> list[Seed]:
    matrices = []
    if len(a) > 2:
        consensus = find_consensus(a, b, click)
        a, b = a[consensus.inliers], b[consensus.inliers]
        matrices.append(consensus.matrix)
    for model, hand in _MODELS:
        with suppress(FitError):
            matrices.append(fit(model, apply(hand, a), b) @ hand)
    return [Seed(matrix, a, b, among=len(matrices)) for matrix in matrices]
