"""Two z-stacks of one specimen, which was taken off the microscope and put back at a tilt."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import affine, apply

VOXEL = (0.5, 0.5, 1.25)
"""In µm, along x, y and z."""
_BACKGROUND = 100  # photons


@dataclass(frozen=True, eq=False)
class Stacks:
    a: Pixels
    b: Pixels
    """Z×Y×X."""
    matrix: Floats
    """From A to B, in voxels."""
    centres: Floats
    """Of all the nuclei, in A's voxels."""


def draw_stacks(
    seed: int = 0, size: tuple[int, int, int] = (256, 224, 56), count: int = 260, width: float = 1.3
) -> Stacks:
    """Nuclei in an egg that overfills the stacks, each a Gaussian of `width` µm; some dark."""
    from scipy.spatial.transform import Rotation

    rng, middle, voxel = np.random.default_rng(seed), (np.array(size) - 1) / 2, np.array(VOXEL)
    directions = rng.standard_normal((count, 3))
    radii = rng.random((count, 1)) ** (1 / 3) / np.linalg.norm(directions, axis=1, keepdims=True)
    centres = middle + directions * radii * middle * [1.05, 0.9, 0.9]
    turn = Rotation.from_euler("zx", [rng.uniform(25, 65), 14], degrees=True).as_matrix()
    linear = turn * voxel / voxel[:, None]
    matrix = affine(linear, middle + rng.uniform(-0.03, 0.03, 3) * size - linear @ middle)
    peaks = rng.lognormal(6, 0.3, count)
    a, b = (
        rng.poisson(
            rendered(at, peaks * (rng.random(count) < 0.9), size, width / voxel) + _BACKGROUND
        )
        for at in (centres, apply(matrix, centres))
    )
    return Stacks(a.astype(np.uint16), b.astype(np.uint16), matrix, centres)


def rendered(centres: Floats, peaks: Floats, size: tuple[int, int, int], widths: Floats) -> Floats:
    """Gaussian spots in a Z×Y×X stack. All else is given along x, y and z."""
    stack = np.zeros(size[::-1], np.float32)
    for centre, peak in zip(centres, peaks, strict=True):
        low, high = (
            np.clip(centre + side * 4 * widths + 1, 0, size).astype(int) for side in (-1, 1)
        )
        x, y, z = (
            np.exp(-0.5 * ((np.arange(first, end) - at) / width) ** 2)
            for first, end, at, width in zip(low, high, centre, widths, strict=True)
        )
        stack[tuple(map(slice, low[::-1], high[::-1]))] += peak * z[:, None, None] * np.outer(y, x)
    return stack
