"""From where a stack or a cloud is seen, and how much of its depth."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.records import PointTable
from tiepoint.project.inputs import Input

PLANES = {"XY": (0, 1, 2), "XZ": (0, 2, 1), "YZ": (1, 2, 0)}
"""The axes that run across the screen, down it and into it."""
_CLOUD_STEPS = 50  # across a cloud, which has no slices of its own


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """Its coordinates run across, down and into the screen, from the input's middle.

    They are equal in all directions, and in the input's unit along x.
    """

    axes: Floats = field(default_factory=lambda: np.eye(3))
    """Orthogonal: a row for each of those directions."""
    depth: float = 0.0
    is_slab: bool = False
    thickness: int = 5
    """Of the slab, in steps."""

    @property
    def plane(self) -> str:
        """Empty once it has been turned."""
        shown = (
            name for name, order in PLANES.items() if np.allclose(self.axes, np.eye(3)[[*order]])
        )
        return next(shown, "")

    def facing(self, plane: str) -> Self:
        return replace(self, axes=np.eye(3)[[*PLANES[plane]]], depth=0.0)

    def turned(self, across: float, down: float) -> Self:
        """As when the near side is pulled that way, by so many radians."""
        from scipy.spatial.transform import Rotation

        return replace(self, axes=Rotation.from_rotvec([down, -across, 0]).as_matrix() @ self.axes)

    def following(self, leader: "Viewpoint", linear: Floats) -> Self:
        """Turned to look as the leader does, given the map from this input to the leader's."""
        left, _, right = np.linalg.svd(leader.axes[:2] @ linear)
        into = right[2] * np.sign(leader.axes[2] @ linear @ right[2])  # the same lines of sight
        return replace(self, axes=np.vstack([left @ right[:2], into]))

    def to_view(self, opened: Input) -> Projective:
        linear = self.axes * proportions(opened)
        return Projective(affine(linear, -linear @ opened.bounds.mean(0)))

    def bounds(self, opened: Input) -> Floats:
        """Of all of the input, 2×3. A turned cloud's are the same however it is turned."""
        if not self.plane:
            radius = _radius(opened)
            return np.outer([-radius, radius], np.ones(3))
        corners = self.to_view(opened)(np.array([*product(*opened.bounds.T)]))
        return np.array([corners.min(0), corners.max(0)])

    def step(self, opened: Input) -> float:
        """Into the screen: one slice of a stack, or a small share of a cloud."""
        if opened.volume:
            return float(np.abs(self.axes[2]) @ proportions(opened))
        return float(np.ptp(self.bounds(opened)[:, 2]) or 1) / _CLOUD_STEPS

    def slab(self, opened: Input) -> tuple[float, float]:
        """The depths that are on show."""
        half = self.thickness * self.step(opened) / 2 if self.is_slab else np.inf
        return self.depth - half, self.depth + half

    def through(self, opened: Input, point: Floats) -> Self:
        return replace(self, depth=float(self.to_view(opened)(point)[2]))

    def stepped(self, opened: Input, steps: float) -> Self:
        """Deeper by so many, but not out of the input."""
        step, (nearest, farthest) = self.step(opened), self.bounds(opened)[:, 2]
        depth = np.clip(self.depth + steps * step, nearest + step / 2, farthest - step / 2)
        return replace(self, depth=float(depth), is_slab=True)


@lru_cache(2)
def _radius(opened: Input) -> float:
    points = opened.source.points if isinstance(opened.source, PointTable) else opened.bounds
    return float(np.nanmax(lengths_of((points - opened.bounds.mean(0)) * proportions(opened))))


def proportions(opened: Input) -> Floats:
    """The lengths of a unit along x, y and z, against the first. They are equal if not known."""
    source = opened.source
    if isinstance(source, PointTable):
        sides = (
            (*source.converted_by[0], source.z_step)
            if source.converted_by and source.z_step
            else None
        )
    else:
        sides = opened.volume.voxel if opened.volume else None
    return np.abs(np.divide(sides, sides[0])) if sides else np.ones(3)
