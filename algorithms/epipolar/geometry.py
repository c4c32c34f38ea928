"""The epipolar geometry of two views, with the plane on which most of their pairs lie."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, rms_length, squared_lengths
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective

FREEDOM = 7
"""Of a fundamental matrix: any seven pairs suit one."""

_TINY = 1e-300  # the epipole itself has no line


@dataclass(frozen=True, eq=False)
class EpipolarGeometry:
    fundamental: Floats
    """3×3, with (xb, yb, 1) · F · (xa, ya, 1) = 0."""
    plane: Projective
    """The main plane's homography, from A to B."""

    @property
    def inverse(self) -> "EpipolarGeometry":
        return EpipolarGeometry(self.fundamental.T, self.plane.inverse)

    def lines(self, a: Floats) -> Floats:
        """For points (…×2) of A, the lines (p, q, r) in B: p·x + q·y + r = 0 and p² + q² = 1."""
        lines = a @ self.fundamental[:, :2].T + self.fundamental[:, 2]
        return np.asarray(lines / np.sqrt(squared_lengths(lines[..., :2]) + _TINY)[..., None])

    def residuals(self, a: Floats, b: Floats) -> Floats:
        """The step from each epipolar line to the point in B."""
        lines = self.lines(a)
        distances = lines[..., 0] * b[..., 0] + lines[..., 1] * b[..., 1] + lines[..., 2]
        return np.asarray(lines[..., :2] * distances[..., None])

    def parallax(self, a: Floats, b: Floats) -> Floats:
        """How far along its line each B point is from the main plane. The sign tells the side."""
        lines, off = self.lines(a), b - self.plane(a)
        return np.asarray(off[..., 0] * lines[..., 1] - off[..., 1] * lines[..., 0])


def sampson_distances(fundamental: Floats, a: Floats, b: Floats) -> Floats:
    """How far each pair (…×n) must move, at both ends together, to suit each matrix (…×3×3)."""
    errors, slopes = algebraic_errors(fundamental, a, b)
    return np.asarray(np.abs(errors) / slopes)


def algebraic_errors(fundamental: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """b·F·a for each pair, and the length of its gradient in the pair's four coordinates."""
    from_a, from_b = homogeneous(a).T, homogeneous(b).T
    stack = fundamental.shape[:-2]
    in_b = (fundamental.reshape(-1, 3) @ from_a).reshape(*stack, 3, len(a))
    in_a = (fundamental.mT[..., :2, :].reshape(-1, 3) @ from_b).reshape(*stack, 2, len(a))
    squares = (np.square(in_b[..., :2, :]) + np.square(in_a)).sum(-2)
    return (in_b * from_b).sum(-2), np.sqrt(squares + _TINY)


def rescaled(fundamental: Floats, to_a: Floats, to_b: Floats) -> Floats:
    """The matrix of the same pairs, once these matrices have moved their two ends."""
    return np.asarray(np.linalg.inv(to_b).T @ fundamental @ np.linalg.inv(to_a))


def homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def unit_scaling(points: Floats) -> Floats:
    """Hartley's normalisation: the matrix that centres the points and gives them unit variance."""
    centre = np.ones(len(points)) @ points / len(points)  # several times as quick as `mean`
    scale = math.sqrt(2) / (rms_length(points - centre) or 1)
    return affine(scale * np.eye(2), -scale * centre)
