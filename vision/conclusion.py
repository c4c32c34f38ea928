"""The back end of every route: from proven candidate pairs to the fitted, explained result."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.bend import describe_leftover
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import apply, fit

_LEAST_NOISE = 0.03  # pixels; interpolation alone moves a pair this far
_SEARCHED = 10.0  # side of the area in which a false pair lands, in units of `reach`


@dataclass(frozen=True, eq=False)
class Finding:
    """A map that a route has proved, and the pairs that it found near it."""

    route: str
    matrix: Floats
    pairs: Floats
    """n×4 rows of (xa, ya, xb, yb), false ones included."""
    reach: float
    """How far a true pair may miss the map, in B's pixels."""


def conclude(findings: list[Finding], model: Model) -> Result:
    """The result for the first finding; an ambiguous one if there are more."""
    best, *rivals = (_fitted(finding, model) for finding in findings)
    if not rivals:
        return best
    reason = (
        f"The scene repeats: {len(findings)} different maps fit about equally well; "
        "place one pair or draw a region to choose."
    )
    best, *rivals = (replace(r, verdict=Verdict.AMBIGUOUS, reason=reason) for r in (best, *rivals))
    return replace(best, rivals=tuple(rivals))


def _fitted(finding: Finding, model: Model) -> Result:
    a, b = finding.pairs[:, :2], finding.pairs[:, 2:]
    clustering = fit_clustering(
        a,
        b,
        apply(finding.matrix, a),
        noise=finding.reach / 2,
        clutter=(_SEARCHED * finding.reach) ** -2,
        least_noise=_LEAST_NOISE,
    )
    true = clustering.probabilities > 0.5
    a, b, matrix = a[true], b[true], clustering.matrix
    if model == Model.AUTO:
        model = clustering.model
    else:
        matrix = fit(model, a, b)
    result = Result(
        verdict=Verdict.RELIABLE,
        reason="",
        route=finding.route,
        points_a=a,
        points_b=b,
        model=model,
        matrix=matrix,
        pairs=np.column_stack([np.arange(len(a))] * 2),
        probabilities=clustering.probabilities[true],
    )
    mirror = " with a mirror" if result.reading and result.reading.mirrored else ""
    reason = f"{len(a)} pairs agree on one {model} map{mirror}, far more than chance allows"
    leftover = describe_leftover(matrix, a, b)
    return replace(result, reason=f"{reason}; {leftover}." if leftover else f"{reason}.")


def with_keypoints(result: Result, a: Floats, b: Floats) -> Result:
    """The result with the keypoints added that no pair stands for, so that they can be drawn."""
    return replace(
        result,
        points_a=_with_others(result.points_a, a),
        points_b=_with_others(result.points_b, b),
        rivals=tuple(with_keypoints(rival, a, b) for rival in result.rivals),
    )


def _with_others(paired: Floats, keypoints: Floats) -> Floats:
    points = np.concatenate([paired, keypoints])
    first = np.unique(np.round(points / 2) @ [1, 1j], return_index=True)[1]
    return np.concatenate([paired, points[np.sort(first[first >= len(paired)])]])
