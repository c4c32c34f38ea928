"""A stack as one picture: the brightest voxel along each line of sight through a slab of it."""

import math
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.display.viewpoint import PLANES
from tiepoint.formats.rasters.volume import Volume

_MOST_SAMPLES = 6_000_000  # of a stack that has to be resampled
_SLICES_AT_ONCE = 16


class Section(NamedTuple):
    planes: dict[int | None, Pixels]
    """For each channel. NaN is outside the stack."""
    to_view: Projective
    """From its pixels to the view's coordinates across and down."""


class Cut(NamedTuple):
    """What a section is wanted of. Equal ones give equal sections."""

    volume: Volume
    page: int
    channels: tuple[int | None, ...]
    maps: tuple[Transform, ...]
    """One after the other, they take the stack to the view."""
    box: tuple[float, ...]
    """The view's coordinates of its two opposite corners."""
    steps: tuple[float, ...]
    """The finest that are worth sampling at, across, down and into the screen."""


def section_of(cut: Cut, progress: Progress) -> Section:
    to_view, *others = cut.maps
    matrix = to_view.flat.matrix
    order = tuple(np.abs(matrix[:3, :3]).argmax(1).tolist())
    if not others and order in PLANES.values() and np.count_nonzero(matrix[:3, :3]) == 3:
        return _along_an_axis(cut, to_view.flat, order, progress)
    for following in others:
        to_view = to_view.then(following)
    return _resampled(cut, to_view, progress)


def _along_an_axis(
    cut: Cut, to_view: Projective, order: tuple[int, ...], progress: Progress
) -> Section:
    shape, (across, down, into) = np.array(cut.volume.shape), order
    corners = to_view.inverse(np.reshape(cut.box, (2, 3)))
    low = np.floor(corners[0] + 1 - 1e-6).clip(0, shape - 1).astype(int)
    high = np.maximum(np.floor(corners[1] + 1 - 1e-6).clip(0, shape).astype(int), low + 1)

    def brightest(channel: int | None) -> Pixels:
        stack, parts = cut.volume.stack(cut.page, channel), list[Pixels]()
        for z in range(low[2], high[2]):
            progress("")
            plane = np.asarray(stack[z, low[1] : high[1], low[0] : high[0]])
            if into == 2:
                parts = [np.fmax(parts[0], plane) if parts else plane]
            else:
                parts.append(np.fmax.reduce(plane, 1 - into))
        return parts[0] if into == 2 else np.array(parts)

    linear = to_view.matrix[np.ix_([0, 1], [across, down])]
    planes = {channel: brightest(channel) for channel in cut.channels}
    return Section(planes, Projective(affine(linear, to_view(low)[:2])))


def _resampled(cut: Cut, to_view: Transform, progress: Progress) -> Section:
    from tiepoint.vision.volumes.resampling import VolumeResampler

    (low, high), steps = np.reshape(cut.box, (2, 3)), np.array(cut.steps)
    coarser = max(math.prod((high - low) / steps) / _MOST_SAMPLES, 1) ** (1 / 3)
    size = np.maximum(np.rint((high - low) / (steps * coarser)), 1).astype(int)
    steps = (high - low) / size
    width, height, depth = size.tolist()
    back = Projective(affine(np.diag(steps), low + steps / 2)).then(to_view.inverse)
    resampler = VolumeResampler(back, (width, height, depth), cut.volume.nodata)

    def brightest(channel: int | None) -> Floats:
        if channel is None and cut.volume.is_rgb:
            return np.dstack([brightest(each) for each in range(3)])
        stack = cut.volume.stack(cut.page, channel)
        plane: Floats = np.full((height, width), np.nan, np.float32)
        for first in range(0, depth, _SLICES_AT_ONCE):
            progress("")
            slab = np.full((min(_SLICES_AT_ONCE, depth - first), height, width), np.nan, np.float32)
            resampler.draw(slab, stack, first, nearest=coarser > 1)
            plane = np.fmax(plane, np.fmax.reduce(slab))
        return plane

    planes = {channel: brightest(channel) for channel in cut.channels}
    return Section(planes, Projective(affine(np.diag(steps[:2]), (low + steps / 2)[:2])))


def brightest_along(stack: Pixels, ray: Floats) -> Floats | None:
    """That one of the points (n×3) at which a stack is brightest; None if all lie outside."""
    cells = np.rint(ray[:, ::-1]).astype(int)
    inside = ((cells >= 0) & (cells < stack.shape[:3])).all(1)
    if not inside.any():
        return None
    cells = cells[inside]
    low, high = cells.min(0), cells.max(0) + 1
    block = np.asarray(stack[tuple(map(slice, low, high))])
    values = np.nan_to_num(
        block[tuple((cells - low).T)].astype(float).reshape(len(cells), -1).mean(1)
    )
    tops = np.flatnonzero(values == values.max())  # a label, or a saturated spot, has many
    return np.asarray(ray[inside][tops[len(tops) // 2]])
