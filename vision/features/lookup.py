"""Tentative pairs of keypoints whose descriptors are alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, first_of_each
from tiepoint.algorithms.matrices import inverse_2x2
from tiepoint.vision.features.sift import Features
from tiepoint.vision.rows import Rows

_COMPARISONS = 1 << 20  # made at a time
_NEIGHBOURS = 0.01  # share of the keypoints, each way along x, that may be the same spot again


@dataclass(frozen=True, eq=False)
class Matches(Rows):
    a: Floats
    b: Floats
    frames_a: Floats
    frames_b: Floats
    ratio: Floats
    """Descriptor distance over that of the best keypoint elsewhere: small if distinctive."""

    @property
    def linear(self) -> Floats:
        """n×2×2: each match's own map from A to B."""
        return np.asarray(self.frames_b @ inverse_2x2(self.frames_a))

    def swapped(self) -> "Matches":
        return Matches(self.b, self.a, self.frames_b, self.frames_a, self.ratio)


def look_up(queries: Features, known: Features) -> Matches:
    """For each query, as A, the likest known keypoint, as B."""
    if not len(known):
        queries = known
    # In this order, one spot's keypoints from different views are close together.
    order = np.argsort(known.points[:, 0], kind="stable")
    columns = known.descriptors[order].T
    reach = 1 + int(_NEIGHBOURS * len(known))
    nearest, ratio = np.empty(len(queries), np.intp), np.empty(len(queries))
    for start in range(0, len(queries), chunk := 1 + _COMPARISONS // (1 + len(known))):
        part = slice(start, start + chunk)
        cosines = queries.descriptors[part] @ columns
        rows, top = np.arange(len(cosines)), cosines.argmax(1)
        best = cosines[rows, top]
        same_spot = (top[:, None] + np.arange(-reach, reach + 1)).clip(0, len(known) - 1)
        cosines[rows[:, None], same_spot] = 0
        nearest[part], ratio[part] = order[top], (1.001 - best) / (1.001 - cosines.max(1))
    b, frames_b = known.points[nearest], known.frames[nearest]
    return Matches(queries.points, b, queries.frames, frames_b, np.sqrt(ratio))


def most_distinctive(found: Sequence[Matches], count: int) -> Matches:
    """The best `count` of all the matches, in order, each pair of places once."""
    matches = Matches.joined(*found)
    matches = matches.take(np.argsort(matches.ratio, kind="stable")[: 2 * count])
    return matches.take(
        first_of_each(matches.a @ [1, np.pi] + matches.b @ [1j, np.pi * 1j])[:count]
    )
