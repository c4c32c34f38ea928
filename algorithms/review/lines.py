"""The epipolar geometry of a list that a person has placed or edited."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.fitting import leverages_of, refit_fundamental
from tiepoint.algorithms.epipolar.geometry import FREEDOM, sampson_distances
from tiepoint.algorithms.epipolar.judging import EpipolarFit, judge_epipolar, undetermined
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.doubts import HANDFUL, SLACK, UNCHECKED
from tiepoint.algorithms.transform import Projective

_MARGIN = 1.2  # times the furthest that a search let a pair lie from its line
_HELD_OUT = 4  # tolerances by which a pair may miss the lines of the others


def refit_lines(
    a: Floats, b: Floats, by_hand: Mask, found: Result | None, pixel: float
) -> tuple[EpipolarFit, str | None]:
    """The fit, and any doubt about it. Raises FitError if there are too few pairs for one."""
    tolerance, geometry = SLACK * pixel / math.sqrt(2), None
    if found and found.epipolar and (~by_hand).sum() > 2 * FREEDOM:
        start, on = found.epipolar.fundamental, found.inliers
        distances = sampson_distances(start, found.matched_a[on], found.matched_b[on])
        tolerance = max(tolerance, _MARGIN * float(distances.max(initial=0)))
        refitted = refit_fundamental(start, a, b, tolerance)
        sign = math.copysign(1, (start * refitted).sum())  # which is that of the parallax too
        geometry = replace(found.epipolar, fundamental=sign * refitted)
    lines = judge_epipolar(a, b, tolerance, geometry)
    if np.linalg.matrix_rank(lines.geometry.plane.matrix) < 3:  # a few pairs may share no plane
        plane = Projective(fit_or_choose(Model.SIMILARITY, a, b)[1])
        lines = replace(lines, geometry=replace(lines.geometry, plane=plane))
    agreeing = f"{lines.inliers.sum()} of {len(a)} pairs"
    if not lines.beats_chance:
        advice = "place more, on things at different depths"
        return lines, f"{agreeing} lie on their epipolar lines, which chance could do: {advice}."
    if not lines.is_determined:
        return lines, undetermined(agreeing)
    if lines.inliers.sum() < HANDFUL and _rests_on_one_pair(lines.take(lines.inliers)):
        return lines, "The lines rest on a pair that the others do not bear out: place more."
    if found is None or found.verdict == Verdict.RELIABLE:
        return lines, None
    # A search picks pairs for lying on its lines, so they are no evidence unless it proved those.
    with suppress(FitError):
        if judge_epipolar(a[by_hand], b[by_hand], tolerance, lines.geometry).is_determined:
            return lines, None
    return lines, found.reason


def _rests_on_one_pair(lines: EpipolarFit) -> bool:
    """Among few pairs, the lines bend to take in a false one."""
    leverages = leverages_of(lines.geometry.fundamental, lines.a, lines.b)
    is_far_off = lines.distances > (1 - leverages) * _HELD_OUT * lines.tolerance
    return bool((is_far_off | (leverages > UNCHECKED) | lines.lone_levers).any())
