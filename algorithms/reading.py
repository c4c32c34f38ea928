"""A 2×2 or 3×3 transformation in plain terms."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats


@dataclass(frozen=True)
class Reading:
    """Applied in this order: mirror left to right, scale, shear x along y, turn."""

    mirrored: bool
    scale_x: float
    scale_y: float
    shear: float  # degrees
    turn: float  # degrees in (-180, 180], clockwise on screen

    def __str__(self) -> str:
        scales = [f"{scale:.4g}" for scale in self.scales]
        scales, turn = scales[: 1 if len(set(scales)) == 1 else None], round(self.turn, 2)
        parts = ["mirrored"] if self.mirrored else []
        parts += [f"turn {abs(turn):g}°{self._sense(turn)}", f"scale {' × '.join(scales)}"]
        if shear := round(self.shear, 2):
            parts.append(f"shear {shear:g}°")
        return ", ".join(parts)

    @property
    def scales(self) -> tuple[float, ...]:
        return self.scale_x, self.scale_y

    def _sense(self, turn: float) -> str:
        return "" if abs(turn) in (0, 180) else " clockwise" if turn > 0 else " anticlockwise"


@dataclass(frozen=True)
class SpatialReading(Reading):
    """`shear` is the largest of three. `turn` is up to 180°, and takes x towards y about +z."""

    scale_z: float
    axis: tuple[float, ...]

    @property
    def scales(self) -> tuple[float, ...]:
        return self.scale_x, self.scale_y, self.scale_z

    def _sense(self, turn: float) -> str:
        axis = " ".join(f"{round(part, 2) + 0.0:g}" for part in self.axis)
        return f" about ({axis})" if turn else ""


def read_linear(linear: Floats) -> Reading:
    if len(linear) == 3:
        return _read_in_space(linear)
    (a, b), (c, d) = linear.tolist()
    mirrored = a * d - b * c < 0
    if mirrored:
        a, c = -a, -c
    scale_x, area = math.hypot(a, c), a * d - b * c
    turn = math.degrees(math.atan2(c + 0.0, a))  # + 0.0 turns -0.0 into 0.0, and so -180° into 180°
    shear = math.degrees(math.atan2(a * b + c * d, area))
    return Reading(mirrored, scale_x, area / (scale_x or 1), shear, turn)


def _read_in_space(linear: Floats) -> SpatialReading:
    from scipy.spatial.transform import Rotation

    mirrored = bool(np.linalg.det(linear) < 0)
    rotation, upper = np.linalg.qr(linear * [-1 if mirrored else 1, 1, 1])
    signs = np.where(upper.diagonal() < 0, -1, 1)
    signs[2] = signs[0] * signs[1] * round(np.linalg.det(rotation))  # even if the map is singular
    scales = np.abs(upper.diagonal())
    shear = np.degrees(np.arctan2(np.abs(np.triu(upper, 1)), scales).max())
    vector = Rotation.from_matrix(rotation * signs).as_rotvec(degrees=True)
    turn, (scale_x, scale_y, scale_z) = float(np.linalg.norm(vector)), scales.tolist()
    axis = tuple((vector / (turn or 1)).tolist())
    return SpatialReading(mirrored, scale_x, scale_y, float(shear), turn, scale_z, axis)
