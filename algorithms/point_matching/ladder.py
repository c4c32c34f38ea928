"""The order in which seeds are proposed: likeliest and cheapest first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.constellations import Catalogue, constellations, subsets
from tiepoint.algorithms.point_matching.point_set import MOST_POINTS, PointSet
from tiepoint.algorithms.point_matching.seeds import Batch
from tiepoint.algorithms.progress import Progress


class Effort(IntEnum):
    """How far up the ladder to go before giving up."""

    QUICK = 1
    """Up to about half the points without partners."""
    NORMAL = 2
    """Up to about two thirds, and steep tilts."""
    FULL = 3


@dataclass(frozen=True)
class Rung:
    neighbours: int
    """How many of a centre's nearest points its constellations are drawn from."""
    share: float
    """The share of points with partners that this is enough for."""
    most_tilt: float


_EASY = (Rung(5, 0.6, 8), Rung(6, 0.5, 8))
_MIDDLE = Rung(8, 0.35, 6)
_STRETCHED = Rung(6, 0.5, 3)
_DEEP = (Rung(10, 0.3, 3), Rung(14, 0.25, 2.5))
_STRETCH, _STRETCH_DIRECTIONS = 3.5, 6
_SHARED_CENTRES = 500  # that the samples of two large sets should have in common
_FEWEST_SHARED = 50  # below this, a rung costs more than it can find
_MOST_GROUPS = {Effort.QUICK: 60_000, Effort.NORMAL: 250_000, Effort.FULL: 600_000}
_FIRST_BATCH, _LARGEST_BATCH = 500, 12_000  # groups
_HITS = 2  # lookalikes in B that each constellation is tried against
_LOPSIDED, _MOST_EXTRA_HITS = 100, 32
_ANCHORS, _MORE_ANCHORS = 16, 60  # for the outline
_OUTLINE_PARTNERS, _OUTLINE_SLACK = 400, 0.05
_OUTLINE_SAY = 0.2  # most of its seeds near a map are too rough to lead there
_SHIFTS = {Effort.QUICK: 2000, Effort.NORMAL: 8000, Effort.FULL: 18_000}
_SHIFT_PARTNERS, _SHIFT_SLACK = 3000, 0.01
_LIKE_UNITS = 5  # ratio of spacings within which the sets may share a scale


class Ladder:
    def __init__(self, a: PointSet, b: PointSet, effort: Effort, progress: Progress) -> None:
        self._sets, self._a, self._b = (a, b), a.cloud, b.cloud
        self._effort, self._progress = effort, progress
        self._catalogues: dict[int, Catalogue] = {}

    def lower(self) -> Iterator[Batch]:
        """The rungs that are cheap enough to climb in search of a rival too."""
        for rung in _EASY:
            yield from self._climb(rung, self._a)
        yield from self.outline()
        if self._effort >= Effort.NORMAL:
            yield from self.outline(_MORE_ANCHORS, _MIDDLE.share)
            yield from self._climb(_MIDDLE, self._a)

    def stretched(self) -> Iterator[Batch]:
        """Under a steep tilt, neighbours in B are neighbours in A only once A is stretched."""
        if self._effort >= Effort.NORMAL:
            for turn in np.arange(_STRETCH_DIRECTIONS) * np.pi / _STRETCH_DIRECTIONS:
                view = Cloud(self._a.points @ _stretch(turn))
                yield from self._climb(_STRETCHED, view)

    def deep(self) -> Iterator[Batch]:
        if self._effort >= Effort.FULL:
            for rung in _DEEP:
                yield from self._climb(rung, self._a)

    def _climb(self, rung: Rung, a: Cloud) -> Iterator[Batch]:
        """The rung's seeds, in batches that start small as an easy problem needs only a few."""
        groups = subsets(rung.neighbours).shape[1]
        # A small part of a huge set is found only by looking everywhere, which one rung may do.
        is_exhaustive = rung is _EASY[0] and self._effort == Effort.FULL
        most = MOST_POINTS if is_exhaustive else _MOST_GROUPS[self._effort] // groups
        count_a, count_b = _sample_sizes(len(a), len(self._b), most)
        if not count_a:
            return
        catalogue = self._catalogue(rung.neighbours, count_b)
        # A huge catalogue holds more lookalikes, and a few centres can afford to try them.
        hits = _HITS * min(1 + count_b // (_LOPSIDED * count_a), _MOST_EXTRA_HITS)
        done, size = 0, max(_FIRST_BATCH, len(catalogue) // 10)
        while done < count_a and len(catalogue):
            step = 1 + min(size, _LARGEST_BATCH) // groups
            end = done + step if done + 1.5 * step < count_a else count_a
            sought = constellations(a, a.shuffled[done:end], rung.neighbours)
            yield Batch(catalogue.seeds(a, sought, hits, rung.most_tilt), rung.share, a, say=1.0)
            done, size = end, 2 * size

    def _catalogue(self, neighbours: int, centres: int) -> Catalogue:
        if len(self._b) <= _SHARED_CENTRES:  # one serves both easy rungs, and the first better
            neighbours = max(neighbours, _EASY[-1].neighbours)
        if neighbours not in self._catalogues:
            rows = np.sort(self._b.shuffled[:centres])
            self._catalogues[neighbours] = Catalogue(self._b, rows, neighbours, self._progress)
        return self._catalogues[neighbours]

    def outline(self, anchors: int = _ANCHORS, share: float = _EASY[0].share) -> Iterator[Batch]:
        """Sets that cover the same field, however noisy their positions."""
        rows = np.arange(len(self._a)), np.arange(len(self._b))
        partners = min(3 * math.isqrt(len(self._b)), _OUTLINE_PARTNERS)
        seeds = guesses.by_outline(self._a, self._b, rows, anchors, partners, _OUTLINE_SLACK)
        yield Batch(seeds, share, self._a, _OUTLINE_SAY)

    def unturned(self) -> Iterator[Batch]:
        """A plain shift in the caller's units, however many points lack a partner."""
        a, b = self._sets
        spacing_ratio = self._a.spacing * a.size / (self._b.spacing * b.size)
        if not 1 / _LIKE_UNITS < spacing_ratio < _LIKE_UNITS:
            return
        everyone = b.strongest(_SHIFT_PARTNERS)
        anchors = a.strongest(max(_SHIFTS[self._effort] // len(everyone), 1))
        partners = np.tile(everyone, (len(anchors), 1))
        linear = np.eye(2) * a.size / b.size
        seeds = guesses.with_linear(self._a, self._b, anchors, partners, linear, _SHIFT_SLACK)
        yield Batch(seeds, _DEEP[0].share, self._a)


def _sample_sizes(size_a: int, size_b: int, most: int) -> tuple[int, int]:
    """How many centres to take of each set; none if `most` would have too few in common.

    By the birthday paradox, some multiple of √n centres a side is enough.
    """
    smaller, larger = sorted((size_a, size_b))
    product = _SHARED_CENTRES * larger
    even = math.isqrt(product)
    count_a = min(size_a, most, max(even, product // size_b))
    count_b = min(size_b, most, max(even, product // size_a))
    is_enough = count_a * count_b / larger >= min(_FEWEST_SHARED, smaller / 4)
    return (count_a, count_b) if is_enough else (0, 0)


def _stretch(turn: float) -> Floats:
    cos, sin = math.cos(turn), math.sin(turn)
    return np.array([[cos * _STRETCH, -sin], [sin * _STRETCH, cos]])
