"""Where a point of a scene with depth may lie in the other image, going by the pairs around it."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective

_NEIGHBOURS = 12
_AROUND = 40  # pairs, among which is one on each surface near a point
_RIDGE = 0.15  # of the neighbours' spread: the pull towards the whole scene's map


@dataclass(frozen=True, eq=False)
class Relief:
    """From one image, where the inliers are `here`, to the other."""

    geometry: EpipolarGeometry
    here: Floats
    there: Floats
    linear: Floats
    """2×2, for the scene as a whole."""

    @classmethod
    def of(cls, result: Result) -> "Relief":
        assert result.epipolar
        here, there = result.matched_a[result.inliers], result.matched_b[result.inliers]
        return cls(
            result.epipolar, here, there, fit_or_choose(Model.AFFINE, here, there)[1][:2, :2]
        )

    def map_near(self, at: Floats, partner: Floats | None = None) -> Projective:
        """The affine map of the surface that a pair lies on, or else the pair nearest to `at`."""
        if partner is None:
            row = squared_lengths(self.here - at).argmin()
            at, partner = self.here[row], self.there[row]
        steps, moves = self.here - at, self.there - partner
        # A pair that is near in one image alone lies on another surface.
        near = _least(squared_lengths(steps @ self.linear.T) + squared_lengths(moves), _NEIGHBOURS)
        steps, moves = steps[near], moves[near]
        ridge = _RIDGE * squared_lengths(steps).sum() + 1e-12
        moments = steps.T @ steps + ridge * np.eye(2)
        linear = np.linalg.solve(moments, steps.T @ moves + ridge * self.linear.T).T
        return Projective(affine(linear, partner - linear @ at))

    def on_line(self, at: Floats, near: Floats) -> Floats:
        """The places on the epipolar line of `at` that are closest to some others."""
        return near - self.geometry.residuals(at, near)

    def candidates(self, at: Floats) -> Floats:
        """Where on its line `at` would be, at the depth of each pair around it."""
        near = _least(squared_lengths(self.here - at), _AROUND)
        linear = self.map_near(at).matrix[:2, :2]
        return self.on_line(at, self.there[near] + (at - self.here[near]) @ linear.T)


def _least(values: Floats, count: int) -> Indices:
    return np.argpartition(values, min(count, len(values) - 1))[:count]
