"""A map from one space to another, as every view, export, warp and stored file takes it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms import matrices
from tiepoint.algorithms.arrays import Floats, Mask, as_positions


class Transform(ABC):
    """Call it on points (…×d). `transform.inverse(points)` goes the other way."""

    @abstractmethod
    def __call__(self, points: ArrayLike) -> Floats: ...

    @property
    @abstractmethod
    def inverse(self) -> "Transform": ...

    @property
    @abstractmethod
    def flat(self) -> "Projective":
        """The nearest map that one matrix can hold."""

    @abstractmethod
    def jacobian(self, at: Floats) -> Floats:
        """The local linear map (…×d×d) at points (…×d)."""

    def is_valid(self, points: Floats) -> Mask:
        """Whether each point has an image: in perspective, those beyond the horizon have none."""
        return matrices.depth(self.flat.matrix, points) > 0

    def scale_at(self, at: Floats) -> float:
        """How much the map magnifies lengths about one point."""
        return float(abs(np.linalg.det(self.jacobian(at))) ** (1 / len(at)))

    def then(self, following: "Transform") -> "Transform":
        if isinstance(self, Projective) and isinstance(following, Projective):
            return Projective(following.matrix @ self.matrix)
        return Composed(self, following)


@dataclass(frozen=True, eq=False)
class Projective(Transform):
    """Any flat map, from a translation to a homography."""

    matrix: Floats
    """(d+1)×(d+1), signed so that the points that it is meant for have a positive depth."""

    def __call__(self, points: ArrayLike) -> Floats:
        return matrices.apply(self.matrix, as_positions(points, len(self.matrix) - 1))

    @cached_property
    def inverse(self) -> "Projective":
        return Projective(np.linalg.inv(self.matrix))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projective) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(tuple(self.matrix.flat))

    @property
    def flat(self) -> "Projective":
        return self

    def jacobian(self, at: Floats) -> Floats:
        return matrices.jacobian(self.matrix, at)

    @property
    def is_affine(self) -> bool:
        return matrices.is_affine(self.matrix)

    def facing(self, point: Floats) -> "Projective":
        """The same map, valid on the side of the horizon on which the point lies."""
        return Projective(-self.matrix) if matrices.depth(self.matrix, point) < 0 else self


@dataclass(frozen=True)
class Composed(Transform):
    first: Transform
    second: Transform

    def __call__(self, points: ArrayLike) -> Floats:
        return self.second(self.first(points))

    @property
    def inverse(self) -> Transform:
        return Composed(self.second.inverse, self.first.inverse)

    @property
    def flat(self) -> Projective:
        return Projective(self.second.flat.matrix @ self.first.flat.matrix)

    def jacobian(self, at: Floats) -> Floats:
        return self.second.jacobian(self.first(at)) @ self.first.jacobian(at)


IDENTITY = Projective(np.eye(3))
