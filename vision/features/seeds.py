"""From descriptors to rough maps.

Two matched keypoints fix a whole affine map, roughly, through their frames. Matches vote for
one another's maps, so a handful of right ones stands out among thousands, and a scene that
repeats yields one seed for each copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.sift import Features
from tiepoint.vision.patches.growth import Seed

STAGE = "Comparing descriptors"

_COMPARISONS = 1 << 21  # made at a time
_MATCHES = 1500  # the most distinctive ones vote
_CANDIDATES = 400  # and this many of them are voted on
_SLACK = 0.3  # a frame's error, as a share of the distance over which it predicts
_FRAME_SLACK = 0.5  # how far two matches' linear maps may differ, as a share of either
_FEWEST_VOTES = 4


@dataclass(frozen=True, eq=False)
class Matches:
    """Tentative pairs, the most distinctive first."""

    a: Floats
    b: Floats
    frames_a: Floats
    frames_b: Floats
    ratio: Floats
    """Descriptor distance over that of the runner-up."""

    def take(self, rows: Indices | Mask) -> "Matches":
        return Matches(*(column[rows] for column in vars(self).values()))

    def swapped(self) -> "Matches":
        return Matches(self.b, self.a, self.frames_b, self.frames_a, self.ratio)


def match_descriptors(
    a: Features, in_b: Features, b: Features, in_a: Features, progress: Progress
) -> Matches:
    """Look `a` up among `in_b` and `b` among `in_a`, also mirrored and in negative."""
    found = [*_look_up(a, in_b, progress), *(m.swapped() for m in _look_up(b, in_a, progress))]
    columns = zip(*(vars(matches).values() for matches in found), strict=True)
    matches = Matches(*map(np.concatenate, columns))
    matches = matches.take(np.argsort(matches.ratio, kind="stable")[: 2 * _MATCHES])
    places = np.column_stack([matches.a, matches.b]) @ np.sqrt([1, 2, 3, 5])
    return matches.take(np.sort(np.unique(places, return_index=True)[1])[:_MATCHES])


def _look_up(queries: Features, known: Features, progress: Progress) -> Iterator[Matches]:
    if not len(queries) or len(known) < 2:
        yield Matches(*(np.empty((0, *shape)) for shape in [(2,), (2,), (2, 2), (2, 2), ()]))
        return
    chunk = max(1, _COMPARISONS // len(known))
    for form in (known, known.mirrored(), known.negative(), known.mirrored().negative()):
        for start in range(0, len(queries), chunk):
            progress(STAGE)
            part = slice(start, start + chunk)
            likeness = queries.descriptors[part] @ form.descriptors.T
            rows, nearest = np.arange(len(likeness)), likeness.argmax(1)
            best = likeness[rows, nearest]
            likeness[rows, nearest] = 0
            ratio = np.sqrt((1.001 - best) / (1.001 - likeness.max(1)))
            points, frames = form.points[nearest], form.frames[nearest]
            yield Matches(queries.points[part], points, queries.frames[part], frames, ratio)


def propose(matches: Matches) -> Iterator[Seed]:
    """Rough maps, the best supported first. No match supports two of them."""
    votes = _votes(matches)
    free = np.ones(len(matches.a), bool)
    counts = votes.sum(1)
    while len(counts) and counts.max() >= _FEWEST_VOTES:
        leader = counts.argmax()
        voters = votes[leader] & free
        seed = _fit_seed(matches.take(voters))
        free &= ~voters
        counts -= votes[:, voters].sum(1)
        counts[voters[: len(counts)]] = counts[leader] = 0
        if seed is not None:
            yield seed


def _votes(matches: Matches) -> Mask:
    """Candidates×matches: whether the match lies where, and as, the candidate predicts."""
    linear = (matches.frames_b @ np.linalg.inv(matches.frames_a)).astype(np.float32)
    # Each test is made in the candidate's own frames, where no direction is squeezed.
    to_a, to_b = (np.linalg.inv(f[:_CANDIDATES]) for f in (matches.frames_a, matches.frames_b))
    from_a, from_b = _offsets(to_a, matches.a), _offsets(to_b, matches.b)
    reach = np.square(from_a).sum(1)
    near = np.square(from_a - from_b).sum(1) < _SLACK**2 * reach
    near &= reach > 1  # the same spot, found in another view, is no second witness
    rows, columns = np.nonzero(near)
    relative = to_b[rows] @ linear[columns] @ matches.frames_a[rows] - np.eye(2)
    near[rows, columns] = np.square(relative).sum((1, 2)) < 2 * _FRAME_SLACK**2
    np.fill_diagonal(near, True)
    return np.asarray(near)


def _offsets(to_frame: Floats, points: Floats) -> Floats:
    """Candidates×2×matches: where each point lies in each candidate's frame."""
    origins = to_frame @ points[: len(to_frame), :, None]
    rows = np.concatenate([to_frame, -origins], axis=2).reshape(-1, 3).astype(np.float32)
    columns = np.vstack([points.T, np.ones(len(points))]).astype(np.float32)
    return (rows @ columns).reshape(len(to_frame), 2, len(points))


def _fit_seed(voters: Matches) -> Seed | None:
    if len(voters.a) < _FEWEST_VOTES:
        return None
    tolerance = float(np.median(np.sqrt(np.abs(np.linalg.det(voters.frames_b)))))
    rows, kept = cv2.estimateAffine2D(
        voters.a, voters.b, ransacReprojThreshold=tolerance, maxIters=200
    )
    if rows is None:
        return None
    agreeing = voters.take(kept.ravel() > 0)
    size = np.sqrt(np.abs(np.linalg.det(agreeing.frames_a)))
    cells = np.unique(np.floor(agreeing.a / (2 * np.median(size))) @ [1, 1j])
    if len(cells) < _FEWEST_VOTES:
        return None
    return Seed(np.vstack([rows, [0, 0, 1]]), agreeing.a, agreeing.b)
