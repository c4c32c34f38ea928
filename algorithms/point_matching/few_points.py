"""Sets too small for a constellation, which get the likeliest map but are never verified."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.fitting import pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching.verdict import PointJudge
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective

_TRIED = 6  # points of the larger set
_STIFF_MODELS = (Model.SIMILARITY, Model.AFFINE)


def match_few(judge: PointJudge, options: Options) -> Result:
    """Try every pairing, with a model that leaves something over to compare them by."""
    a, b = judge.a, judge.b
    rows_a, rows_b = (np.sort(side.row_of(side.strongest(_TRIED))) for side in (a, b))
    count = min(len(rows_a), len(rows_b))
    spare = [model for model in _STIFF_MODELS if pairs_needed(model, a.dimensions) < count]
    stiff = spare[-1] if spare else Model.TRANSLATION
    if options.model in (Model.TRANSLATION, Model.RIGID, Model.SIMILARITY):
        stiff = options.model

    def ends(pairs: Indices) -> Floats:
        return np.vstack(
            [
                np.hstack([a.given[pairs[:, 0]], b.given[pairs[:, 1]]]),
                options.known_pairs.reshape(-1, 2 * a.dimensions),
            ]
        )

    def cost(pairs: Indices) -> float:
        from_a, from_b = np.hsplit(ends(pairs), 2)
        matrix = fit_or_choose(stiff, from_a, from_b)[1]
        if not options.mirror and np.linalg.det(matrix) < 0:
            return np.inf
        return float(squared_lengths(from_b - apply(matrix, from_a)).sum())

    if len(rows_a) == count:
        tried = [np.column_stack([rows_a, rows]) for rows in permutations(rows_b, count)]
    else:
        tried = [np.column_stack([rows, rows_b]) for rows in permutations(rows_a, count)]
    pairs = min(tried, key=cost)
    from_a, from_b = np.hsplit(ends(pairs), 2)
    model, matrix = fit_or_choose(options.model, from_a, from_b)
    scarce = a if len(rows_a) == count else b
    points = "1 point" if count == 1 else f"{count} distinct points"
    reason = f"{scarce.name} has only {points}, too few to check a map: this one is a guess."
    return replace(
        judge.refusal(reason),
        verdict=Verdict.UNVERIFIED,
        model=model,
        transform=Projective(matrix),
        pairs=pairs,
        probabilities=np.ones(count),
    )
