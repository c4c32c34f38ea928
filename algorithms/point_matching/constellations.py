"""LevSort on five points at a time.

A constellation is a point and four of its neighbours. Its five leverage scores do not change under
an affine map, so they serve as a signature to look it up by, and their order pairs its points.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.assignment import quick_tree
from tiepoint.algorithms.point_matching.cloud import SMALL, Cloud, Complexes, squared
from tiepoint.algorithms.point_matching.seeds import Seeds
from tiepoint.algorithms.progress import Progress, silent

_SIZE = 5
_ROUND_ENOUGH = 0.03  # 1 for a round group and 0 for a line, whose scores are all noise
_CENTRE_MARGIN = 0.02  # by which noise may lift the centre's score above another's
_SLOPPINESS = 2.0  # a hit may be three times as far as the nearest: as good, and faster
_CHUNK = 16_000  # groups whose arrays fit the processor's cache
_USUAL_NOISE = 1e-3
_NOISIEST = 0.03  # variance in squared spacings at which five pairs fit by chance


@dataclass(frozen=True, eq=False)
class Constellations:
    members: Indices
    """size×n rows: the centre, then the others in an order that a map keeps."""
    signatures: Floats


class GroupKind(NamedTuple):
    size: int
    describe: Callable[[Cloud, Indices, Indices], Constellations]
    """From a cloud, rings of its rows (k×n), and the `subsets` to take of each ring."""


def group_size(cloud: Cloud) -> int:
    """Two points more than fix an affine map: five in the plane, and six in space."""
    return cloud.dimensions + 3


@cache
def subsets(neighbours: int, size: int) -> Indices:
    """size×n positions in a ring: the centre with every choice of its neighbours."""
    return np.array([(0, *rest) for rest in combinations(range(1, neighbours + 1), size - 1)]).T


def constellations(
    cloud: Cloud, centres: Indices, neighbours: int, kind: GroupKind, progress: Progress = silent
) -> Constellations:
    choices = subsets(min(neighbours, len(cloud) - 1), kind.size)
    step, parts = max(_CHUNK // choices.shape[1], 1), []
    for first in range(0, len(centres), step):
        progress("Matching positions")
        rings = cloud.rings(centres[first : first + step], neighbours + 1)
        parts.append(kind.describe(cloud, rings.T, choices))
    return Constellations(
        np.concatenate([part.members for part in parts], axis=1),
        np.concatenate([part.signatures for part in parts]),
    )


def _sorted(cloud: Cloud, rings: Indices, choices: Indices) -> Constellations:
    offsets = (cloud.z[rings] - cloud.z[rings[0]])[choices].reshape(_SIZE, -1)
    white, roundness = whiten(offsets)
    scores = squared(white)
    # A group is reached from several of its points. Keep it only from the most central.
    central = scores[0] < scores[1:].min(0) + _CENTRE_MARGIN
    kept = np.flatnonzero(central & (roundness > _ROUND_ENOUGH))
    others = scores[1:].take(kept, 1)
    order = np.zeros((_SIZE, len(kept)), np.intp)
    order[1:] = 1 + others.argsort(0)
    cells = order * scores.shape[1] + kept
    white = white.take(cells)
    # Several shapes share one set of scores. Splitting each root score into its parts along and
    # across the point of highest leverage tells them apart, and is as invariant.
    turned = white[:3] * (white[-1].conj() * (1 / np.abs(white[-1])))
    signatures = np.concatenate([turned.real, np.abs(turned.imag[:2])]).T
    return Constellations(rings[choices].take(cells), signatures)


FIVE = GroupKind(_SIZE, _sorted)


def whiten(z: Complexes) -> tuple[Complexes, Floats]:
    """Each column's points in their own left singular basis, and how round the column was.

    The squared length of a whitened point is its leverage score.
    """
    z = z - z.sum(0) * (1 / len(z))
    trace, skew = squared(z).sum(0), (z * z).sum(0)
    skew *= 1 / trace
    roundness = np.maximum(1 - squared(skew), 1e-12)
    root = np.sqrt(roundness)
    scale = 1 / np.sqrt(trace * roundness * (1 + root))
    return (scale * (1 + root)) * z - (scale * skew) * z.conj(), roundness


class Catalogue:
    """The constellations of B, ready to be looked up by signature."""

    def __init__(self, known: Constellations) -> None:
        self._members = known.members
        self._tree = quick_tree(known.signatures)

    def __len__(self) -> int:
        return int(self._members.shape[1])

    def lookalikes(self, sought: Constellations, hits: int) -> tuple[Indices, Indices]:
        """Rows of A and of B, with a column for each of the `hits` most similar constellations."""
        hits = min(hits, len(self))
        found = np.ravel(self._tree.query(sought.signatures, hits, eps=_SLOPPINESS)[1])
        return np.repeat(sought.members, hits, axis=1), self._members.take(found, 1)


def plausible(seeds: Seeds, b: Cloud, most_tilt: float | None) -> Seeds:
    """Those that fit their own pairs well enough, scored by how well. None allows any tilt."""
    noise, tilt = seeds.variance * seeds.density, seeds.tilt if most_tilt else 1.0
    prior = -0.5 * np.log(noise * tilt * tilt / _USUAL_NOISE)  # tight and untilted is likelier
    kept = np.flatnonzero((noise < _NOISIEST) & (tilt < (most_tilt or np.inf)))
    if len(b) > SMALL:  # seeds abound, and without a raster each is dear to check
        kept = kept[np.argsort(-prior[kept])[: 100 + len(kept) // 4]]
    return replace(seeds, score=prior)[kept]
