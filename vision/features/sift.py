"""SIFT keypoints with their frames and descriptors, in the coordinates of the full-size image."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import apply, jacobian, translation
from tiepoint.vision.rows import Rows
from tiepoint.vision.working_image import WorkingImage

_TILE = 720  # the longest side given to one call, which cannot be cancelled
_TILE_MARGIN = 40
_SMALLEST_SIDE = 8
_CONTRAST = 0.02  # half OpenCV's default: dim images keep keypoints, and the limit trims the rest


@dataclass(frozen=True, eq=False)
class Features(Rows):
    points: Floats
    frames: Floats
    """n×2×2: each keypoint's axes, as columns, the first along its dominant gradient."""
    descriptors: Floats
    """n×128 RootSIFT, of unit length."""
    strength: Floats

    def strongest(self, count: int | None) -> "Features":
        return self.take(np.argsort(-self.strength, kind="stable")[:count])

    def forms(self) -> list["Features"]:
        """As they are, mirrored, in negative, and both."""
        mirrored = self.mirrored()
        return [self, mirrored, self.negative(), mirrored.negative()]

    def mirrored(self) -> "Features":
        """What the mirror image would give, with the mirror held in the frames."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return Features(self.points, self.frames * [1, -1], cells.reshape(-1, 128), self.strength)

    def negative(self) -> "Features":
        """What the negative would give: each gradient, and so each frame, turns half round."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, ::-1]
        return Features(self.points, -self.frames, cells.reshape(-1, 128), self.strength)


NO_FEATURES = Features(
    np.empty((0, 2)), np.empty((0, 2, 2)), np.empty((0, 128), np.float32), np.empty(0)
)


def tiles(image: WorkingImage) -> Iterator[WorkingImage]:
    """Overlapping pieces of the image, each usable only where no other is."""
    for rows, columns in product(*map(_spans, image.grey.shape)):
        top, left = (max(0, span.start - _TILE_MARGIN) for span in (rows, columns))
        window = np.s_[top : rows.stop + _TILE_MARGIN, left : columns.stop + _TILE_MARGIN]
        own = np.zeros(image.grey[window].shape, bool)
        core = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        own[core] = image.usable[rows, columns]
        to_full = image.to_full @ translation(np.array([left, top], float))
        yield WorkingImage(image.grey[window], own, to_full)


def _spans(length: int) -> list[slice]:
    size = -(-length // -(-length // _TILE))
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def detect(image: WorkingImage, limit: int) -> Features:
    """About the `limit` strongest keypoints on the usable part of a small image."""
    if min(image.grey.shape) < _SMALLEST_SIDE or not image.usable.any():
        return NO_FEATURES
    sift = cv2.SIFT.create(limit, contrastThreshold=_CONTRAST, enable_precise_upscale=True)
    keypoints, histograms = sift.detectAndCompute(_bytes(image), image.usable.view(np.uint8))
    if not keypoints:
        return NO_FEATURES
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints])
    # OpenCV's threads find keypoints in any order.
    order = np.lexsort(table.T)
    table, descriptors = table[order], _root(np.asarray(histograms, np.float32)[order])
    x_axis = table[:, 2] * np.exp(1j * np.radians(table[:, 3]))
    frames = np.stack([x_axis.real, -x_axis.imag, x_axis.imag, x_axis.real], 1).reshape(-1, 2, 2)
    frames = jacobian(image.to_full, np.zeros(2)) @ frames
    return Features(apply(image.to_full, table[:, :2]), frames, descriptors, table[:, 4])


def oriented_descriptors(image: WorkingImage, points: Floats, size: float) -> Floats:
    """Descriptors at given points of the plane, of one size, along the gradient there."""
    at = apply(np.linalg.inv(image.to_full), points)
    if not len(at) or min(image.grey.shape) < _SMALLEST_SIDE:
        return np.zeros((len(at), 128), np.float32)
    smooth = cv2.GaussianBlur(image.grey, (0, 0), size)
    x, y = at.round().clip(0, np.array(smooth.shape[::-1]) - 1).astype(int).T
    down, across = (slope[y, x] for slope in np.gradient(smooth))
    table = np.column_stack(
        [at, np.full(len(at), size), np.degrees(np.arctan2(down, across)) % 360]
    )
    keypoints = [cv2.KeyPoint(*row) for row in table.tolist()]
    return _root(np.asarray(cv2.SIFT.create().compute(_bytes(image), keypoints)[1]))


def _bytes(image: WorkingImage) -> Pixels:
    return cv2.convertScaleAbs(np.maximum(image.grey, 0), alpha=255)


def _root(histograms: Floats) -> Floats:
    roots: Floats = np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))
    return roots
