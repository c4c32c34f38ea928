"""Seeds in space. Vectors are 3×…×n and matrices 3×3×n, so that NumPy's loops run along n."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.point_matching.cloud import Cloud, squared
from tiepoint.algorithms.point_matching.seeds import USUAL_VARIANCE, Seeds

_PARAMETERS = 12
_GUESSED = 6  # coordinates' worth of trust in the usual variance, where no pairs show another


@dataclass(frozen=True, eq=False)
class SpatialSeeds(Seeds):
    linear: Floats
    sum_products: Floats

    @classmethod
    def from_pairs(cls, a: Cloud, b: Cloud, rows_a: Indices, rows_b: Indices) -> Self:
        """The affine least-squares map of each column of pairs (k×n, k ≥ 4)."""
        zero = np.zeros((3, 3, rows_a.shape[1]), np.float32)
        none = zero[0, 0]
        blank = cls(
            members=rows_a,
            origin=b.z.take(rows_b[0], 1),
            density=b.density(rows_b[0]),
            count=none,
            sum_offsets=zero[0],
            rss=none,
            freedom=none - _PARAMETERS,
            score=none,
            linear=zero,
            sum_products=zero,
        )
        offsets, targets = a.offsets(rows_a, rows_a[:1]), b.offsets(rows_b, rows_b[:1])
        return blank.refitted(offsets, targets, np.ones(rows_a.shape, np.float32))

    @classmethod
    def from_linear(
        cls, a: Cloud, b: Cloud, rows: tuple[Indices, Indices], linear: Floats, slack: float
    ) -> Self:
        """One pair each, with a guess that may be off by the share `slack`."""
        linear, density = np.ascontiguousarray(linear, np.float32), b.density(rows[1])
        variance, one = USUAL_VARIANCE / density, np.ones_like(density)
        lengths = 3 * variance / (slack**2 * _squared_norms(linear))
        return cls(
            members=rows[0][None],
            origin=b.z.take(rows[1], 1),
            density=density,
            count=one,
            sum_offsets=0 * linear[0],
            rss=_GUESSED * variance,
            freedom=_GUESSED * one,
            score=0 * one,
            linear=linear,
            sum_products=np.eye(3, dtype=np.float32)[..., None] * lengths,
        )

    @property
    def tilt(self) -> Floats:
        """Roughly, from the condition number in the Frobenius norm."""
        squares = _squared_norms(self.linear) * _squared_norms(inverse(self.linear)[0]) / 9
        return np.asarray(np.sqrt(squares) + np.sqrt(np.maximum(squares - 1, 0)))

    def at(self, offsets: Floats) -> Floats:
        return np.asarray(self.origin[:, None] + times(self.linear, offsets))

    def leverage(self, offsets: Floats) -> Floats:
        mean, precision = self._scatter()
        centred = offsets - mean[:, None]
        return np.asarray(1 / self.count + dot(centred, times(precision, centred)))

    def _scatter(self) -> tuple[Floats, Floats]:
        mean = self.sum_offsets * (1 / self.count)
        return mean, inverse(self.sum_products - mean * self.sum_offsets[:, None])[0]

    def refitted(self, offsets: Floats, residuals: Floats, weights: Floats) -> Self:
        weighted, errors = weights * offsets, weights * residuals
        added, error = weights.sum(0), errors.sum(1)
        grown = replace(
            self,
            count=self.count + added,
            sum_offsets=self.sum_offsets + weighted.sum(1),
            sum_products=self.sum_products + moments(weighted, offsets),
            freedom=self.freedom + 3 * added,
        )
        mean, precision = grown._scatter()
        joint = moments(errors, offsets) - error[:, None] * mean
        change, shift = times(joint, precision), error * (1 / grown.count)
        explained = dot(shift, error) + dot(change, joint).sum(0)
        return replace(
            grown,
            origin=self.origin + shift - (change * mean).sum(1),
            linear=self.linear + change,
            rss=self.rss + (weights * squared(residuals)).sum(0) - explained,
        )


def dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("i...,i...->...", first, second))


def cross(first: Floats, second: Floats) -> Floats:
    (a, b, c), (x, y, z) = first, second
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own k vectors (3×k×n), which may be another matrix."""
    return np.asarray(np.einsum("ijn,jkn->ikn", matrices, vectors))


def moments(first: Floats, second: Floats) -> Floats:
    """The sums of the outer products of k vectors with k others."""
    return np.asarray(np.einsum("ikn,jkn->ijn", first, second))


def inverse(matrices: Floats) -> tuple[Floats, Floats]:
    """By cofactors, and the determinants."""
    columns = matrices.swapaxes(0, 1)
    adjugate = cross(columns[[1, 2, 0]].swapaxes(0, 1), columns[[2, 0, 1]].swapaxes(0, 1))
    determinant = dot(adjugate[:, 0], columns[0])
    return adjugate.swapaxes(0, 1) * (1 / determinant), determinant


def _squared_norms(matrices: Floats) -> Floats:
    return np.asarray(squared(matrices).sum(0))
