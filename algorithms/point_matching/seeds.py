"""Seeds, which are small local maps, and the local check that judges thousands of them at once."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.point_matching.cloud import Cloud, Complexes, as_points, squared
from tiepoint.algorithms.point_matching.rounds import Start

# Variances are in squared spacings of B.
_LEAST_VARIANCE = 5e-5
_USUAL_VARIANCE = 3e-3
# The neighbours seen by each stage's end, and the score to go on, as a share of chance's best.
_STAGES = ((17, 0.0), (41, 0.4), (100, 1.0))
_SURVIVING = 8  # one seed in so many goes on to the next stage
_FEWEST_SURVIVORS = 24
_CONVINCING = 6.0  # log odds beyond the best that chance gives, at which the check stops early
_SPARSE = 0.3  # share of partners at which the stages need wider rings to meet any
_LAST_CHANCE = 0.7  # the same, where a small set has no more neighbours to offer
_TOO_FEW_TO_CHECK = 10
_GROWN_PER_BATCH = 3


@dataclass(frozen=True, eq=False)
class Seeds:
    """Maps z → origin + direct·d + mirrored·d̄, where d is z's offset from a centre in A.

    Every array has one entry per seed along its last axis. The sums are over the pairs that each
    map was fitted to, and give its leverage at any offset.
    """

    members: Indices
    """k×n rows of A that the map was made from, the centre first."""
    origin: Complexes
    direct: Complexes
    mirrored: Complexes
    density: Floats
    count: Floats
    sum_offsets: Complexes
    sum_lengths: Floats
    sum_squares: Complexes
    sum_misses: Floats
    freedom: Floats
    score: Floats
    """Log likelihood ratio against a map between unrelated sets."""

    @classmethod
    def from_pairs(cls, a: Cloud, b: Cloud, rows_a: Indices, rows_b: Indices) -> Self:
        """The affine least-squares map of each column of pairs (k×n, k ≥ 3)."""
        origin, offsets = b.z[rows_b[0]], a.z[rows_a] - a.z[rows_a[0]]
        zero, none = np.zeros_like(origin), np.zeros(len(origin), np.float32)
        density = b.density(rows_b[0])
        blank = cls(
            rows_a, origin, zero, zero, density, none, zero, none, zero, none, none - 6, none
        )
        return blank.refitted(offsets, b.z[rows_b] - origin, np.ones(offsets.shape, np.float32))

    @classmethod
    def from_linear(
        cls, a: Cloud, b: Cloud, rows: tuple[Indices, Indices], linear: Complexes, slack: float
    ) -> Self:
        """One pair each, with a guess (direct, mirrored) that may be off by the share `slack`."""
        origin = b.z[rows[1]]
        zero, one = np.zeros_like(origin), np.ones(len(origin), np.float32)
        direct, mirrored = (part.astype(np.complex64) + zero for part in linear)
        density = b.density(rows[1])
        variance = _USUAL_VARIANCE / density
        lengths = 2 * variance / (slack**2 * (squared(direct) + squared(mirrored)))
        members, misses, freedom = rows[0][None], 4 * variance, 4 * one
        return cls(
            members,
            origin,
            direct,
            mirrored,
            density,
            one,
            zero,
            lengths,
            zero,
            misses,
            freedom,
            0 * one,
        )

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, chosen: Indices | Mask) -> Self:
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return type(self)(*(values.take(rows, axis=-1) for values in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        both = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.concatenate(pair, axis=-1) for pair in both))

    @property
    def variance(self) -> Floats:
        """The noise per axis. Few pairs that were picked for fitting well understate it."""
        measured = np.maximum(self.sum_misses, 0) / np.maximum(self.freedom, 1)
        least = _LEAST_VARIANCE + _USUAL_VARIANCE / (1 + self.freedom) ** 2
        return np.asarray(measured * (1 + 2 / (1 + self.freedom)) + least / self.density)

    @property
    def tilt(self) -> Floats:
        """The ratio of the map's two scales."""
        direct, mirrored = np.abs(self.direct), np.abs(self.mirrored)
        return np.asarray((direct + mirrored) / np.abs(direct - mirrored))

    def at(self, offsets: Complexes) -> Complexes:
        return self.origin + self.direct * offsets + self.mirrored * offsets.conj()

    def leverage(self, offsets: Complexes) -> Floats:
        mean, trace, skew, inverse = self._scatter()
        centred = offsets - mean
        turned = (inverse * trace) * centred - (inverse * skew) * centred.conj()
        return np.asarray(1 / self.count + 2 * (turned * centred.conj()).real)

    def _scatter(self) -> tuple[Complexes, Floats, Complexes, Floats]:
        mean = self.sum_offsets * (1 / self.count)
        trace = self.sum_lengths - self.count * squared(mean)
        skew = self.sum_squares - self.sum_offsets * mean
        return mean, trace, skew, 1 / (trace * trace - squared(skew))

    def refitted(self, offsets: Complexes, misses: Complexes, weights: Floats) -> Self:
        """The least-squares maps with more pairs (k×n), given by how the present maps miss them."""
        weighted, pulls = weights * offsets, weights * misses
        added, pull = weights.sum(0), pulls.sum(0)
        grown = replace(
            self,
            count=self.count + added,
            sum_offsets=self.sum_offsets + weighted.sum(0),
            sum_lengths=self.sum_lengths + (weights * squared(offsets)).sum(0),
            sum_squares=self.sum_squares + (weighted * offsets).sum(0),
            freedom=self.freedom + 2 * added,
        )
        mean, trace, skew, inverse = grown._scatter()
        along = (pulls * offsets.conj()).sum(0) - pull * mean.conj()
        across = (pulls * offsets).sum(0) - pull * mean
        direct = (trace * along - skew.conj() * across) * inverse
        mirrored = (trace * across - skew * along) * inverse
        shift = pull * (1 / grown.count)
        explained = (shift * pull.conj() + direct * along.conj() + mirrored * across.conj()).real
        return replace(
            grown,
            origin=self.origin + shift - direct * mean - mirrored * mean.conj(),
            direct=self.direct + direct,
            mirrored=self.mirrored + mirrored,
            sum_misses=self.sum_misses + (weights * squared(misses)).sum(0) - explained,
        )


