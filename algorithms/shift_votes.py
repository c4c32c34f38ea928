"""The shift between a few objects of known size, of which some may have no partner."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.matrices import translation
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import Projective

_MOST_VOTES = 1000  # more objects than that allows can prove their map


def vote_for_shift(found: Result, a: Floats, b: Floats, area_a: Floats, area_b: Floats) -> Result:
    """Each possible pair votes for its shift, the more so if its areas agree (a Hough transform).

    The winner replaces `found`, as unverified, if it pairs at least half of the smaller set.
    """
    rows_a, rows_b = (np.flatnonzero(np.isfinite(points).all(1)) for points in (a, b))
    if not 0 < len(rows_a) * len(rows_b) <= _MOST_VOTES:
        return found
    i, j = (rows.ravel() for rows in np.meshgrid(rows_a, rows_b))
    shifts = b[j] - a[i]
    likeness = np.minimum(area_a[i], area_b[j]) / np.maximum(area_a[i], area_b[j])
    reach = np.sqrt(np.median(area_a) / np.pi) / 2  # half a typical radius
    apart = squared_lengths((shifts[:, None] - shifts).reshape(-1, 2)).reshape(len(i), -1)
    closeness = np.clip(1 - apart / reach**2, 0, None)
    agreeing = closeness[np.argmax(closeness @ likeness)] > 0
    count, fewer = int(agreeing.sum()), min(len(rows_a), len(rows_b))
    if count < max(min(2, len(i)), fewer / 2):
        return found
    outcome = f"{count} of {fewer} labels agree on one shift"
    return replace(
        found,
        verdict=Verdict.UNVERIFIED,
        reason=f"{outcome}, which are too few to rule out chance.",
        model=Model.TRANSLATION,
        transform=Projective(translation(shifts[agreeing].mean(0))),
        evidence=np.nan,
        pairs=np.column_stack([i, j])[agreeing],
        probabilities=np.ones(count),
        attempts=(*found.attempts, Attempt("Votes for a shift", outcome)),
    )
