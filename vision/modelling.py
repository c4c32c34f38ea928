"""From one verified hypothesis to its model and its final pairs.

A flat map that leaves nothing unexplained is the answer, and costs next to nothing. Otherwise the
pairs are grown over the whole overlap, and held-out ones say whether the richer model is needed.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, rms_length, squared_lengths
from tiepoint.algorithms.bend import describe_bend, leftover_pattern
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.epipolar.judging import EpipolarFit, undetermined
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import choose_model, fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.second_look import SecondLook
from tiepoint.vision.patches.verifier import ONE_LOOK
from tiepoint.vision.spots.route import SpotRoute

_LEAST_NOISE = 0.03  # pixels; interpolation alone moves a pair this far
_SEARCHED = 3.5  # side of the area in which a false pair lands, in tolerances
_MATTERS = 1.5  # pixels, RMS, by which an elastic map must beat the flat one
_MOSTLY = 0.8  # share of the witnesses
_MOVE_TOGETHER = 0.1  # share of the witnesses that are outliers with a like neighbour
_UNSHARED = 1 / 3  # share of the detail, over which a bend cannot be vouched for
_TOO_STIFF = 3.0  # times the residuals of the best flat model, that a chosen one may leave
_TOLERABLE = 2.0  # pixels that it may leave in any case
_FEWEST_PAIRS = 20  # kept whatever the limit on keypoints, so that the fit stays sound


def fit_model(pair: ImagePair, hypothesis: Hypothesis) -> Result:
    """The inliers, under the model that was asked for or else the simplest that explains them.

    The verdict says only whether the model fits: `decision` weighs all else.
    """
    wanted = pair.options.model
    if hypothesis.depth:
        return _with_depth(pair, hypothesis, hypothesis.depth)
    free = fit_flat(pair, hypothesis)
    if wanted == Model.EPIPOLAR:
        reason = undetermined(f"{len(free.pairs)} pairs")
        return replace(free, verdict=Verdict.UNVERIFIED, reason=reason)
    if hypothesis.is_verified and (wanted == Model.ELASTIC or _may_bend(hypothesis, free)):
        free = _grown(pair, hypothesis, free)
    if free.verdict != Verdict.RELIABLE:
        return free
    return _explained(free) if wanted in (Model.AUTO, free.model) else _as_asked(wanted, free)


def _with_depth(pair: ImagePair, hypothesis: Hypothesis, depth: EpipolarFit) -> Result:
    """The epipolar geometry, or the main plane alone if a flat map was asked for."""
    if (wanted := pair.options.model) in (Model.AUTO, Model.EPIPOLAR):
        return depth.take(_thinned(pair, len(depth.a))).result(hypothesis.route)
    on_plane = replace(hypothesis, pairs=hypothesis.pairs[~depth.off_plane])
    result = _as_asked(wanted, fit_flat(pair, on_plane))
    return replace(result, reason=f"The scene has depth: this is its main plane. {result.reason}")


def _as_asked(wanted: Model, free: Result) -> Result:
    """A flat map that was asked for is judged against the best flat one, even on a bent scene."""
    a, b = free.matched_a, free.matched_b
    (model, matrix), (best, best_matrix) = fit_or_choose(wanted, a, b), choose_model(a, b)
    result = replace(free, model=model, transform=Projective(matrix), leverages=None)
    if result.rms < max(_TOO_STIFF * rms_length(b - apply(best_matrix, a)), _TOLERABLE):
        return _explained(result)
    reason = (
        f"The images match, but the {model} model misses their pairs by {result.rms:.3g} px; "
        f"choose {best} or auto."
    )
    return replace(result, verdict=Verdict.UNVERIFIED, reason=reason)


def fit_flat(pair: ImagePair, hypothesis: Hypothesis) -> Result:
    a, b = np.hsplit(hypothesis.pairs[_thinned(pair, len(hypothesis.pairs))], 2)
    clustering = fit_clustering(
        a,
        b,
        apply(hypothesis.matrix, a),
        noise=hypothesis.tolerance / 2,
        clutter=(_SEARCHED * hypothesis.tolerance) ** -2,
        least_noise=_LEAST_NOISE,
    )
    if not (inliers := clustering.probabilities > 0.5).any():
        raise FitError("No pair lies near the map.")
    return Result(
        verdict=Verdict.RELIABLE,
        reason="",
        route=hypothesis.route,
        model=clustering.model,
        transform=Projective(clustering.matrix),
        evidence=hypothesis.evidence,
        **_paired(a[inliers], b[inliers], clustering.probabilities[inliers]),
    )


def _may_bend(hypothesis: Hypothesis, flat: Result) -> bool:
    """Whether the pairs' residuals are smooth, or outliers abound or move together."""
    assert flat.matrix is not None
    if hypothesis.bends is not None:
        return hypothesis.bends
    if hypothesis.is_coarse:  # its pairs are to be refined in any case
        return True
    if hypothesis.is_steep:
        return False
    pattern = leftover_pattern(flat.matrix, flat.matched_a, flat.matched_b)
    if pattern is not None and rms_length(pattern) > _MATTERS / 2:
        return True
    if (seen := hypothesis.witnesses) is None or len(outliers := seen.pairs[seen.scores == 0]) < 2:
        return False
    if len(outliers) > _MOSTLY * len(seen.pairs):
        return True
    at = outliers[:, :2] @ np.linalg.inv(seen.axes).T
    moves = (outliers[:, 2:] - apply(flat.matrix, outliers[:, :2])) @ np.linalg.inv(
        hypothesis.axes_in_b
    ).T
    gaps = squared_lengths(at[:, None] - at) + np.diag(np.full(len(at), np.inf))
    nearest = gaps.argmin(1)
    together = (gaps.min(1) < (1.5 * seen.side) ** 2) & (
        squared_lengths(moves - moves[nearest]) < 1
    )
    return bool(together.sum() > _MOVE_TOGETHER * len(seen.pairs))


