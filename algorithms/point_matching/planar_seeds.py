"""Seeds in the plane, where complex numbers make the arithmetic short."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS
from tiepoint.algorithms.point_matching.cloud import Bulk, Cloud, Complexes, squared
from tiepoint.algorithms.point_matching.seeds import USUAL_VARIANCE, Seeds


@dataclass(frozen=True, eq=False)
class PlanarSeeds(Seeds):
    """Maps z → origin + direct·d + mirrored·d̄, where d is z's offset from a centre in A."""

    direct: Complexes
    mirrored: Complexes
    sum_lengths: Floats
    sum_squares: Complexes

    @classmethod
    def from_pairs(cls, a: Cloud, b: Cloud, rows_a: Indices, rows_b: Indices) -> Self:
        """The affine least-squares map of each column of pairs (k×n, k ≥ 3)."""
        origin, offsets = b.z[rows_b[0]], a.z[rows_a] - a.z[rows_a[0]]
        zero, none = np.zeros_like(origin), np.zeros(len(origin), np.float32)
        density = b.density(rows_b[0])
        blank = cls(
            members=rows_a,
            origin=origin,
            direct=zero,
            mirrored=zero,
            density=density,
            count=none,
            sum_offsets=zero,
            sum_lengths=none,
            sum_squares=zero,
            rss=none,
            freedom=none - PARAMETERS[Model.AFFINE],
            score=none,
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
        variance = USUAL_VARIANCE / density
        lengths = 2 * variance / (slack**2 * (squared(direct) + squared(mirrored)))
        return cls(
            members=rows[0][None],
            origin=origin,
            direct=direct,
            mirrored=mirrored,
            density=density,
            count=one,
            sum_offsets=zero,
            sum_lengths=lengths,
            sum_squares=zero,
            rss=4 * variance,
            freedom=4 * one,
            score=0 * one,
        )

    @property
    def tilt(self) -> Floats:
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
        mean: Bulk = self.sum_offsets * (1 / self.count)
        trace = self.sum_lengths - self.count * squared(mean)
        skew = self.sum_squares - self.sum_offsets * mean
        return mean, trace, skew, 1 / (trace * trace - squared(skew))

    def refitted(self, offsets: Complexes, residuals: Complexes, weights: Floats) -> Self:
        weighted, errors = weights * offsets, weights * residuals
        added, error = weights.sum(0), errors.sum(0)
        grown = replace(
            self,
            count=self.count + added,
            sum_offsets=self.sum_offsets + weighted.sum(0),
            sum_lengths=self.sum_lengths + (weights * squared(offsets)).sum(0),
            sum_squares=self.sum_squares + (weighted * offsets).sum(0),
            freedom=self.freedom + 2 * added,
        )
        mean, trace, skew, inverse = grown._scatter()
        along = (errors * offsets.conj()).sum(0) - error * mean.conj()
        across = (errors * offsets).sum(0) - error * mean
        direct = (trace * along - skew.conj() * across) * inverse
        mirrored = (trace * across - skew * along) * inverse
        shift = error * (1 / grown.count)
        explained = (shift * error.conj() + direct * along.conj() + mirrored * across.conj()).real
        return replace(
            grown,
            origin=self.origin + shift - direct * mean - mirrored * mean.conj(),
            direct=self.direct + direct,
            mirrored=self.mirrored + mirrored,
            rss=self.rss + (weights * squared(residuals)).sum(0) - explained,
        )
