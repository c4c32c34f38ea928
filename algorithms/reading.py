"""A 2×2 transformation in plain terms."""

import math
from dataclasses import dataclass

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
        scales = dict.fromkeys(f"{scale:.4g}" for scale in (self.scale_x, self.scale_y))
        turn = round(self.turn, 2)
        sense = "" if abs(turn) in (0, 180) else " clockwise" if turn > 0 else " anticlockwise"
        parts = ["mirrored"] if self.mirrored else []
        parts += [f"turn {abs(turn):g}°{sense}", f"scale {' × '.join(scales)}"]
        if shear := round(self.shear, 2):
            parts.append(f"shear {shear:g}°")
        return ", ".join(parts)


def read_linear(linear: Floats) -> Reading:
    (a, b), (c, d) = linear.tolist()
    mirrored = a * d - b * c < 0
    if mirrored:
        a, c = -a, -c
    scale_x, area = math.hypot(a, c), a * d - b * c
    turn = math.degrees(math.atan2(c + 0.0, a))  # + 0.0 turns -0.0 into 0.0, and so -180° into 180°
    shear = math.degrees(math.atan2(a * b + c * d, area))
    return Reading(mirrored, scale_x, area / (scale_x or 1), shear, turn)
