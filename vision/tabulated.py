"""An elastic map whose field is looked up in a table, for the thousands of points of a picture.

Summing a fine field's waves at every point, as often as inverting it takes, is far slower.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Pixels, as_positions, squared_lengths
from tiepoint.algorithms.elastic.transform import Elastic, Field, InverseElastic
from tiepoint.algorithms.transform import Composed, Projective, Transform

_CELLS = (32, 2048)  # the fewest and the most, along the longer side
_PEAK = 4  # a field's greatest curvature, over its RMS
_PACES = (1,) * 5 + (0.6,) * 15  # of the fixed-point steps; short ones converge at a stretch of 3
_ROW = 512  # points, since OpenCV takes no longer row than 32,767


def tabulated(transform: Transform, tolerance: float, most_cells: int = _CELLS[1]) -> Transform:
    """The map to within a tolerance in its own results' units; itself if no table would serve."""
    if isinstance(transform, Composed):
        scale = transform.second.flat.scale_at(np.zeros(2))
        first = tabulated(transform.first, tolerance / scale, most_cells)
        return Composed(first, tabulated(transform.second, tolerance, most_cells))
    if isinstance(transform, InverseElastic):
        basis = transform.forward.basis
        scale = transform.forward.base.scale_at(basis.origin + basis.size / 2)
        return tabulated(transform.forward, tolerance * scale, most_cells).inverse
    if not isinstance(transform, Elastic):
        return transform
    fields = transform.fields
    low = np.min([basis.origin for basis, _ in fields], axis=0)
    size = np.max([basis.origin + basis.size for basis, _ in fields], axis=0) - low
    # Linear interpolation is out by an eighth of the curvature times the step squared.
    curvature = _PEAK * math.hypot(*map(_curvature, fields))
    cells = max(size.max() * math.sqrt(curvature / (8 * tolerance)), _CELLS[0])
    if not cells <= most_cells:
        return transform
    step = float(size.max() / cells)
    xs, ys = (low[axis] + step * np.arange(size[axis] / step + 1) for axis in (0, 1))
    layers = np.sum([basis.on_grid(x.astype(np.float32), [xs, ys]) for basis, x in fields], axis=0)
    return Tabulated(transform, layers.mT.copy(), low, step, tolerance)


@dataclass(frozen=True, eq=False)
class Tabulated(Transform):
    exact: Elastic
    tables: Pixels
    """For x and for y. OpenCV would round positions in one table of two channels."""
    origin: Floats
    step: float
    tolerance: float
    is_inverted: bool = False

    def __call__(self, points: ArrayLike) -> Floats:
        given = as_positions(points, 2)
        at = given.reshape(-1, 2)
        mapped = self._back(at) if self.is_inverted else self.exact.base(at) + self._field(at)
        return mapped.reshape(given.shape)

    @property
    def inverse(self) -> "Tabulated":
        return replace(self, is_inverted=not self.is_inverted)

    @property
    def flat(self) -> Projective:
        return self._directed.flat

    def jacobian(self, at: Floats) -> Floats:
        return self._directed.jacobian(at)

    @property
    def _directed(self) -> Transform:
        return self.exact.inverse if self.is_inverted else self.exact

    def _field(self, at: Floats) -> Floats:
        cells = np.zeros((len(at) // _ROW + 1, _ROW, 2), np.float32)
        cells.reshape(-1, 2)[: len(at)] = ((at - self.origin) / self.step).clip(-2, 2 * _CELLS[1])
        moves = [cv2.remap(table, cells, None, cv2.INTER_LINEAR) for table in self.tables]
        return np.asarray(moves, float).reshape(2, -1).T[: len(at)]

    def _back(self, targets: Floats) -> Floats:
        flat, basis = self.exact.base.inverse, self.exact.basis
        settled = self.tolerance / 4 / self.exact.base.scale_at(basis.origin + basis.size / 2)
        found, rows = flat(targets), np.arange(len(targets))
        for pace in _PACES:
            at = found.take(rows, 0)
            steps = flat(targets.take(rows, 0) - self._field(at)) - at
            found[rows] = at + pace * steps
            if not len(rows := rows[squared_lengths(steps) > settled**2]):
                return found
        found[rows] = self.exact.inverse(targets[rows])
        return found


def _curvature(field: Field) -> float:
    powers = np.square(field.coefficients).sum(2).ravel() / 4
    return math.sqrt(powers @ field.basis.frequencies**4)