def check_locally(seeds: Seeds, a: Cloud, b: Cloud, share: float) -> list[Start]:
    """The few seeds that predict the points around them, if about `share` have partners.

    Each stage scores the maps on neighbours that they have not been fitted to, then refits the
    best. So the score stays an honest likelihood ratio, and chance reaches log(number of seeds).
    """
    chance, seen = math.log(max(len(seeds), 1)), 1
    is_tiny = min(len(a), len(b)) < _TOO_FEW_TO_CHECK
    for usual_reach, progress in _STAGES:
        reach = usual_reach if share > _SPARSE else usual_reach * 3 // 2
        if not len(seeds):
            return []
        least = -np.inf if is_tiny else chance * (progress if reach < len(a) else _LAST_CHANCE)
        seeds = _check_ring(seeds, a, b, share, slice(seen, reach), least)
        seen = reach
        if seen >= len(a) or (len(seeds) and seeds.score[0] > chance + _CONVINCING):
            break
    return (
        _starts(seeds[np.arange(min(len(seeds), _GROWN_PER_BATCH))], a, seen) if len(seeds) else []
    )


def _check_ring(
    seeds: Seeds, a: Cloud, b: Cloud, share: float, ranks: slice, least: float
) -> Seeds:
    """The best seeds, best first, after scoring and refitting on the neighbours of these ranks."""
    ring = np.ascontiguousarray(a.rings(seeds.members[0], ranks.stop)[:, ranks].T)
    offsets = a.z.take(ring) - a.z[seeds.members[0]]
    predicted = seeds.at(offsets)
    nearest, density = b.snap(predicted, seeds.density)
    misses = nearest - predicted
    sharpness = 1 / (seeds.variance * (1 + seeds.leverage(offsets)))
    falloff = 1 / (1 + squared(misses) * sharpness / 8)  # Student's, with 8 degrees of freedom
    squared_falloff = falloff * falloff
    odds = squared_falloff * squared_falloff * falloff * sharpness
    odds *= share / (2 * math.pi) / density
    ratios = odds + (1 - share)
    if ranks.start == 1:
        for member in seeds.members[1:]:
            used = ring == member
            odds[used], ratios[used] = 0, 1
    score = seeds.score + np.log(ratios).sum(0)
    best = np.flatnonzero(score > least)
    if not len(best):
        return seeds[best]
    best = best[np.argsort(-score[best])[: max(len(seeds) // _SURVIVING, _FEWEST_SURVIVORS)]]
    weights = odds.take(best, 1) / ratios.take(best, 1)
    survivors = replace(seeds, score=score)[best]
    return survivors.refitted(offsets.take(best, 1), misses.take(best, 1), weights * weights)


def _starts(seeds: Seeds, a: Cloud, reach: int) -> list[Start]:
    rings = a.rings(seeds.members[0], reach).T
    offsets = a.z[rings] - a.z[seeds.members[0]]
    predicted = as_points(seeds.at(offsets)).astype(float)
    spread = seeds.variance * (1 + np.abs(seeds.leverage(offsets))).astype(float)
    return [Start(rings[:, i], predicted[:, i], spread[:, i]) for i in range(len(seeds))]
