"""What only the full-size pixels can tell about a spot: its exact centre, and if it is a defect."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.image import Plane
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.patches.sampling import sample_plane
from tiepoint.vision.spots.detection import STAGE, Spots
from tiepoint.vision.working_image import origin_of, to_grey

_SHARPEST_STAR = 0.2  # its neighbours' share of its peak; light through a lens always spreads
_BLUR = 1.5  # a spot's size in the pixels of its patch
_RADIUS = 11
_DRIFT = 3
_AT_A_TIME = 500
_DILUTED = 16  # in a mean over a wider square, as of a slide, one pixel no longer shows
_TILE = 1024  # spots this close share one read


def is_hot_pixel(plane: Plane, spots: Spots, polarity: int, step: float) -> Mask:
    """Whether each spot, found on pixels of size `step`, is one lone pixel of the plane."""
    hot = (spots.sizes <= 1.5 * step) & (step <= _DILUTED)
    if not hot.any():
        return hot
    span = np.arange(-int(step) - 2, int(step) + 3)
    x, y = (spots.points[hot].round().astype(int) + span[:, None, None]).T
    x, y = x.clip(0, plane.size[0] - 1), y.clip(0, plane.size[1] - 1)
    pixels = np.empty((len(x), len(span), len(span), *plane.pixels.shape[2:]), plane.pixels.dtype)
    tiles = y[:, 0] // _TILE * plane.size[0] + x[:, 0] // _TILE
    for near in (tiles == tile for tile in np.unique(tiles)):
        left, top = x[near].min(), y[near].min()
        window, _ = plane.read(0, (left, top, x[near].max() + 1, y[near].max() + 1))
        pixels[near] = window[y[near][:, :, None] - top, x[near][:, None] - left]
    grey = np.nan_to_num(to_grey(np.concatenate(pixels), origin_of(plane)), posinf=0, neginf=0)
    windows = polarity * grey.reshape(len(x), -1).astype(float)
    windows -= np.median(windows, axis=1, keepdims=True)
    inner = np.arange(len(span) ** 2).reshape(len(span), -1)[1:-1, 1:-1].ravel()
    top = inner[windows[:, inner].argmax(1)]
    cross = np.take_along_axis(windows, top[:, None] + [0, -1, 1, -len(span), len(span)], axis=1)
    hot[hot] = cross[:, 1:].mean(1) < _SHARPEST_STAR * cross[:, 0]
    return hot


def centred(plane: Plane, spots: Spots, polarity: int, progress: Progress = silent) -> Floats:
    """The spots' centres, measured again on the full-size pixels."""
    centres = spots.points.copy()
    for size in np.unique(spots.sizes):
        step = max(1.0, size / _BLUR)
        same = np.flatnonzero(spots.sizes == size)
        for rows in np.array_split(same, 1 + len(same) // _AT_A_TIME):
            progress(STAGE)
            axes = np.broadcast_to(step * np.eye(2), (len(rows), 2, 2))
            patches = sample_plane(plane, centres[rows], axes, _RADIUS)
            inner, outer = (_blurring(n * size / step) for n in (1, 2))
            response = inner @ patches @ inner.T - outer @ patches @ outer.T
            offsets, heights, _ = peaks(polarity * response)
            centres[rows] += step * offsets * (heights > 0)[:, None]
    return centres


def _blurring(blur: float) -> Floats:
    """The matrix that takes a patch's rows to its blurred middle rows."""
    kernel = cv2.getGaussianKernel(2 * (_RADIUS - _DRIFT) + 1, blur).ravel()
    return np.array([np.pad(kernel, (left, 2 * _DRIFT - left)) for left in range(2 * _DRIFT + 1)])
