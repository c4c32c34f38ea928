"""Where each side lands on one rectangle of screen."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPolygonF

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.display.sampling import inside
from tiepoint.project.regions import Side

_FIRST_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Frame:
    to_screen: dict[Side, Transform]
    """For each side on show. The first is the one that the view's camera moves over."""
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

    def locate(self, side: Side, on_screen: Floats) -> Floats:
        return self.to_screen[side].inverse(on_screen)

    def zoom(self, side: Side, at: Floats) -> float:
        return self.to_screen[side].scale_at(at)

    def shows(self, side: Side, point: Floats) -> bool:
        return len(self.first_in_view(side, point[None], np.zeros(1, int), 1)) > 0

    def first_in_view(self, side: Side, points: Floats, rows: Indices, count: int) -> Indices:
        """The first `count` of these rows of `points` that are on screen."""
        if not len(rows):
            return rows
        screen = np.array([(0, 0), self.size])
        for batch in (rows[:_FIRST_BATCH], rows):  # zoomed out, the first few are enough
            seen = batch[inside(self.place(side, points.take(batch, axis=0)), screen)]
            if len(seen) >= count or len(batch) == len(rows):
                break
        return seen[:count]

    def magnified(self, about: Floats, factor: float, size: Floats) -> "Frame":
        """A frame of another size, centred on a place of this one."""
        lens = Projective(affine(factor * np.eye(2), size / 2 - factor * about))
        return Frame(
            {side: each.then(lens) for side, each in self.to_screen.items()}, size, self.ratio
        )

    def straightened(self) -> "Frame":
        """With each map's tangent at the centre, which is quicker to draw through than a bend."""
        tangents: dict[Side, Transform] = {}
        for side, each in self.to_screen.items():
            at = each.inverse(self.size / 2)
            linear = each.jacobian(at)
            tangents[side] = Projective(affine(linear, self.size / 2 - linear @ at))
        return Frame(tangents, self.size, self.ratio)


def point(xy: Floats) -> QPointF:
    return QPointF(*xy.tolist())


def polygon(points: Floats) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])
