"""Products of sine waves on a box: the reduced-rank basis of Solin and Särkkä (2020).

Every function in it is zero on and beyond the box. A product of two sines is a difference of two
cosines, so sums over n points cost n·k^d for k waves along each of d axes, rather than n·k^2d.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats

MARGIN = 0.3  # of the points' extent, on each side: the room in which the field dies away
_THINNEST = 0.05  # of the longest extent, so that points on a line still get a box
_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class SineBasis:
    origin: Floats
    size: Floats
    counts: tuple[int, ...]
    """Of waves along each axis. Coefficients have this shape, with one more axis for outputs."""

    @classmethod
    def around(cls, points: Floats, functions: int) -> Self:
        """About so many functions, with the same shortest wavelength along every axis."""
        low, high = points.min(0), points.max(0)
        extent = np.maximum(high - low, _THINNEST * (high - low).max() or 1)
        counts = np.maximum(extent * (functions / extent.prod()) ** (1 / len(extent)), 4)
        size = extent * (1 + 2 * MARGIN)
        return cls((low + high - size) / 2, size, tuple(counts.round().astype(int).tolist()))

    @cached_property
    def frequencies(self) -> Floats:
        """Each function's, in radians per unit length, flattened."""
        numbers = np.indices(self.counts).reshape(len(self.counts), -1).T + 1
        return np.asarray(np.linalg.norm(np.pi * numbers / self.size, axis=1))

    def values(self, coefficients: Floats, points: Floats) -> Floats:
        """The series (n×outputs) at points (n×d)."""
        parts = [
            _series([w.imag[1:] for w in waves], coefficients) for waves in self._waves(points)
        ]
        return np.concatenate(parts)

    def functions(self, points: Floats) -> Floats:
        """Φ: each function at each of a few thousand points, n×m."""
        parts = []
        for waves in self._waves(points):
            rows = waves[0].imag[1:]
            for wave in waves[1:]:
                rows = (rows[:, None] * wave.imag[1:]).reshape(-1, wave.shape[1])
            parts.append(rows.T)
        return np.concatenate(parts)

    def gradients(self, coefficients: Floats, points: Floats) -> Floats:
        """n×outputs×d"""
        parts = []
        for waves in self._waves(points):
            sines, along = [wave.imag[1:] for wave in waves], []
            for axis, wave in enumerate(waves):
                rates = np.pi / self.size[axis] * np.arange(1, len(wave))[:, None]
                tables = [*sines[:axis], rates * wave.real[1:], *sines[axis + 1 :]]
                along.append(_series(tables, coefficients))
            parts.append(np.stack(along, -1))
        return np.concatenate(parts)

    def on_grid(self, coefficients: Floats, axes: list[Floats], along: int | None = None) -> Floats:
        """The series, or its derivative `along` one axis, on a grid: outputs × the grid."""
        for axis, places in enumerate(axes):
            shares = (places[:, None] - self.origin[axis]) / self.size[axis]
            rates = np.pi * np.arange(1, self.counts[axis] + 1)
            waves = np.sin(shares * rates)
            if axis == along:
                waves = np.cos(shares * rates) * rates / self.size[axis]
            waves *= (shares >= 0) & (shares <= 1)
            coefficients = np.tensordot(coefficients, waves.astype(coefficients.dtype), (0, 1))
        return coefficients

    def normal_equations(
        self, points: Floats, targets: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """ΦᵀWΦ (m×m) and ΦᵀWy (m×outputs), for the m functions at the points."""
        moments, projection = np.zeros(()), np.zeros(())
        for index, waves in enumerate(self._waves(points, doubled=True)):
            part = slice(index * _CHUNK, (index + 1) * _CHUNK)
            sines = [wave.imag[1 : 1 + k] for wave, k in zip(waves, self.counts, strict=True)]
            moments = moments + _sums([wave.real for wave in waves], weights[part, None])[..., 0]
            projection = projection + _sums(sines, weights[part, None] * targets[part])
        for count in self.counts:
            moments = np.tensordot(moments, _products(count), (0, 2))
        order = [*range(0, moments.ndim, 2), *range(1, moments.ndim, 2)]
        functions = math.prod(self.counts)
        return moments.transpose(order).reshape(functions, -1), projection.reshape(functions, -1)

    def projected(self, points: Floats, values: Floats, cell: float) -> Floats:
        """The coefficients of values on an even lattice with cells of this area, and 0 beyond."""
        sums = (
            _sums([wave.imag[1:] for wave in waves], values[index * _CHUNK :][:_CHUNK])
            for index, waves in enumerate(self._waves(points))
        )
        return np.asarray(sum(sums) * cell / (self.size / 2).prod())

    def quadratic_form(self, matrix: Floats) -> Floats:
        """φ(x)ᵀ·matrix·φ(x) as a cosine series, which `cosine_values` evaluates."""
        series = matrix.reshape(2 * self.counts)
        for done, count in enumerate(self.counts):
            axes = 0, len(self.counts) - done
            series = np.tensordot(series, _products(count), (axes, (0, 1)))
        return series

    def cosine_values(self, series: Floats, points: Floats) -> Floats:
        chunks = self._waves(points, doubled=True)
        return np.concatenate([_series([w.real for w in x], series)[:, 0] for x in chunks])

    def _waves(self, points: Floats, doubled: bool = False) -> Iterator[list[Floats]]:
        """For each chunk of points and each axis, exp(iπjx) for j = 0, 1, …; 0 outside the box."""
        for start in range(0, len(points) or 1, _CHUNK):
            shares = ((points[start : start + _CHUNK] - self.origin) / self.size).T
            inside = (shares >= 0) & (shares <= 1)
            tables = []
            for share, within, count in zip(shares, inside, self.counts, strict=True):
                table = np.empty((count * (1 + doubled) + 1, len(share)), complex)
                table[0], first = within, np.exp(1j * np.pi * np.where(within, share, 0))
                for row in range(1, len(table)):
                    np.multiply(table[row - 1], first, out=table[row])
                tables.append(table)
            yield tables


def _series(tables: list[Floats], coefficients: Floats) -> Floats:
    """n×outputs, from each axis's waves (k×n)."""
    summed = coefficients.reshape(len(tables[0]), -1).T @ np.ascontiguousarray(tables[0])
    for table in tables[1:]:
        rest = summed.reshape(len(table), len(summed) // len(table), table.shape[1])
        summed = np.einsum("kn,kcn->cn", np.ascontiguousarray(table), rest)
    return np.asarray(summed.T)


def _sums(tables: list[Floats], values: Floats) -> Floats:
    """The transpose of `_series`: each function's sum with values (n×outputs)."""
    terms = np.ascontiguousarray(values.T)
    for table in tables[:0:-1]:
        terms = (table[:, None] * terms).reshape(-1, len(values))
    sums: Floats = (np.ascontiguousarray(tables[0]) @ terms.T).reshape(*map(len, tables), -1)
    return sums


@cache
def _products(count: int) -> Floats:
    """k×k×(2k+1): sin(ix)·sin(jx) as a sum of cosines."""
    i, j = np.indices((count, count)) + 1
    cosines = np.eye(2 * count + 1)
    return np.asarray((cosines[abs(i - j)] - cosines[i + j]) / 2)
