"""From tentative pairs to rough maps.

Two matched keypoints fix a whole affine map, roughly, through their frames. Matches vote for
one another's maps, so a handful of right ones stands out among thousands, and a scene that
repeats yields one seed for each copy.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.transform import affine, apply
from tiepoint.vision.features.lookup import Matches
from tiepoint.vision.patches.growth import Seed

_VOTERS_PER_CANDIDATE = 4
_SLACK = 0.3  # a frame's error, as a share of the distance over which it predicts
_FRAME_SLACK = 0.5  # how far two matches' linear maps may differ, as a share of either
_TIP = 2.0  # frame lengths from a keypoint
_TOLERANCE = 1.0  # frame lengths by which an agreeing voter may miss
_FEWEST_VOTES = 3
_MOST_TRIED = 40


def propose(matches: Matches) -> Iterator[Seed]:
    """Rough maps from matches in order of merit, the best supported first."""
    if len(matches) < _FEWEST_VOTES:
        return
    votes = _votes(matches, max(min(len(matches), 50), len(matches) // _VOTERS_PER_CANDIDATE))
    free = np.ones(len(matches), bool)
    counts = votes.sum(0)
    for _ in range(_MOST_TRIED):
        leader = counts.argmax()
        if counts[leader] < _FEWEST_VOTES:
            return
        voters = votes[:, leader] & free
        free &= ~voters
        counts -= votes[voters].sum(0)
        counts[voters[: len(counts)]] = 0
        if seed := _fit_seed(matches.take(voters), matches.take(np.array([leader]))):
            yield seed


def _votes(matches: Matches, candidates: int) -> Mask:
    """Matches×candidates: whether the match lies where, and as, the candidate predicts.

    Each test is made in the candidate's own frames, where no direction is squeezed.
    """
    frames_a = matches.frames_a[:candidates]
    to_a, to_b = np.linalg.inv(frames_a), np.linalg.inv(matches.frames_b[:candidates])
    places = np.hstack([matches.a, matches.b])
    in_a = np.concatenate([to_a, np.zeros_like(to_b)], axis=2)
    miss = np.concatenate([to_a, -to_b], axis=2)
    reach = _squared_gaps(places, in_a)
    votes = _squared_gaps(places, miss) < _SLACK**2 * reach
    votes &= reach > 1  # the same spot, found in another view, is no second witness
    linear = (matches.frames_b @ np.linalg.inv(matches.frames_a)).reshape(-1, 4)
    in_frames = np.einsum("cij,ckl->ciljk", to_b, frames_a).reshape(-1, 4, 4)
    votes &= _squared_gaps(linear, in_frames) < 2 * _FRAME_SLACK**2
    np.fill_diagonal(votes, True)
    return votes


def _squared_gaps(rows: Floats, metrics: Floats) -> Floats:
    """|metrics[c] @ (rows[r] − rows[c])|² for every r and c, as one matrix product."""
    forms = np.concatenate([metrics, -metrics @ rows[: len(metrics), :, None]], axis=2)
    ones = np.column_stack([rows, np.ones(len(rows))])
    products = (ones[:, :, None] * ones[:, None]).reshape(len(rows), -1)
    gaps: Floats = products @ (forms.mT @ forms).reshape(len(metrics), -1).T
    return gaps


def _fit_seed(voters: Matches, leader: Matches) -> Seed | None:
    """The affine map that most voters agree on, fitted in the leader's frames."""
    from_a, from_b = (
        affine(leader.frames_a[0], leader.a[0]),
        affine(leader.frames_b[0], leader.b[0]),
    )
    to_a, to_b = np.linalg.inv(from_a), np.linalg.inv(from_b)
    # The tips of the frames count as pairs too, so that voters on one line still fix a map.
    a, b = (
        apply(to_frame, np.concatenate([points, *(points + _TIP * frames.transpose(2, 0, 1))]))
        for to_frame, points, frames in (
            (to_a, voters.a, voters.frames_a),
            (to_b, voters.b, voters.frames_b),
        )
    )
    rows, kept = cv2.estimateAffine2D(a, b, ransacReprojThreshold=_TOLERANCE, maxIters=100)
    if rows is None:
        return None
    agreeing = np.flatnonzero(kept[: len(voters), 0])
    if len(np.unique(a[agreeing].round() @ [1, 1j])) < _FEWEST_VOTES:
        return None
    matrix = from_b @ np.vstack([rows, [0, 0, 1]]) @ to_a
    return Seed(matrix, voters.a[agreeing], voters.b[agreeing])
