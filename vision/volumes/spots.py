"""Beads and nuclei in a z-stack, to a fraction of a voxel.

The stack's spots are taken to be of about one size, which is measured first. Each slice is then
filtered by a difference of Gaussians of that size, and only as many are held as the blur along z
needs.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.image import Plane
from tiepoint.vision.spots.detection import STAGE, detect_spots
from tiepoint.vision.working_image import working_image

_MEASURED = 40  # of the strongest spots, which tell the size of all
_USUAL_BLUR = 1.5  # pixels; a slice with larger spots is reduced
_SURROUND = 2.5  # times the blur
_LEAST_Z_BLUR = 0.6
_SIGNIFICANT = 5.5  # noise levels
_FAINTEST = 0.05  # of a strong spot, for stacks that have no noise
_LEAST_ROUNDNESS = 0.1  # ratio of curvatures, each in units of the blur along its axis
_MOST_SPOTS = 200_000
_MAD = 1.4826
_AROUND = np.arange(-1, 2)


@dataclass(frozen=True)
class SpotShape:
    polarity: int
    across: float
    """The blur at which the spots stand out most, in pixels."""
    along_z: float


def find_spots(
    stack: Pixels, nodata: float | None, most: int | None, progress: Progress
) -> tuple[Floats, Floats]:
    """Positions (x, y, z) and strengths, the strongest first, in a Z×H×W or Z×H×W×3 stack."""
    slices = _Slices(stack, nodata, progress)
    if (shape := _shape_of(slices)) is None:
        return np.empty((0, 3)), np.empty(0)
    factor = max(int(shape.across / _USUAL_BLUR), 1)
    blurs = np.array([shape.along_z, *[shape.across / factor] * 2])
    # A spot that a face cuts seems to lie farther in than it does.
    margin = max(min(round(shape.along_z), stack.shape[0] // 4), 1)
    found, window = [np.empty((0, 4))], deque[Floats](maxlen=3)
    for z, (response, noise) in enumerate(_responses(slices, shape, factor), -1):
        window.append(response)
        if margin <= z < stack.shape[0] - margin:
            found.append(_peaks(window, _SIGNIFICANT * noise, blurs) + np.array([0, 0, z, 0]))
    spots = np.concatenate(found)
    spots = spots[np.argsort(-spots[:, 3], kind="stable")[: most or _MOST_SPOTS]]
    if len(spots):
        spots = spots[spots[:, 3] > _FAINTEST * np.median(spots[:_MEASURED, 3])]
    spots[:, :2] = (spots[:, :2] + 0.5) * factor - 0.5
    return spots[:, :3], spots[:, 3]


@dataclass(frozen=True, eq=False)
class _Slices:
    """Each in grey, with its gaps filled in. They are read again on each pass."""

    stack: Pixels
    nodata: float | None
    progress: Progress

    def __iter__(self) -> Iterator[Floats]:
        for z in range(self.stack.shape[0]):
            self.progress(STAGE)
            stored = np.asarray(self.stack[z])
            grey = stored.astype(np.float32) if stored.ndim == 2 else stored.mean(2, np.float32)
            if self.nodata is not None:
                grey[grey == self.nodata] = np.nan
            if (self.nodata is not None or stored.dtype.kind == "f") and not (
                known := np.isfinite(grey)
            ).all():
                grey[~known] = np.median(grey[known]) if known.any() else 0
            yield grey


def _shape_of(slices: _Slices) -> SpotShape | None:
    """From the spots of a projection, and from the profiles along z through them."""
    planes = iter(slices)
    highest = next(planes)
    lowest, total = highest.copy(), highest.copy()
    for plane in planes:
        np.maximum(highest, plane, out=highest)
        np.minimum(lowest, plane, out=lowest)
        total += plane
    mean = total / slices.stack.shape[0]
    # Smoothing keeps a few hot voxels from deciding.
    above, below = (cv2.blur(each, (3, 3)).std() for each in (highest - mean, mean - lowest))
    polarity = 1 if above >= below else -1
    # Whatever is in every slice, as dust and hot pixels are, is no spot.
    projection = highest - lowest
    spots = detect_spots(working_image(Plane(projection)), 1).take(slice(_MEASURED))
    if not len(spots):
        return None
    across = float(np.median(spots.sizes))
    steps = np.rint(_AROUND * max(across / 2, 1)).astype(int)
    x, y = (
        (along.round().astype(int)[:, None] + steps).clip(0, side - 1)
        for along, side in zip(spots.points.T, projection.shape[::-1], strict=True)
    )
    profiles = polarity * np.array([p[y[:, :, None], x[:, None]].mean((1, 2)) for p in slices]).T
    widths = [_width_at_half_height(profile) for profile in profiles]
    return SpotShape(polarity, across, max(float(np.median(widths)) / 3, _LEAST_Z_BLUR))


def _width_at_half_height(profile: Floats) -> int:
    is_low = np.r_[True, profile < (profile.max() + np.quantile(profile, 0.1)) / 2, True]
    peak = int(profile.argmax()) + 1
    return int(is_low[peak:].argmax() + is_low[peak::-1].argmax()) - 1


def _responses(slices: _Slices, shape: SpotShape, factor: int) -> Iterator[tuple[Floats, float]]:
    """Each slice's, reduced by the factor, with its noise."""
    blur, reach = shape.across / factor, math.ceil(2.5 * shape.along_z)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / shape.along_z) ** 2)
    weights *= shape.polarity / weights.sum()
    impulse = np.pad(np.ones((1, 1), np.float32), math.ceil(4 * _SURROUND * blur))
    gain = float(np.linalg.norm(_band(impulse, blur)) * np.linalg.norm(weights))

    def filtered(plane: Floats) -> tuple[Floats, float]:
        height, width = (side // factor for side in plane.shape)
        cropped = plane[: height * factor, : width * factor]
        small = cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA)
        # Second differences see the noise alone, however closely the spots are packed.
        white = _spread(np.diff(small[:: 1 + height // 64], 2)) / math.sqrt(6)
        return _band(small, blur), white * gain

    bands, window = map(filtered, slices), deque[tuple[Floats, float]](maxlen=len(weights))
    window.extend([next(bands)] * (reach + 1))
    for band in chain(bands, (window[-1] for _ in repeat(None, reach))):
        window.append(band)
        if len(window) == len(weights):
            response = np.zeros_like(band[0])
            for (each, _), weight in zip(window, weights, strict=True):
                cv2.scaleAdd(each, weight, response, response)
            # Noise that is not white, as after deconvolution, shows in the response itself.
            white = window[reach][1]
            yield response, float(np.clip(_spread(response[::4, ::4]), white, 2 * white))


def _band(plane: Pixels, blur: float) -> Floats:
    inner = cv2.GaussianBlur(plane, (2 * round(3 * blur) + 1,) * 2, blur)
    wider = blur * math.sqrt(_SURROUND**2 - 1)
    return np.asarray(inner - cv2.GaussianBlur(inner, (2 * round(2.5 * wider) + 1,) * 2, wider))


def _spread(values: Pixels) -> float:
    sample = values.ravel()[:: 1 + values.size // 8000]
    return _MAD * float(np.median(np.abs(sample))) if len(sample) else 0.0


def _peaks(window: deque[Floats], threshold: float, blurs: Floats) -> Floats:
    """Rows of x, y, the offset along z and the height, for the middle one of three slices."""
    middle, rim = window[1], math.ceil(2 * blurs[1])
    highest = cv2.dilate(middle, np.ones((3, 3), np.uint8))
    y, x = np.divmod(np.flatnonzero((middle >= highest) & (middle > threshold)), middle.shape[1])
    inside = (y >= rim) & (y < middle.shape[0] - rim) & (x >= rim) & (x < middle.shape[1] - rim)
    y, x = y[inside], x[inside]
    rows, columns = y[:, None, None] + _AROUND[:, None], x[:, None, None] + _AROUND
    cubes = np.stack([each[rows, columns] for each in window], 1).astype(float)
    tops = cubes.reshape(len(cubes), 27).argmax(1) == 13  # of equal ones, the first
    cubes, y, x = cubes[tops], y[tops], x[tops]
    # A Gaussian's logarithm is a quadric, whose top is exact however coarsely it is sampled.
    heights = cubes[:, 1, 1, 1]
    logs = np.log(np.maximum(cubes / heights[:, None, None, None], 0.05))
    slopes = np.gradient(logs, axis=(1, 2, 3))
    gradient = np.stack([each[:, 1, 1, 1] for each in slopes], 1)
    hessian = np.empty((len(cubes), 3, 3))
    for i, j in np.ndindex(3, 3):
        if i == j:
            hessian[:, i, i] = np.diff(logs, 2, i + 1).squeeze(i + 1)[:, 1, 1]
        else:
            hessian[:, i, j] = np.gradient(slopes[i], axis=j + 1)[:, 1, 1, 1]
    flattest, _, steepest = np.linalg.eigvalsh(-hessian * np.outer(blurs, blurs)).T
    is_round = flattest > _LEAST_ROUNDNESS * np.abs(steepest)
    offsets = -np.linalg.solve(hessian[is_round], gradient[is_round, :, None])[..., 0].clip(-1, 1)
    places = offsets[:, ::-1] + np.column_stack([x, y, 0 * x])[is_round]
    return np.column_stack([places, heights[is_round]])
