"""From tentative pairs to rough maps.

Two matched keypoints fix a whole affine map, roughly, through their frames. Matches vote for
one another's maps, so a handful of right ones stands out among thousands, and a scene that
repeats yields one hypothesis for each copy.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import affine, apply, inverse_2x2
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.vision.features.lookup import Matches
from tiepoint.vision.hypothesis import Hypothesis

_VOTERS_PER_CANDIDATE = 4
_SLACK = 0.3  # a frame's error, as a share of the distance over which it predicts
_FRAME_SLACK = 0.5  # how far two matches' linear maps may differ, as a share of either
_TIP = 2.0  # frame lengths from a keypoint
_TOLERANCES = (2.5, 2.5, 1.5, 0.8)  # frame lengths by which a match may be off, round by round
_FOR_PERSPECTIVE = 5  # distinct places
_MOST_FITTED = 100
_FEWEST_VOTES = 3
_CROWD = 20  # members; beside so many, the other voters may follow a second motion
_MOST_TRIED = 40
_IN_CACHE = 50_000  # products made at a time


def vote(matches: Matches) -> Iterator[Hypothesis]:
    """Rough maps from matches in order of merit, the best supported first."""
    if len(matches) < _FEWEST_VOTES:
        return
    votes = agreement(matches, max(min(len(matches), 50), len(matches) // _VOTERS_PER_CANDIDATE))
    free = np.ones(len(matches), bool)
    counts = votes.sum(0)
    for _ in range(_MOST_TRIED):
        leader = int(counts.argmax())
        if counts[leader] < _FEWEST_VOTES:
            return
        voters = votes[:, leader] & free
        found = _gather(matches, voters, leader)
        spent = voters if found is None else found[1] & free
        if spent.sum() < _CROWD:
            spent |= voters
        free &= ~spent
        counts -= votes[spent].sum(0)
        counts[spent[: len(counts)]] = 0
        if found is not None:
            pairs = np.hstack([matches.a, matches.b])[found[1]]
            yield Hypothesis("features", found[0], pairs, merit=len(pairs))


def agreement(matches: Matches, candidates: int) -> Mask:
    """Matches×candidates: whether the match lies where, and as, the candidate predicts.

    Each test is made in the candidate's own frames, where no direction is squeezed.
    """
    frames_a = matches.frames_a[:candidates]
    to_a, to_b = inverse_2x2(frames_a), inverse_2x2(matches.frames_b[:candidates])
    places = np.hstack([matches.a, matches.b])
    reach = _gram(np.concatenate([to_a, np.zeros_like(to_b)], axis=2))
    residual = _gram(np.concatenate([to_a, -to_b], axis=2))
    in_frames = _gram(np.einsum("cij,ckl->ciljk", to_b, frames_a).reshape(-1, 4, 4))
    votes = are_within(places, residual - _SLACK**2 * reach, 0)
    # The same spot, found in another view, is no second witness.
    votes &= ~are_within(matches.a, _gram(to_a), 1)
    votes &= are_within(matches.linear.reshape(-1, 4), in_frames, 2 * _FRAME_SLACK**2)
    np.fill_diagonal(votes, True)
    return votes


def are_within(rows: Floats, metrics: Floats, limit: float) -> Mask:
    """Whether d · metrics[c] · d < limit for each d = rows[r] − rows[c], by matrix products."""
    pulled = (metrics @ rows[: len(metrics), :, None])[..., 0]
    i, j = np.triu_indices(rows.shape[1])
    terms = np.column_stack(
        [rows[:, i] * rows[:, j] * (1 + (i < j)), -2 * rows, np.ones(len(rows))]
    )
    weights = np.column_stack([metrics[:, i, j], pulled, np.vecdot(pulled, rows[: len(metrics)])]).T
    parts = np.array_split(terms, 1 + len(rows) * len(metrics) // _IN_CACHE)
    return np.concatenate([part @ weights < limit for part in parts])


def _gram(matrices: Floats) -> Floats:
    return np.asarray(matrices.mT @ matrices)


def _gather(matches: Matches, voters: Mask, leader: int) -> tuple[Floats, Mask] | None:
    """The map that most voters agree on, bent by perspective to take in all that follow it."""
    from_a = affine(matches.frames_a[leader], matches.a[leader])
    from_b = affine(matches.frames_b[leader], matches.b[leader])
    # Frame tips count as pairs too, so that matches on one line still fix a map.
    a = apply(np.linalg.inv(from_a), _with_tips(matches.a, matches.frames_a))
    b = apply(np.linalg.inv(from_b), _with_tips(matches.b, matches.frames_b))
    voted_a, voted_b = np.concatenate(a[:, voters]), np.concatenate(b[:, voters])
    rows, kept = cv2.estimateAffine2D(voted_a, voted_b, ransacReprojThreshold=1, maxIters=100)
    if rows is None:
        return None
    matrix, members = np.vstack([rows, [0, 0, 1]]), voters.copy()
    members[voters] = kept[: voters.sum(), 0]
    if _places(a[0, members]) < _FEWEST_VOTES:
        return None
    for tolerance in _TOLERANCES:
        following = _follow(matrix, a, b, tolerance)
        if (places := _places(a[0, following])) < _FEWEST_VOTES:
            break
        model = Model.HOMOGRAPHY if places >= _FOR_PERSPECTIVE else Model.AFFINE
        own_a, own_b = (np.concatenate(p[:, following][:, :_MOST_FITTED]) for p in (a, b))
        matrix, members = fit_or_choose(model, own_a, own_b, None)[1], following
    return from_b @ matrix @ np.linalg.inv(from_a), members


def _with_tips(points: Floats, frames: Floats) -> Floats:
    """3×n×2: the keypoints, and a point along each of their axes."""
    return np.stack([points, *(points + _TIP * frames.transpose(2, 0, 1))])


def _follow(matrix: Floats, a: Floats, b: Floats, tolerance: float) -> Mask:
    """Which matches (3×n×2) the map puts within `tolerance` frame lengths, and turns rightly."""
    with np.errstate(all="ignore"):
        residuals = apply(matrix, a) - b
        size = squared_lengths(b[1:] - b[0]).mean(0)
        near = squared_lengths(residuals[0]) < (tolerance / _TIP) ** 2 * size
        alike = squared_lengths(residuals[1:] - residuals[0]).mean(0) < _FRAME_SLACK**2 * size
    return np.asarray(near & alike)


def _places(points: Floats) -> int:
    return len(np.unique(points.round() @ [1, 1j]))
