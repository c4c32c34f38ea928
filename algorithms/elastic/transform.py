"""An elastic map, and its inverse."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, as_positions, squared_lengths
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.transform import Projective, Transform

_MOST_STEPS = 60
_EXACT = 1e-10  # share of the box


@dataclass(frozen=True)
class Smoothness:
    """The prior on a field: a Matérn spectrum. Lengths are in A's units."""

    resolution: float
    """The wavelength at which the field is as strong as the pairs' noise. Longer is stiffer."""
    length: float
    """Over which the field is correlated."""
    order: float
    """Matérn's ν: 1.5 for a field as rough as torn tissue, and more for a lens."""


class Field(NamedTuple):
    """Displacements in B's units over A. They are zero outside the basis's box."""

    basis: SineBasis
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class Elastic(Transform):
    """x ↦ base(x) + field(x). The field is zero outside its basis's box."""

    base: Projective
    basis: SineBasis
    coefficients: Floats
    """The field's, in B's units."""
    smoothness: Smoothness
    """What it was fitted with, from which a refit starts."""
    detail: Field | None = None
    """A finer field on top, measured on the pixels between the pairs. A refit can keep it."""

    @property
    def fields(self) -> list[Field]:
        return [Field(self.basis, self.coefficients), *([self.detail] if self.detail else [])]

    def __call__(self, points: ArrayLike) -> Floats:
        at = as_positions(points, len(self.basis.counts))
        rows = at.reshape(-1, at.shape[-1])
        moves = np.sum([basis.values(series, rows) for basis, series in self.fields], axis=0)
        return np.asarray(self.base(at) + moves.reshape(at.shape))

    @cached_property
    def inverse(self) -> Transform:
        return InverseElastic(self)

    def reframed(self, to_a: Projective, to_b: Projective) -> "Elastic":
        """With each side in other coordinates: A's scaled and shifted, B's by any affine map."""
        factors = np.diag(to_a.matrix)[:-1]
        smooth, *detail = (
            Field(
                replace(basis, origin=to_a(basis.origin), size=factors * basis.size),
                series @ to_b.matrix[:-1, :-1].T,
            )
            for basis, series in self.fields
        )
        old, scale = self.smoothness, to_a.scale_at(factors)
        prior = replace(old, resolution=scale * old.resolution, length=scale * old.length)
        return Elastic(to_a.inverse.then(self.base).then(to_b).flat, *smooth, prior, *detail)

    @property
    def flat(self) -> Projective:
        return self.base

    def jacobian(self, at: Floats) -> Floats:
        rows = at.reshape(-1, at.shape[-1])
        gradients = np.sum([basis.gradients(series, rows) for basis, series in self.fields], axis=0)
        return np.asarray(self.base.jacobian(at) + gradients.reshape(*at.shape, at.shape[-1]))


@dataclass(frozen=True, eq=False)
class InverseElastic(Transform):
    forward: Elastic

    def __call__(self, points: ArrayLike) -> Floats:
        """Newton's method from the flat map's answer, halving each step that does not help."""
        given = as_positions(points, len(self.forward.basis.counts))
        targets = given.reshape(-1, given.shape[-1])
        found = self.flat(targets)
        gaps = targets - self.forward(found)
        rows, pace = np.flatnonzero(squared_lengths(gaps) > 0), np.ones((len(found), 1))
        for _ in range(_MOST_STEPS):
            if not len(rows):
                break
            jacobians = self.forward.jacobian(found[rows])
            steps = np.linalg.solve(jacobians, gaps[rows, :, None])[..., 0]
            tried = found[rows] + pace[rows] * steps
            left = targets[rows] - self.forward(tried)
            helps = squared_lengths(left) < squared_lengths(gaps[rows])
            found[rows[helps]], gaps[rows[helps]] = tried[helps], left[helps]
            pace[rows] = np.where(helps[:, None], 1, pace[rows] / 2)
            # Convergence is quadratic, so after a short step none is left to take.
            rows = rows[
                pace[rows, 0] ** 2 * squared_lengths(steps / self.forward.basis.size) > _EXACT
            ]
        return found.reshape(given.shape)

    @property
    def inverse(self) -> Elastic:
        return self.forward

    @property
    def flat(self) -> Projective:
        return self.forward.base.inverse

    def jacobian(self, at: Floats) -> Floats:
        return np.linalg.inv(self.forward.jacobian(self(at)))
