"""The fine displacements that are left under an elastic map, as a dense optical flow.

In neighbouring sections each vessel and wall lies a few pixels off on its own. No pair predicts
that from its neighbours, but an outline that is carried across should follow it. The flow is the
soft maximum of a small cost volume, pulled ever harder towards its own smoothed value.
"""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Elastic, Field
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.blocks.comparison import correlations, with_shading
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.orientation import OrientationField

_SIDES = (200, 384, 512)  # of the canvases
_ROUNDS = 2
_CELL = 4  # canvas pixels
_REACH = 3
_SMOOTHING = 1.0  # cells
_PULLS = (0.06, 0.2, 0.6, 2)  # log odds for each squared canvas pixel from the smoothed flow
_SHARPNESS = 1.0
_EDGES_AGREE = 0.45  # times as well as the shading, across sensors; across sections, far less
_FUNCTIONS = 5000  # which follow waves down to a twentieth of the overlap


def fine_field(pair: ImagePair, transform: Elastic) -> Field | None:
    """None unless the images share their shapes but not their edges, which lie apart then."""
    overlap = pair.footprints[0].overlap(pair.footprints[1], transform)
    low, extent = overlap.min(0), np.ptp(overlap, axis=0)
    finest = max(1, 1 / transform.flat.scale_at(overlap.mean(0)))
    flow: Pixels = np.zeros((1, 1, 2), np.float32)  # in A's pixels
    for side in _SIDES:
        cells = np.ceil(extent / max(math.sqrt(extent.prod()) / side, finest) / _CELL).astype(int)
        pixel, size = extent / cells / _CELL, (2 * _CELL * cells).tolist()
        to_a = Projective(affine(np.diag(pixel / 2), low + pixel / 4))
        a, b = pair.a.render(to_a, size), pair.b.render(to_a.then(transform), size)
        field_a = OrientationField(a.grey, a.usable[::2, ::2].copy())
        places = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size)))
        for _ in range(_ROUNDS):
            pair.progress("Following the deformation")
            flow = cv2.resize(flow, cells.tolist())
            moved = places + cv2.resize(flow * (2 / pixel).astype(np.float32), size)
            grey = cv2.remap(b.grey, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            usable = cv2.remap(b.usable.view(np.uint8), moved[::2, ::2], None, cv2.INTER_NEAREST)
            field_b = OrientationField(grey, usable.view(bool))
            if not flow.any() and not _edges_lie_apart(field_a, field_b):
                return None
            flow += _smooth_maximum(_cost_volume(field_a, field_b)) * pixel.astype(np.float32)
    at = low + (np.indices(flow.shape[:2])[::-1].reshape(2, -1).T + 0.5) * extent / cells
    moves = transform(at + flow.reshape(-1, 2)) - transform(at)
    basis = SineBasis.around(overlap, min(_FUNCTIONS, len(at)))
    return Field(basis, basis.projected(at, moves, float((extent / cells).prod())))


def _edges_lie_apart(a: OrientationField, b: OrientationField) -> bool:
    edges = correlations(a.orientation, b.orientation)[0].mean()
    return bool(edges < _EDGES_AGREE * np.abs(correlations(a.shading, b.shading)[0]).mean())


def _cost_volume(a: OrientationField, b: OrientationField) -> Floats:
    """Shifts in y × shifts in x × rows × columns: each cell's correlation, around its own mean."""
    x, y = with_shading((a.orientation, b.orientation), (a.shading, b.shading))
    height, width = x.shape[:2]
    y, cells = np.pad(y, [(_REACH,) * 2, (_REACH,) * 2, (0, 0)]), (width // _CELL, height // _CELL)
    shifts = range(2 * _REACH + 1)
    products = (x * y[i : i + height, j : j + width] for i in shifts for j in shifts)
    sums = [
        cv2.resize(each, cells, interpolation=cv2.INTER_AREA) @ np.ones(4, np.float32)
        for each in products
    ]
    volume = np.reshape(sums, (len(shifts), len(shifts), *cells[::-1]))
    return np.asarray(volume - volume.mean((0, 1)))


def _smooth_maximum(volume: Floats) -> Floats:
    """rows×columns×2 shifts. Cells that show nothing take their neighbours', or else none."""
    weights = np.minimum(volume.var((0, 1)) / (volume.var() + 1e-20), 1)
    totals = _blurred(weights, _SMOOTHING) + 0.05 * weights.mean() + 1e-20
    pooled = np.array([[_blurred(each, _SMOOTHING / 2) for each in row] for row in volume])
    odds = np.exp(np.minimum(_SHARPNESS * pooled / (pooled.std() + 1e-20), 30))
    shifts = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
    flow = np.zeros((2, *weights.shape), np.float32)
    for pull in _PULLS:
        across, down = np.exp(-np.minimum(pull * (shifts[:, None, None] - flow[:, None]) ** 2, 25))
        posterior = odds * across * down[:, None]
        means = (np.tensordot(shifts, posterior.sum(axis), 1) for axis in (0, 1))
        share = weights / posterior.sum((0, 1))
        flow = np.array([_blurred(share * mean, _SMOOTHING) / totals for mean in means])
    return np.dstack(list(flow))


def _blurred(layer: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(layer, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT))
