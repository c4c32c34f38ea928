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
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.point_matching.seeds import Seeds


class Effort(IntEnum):
    """How far up the ladder to go before giving up."""

    QUICK = 1
    NORMAL = 2
    FULL = 3


@dataclass(frozen=True, eq=False)
class Batch:
    seeds: Seeds
    share: float
    """The share of points with partners that the local check should expect."""
    a: Cloud
    """A's cloud, or the stretched view of it in which the seeds live."""


@dataclass(frozen=True)
class Rung:
    """Constellations drawn from so many `neighbours`, each tried against so many `hits`."""

    neighbours: int
    hits: int
    share: float
    most_tilt: float


_EASY = (Rung(5, 2, 0.6, 8), Rung(6, 2, 0.5, 8))
_MIDDLE = Rung(8, 2, 0.35, 6)
_STRETCHED = Rung(6, 2, 0.5, 3)
_DEEP = (Rung(10, 2, 0.3, 3), Rung(14, 2, 0.25, 2.5))
_STRETCH, _STRETCH_DIRECTIONS = 3.5, 6
_SHARED_CENTRES = 500  # that the samples of two large sets should have in common
_FEWEST_SHARED = 50  # below this, a rung costs more than it can find
_MOST_GROUPS = {Effort.QUICK: 60_000, Effort.NORMAL: 250_000, Effort.FULL: 600_000}
_FIRST_BATCH, _LARGEST_BATCH = 500, 12_000  # groups
_MOST_PARTNERS = 3000


class Ladder:
    def __init__(self, a: PointSet, b: PointSet, effort: Effort) -> None:
        self._sets, self._a, self._b = (a, b), a.cloud, b.cloud
        self._effort = effort
        self._catalogues: dict[int, Catalogue] = {}

    def lower(self) -> Iterator[Batch]:
        """The rungs that are cheap enough to climb in search of a rival too."""
        for rung in _EASY:
            yield from self._climb(rung, self._a)
        yield from self._outline()
        yield from self.unturned()
        if self._effort >= Effort.NORMAL:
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
        b = self._b
        groups = subsets(rung.neighbours).shape[1]
        count_a, count_b = _sample_sizes(len(a), len(b), _MOST_GROUPS[self._effort] // groups)
        smaller, larger = sorted((len(a), len(b)))
        if count_a * count_b / larger < min(_FEWEST_SHARED, smaller / 4):
            return
        if rung.neighbours not in self._catalogues:
            centres = np.sort(b.shuffled[:count_b])
            self._catalogues[rung.neighbours] = Catalogue(b, centres, rung.neighbours)
        catalogue = self._catalogues[rung.neighbours]
        done, size = 0, max(_FIRST_BATCH, len(catalogue) // 10)
        while done < count_a and len(catalogue):
            centres = a.shuffled[
                done : min(done + 1 + min(size, _LARGEST_BATCH) // groups, count_a)
            ]
            sought = constellations(a, centres, rung.neighbours)
            seeds = catalogue.seeds(a, sought, rung.hits, rung.most_tilt)
            yield Batch(seeds, rung.share, a)
            done, size = done + len(centres), 2 * size

    def _outline(self) -> Iterator[Batch]:
        """Sets that cover the same field, however noisy their positions."""
        rows = np.arange(len(self._a)), np.arange(len(self._b))
        partners = min(3 * math.isqrt(len(self._b)), _MOST_PARTNERS // 8)
        seeds = guesses.by_outline(self._a, self._b, rows, 16, partners, 0.05)
        yield Batch(seeds, 0.6, self._a)

    def unturned(self) -> Iterator[Batch]:
        """A plain shift in the caller's units, however many points lack a partner."""
        a, b = self._sets
        if not 0.2 < self._a.spacing * a.size / (self._b.spacing * b.size) < 5:
            return
        everyone = b.strongest(_MOST_PARTNERS)
        anchors = a.strongest(max(2000 * self._effort**2 // len(everyone), 1))
        partners = np.tile(everyone, (len(anchors), 1))
        linear = np.eye(2) * a.size / b.size
        seeds = guesses.with_linear(self._a, self._b, anchors, partners, linear, 0.01)
        yield Batch(seeds, 0.3, self._a)


def _sample_sizes(size_a: int, size_b: int, most: int) -> tuple[int, int]:
    """By the birthday paradox, samples of about √n centres a side have enough in common."""
    product = _SHARED_CENTRES * max(size_a, size_b)
    even = math.isqrt(product)
    return (
        min(size_a, most, max(even, product // size_b)),
        min(size_b, most, max(even, product // size_a)),
    )


def _stretch(turn: float) -> Floats:
    cos, sin = math.cos(turn), math.sin(turn)
    return np.array([[cos * _STRETCH, -sin], [sin * _STRETCH, cos]])
