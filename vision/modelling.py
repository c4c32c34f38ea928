"""From one verified hypothesis to its model and its final pairs."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair

_LEAST_NOISE = 0.03  # pixels; interpolation alone moves a pair this far
_SEARCHED = 3.5  # side of the area in which a false pair lands, in tolerances
_TOO_STIFF = 3.0  # times the residuals of the best model, that a chosen one may leave
_TOLERABLE = 2.0  # pixels that it may leave in any case
_FEWEST_PAIRS = 20  # kept whatever the limit on keypoints, so that the fit stays sound


def fit_model(pair: ImagePair, hypothesis: Hypothesis) -> Result:
    """The inliers among the hypothesis's pairs, under the model that was asked for."""
    options = pair.options
    count = min(len(hypothesis.pairs), max(options.keypoints or np.inf, _FEWEST_PAIRS))
    rows = np.linspace(0, len(hypothesis.pairs) - 1, int(count)).astype(int)
    a, b = np.hsplit(hypothesis.pairs[rows], 2)
    clustering = fit_clustering(
        a,
        b,
        apply(hypothesis.matrix, a),
        noise=hypothesis.tolerance / 2,
        clutter=(_SEARCHED * hypothesis.tolerance) ** -2,
        least_noise=_LEAST_NOISE,
    )
    inliers = clustering.probabilities > 0.5
    a, b = a[inliers], b[inliers]
    result = free = Result(
        verdict=Verdict.RELIABLE,
        reason="",
        route=hypothesis.route,
        points_a=a,
        points_b=b,
        model=clustering.model,
        transform=Projective(clustering.matrix),
        evidence=hypothesis.evidence,
        pairs=np.column_stack([np.arange(len(a))] * 2),
        probabilities=clustering.probabilities[inliers],
    )
    if options.model != Model.AUTO:
        model, matrix = fit_or_choose(options.model, a, b)
        result = replace(free, model=model, transform=Projective(matrix))
    if result.rms < max(_TOO_STIFF * free.rms, _TOLERABLE):
        return replace(result, reason=_agreement(result))
    reason = (
        f"The images match, but the {result.model} model misses their pairs by "
        f"{result.rms:.3g} px; choose {free.model} or auto."
    )
    return replace(result, verdict=Verdict.UNVERIFIED, reason=reason)


def _agreement(result: Result) -> str:
    assert result.matrix is not None
    mirror = " with a mirror" if result.reading and result.reading.mirrored else ""
    reason = f"{len(result.pairs)} pairs agree on one {result.model} map{mirror}, far beyond chance"
    leftover = describe_leftover(result.matrix, result.matched_a, result.matched_b, " px")
    return f"{reason}; {leftover}." if leftover else f"{reason}."
