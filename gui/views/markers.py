"""The marks that stand for points. Kinds differ in shape, and leave their centres open."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QPainterPath, QPen, QPixmap

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.measures import Kind

HALO = QColor(0, 0, 0, 170)
"""Under every mark, so that it shows on light and dark pixels alike."""
_SHADOW = QColor(0, 0, 0, 90)
_RAMP_STEPS = 12
_COMPASS = ((1, 0), (0, 1), (-1, 0), (0, -1))


class Shape(Enum):
    RING = auto()
    SQUARE = auto()
    DIAMOND = auto()
    TRIANGLE = auto()
    STRUCK = auto()
    CROSS = auto()
    PLUS = auto()
    SIGHT = auto()


@dataclass(frozen=True)
class Marker:
    shape: Shape
    colour: str
    radius: float
    weight: float = 1.4

    def draw(self, painter: QPainter, places: Floats) -> None:
        """At screen positions (n×2)."""
        engine = painter.paintEngine()
        if len(places) < 4 or engine.type() != QPaintEngine.Type.Raster:
            for x, y in places.tolist():
                self._stroke(painter, QPointF(x, y))
            return
        stamp = _stamp(self, painter.device().devicePixelRatioF())
        corners = places - stamp.deviceIndependentSize().width() / 2
        for x, y in corners.tolist():
            painter.drawPixmap(QPointF(x, y), stamp)

    def draw_on_ramp(self, painter: QPainter, places: Floats, shares: Floats) -> None:
        """Coloured by values from 0 to 1, the highest on top."""
        steps = np.clip(np.nan_to_num(shares) * _RAMP_STEPS, 0, _RAMP_STEPS - 1).astype(int)
        for step, colour in enumerate(ramp()):
            replace(self, colour=colour, weight=2.2).draw(painter, places[steps == step])

    def _stroke(self, painter: QPainter, at: QPointF) -> None:
        stroke(painter, _outline(self.shape, self.radius).translated(at), self.colour, self.weight)


KINDS = {
    Kind.SUSPECT: Marker(Shape.DIAMOND, "#ff7a33", 8, 2),
    Kind.BY_HAND: Marker(Shape.SQUARE, "#6bffd0", 5.5, 2),
    Kind.DISABLED: Marker(Shape.STRUCK, "#b8bec6", 4.5),
    Kind.IMPORTED: Marker(Shape.TRIANGLE, "#66ccff", 7, 1.4),
    Kind.AUTOMATIC: Marker(Shape.RING, "#66ccff", 5.5, 1.3),
    Kind.OUTLIER: Marker(Shape.DIAMOND, "#ff7a33", 3.5, 1.2),
}
UNMATCHED = Marker(Shape.CROSS, "#c4f58a", 4.2, 1.2)
SELECTED = Marker(Shape.RING, "#f0e442", 7, 2)
SIGHT = Marker(Shape.SIGHT, SELECTED.colour, 15, 1.6)
WARPED = Marker(Shape.PLUS, "#ffa6e6", 3, 1.2)
"""In the overlay, where the map puts a pair's A point."""


@cache
def ramp() -> list[str]:
    colours = pg.colormap.get("plasma").map(np.linspace(0.15, 1, _RAMP_STEPS), mode="qcolor")
    return [colour.name() for colour in colours]


def stroke(
    painter: QPainter, path: QPainterPath, colour: str, weight: float, dashed: bool = False
) -> None:
    painter.strokePath(path, QPen(HALO, weight + 1.6))
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    painter.strokePath(path, QPen(QColor(colour), weight, style))


def draw_lines(painter: QPainter, segments: Floats, colour: QColor) -> None:
    """Rows of (x0, y0, x1, y1). Hairlines with a shadow: Qt draws wider ones ten times slower."""
    if not len(segments):
        return
    path = pg.arrayToQPath(*segments.reshape(-1, 2).T, connect="pairs")
    pixel = 1 / painter.device().devicePixelRatioF()
    for offset, ink in [(1, _SHADOW)] + [(step, colour) for step in np.arange(0, 0.9, pixel)]:
        painter.strokePath(path.translated(offset, offset), QPen(ink, 0))


def tag(painter: QPainter, at: QPointF, text: str, within: QRectF, colour: str = "#ffffff") -> None:
    """Plain text on a dark plate, with its top left at `at`, moved if need be to fit."""
    plate = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-5, -2, 5, 2)
    plate.moveLeft(max(min(at.x(), within.right() - plate.width() - 4), within.left() + 4))
    plate.moveTop(max(min(at.y(), within.bottom() - plate.height() - 4), within.top() + 4))
    backing = QPainterPath()
    backing.addRoundedRect(plate, 4, 4)
    painter.fillPath(backing, QColor(0, 0, 0, 190))
    painter.setPen(QColor(colour))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


@cache
def _stamp(marker: Marker, ratio: float) -> QPixmap:
    half = int(marker.radius + marker.weight + 3)
    pixmap = QPixmap(round(2 * half * ratio), round(2 * half * ratio))
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        marker._stroke(painter, QPointF(half, half))
    return pixmap


def _outline(shape: Shape, r: float) -> QPainterPath:
    gap, slant = 0.3 * r, 0.7 * r
    strokes: dict[Shape, list[list[tuple[float, float]]]] = {
        Shape.SQUARE: [[(-r, -r), (r, -r), (r, r), (-r, r), (-r, -r)]],
        Shape.DIAMOND: [[(0, -r), (r, 0), (0, r), (-r, 0), (0, -r)]],
        Shape.TRIANGLE: [[(0, -r), (0.87 * r, r / 2), (-0.87 * r, r / 2), (0, -r)]],
        Shape.STRUCK: [[(-slant, slant), (slant, -slant)]],
        Shape.CROSS: [[(x * 0.6, y * 0.6), (x, y)] for x in (-r, r) for y in (-r, r)],
        Shape.PLUS: [[(-r, 0), (r, 0)], [(0, -r), (0, r)]],
        Shape.SIGHT: [[(x * gap, y * gap), (x * r, y * r)] for x, y in _COMPASS],
    }
    path = QPainterPath()
    if shape in (Shape.RING, Shape.STRUCK):
        path.addEllipse(QPointF(), r, r)
    for corners in strokes.get(shape, []):
        path.addPolygon([QPointF(x, y) for x, y in corners])
    return path
