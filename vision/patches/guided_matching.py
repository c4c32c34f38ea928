"""Guided matching: where patches of A are really found in B, near where a map says they are."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.matrices import jacobian, translation
from tiepoint.vision.patches.correlation import correlate, is_corner, peaks, squares
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.working_image import WorkingImage

CANVAS = 280  # side of the largest canvas: room for about 300 patches
ALIKE = 0.55  # a peak of lower ZNCC is neither for nor against a map
RADIUS = 7  # of a patch, in canvas pixels
SEARCH = 6  # how far each way a patch is looked for
_SPACING = 12  # between patches, so that they share too few pixels to repeat each other
_FINEST = 0.7  # pixels; a narrow overlap is enlarged a little, to hold enough patches
_BACKGROUND = 4.0  # blur that is taken away, so that shading does not count as a pattern
_GRAIN = 0.7  # blur that is applied, against noise and aliasing


@dataclass(frozen=True, eq=False)
class PatchMatches:
    """Patches on a canvas that shows both images, the finer one reduced to match the other."""

    to_a: Floats
    to_b: Floats
    """3×3, from the canvas to each image."""
    sought: Floats
    found: Floats
    """n×2 canvas positions of A's patches, and of their best match in B."""
    zncc: Floats
    """The size of each correlation, whatever its sign; 0 where there was no peak."""
    is_negative: Mask


def common_axes(linear: Floats, step_a: float = 1, step_b: float = 1) -> Floats:
    """The finest pixel axes in A (…×2×2, as columns) that enlarge neither image's pixels."""
    _, stretch, directions = np.linalg.svd(linear)
    lengths = np.maximum(step_a, step_b / stretch)
    axes: Floats = np.swapaxes(directions, -1, -2) * lengths[..., None, :]
    return axes


def match_patches(
    a: Pyramid, b: Pyramid, matrix: Floats, region: Floats, side: float
) -> PatchMatches:
    """Look for the patches among the points `region` of A, on a canvas of at most side² pixels."""
    linear = jacobian(matrix, region.mean(0))
    to_a, size = _canvas(linear, region, a.base.step, b.base.step, side)
    to_b = matrix @ to_a
    view_a, view_b = a.render(to_a, size), b.render(to_b, size)
    detail_a, detail_b = band_pass(view_a), band_pass(view_b)
    room = cv2.min(_shrunk(view_a, RADIUS - 2), _shrunk(view_b, RADIUS - 2))
    corners = cv2.goodFeaturesToTrack(detail_a, 0, 1e-3, _SPACING, mask=room, blockSize=7)
    sought = np.empty((0, 2)) if corners is None else corners.reshape(-1, 2).astype(float)
    templates = squares(detail_a, sought - RADIUS, 2 * RADIUS + 1)
    firm = is_corner(templates)
    sought, templates = sought[firm], templates[firm]
    reach = RADIUS + SEARCH
    scores = correlate(templates, squares(detail_b, sought - reach, 2 * reach + 1))
    offsets, zncc, _ = peaks(np.abs(scores))
    is_negative = scores.max((1, 2)) < zncc
    return PatchMatches(to_a, to_b, sought, sought + offsets, zncc, is_negative)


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


def band_pass(view: WorkingImage) -> Floats:
    fine, coarse = (cv2.GaussianBlur(view.grey, (0, 0), blur) for blur in (_GRAIN, _BACKGROUND))
    return np.asarray(fine - coarse)


def _shrunk(view: WorkingImage, by: int) -> Pixels:
    pad = RADIUS + SEARCH
    inner = np.zeros(view.usable.shape, np.uint8)
    kernel = np.ones((2 * by + 1,) * 2, np.uint8)
    inner[pad:-pad, pad:-pad] = cv2.erode(view.usable.view(np.uint8), kernel)[pad:-pad, pad:-pad]
    return inner