def _grown(pair: ImagePair, hypothesis: Hypothesis, flat: Result) -> Result:
    """With pairs that follow any deformation, and the elastic map if that earns its place."""
    from tiepoint.algorithms.elastic.fitting import fit_elastic
    from tiepoint.algorithms.elastic.growth import fit_robustly
    from tiepoint.vision.deformation import Deformation, follow_deformation, sharpened

    options, close_up = pair.options, seen_by_patches(pair, hypothesis)
    followed: Deformation | None
    if hypothesis.bends is not None:
        a, b = np.hsplit(hypothesis.pairs, 2)
        fitted = fit_robustly(a, b, len(b) / pair.b.size.prod())
        followed = Deformation(fitted, hypothesis.bends and fitted.bend > fitted.noise)
        if followed.bends and not SpotRoute(pair).are_all:
            followed = sharpened(pair, fitted) or followed
    else:
        is_alike = not hypothesis.is_coarse or close_up.has_like_tones
        followed = follow_deformation(pair, hypothesis, max(_MATTERS, pair.screen), is_alike)
    if followed is None and options.model != Model.ELASTIC:
        return flat
    followed = followed or Deformation(fit_elastic(flat.matched_a, flat.matched_b), False)
    fitted = followed.fitted
    rows = np.flatnonzero(fitted.probabilities > 0.5)
    rows = rows[_thinned(pair, len(rows))]
    bends = followed.bends or options.model == Model.ELASTIC
    is_sharper = (hypothesis.is_coarse or followed.is_on_patches) and len(rows) > len(
        flat.pairs
    ) / 2
    # Blocks can be lured away by a fixed pattern. A true bend keeps the pairs that proved the map.
    misses = squared_lengths(flat.matched_b - fitted.transform(flat.matched_a))
    has_strayed = np.mean(misses > hypothesis.tolerance**2) > _UNSHARED
    if followed.is_on_patches and bends:
        has_strayed |= _has_slipped(
            pair, flat, fitted.transform, fitted.a[rows], hypothesis.tolerance
        )
    if (
        len(rows) < 3
        or not (bends or is_sharper)
        or (has_strayed and options.model != Model.ELASTIC)
    ):
        return flat
    paired = replace(flat, **_paired(fitted.a[rows], fitted.b[rows], fitted.probabilities[rows]))
    if bends:
        final = fitted.refitted(slice(None), options.stiffness)  # doubtful pairs help, unlisted
        bent = replace(
            paired, model=Model.ELASTIC, transform=final.transform, leverages=final.leverages[rows]
        )
        if followed.may_be_chance:
            at = pair.overlap(hypothesis.matrix, flat.matched_a.mean(0))
            bent = replace(bent, hidden_bend=rms_length(flat.residuals_of(at, final.transform(at))))
        # A flat map carries on behind whatever hides it. A bend is a guess there.
        unshared = followed.unshared
        if close_up.has_like_tones and not followed.is_on_patches:  # blocks bend to anything
            unshared = max(unshared, 1 - close_up.seen.share)
        if unshared > _UNSHARED and options.model == Model.AUTO:
            reason = (
                f"{len(rows)} pairs agree on a bent map, but {unshared:.0%} of the detail "
                "matches nothing; draw a region, or choose elastic or homography."
            )
            return replace(bent, verdict=Verdict.UNVERIFIED, reason=reason)
        has_shrunk = hull_area(bent.matched_a) < (1 - _UNSHARED) * hull_area(flat.matched_a)
        if followed.may_be_chance and has_shrunk and options.model == Model.AUTO:
            return replace(flat, hidden_bend=bent.hidden_bend)
        return bent
    model, matrix = choose_model(paired.matched_a, paired.matched_b, fitted.weights[rows])
    return replace(paired, model=model, transform=Projective(matrix))


def seen_by_patches(pair: ImagePair, hypothesis: Hypothesis) -> Hypothesis:
    """With patches for its witnesses in place of blocks, if they bear it out too."""
    if not hypothesis.is_coarse:
        return hypothesis
    looked = ONE_LOOK.verify(pair, replace(hypothesis, witnesses=None, is_coarse=False))
    return looked if looked.is_verified and not looked.may_be_symmetry else hypothesis


def _has_slipped(
    pair: ImagePair, flat: Result, bent: Transform, a: Floats, tolerance: float
) -> bool:
    """Whether the flat map does as well where the bend leaves it, as in a lattice."""
    assert flat.transform
    a = a[squared_lengths(flat.residuals_of(a, bent(a))) > (2 * tolerance) ** 2]
    return (
        len(a) > 0
        and SecondLook(pair, flat.transform, a, bent(a), bent.jacobian(a), 1).flat_does_as_well
    )


def _thinned(pair: ImagePair, count: int) -> Indices:
    kept = min(count, max(pair.options.keypoints or count, _FEWEST_PAIRS))
    return np.linspace(0, count - 1, kept).astype(int)


def _paired(a: Floats, b: Floats, probabilities: Floats) -> dict[str, Any]:
    pairs = np.column_stack([np.arange(len(a))] * 2)
    return {"points_a": a, "points_b": b, "pairs": pairs, "probabilities": probabilities}


def _explained(result: Result) -> Result:
    assert result.transform
    mirror = " with a mirror" if result.reading and result.reading.mirrored else ""
    reason = f"{len(result.pairs)} pairs agree on one {result.model} map{mirror}, far beyond chance"
    leftover = describe_bend(result.transform, result.matched_a, result.matched_b, " px")
    return replace(result, reason=f"{reason}; {leftover}." if leftover else f"{reason}.")
