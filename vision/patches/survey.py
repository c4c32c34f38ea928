"""Where patches of A are really found in B, near where a map says they are."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import apply, jacobian, translation
from tiepoint.vision.patches.correlation import correlate, is_corner, peaks
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.working_image import WorkingImage

RADIUS = 7  # of a patch, in canvas pixels
SEARCH = 6  # how far each way a patch is looked for
_SPACING = 12  # between patches, so that they share too few pixels to repeat each other
_FINEST = 0.7  # pixels; a narrow overlap is enlarged a little, to hold enough patches
_BACKGROUND = 4.0  # blur that is taken away, so that shading does not count as a pattern
_GRAIN = 0.7  # blur that is applied, against noise and aliasing


@dataclass(frozen=True, eq=False)
class Survey:
    """Patches on a canvas that shows both images, the finer one reduced to match the other."""

    to_a: Floats
    to_b: Floats
    """3×3, from the canvas to each image."""
    detail_a: Floats
    detail_b: Floats
    """The images on the canvas, without their shading."""
    sought: Floats
    found: Floats
    """n×2 canvas positions of A's patches, and of their best likeness in B."""
    likeness: Floats
    """The size of each correlation, whatever its sign; 0 where there was no peak."""


def common_axes(linear: Floats, step_a: float = 1, step_b: float = 1) -> Floats:
    """The finest pixel axes in A (…×2×2, as columns) that enlarge neither image's pixels."""
    _, stretch, directions = np.linalg.svd(linear)
    lengths = np.maximum(step_a, step_b / stretch)
    axes: Floats = np.swapaxes(directions, -1, -2) * lengths[..., None, :]
    return axes


def survey(a: Pyramid, b: Pyramid, matrix: Floats, region: Floats, side: float) -> Survey:
    """Look for the patches among the points `region` of A, on a canvas of at most side² pixels."""
    linear = jacobian(matrix, region.mean(0))
    to_a, size = _canvas(linear, region, a.base.step, b.base.step, side)
    to_b = matrix @ to_a
    view_a, view_b = a.render(to_a, size), b.render(to_b, size)
    detail_a, detail_b = _detail(view_a), _detail(view_b)
    room = cv2.min(_shrunk(view_a, RADIUS - 2), _shrunk(view_b, RADIUS - 2))
    corners = cv2.goodFeaturesToTrack(detail_a, 0, 1e-3, _SPACING, mask=room, blockSize=7)
    sought = np.empty((0, 2)) if corners is None else corners.reshape(-1, 2).astype(float)
    templates = cut(detail_a, sought, RADIUS)
    firm = is_corner(templates)
    sought, templates = sought[firm], templates[firm]
    scores = correlate(templates, cut(detail_b, sought, RADIUS + SEARCH))
    offsets, likeness, _ = peaks(np.abs(scores))
    return Survey(to_a, to_b, detail_a, detail_b, sought, sought + offsets, likeness)


def _canvas(
    linear: Floats, region: Floats, step_a: float, step_b: float, side: float
) -> tuple[Floats, tuple[int, int]]:
    axes = common_axes(linear, _FINEST * step_a, _FINEST * step_b)
    finest = np.linalg.norm(axes, axis=0)
    directions = axes / finest
    if finest.max() < 1.2 * finest.min():  # any direction will do, and this wastes no corners
        directions, finest = np.eye(2), np.full(2, finest.max())
    extent = np.ptp(region @ directions, axis=0)
    # Coarsen the finer axis first: a squeezed one has no pixels to spare.
    area = extent.prod() / side**2
    steps = np.maximum(finest, min(math.sqrt(area), area / finest.max()))
    steps = np.maximum(steps, np.sqrt(area / steps.prod()) * steps)
    to_a, (width, height) = framing(directions * steps, region)
    pad = RADIUS + SEARCH
    return to_a @ translation(np.full(2, -pad)), (width + 2 * pad, height + 2 * pad)


def _detail(view: WorkingImage) -> Floats:
    fine, coarse = (cv2.GaussianBlur(view.grey, (0, 0), blur) for blur in (_GRAIN, _BACKGROUND))
    return np.asarray(fine - coarse)


def _shrunk(view: WorkingImage, by: int) -> Pixels:
    pad = RADIUS + SEARCH
    inner = np.zeros(view.usable.shape, np.uint8)
    kernel = np.ones((2 * by + 1,) * 2, np.uint8)
    inner[pad:-pad, pad:-pad] = cv2.erode(view.usable.view(np.uint8), kernel)[pad:-pad, pad:-pad]
    return inner


def cut(image: Floats, centres: Floats, radius: int) -> Floats:
    x, y = centres.astype(int).T - radius
    return np.asarray(sliding_window_view(image, (2 * radius + 1,) * 2)[y, x])


def overlap(a: Pyramid, b: Pyramid, matrix: Floats, near: Floats) -> Floats:
    """Points of A, spread over the part that B shows too, on the side of the horizon of `near`."""
    grid = np.mgrid[0:1:24j, 0:1:24j].reshape(2, -1).T
    facing = matrix * np.sign(matrix[2] @ [*near, 1])
    back = np.linalg.inv(facing)
    in_b = grid * (b.size - 1)
    in_b = in_b[in_b @ back[2, :2] + back[2, 2] > 0]
    points = np.concatenate([grid * (a.size - 1), apply(back, in_b)])
    points = points[points @ facing[2, :2] + facing[2, 2] > 0]
    return np.asarray(points[a.shows(points) & b.shows(apply(matrix, points))])
