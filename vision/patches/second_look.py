"""Whether the pairs that leave a flat map need to.

A small patch slips a period in a lattice, and slides along an edge if something hides its partner.
"""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import gradients
from tiepoint.vision.patches.refinement import patch_axes
from tiepoint.vision.patches.sampling import sample
from tiepoint.vision.pyramid import Pyramid

_RADIUS = 12  # patch pixels
_TRIED = 60  # pairs
_ALIKE, _AS_GOOD = 0.2, 0.03  # correlations
_SHOWS = 0.25  # partial correlation; real relief reaches 0.2, along its outlines


class SecondLook:
    """Wide patches around some pairs (a, b), under their own `linear` maps and under `flat`."""

    def __init__(
        self, pair: ImagePair, flat: Transform, a: Floats, b: Floats, linear: Floats, step: float
    ) -> None:
        a, b, linear = (each[:: 1 + len(a) // _TRIED] for each in (a, b, linear))
        axes, second = patch_axes(linear, step), _painted(pair.b)
        in_a = _directions(_painted(pair.a), a, axes)
        own = _directions(second, b, linear @ axes)
        on_flat = _directions(second, flat(a), flat.jacobian(a) @ axes)
        self._own, self._flat = np.vecdot(in_a, own), np.vecdot(in_a, on_flat)
        self._between = np.vecdot(own, on_flat)

    @property
    def flat_does_as_well(self) -> bool:
        return bool(np.mean(abs(self._flat) > np.maximum(abs(self._own) - _AS_GOOD, _ALIKE)) > 0.5)

    @property
    def flat_shows_through(self) -> bool:
        """Whether it does as well, or explains what their own maps leave of the patches."""
        left = np.sqrt((1 - self._own**2) * (1 - self._between**2) + 1e-6)
        partial = (self._flat - self._own * self._between) / left * np.sign(self._own)
        return self.flat_does_as_well or bool(np.median(partial) > _SHOWS)


def _painted(image: Pyramid) -> Pyramid:
    """Without its mask, beside which no wide patch would fit."""
    base = image.base
    return image if base.usable.all() else image.with_base(replace(base, usable=base.usable | True))


def _directions(image: Pyramid, centres: Floats, axes: Floats) -> Floats:
    """Unit rows of gradients, in which a bold pixel counts little more than a plain one."""
    slopes = gradients(sample(image, centres, axes, _RADIUS, is_rough=True))
    lengths = np.hypot(slopes[:, :1], slopes[:, 1:])
    slopes /= lengths + np.median(lengths, (2, 3), keepdims=True) / 2 + 1e-6
    rows = slopes.reshape(len(slopes), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6))
