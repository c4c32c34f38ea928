"""The back end of every route: from proven candidate pairs to the fitted, explained result."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.extrapolation import hull_area

_LEAST_NOISE = 0.03  # pixels; interpolation alone moves a pair this far
_SEARCHED = 10.0  # side of the area in which a false pair lands, in units of `reach`
_TOO_STIFF = 3.0  # times the misses of the best model, by which a chosen one may miss
_TOLERABLE = 2.0  # pixels by which it may miss in any case
_FEWEST_PAIRS = 20  # kept whatever the limit on keypoints, so that the fit stays sound
_SAME_PLACE = 1.5  # pixels


@dataclass(frozen=True, eq=False)
class Finding:
    """A map that a route has proved, and the pairs that it found near it."""

    route: str
    matrix: Floats
    pairs: Floats
    """n×4 rows of (xa, ya, xb, yb), false ones included."""
    reach: float
    """How far a true pair may miss the map, in B's pixels."""
    clutter: float
    """How densely a false pair's B end falls near the map, per square pixel."""

    @classmethod
    def near(cls, route: str, matrix: Floats, pairs: Floats, reach: float) -> "Finding":
        """For pairs that were each looked for in a window around the map."""
        return cls(route, matrix, pairs, reach, (_SEARCHED * reach) ** -2)

    @classmethod
    def settled(cls, route: str, matrix: Floats, pairs: Floats, noise: float) -> "Finding":
        """For pairs that are all true, however widely deformation scatters them."""
        return cls(route, matrix, pairs, 2 * noise, 1e-12)

    @property
    def area(self) -> float:
        return hull_area(self.pairs[:, :2])


def conclude(findings: list[Finding], options: Options) -> Result:
    """The result for the first finding; an ambiguous one if there are more."""
    best, *rivals = (
        _fitted(_thinned(finding, options.keypoints), options.model) for finding in findings
    )
    if not rivals:
        return best
    reason = (
        f"The scene repeats: {len(findings)} different maps fit about equally well; "
        "place one pair or draw a region to choose."
    )
    best, *rivals = (replace(r, verdict=Verdict.AMBIGUOUS, reason=reason) for r in (best, *rivals))
    return replace(best, rivals=tuple(rivals))


def _thinned(finding: Finding, limit: int | None) -> Finding:
    count = max(limit, _FEWEST_PAIRS) if limit else len(finding.pairs)
    if count >= len(finding.pairs):
        return finding
    rows = np.linspace(0, len(finding.pairs) - 1, count).astype(int)
    return replace(finding, pairs=finding.pairs[rows])


def _fitted(finding: Finding, wanted: Model) -> Result:
    a, b = finding.pairs[:, :2], finding.pairs[:, 2:]
    clustering = fit_clustering(
        a,
        b,
        apply(finding.matrix, a),
        noise=finding.reach / 2,
        clutter=finding.clutter,
        least_noise=_LEAST_NOISE,
    )
    true = clustering.probabilities > 0.5
    free = Result(
        verdict=Verdict.RELIABLE,
        reason="",
        route=finding.route,
        points_a=a[true],
        points_b=b[true],
        model=clustering.model,
        transform=Projective(clustering.matrix),
        pairs=np.column_stack([np.arange(true.sum())] * 2),
        probabilities=clustering.probabilities[true],
    )
    if wanted == Model.AUTO:
        return _explained(free)
    model, matrix = fit_or_choose(wanted, a[true], b[true])
    asked = replace(free, model=model, transform=Projective(matrix))
    if asked.rms < max(_TOO_STIFF * free.rms, _TOLERABLE):
        return _explained(asked)
    reason = (
        f"The images match, but the {model} model misses their pairs by {asked.rms:.3g} px; "
        f"choose {free.model} or auto."
    )
    return replace(asked, verdict=Verdict.UNVERIFIED, reason=reason)


def _explained(result: Result) -> Result:
    assert result.matrix is not None
    mirror = " with a mirror" if result.reading and result.reading.mirrored else ""
    reason = f"{len(result.pairs)} pairs agree on one {result.model} map{mirror}, far beyond chance"
    leftover = describe_leftover(result.matrix, result.matched_a, result.matched_b, " px")
    return replace(result, reason=f"{reason}; {leftover}." if leftover else f"{reason}.")


def with_keypoints(result: Result, a: Floats, b: Floats, limit: int | None) -> Result:
    """The result with the keypoints added that no pair stands for, up to `limit` in all."""
    return replace(
        result,
        points_a=_with_others(result.points_a, a, limit),
        points_b=_with_others(result.points_b, b, limit),
        rivals=tuple(with_keypoints(rival, a, b, limit) for rival in result.rivals),
    )


def _with_others(paired: Floats, keypoints: Floats, limit: int | None) -> Floats:
    taken = np.floor(paired / _SAME_PLACE) @ [1, 1j]
    around = taken[:, None] + [x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)]
    cells, first = np.unique(np.floor(keypoints / _SAME_PLACE) @ [1, 1j], return_index=True)
    others = keypoints[np.sort(first[~np.isin(cells, around)])]
    return np.concatenate([paired, others[: limit and max(0, limit - len(paired))]])
