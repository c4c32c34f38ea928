"""From the refined contenders of any route to a result: the model, the verdict and its reason."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, first_of_each, median_length
from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area

_LEAST_NOISE = 0.03  # pixels; interpolation alone moves a pair this far
_SEARCHED = 3.5  # side of the area in which a false pair lands, in tolerances
_TOO_STIFF = 3.0  # times the residuals of the best model, that a chosen one may leave
_TOLERABLE = 2.0  # pixels that it may leave in any case
_FEWEST_PAIRS = 20  # kept whatever the limit on keypoints, so that the fit stays sound
_SAME_PLACE = 1.5  # pixels
_WELL_SPREAD = 0.35  # share of the overlap that lies among the pairs
_WIDER = 1.4  # times another decision's area
_PINNED_DOWN = 0.008  # the jackknife error allowed, as a share of B's longer side
_KEPT = 0.7  # share of the pairs in each of the jackknife's fits


@dataclass(frozen=True, eq=False)
class Decision:
    result: Result
    is_final: bool
    """False if the map is unverified, or holds on so small a part that a wider one may exist."""

    def beats(self, earlier: "Decision") -> bool:
        area, to_beat = (hull_area(each.result.matched_a) for each in (self, earlier))
        is_surer = earlier.result.verdict == Verdict.UNVERIFIED != self.result.verdict
        return is_surer or area > _WIDER * to_beat


def decide(pair: ImagePair, contenders: list[Hypothesis]) -> Decision:
    """`contenders` are the best hypothesis and then its rivals."""
    best, *rivals = (_fitted(each, pair.options) for each in contenders)
    count = len(best.pairs)
    if not contenders[0].is_verified:
        reason = f"{count} pairs agree, too few to rule out chance: check them by eye."
        return Decision(replace(best, verdict=Verdict.UNVERIFIED, reason=reason), False)
    if rivals:
        reason = (
            f"The scene repeats: {len(contenders)} different maps fit about equally well; "
            "place one pair or draw a region to choose."
        )
        best, *rivals = (
            replace(each, verdict=Verdict.AMBIGUOUS, reason=reason) for each in (best, *rivals)
        )
        return Decision(replace(best, rivals=tuple(rivals)), True)
    overlap = pair.overlap(contenders[0].matrix, best.matched_a.mean(0))
    if hull_area(best.matched_a) > _WELL_SPREAD * hull_area(overlap):
        return Decision(best, True)
    if (error := _jackknife_error(best, overlap)) > _PINNED_DOWN * pair.b.size.max():
        reason = (
            f"{count} pairs agree on one small part of the images, but elsewhere the map may be "
            f"{error:.0f} px off; place a pair far from them, or draw a region."
        )
        best = replace(best, verdict=Verdict.UNVERIFIED, reason=reason)
    return Decision(best, False)


def _fitted(hypothesis: Hypothesis, options: Options) -> Result:
    """The inliers among the hypothesis's pairs, under the model that was asked for."""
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


def _jackknife_error(result: Result, at: Floats) -> float:
    """The most that the map moves at `at` (the median, in B) if the pairs on one side are left out.

    Unlike an error predicted from the noise, this also shows a surface that is not quite flat.
    """
    assert result.model
    assert result.transform
    a, b, whole = result.matched_a, result.matched_b, result.transform(at)
    centred = a - a.mean(0)
    along = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
    parts = (position <= np.quantile(position, _KEPT) for position in (*along, *-along))
    fits = (fit_or_choose(result.model, a[part], b[part])[1] for part in parts)
    return max(median_length(apply(matrix, at) - whole) for matrix in fits)


def with_keypoints(result: Result, a: Floats, b: Floats, limit: int | None) -> Result:
    """The result with the keypoints added that no pair stands for, up to `limit` in all."""
    return replace(
        result,
        points_a=_with_others(result.points_a, a, limit),
        points_b=_with_others(result.points_b, b, limit),
        rivals=tuple(with_keypoints(rival, a, b, limit) for rival in result.rivals),
    )


def _with_others(paired: Floats, keypoints: Floats, limit: int | None) -> Floats:
    taken, cells = (np.floor(points / _SAME_PLACE) @ [1, 1j] for points in (paired, keypoints))
    around = taken[:, None] + [x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)]
    rows = first_of_each(cells)
    others = keypoints[rows[~np.isin(cells[rows], around)]]
    return np.concatenate([paired, others[: limit and max(0, limit - len(paired))]])
