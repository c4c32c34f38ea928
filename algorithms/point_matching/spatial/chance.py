"""How close an unrelated point would come in space, where sets seldom fill a volume evenly."""

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, Indices
from tiepoint.algorithms.point_matching.cloud import CLOSE, Cloud, squared

_RING = (10, 17)  # points: fewer in a small set, where a wide ring would follow no one curve
_SEMI_AXIS = 5.0  # of an evenly filled ellipsoid: squared, in variances
_BY_CHANCE = 0.5  # share of a ring's thickness that a curve may explain even in a volume
_TELLING = 0.3
ALL_BUT_SURE = 0.999
_FLATTENED = 0.3  # by which that understates the density of a disc or a line


def expected_in_space(b: Cloud, partners: Indices, squares: Floats) -> Floats:
    """How many points of an unrelated B would lie within each residual, on the sternest view.

    A point's neighbours fill an ellipsoid, and a residual that is wider than one of its axes cannot
    miss along it. That allows for sheets and strings, and for the rim of a volume.
    """
    rings = b.rings(partners, int(np.clip(len(b) // 5, *_RING))).T
    offsets = b.offsets(rings, rings[:1]).astype(float)
    close = min(CLOSE, len(rings) - 1)
    reach = squared(offsets[:, close]) + 1e-30
    # Rounded coordinates coincide exactly as often as a voxel holds a point.
    squares = np.maximum(squares, b.pixel_area * BALL[3] ** (-2 / 3) + 1e-9 * reach)
    widths = _SEMI_AXIS * _unbent_variances(offsets.T) + squares[:, None]
    flatness = np.minimum(squares * (1 / widths).sum(1), 1)
    in_ellipsoid = np.sqrt(squares**3 / widths.prod(1)) * (1 + _FLATTENED * flatness)
    in_ellipsoid *= len(rings) - 2
    in_ball = BALL[3] * b.per_volume(b.density(partners) * squares)
    in_layer = b.grain.in_layers * close * squares / reach
    in_row = without_gaps(b.grain.in_rows * close * np.sqrt(squares / reach))
    expected = np.max([in_ellipsoid, in_ball, in_layer], 0)
    # Points that keep their distance, as nuclei do, leave fewer gaps to miss in.
    stands_alone = 4 * squares < squared(offsets[:, 1])
    expected = np.maximum(np.where(stands_alone, without_gaps(expected), expected), in_row)
    # Near certainty, a slight error of this model would add up to evidence over many points.
    return np.asarray(np.where(expected < _TELLING, expected, np.inf))


def without_gaps(expected: Floats) -> Floats:
    """The mean of a Poisson process that is hit as often as evenly spaced points are."""
    return np.asarray(-np.log1p(-np.minimum(expected, ALL_BUT_SURE)))


def _unbent_variances(rings: Floats) -> Floats:
    """Of each ring (n×k×3) along its own axes, less the curve of a shell or of a fibre."""
    centred = rings - rings.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.mT @ centred / rings.shape[1])
    variances = np.maximum(variances, 1e-12 * variances[:, -1:] + 1e-100)
    w, v, u = np.moveaxis(centred @ axes / np.sqrt(variances[:, None]), -1, 0)
    for axis, across, curves in ((0, w, [u * u, u * v, v * v, u, v]), (1, v, [u * u, u])):
        design = np.stack(curves, 1)
        design -= design.mean(2, keepdims=True)
        joint = design @ across[..., None]
        fit = np.linalg.solve(design @ design.mT + 1e-6 * np.eye(len(curves)), joint)
        explained = (fit * joint).sum((1, 2)) / rings.shape[1]
        variances[:, axis] *= np.clip((1 - explained) / (1 - _BY_CHANCE), 0, 1)
    return np.asarray(variances)
