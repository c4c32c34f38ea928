"""The route for different sensors and stains: correlate orientation fields in every pose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels, rms_length
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.orientation import resample
from tiepoint.vision.overlap import Footprint

_SMALLEST_SIDE = 48  # pixels; smaller images hold too few blocks
_STEPS_PER_OCTAVE = 6
_SAME_MAP = 0.05  # share of the smaller image's side; verifying either map would lead to the other
_ANCHORS = 50
_SIDE = (
    44  # of the smaller image, in pixels; finer fields would need finer steps of rotation and scale
)
_ROTATIONS = 15  # in a quarter circle
_POOLING = 4
_PADDING = 15  # pixels; what wraps round the canvas at larger shifts only adds some noise
_LARGEST_CANVAS = 192  # bounds the work where one image is much the larger
_LARGEST_STATED_CANVAS = 768
_STATED_MAPS = 3
_PEAK_RADIUS = 3  # pixels; also how far a rough pair may be off
_BEST_POSES = 6
_PEAKS_PER_POSE = 2


class StructureRoute:
    def __init__(self, pair: ImagePair) -> None:
        self._pair = pair
        self._scanned: set[int] = set()
        self._waiting: list[Hypothesis] = []
        self._proposed: list[Hypothesis] = []

    def propose(self, reach: int) -> Iterator[Hypothesis]:
        """The best new maps, within `reach` steps of equal pixel sizes or equal fields of view."""
        a, b = self._pair.footprints
        same_view = round(_STEPS_PER_OCTAVE * math.log2(b.side / a.side))
        steps = set(range(-reach, reach + 1))
        steps |= {same_view + step for step in steps if abs(step) <= _STEPS_PER_OCTAVE // 2}
        scales = [2 ** (step / _STEPS_PER_OCTAVE) for step in sorted(steps - self._scanned)]
        self._scanned |= steps
        return self._best_with(scales, _LARGEST_CANVAS)

    def around(self, scale: float) -> Iterator[Hypothesis]:
        """The best maps that enlarge A about so much."""
        scales = [scale * 2 ** (step / _STEPS_PER_OCTAVE) for step in (-0.6, 0, 0.6)]
        return self._best_with(scales, _LARGEST_CANVAS)

    def at_stated_scale(self) -> Iterator[Hypothesis]:
        """Few scales leave time for a small part of a wide view. A specimen may have shrunk."""
        if not (stated := self._pair.stated_scale):
            return
        self._waiting.clear()
        for steps in (0,), (-0.6, 0.6):
            scales = [stated * 2 ** (step / _STEPS_PER_OCTAVE) for step in steps]
            yield from islice(self._best_with(scales, _LARGEST_STATED_CANVAS), _STATED_MAPS)

    def _best_with(self, scales: list[float], canvas: int) -> Iterator[Hypothesis]:
        (a, b), known = self._pair.footprints, self._pair.options.known_pairs
        if any(each.side < _SMALLEST_SIDE * each.image.base.step for each in (a, b)):
            return
        hands, anchor = (
            (1, -1) if self._pair.options.mirror else (1,),
            known.mean(0) if len(known) else None,
        )
        for scale in scales:
            self._pair.progress("Searching by structure")
            self._waiting += _scan(a, b, scale, anchor, hands, canvas)
        self._waiting.sort(key=attrgetter("merit"))
        while self._waiting:
            best = self._waiting.pop()
            gaps = (rms_length(best.pairs[:, 2:] - each.pairs[:, 2:]) for each in self._proposed)
            if min(gaps, default=np.inf) > _SAME_MAP * min(
                b.side, a.side * Projective(best.matrix).scale_at(a.centre)
            ):
                self._proposed.append(best)
                yield best


def _scan(
    a: Footprint,
    b: Footprint,
    scale: float,
    anchor: Floats | None,
    hands: tuple[int, ...],
    canvas: int,
) -> list[Hypothesis]:
    """The likeliest maps that enlarge A by `scale`; none if the sizes are then too unequal.

    Their merit is how far the correlation stands above the best of other poses. `anchor` is a
    rough pair (xa, ya, xb, yb) that they must fit.
    """
    smaller, larger = sorted([a.side * scale, b.side])
    step = smaller / _SIDE
    longest = max(a.length * scale / step, b.length / step, larger / step + _PADDING)
    if longest > canvas:
        return []
    size = 16 * math.ceil(longest / 16)  # such sizes transform fastest
    # Eight poses of B spare seven eighths of the transforms of A.
    poses_a = [(rotation * np.pi / 2 / _ROTATIONS, 1) for rotation in range(_ROTATIONS)]
    poses_b = [(rotation * np.pi / 2, handedness) for rotation in range(4) for handedness in hands]
    views_a, views_b = _views(a, step / scale, poses_a, size), _views(b, step, poses_b, size)
    poses = [(view_a, view_b) for view_a in views_a for view_b in views_b]
    heights = np.array([_correlate(*pose, anchor)[0].max() for pose in poses])
    low, typical, high = np.percentile(heights, [16, 50, 84])
    if high == low:
        return []
    anchors = a.samples[:: 1 + len(a.samples) // _ANCHORS]
    return [
        Hypothesis(
            "structure",
            matrix,
            np.hstack([anchors, apply(matrix, anchors)]),
            (height - typical) / (high - low),
        )
        for best in np.argsort(-heights, kind="stable")[:_BEST_POSES].tolist()
        for matrix, height in _peaks(poses[best][0], poses[best][1], anchor)
    ]


@dataclass(frozen=True, eq=False)
class _View:
    """A orientation field, turned, in the middle of a square canvas."""

    spectrum: Pixels
    from_full: Floats


def _views(
    footprint: Footprint, step: float, poses: list[tuple[float, int]], size: int
) -> list[_View]:
    """A view for each rotation and handedness, which is -1 for a mirror."""
    first, last = footprint.bounds[0] + step / 2, footprint.bounds[1]
    to_full = affine(step * np.eye(2), first)
    width, height = ((last - first) // step + 1).astype(int).tolist()
    parts = cv2.split(
        resample(footprint.image, Projective(to_full), (width, height), _POOLING).orientation
    )
    views = []
    for rotation, handedness in poses:
        linear = _rotation(rotation) * [1, handedness] / step
        from_full = affine(linear, size / 2 - linear @ footprint.centre)
        warp = (from_full @ to_full)[:2]
        # OpenCV warps two single channels faster than one double.
        moved = cv2.merge([cv2.warpAffine(part, warp, (size, size)) for part in parts])
        turned = cv2.transform(moved, _rotation(2 * rotation) * [1, handedness])
        views.append(_View(cv2.dft(turned), from_full))
    return views


def _rotation(angle: float) -> Floats:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _correlate(a: _View, b: _View, anchor: Floats | None) -> tuple[Pixels, list[float]]:
    """The correlation by shift, modulo the canvas's size, and the shift that is expected."""
    surface = cv2.extractChannel(
        cv2.idft(cv2.mulSpectrums(b.spectrum, a.spectrum, 0, conjB=True)), 0
    )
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
