"""Where each side lands on one rectangle of screen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPolygonF

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.matrices import affine, is_affine
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.display.measures import Measures
from tiepoint.display.sampling import inside
from tiepoint.project.sides import Side

if TYPE_CHECKING:
    from tiepoint.gui.models.pictures import Picture

REACH = 10
"""Screen pixels within which a click is on a point."""
_FIRST_BATCH = 2048
_CROSS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])


@dataclass(frozen=True, eq=False)
class Frame:
    to_screen: dict[Side, Transform]
    """For each side on show. The first is the one that the view pans and zooms over."""
    size: Floats
    ratio: float
    """Device pixels for each screen pixel."""

    @property
    def main(self) -> Side:
        return next(iter(self.to_screen))

    @property
    def rect(self) -> QRectF:
        return QRectF(0, 0, *self.size.tolist())

    def place(self, side: Side, points: Floats) -> Floats:
        return self.to_screen[side](points)

    def locate(self, side: Side, on_screen: Floats, like: Floats | None = None) -> Floats:
        """In space, at the depth of the point `like`, or else of the slab."""
        return self.to_screen[side].inverse(on_screen)

    def pick(self, side: Side, on_screen: Floats) -> Floats:
        """The position that a click there means."""
        return self.locate(side, on_screen)

    def pointed_at(self, side: Side, on_screen: Floats) -> Floats:
        return self.locate(side, on_screen)

    def from_above(self) -> "Frame | None":
        """For what has only x and y, as regions do. None if those are not the axes on show."""
        return self

    def with_pictures(
        self, pictures: dict[Side, "Picture"]
    ) -> tuple["Frame", dict[Side, "Picture"]]:
        """What to draw of the sides' pictures, and the frame that places it."""
        return self, pictures

    def zoom(self, side: Side, at: Floats) -> float:
        return self.to_screen[side].scale_at(at)

    def shows(self, side: Side, point: Floats) -> bool:
        return len(self.first_in_view(side, point[None], np.zeros(1, int), 1)) > 0

    def first_in_view(self, side: Side, points: Floats, rows: Indices, count: int) -> Indices:
        """The first `count` of these rows of `points` that are on screen."""
        if not len(rows):
            return rows
        first = rows[:_FIRST_BATCH]  # zoomed out, these are enough
        seen = first[self._on_screen(side, points.take(first, axis=0))]
        if len(seen) < count and len(first) < len(rows):
            seen = rows[self._on_screen(side, points).take(rows)]
        return seen[:count]

    def _on_screen(self, side: Side, points: Floats) -> Mask:
        screen, to_screen = np.array([(0, 0), self.size]), self.to_screen[side]
        if isinstance(to_screen, Projective) and _is_upright(to_screen.matrix):
            return inside(points, to_screen.inverse(screen))  # which spares mapping every point
        return inside(self.place(side, points), screen)

    def lines_of_sight(self, on_screen: Floats) -> Floats:
        """What `to_screen` gives for all that lies behind these places, along a new first axis."""
        return on_screen[None]

    def overlaid(self, measures: Measures) -> "Frame":
        """A frame of B, with A where the map puts it."""
        b = self.to_screen["b"]
        a_to_b = measures.map_at(self.zoom("b", np.zeros(2))) or IDENTITY
        return Frame({"b": b, "a": a_to_b.then(b)}, self.size, self.ratio)

    def magnified(self, about: Floats, factor: float, size: Floats) -> "Frame":
        """A frame of another size, centred on a place of this one."""
        lens = Projective(affine(factor * np.eye(2), size / 2 - factor * about))
        return Frame(
            {side: each.then(lens) for side, each in self.to_screen.items()}, size, self.ratio
        )

    def straightened(self, near: Floats | None = None) -> "Frame":
        """With each map's tangent at the centre, which is quicker to draw through than a bend.

        `near` is the place of the centre in the input, if that is known.
        """
        tangents = dict(self.to_screen)
        for side, each in self.to_screen.items():
            if not isinstance(each, Projective):
                at = each.inverse(self.size / 2) if near is None else near
                step = self.size[0] / 4 / each.flat.scale_at(at)
                middle, *ends = each(at + step * _CROSS)
                linear = np.column_stack([ends[0] - ends[1], ends[2] - ends[3]]) / (2 * step)
                tangents[side] = Projective(affine(linear, middle - linear @ at))
        return Frame(tangents, self.size, self.ratio)


def _is_upright(matrix: Floats) -> bool:
    return len(matrix) == 3 and not (matrix[0, 1] or matrix[1, 0]) and is_affine(matrix)


def point(xy: Floats) -> QPointF:
    return QPointF(*xy.tolist())


def polygon(points: Floats) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])
