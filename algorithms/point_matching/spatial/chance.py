"""How close an unrelated point would come in space, where sets seldom fill a volume evenly."""

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, Indices
from tiepoint.algorithms.point_matching.cloud import CLOSE, Cloud, squared
from tiepoint.algorithms.point_matching.spatial.seeds import inverse, moments

_RING = 17
_SEMI_AXIS = 5.0  # of an evenly filled ellipsoid: squared, in variances
_FLATTENED = 0.3  # by which that understates the density of a disc or a line


def expected_in_space(b: Cloud, partners: Indices, squares: Floats) -> Floats:
    """How many points of an unrelated B would lie within each residual, on the sternest view.

    A point's neighbours fill an ellipsoid, and a residual that is wider than one of its axes cannot
    miss along it. That allows for sheets and strings, and for the rim of a volume.
    """
    rings = b.rings(partners, _RING).T
    offsets = b.offsets(rings, rings[:1]).astype(float)
    close = min(CLOSE, len(rings) - 1)
    reach = squared(offsets[:, close]) + 1e-30
    # Rounded coordinates coincide exactly as often as a voxel holds a point.
    squares = np.maximum(squares, b.pixel_area * BALL[3] ** (-2 / 3) + 1e-9 * reach)
    offsets -= offsets.mean(1, keepdims=True)
    shape = moments(offsets, offsets) * (_SEMI_AXIS / len(rings)) + np.eye(3)[..., None] * squares
    precision, volumes = inverse(shape)
    flatness = np.minimum(squares * np.trace(precision), 1)
    in_ellipsoid = (len(rings) - 2) * np.sqrt(squares**3 / volumes) * (1 + _FLATTENED * flatness)
    in_ball = BALL[3] * b.per_volume(b.density(partners) * squares)
    in_layer = b.grain.in_layers * close * squares / reach
    in_row = -np.log1p(-np.minimum(b.grain.in_rows * close * np.sqrt(squares / reach), 0.999))
    return np.asarray(np.max([in_ellipsoid, in_ball, in_layer, in_row], 0))
