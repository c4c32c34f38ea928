"""Outlines that a person draws to match within, or to ignore."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.arguments import limited_to
from tiepoint.formats.rasters.tiles import lazy_mask
from tiepoint.formats.records import PointTable, Source
from tiepoint.project.sides import Side


@dataclass(frozen=True, eq=False)
class Region:
    side: Side
    outline: Floats
    """The corners of a polygon, n×2."""
    ignore: bool = False
    """Whether to leave the inside out; otherwise matching keeps to the inside."""

    def contains(self, points: Floats) -> Mask:
        x, y = points.T[:2]
        inside = np.zeros(len(points), bool)
        for (x0, y0), (x1, y1) in zip(self.outline, np.roll(self.outline, 1, 0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return inside


def box_outline(box: Floats) -> Floats:
    """The four corners of the upright box that has these two opposite ones (2×2)."""
    return np.column_stack([box[[0, 1, 1, 0], 0], box[[0, 0, 1, 1], 1]])


def restricted(source: Source, regions: Sequence[Region]) -> Source:
    """The source with what its regions exclude masked, or set to NaN in a table."""
    if not regions:
        return source
    starts_usable = all(region.ignore for region in regions)
    ignored_last = sorted(regions, key=lambda region: region.ignore)
    if isinstance(source, PointTable):
        allowed = np.full(len(source.points), starts_usable)
        for region in ignored_last:
            allowed[region.contains(source.points)] = not region.ignore
        return limited_to(source, allowed)
    import cv2

    def drawn(rows: range, columns: range) -> Mask:
        canvas = np.full((len(rows), len(columns)), starts_usable, np.uint8)
        for region in ignored_last:
            corners = (region.outline - (columns.start, rows.start)) / (columns.step, rows.step)
            cv2.fillPoly(canvas, [corners.round().astype(np.int32)], int(not region.ignore))
        return canvas.view(bool)

    mask = lazy_mask(source.size, drawn)
    return limited_to(source, mask if source.overviews else np.asarray(mask))
