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
_MANY = 1 / 3  # share of the pairs; real relief reaches a fifth, along its outlines


def fit_it_too(
    pair: ImagePair, flat: Transform, a: Floats, b: Floats, linear: Floats, step: float
) -> bool:
    """Whether many pairs' surroundings match as well under `flat` as under their own local maps."""
    if not len(a):
        return False
    a, b, linear = (each[:: 1 + len(a) // _TRIED] for each in (a, b, linear))
    axes, first, second = patch_axes(linear, step), _painted(pair.a), _painted(pair.b)
    in_a = _directions(first, a, axes)
    own, on_flat = (
        np.abs(np.vecdot(in_a, _directions(second, at, each @ axes)))
        for at, each in ((b, linear), (flat(a), flat.jacobian(a)))
    )
    return bool((on_flat > np.maximum(own - _AS_GOOD, _ALIKE)).mean() > _MANY)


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
