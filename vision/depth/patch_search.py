"""Look for small patches of one image in another, each under its own affine map."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import determinant_2x2
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import correlate, in_parts, lone_peaks
from tiepoint.vision.patches.refinement import patch_axes
from tiepoint.vision.patches.sampling import sample

ALIKE = 0.8
"""The ZNCC that makes a pair."""

_STAGE = "Spreading the pairs"
_RADIUS = 5  # of a patch, in its own pixels


@dataclass(frozen=True)
class PatchScale:
    """The side of a patch's pixel in each image."""

    in_a: float
    in_b: float

    @classmethod
    def of(cls, pair: ImagePair, seeds: LocalMaps, side: float) -> "PatchScale":
        """That at which neither image has more than side² pixels."""
        zoom = math.sqrt(np.median(np.abs(determinant_2x2(seeds.linear))))
        in_a = max(pair.a.step_for(side), pair.b.step_for(side) / zoom)
        return cls(in_a, in_a * zoom)

    @property
    def step(self) -> float:
        """In the finest pixels that both images have."""
        return min(self.in_a, self.in_b)

    @property
    def tolerance(self) -> float:
        """A true pair's largest Sampson distance."""
        return 0.7 * self.in_a * self.in_b / math.hypot(self.in_a, self.in_b)


def look_for(
    pair: ImagePair, guesses: LocalMaps, step: float, search: int
) -> tuple[Floats, Floats]:
    """The best places within `search` patch pixels, and their ZNCC: 0 where none stands out."""
    axes, measure = patch_axes(guesses.linear, step), partial(_correlated, pair, search)
    side = 2 * (_RADIUS + search) + 1
    return in_parts(measure, side, guesses.a, guesses.b, axes, guesses.linear @ axes)


def _correlated(
    pair: ImagePair, search: int, a: Floats, b: Floats, in_a: Floats, in_b: Floats
) -> tuple[Floats, Floats]:
    pair.progress(_STAGE)
    templates = sample(pair.a, a, in_a, _RADIUS, is_rough=True)
    windows = sample(pair.b, b, in_b, _RADIUS + search, is_rough=True)
    offsets, zncc = lone_peaks(correlate(templates, windows))
    return b + (in_b @ offsets[..., None])[..., 0], zncc
