"""The coarse search: correlate two small direction fields at every turn, mirror and shift."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.structure.cues import correlation, resample
from tiepoint.vision.structure.scene import Scene

_SIDE = 44  # of the smaller image, in pixels; finer fields would need finer steps of turn and scale
_TURNS = 15  # in a quarter circle
_POOLING = 4
_PADDING = 15  # pixels; what wraps round the canvas at larger shifts only adds some noise
_LARGEST_CANVAS = 192  # bounds the work where one image is much the larger
_PEAK_RADIUS = 3  # pixels; also how far a rough pair may be off
_BEST_POSES = 6
_PEAKS_PER_POSE = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    matrix: Floats
    """3×3, from A to B at full size."""
    score: float
    """How far its correlation stands above the best of other poses, in standard deviations."""


def scan(a: Scene, b: Scene, scale: float, anchor: Floats | None) -> list[Candidate]:
    """The likeliest maps that enlarge A by `scale`; none if the sizes are then too unequal.

    `anchor` is a rough pair (xa, ya, xb, yb) that they must fit.
    """
    smaller, larger = sorted([a.side * scale, b.side])
    step = smaller / _SIDE
    longest = max(a.length * scale / step, b.length / step, larger / step + _PADDING)
    if longest > _LARGEST_CANVAS:
        return []
    size = 16 * math.ceil(longest / 16)  # such sizes transform fastest
    # Eight poses of B spare seven eighths of the transforms of A.
    poses_a = [(turn * np.pi / 2 / _TURNS, 1) for turn in range(_TURNS)]
    poses_b = [(turn * np.pi / 2, hand) for turn in range(4) for hand in (1, -1)]
    views_a, views_b = _views(a, step / scale, poses_a, size), _views(b, step, poses_b, size)
    poses = [(view_a, view_b) for view_a in views_a for view_b in views_b]
    heights = np.array([_correlate(*pose, anchor)[0].max() for pose in poses])
    low, typical, high = np.percentile(heights, [16, 50, 84])
    if high == low:
        return []
    return [
        Candidate(matrix, (height - typical) / (high - low) * 2)
        for best in np.argsort(-heights, kind="stable")[:_BEST_POSES].tolist()
        for matrix, height in _peaks(poses[best][0], poses[best][1], anchor)
    ]


@dataclass(frozen=True, eq=False)
class _View:
    """A direction field, turned, in the middle of a square canvas."""

    spectrum: Pixels
    from_full: Floats


def _views(scene: Scene, step: float, poses: list[tuple[float, int]], size: int) -> list[_View]:
    """A view for each turn and hand, which is -1 for a mirror."""
    first = scene.samples.min(0) - scene.sample_step / 2 + step / 2
    last = scene.samples.max(0) + scene.sample_step / 2
    to_full = affine(step * np.eye(2), first)
    width, height = ((last - first) // step + 1).astype(int).tolist()
    parts = cv2.split(resample(scene.image, to_full, (width, height), _POOLING).directions)
    views = []
    for turn, hand in poses:
        linear = _rotation(turn) * [1, hand] / step
        from_full = affine(linear, size / 2 - linear @ scene.centre)
        warp = (from_full @ to_full)[:2]
        # OpenCV warps two single channels faster than one double.
        moved = cv2.merge([cv2.warpAffine(part, warp, (size, size)) for part in parts])
        turned = cv2.transform(moved, _rotation(2 * turn) * [1, hand])
        views.append(_View(cv2.dft(turned), from_full))
    return views


def _rotation(angle: float) -> Floats:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _correlate(a: _View, b: _View, anchor: Floats | None) -> tuple[Pixels, list[float]]:
    """The correlation by shift, modulo the canvas's size, and the shift that is expected."""
    surface = correlation(a.spectrum, b.spectrum)
    if anchor is None:
        return surface, [0, 0]
    expected = np.rint(apply(b.from_full, anchor[2:]) - apply(a.from_full, anchor[:2]))
    near = np.arange(-_PEAK_RADIUS, _PEAK_RADIUS + 1)
    columns, rows = (expected[:, None].astype(int) + near) % len(surface)
    allowed = np.zeros_like(surface)
    allowed[np.ix_(rows, columns)] = 1
    return surface * allowed, expected.tolist()


def _peaks(a: _View, b: _View, anchor: Floats | None) -> Iterator[tuple[Floats, float]]:
    surface, expected = _correlate(a, b, anchor)
    first = np.array(expected, int) - len(surface) // 2
    surface = np.roll(surface, -first, (1, 0))
    for _ in range(_PEAKS_PER_POSE if anchor is None else 1):
        _, height, _, at = cv2.minMaxLoc(surface)
        yield np.linalg.solve(b.from_full, translation(first + at) @ a.from_full), height
        cv2.circle(surface, at, _PEAK_RADIUS, 0, cv2.FILLED)
