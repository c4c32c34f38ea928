"""On the views: which way north is, and where A lies on the map."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.views import markers
from tiepoint.gui.views.frame import Frame, point, polygon
from tiepoint.project.state import Project

_ARM = 22  # screen pixels
_ALONG = np.linspace(0, 1, 17)


def paint_place(painter: QPainter, frame: Frame, project: Project) -> None:
    opened = project.input(frame.main)
    if opened is None or opened.steps is None or opened.system is None:
        return
    if opened.is_ground and not len(project.pairs):
        painter.setPen(QColor("#c8c8c8"))
        text = "Click a point in A and give its coordinates,\nor import control points."
        painter.drawText(frame.rect, Qt.AlignmentFlag.AlignCenter, text)
        return
    a = project.a
    if (
        frame.main == "b"
        and not opened.image
        and a
        and a.image
        and project.transform
        and project.map_is_usable
    ):
        outline = QPainterPath()
        outline.addPolygon(polygon(frame.place("b", project.transform(_rim(a.bounds)))))
        markers.stroke(painter, outline, "#ffffff", 1, dashed=True)
    on_screen = np.linalg.inv(opened.steps) @ frame.to_screen[frame.main].flat.matrix[:2, :2].T
    _paint_compass(painter, frame, on_screen / np.hypot(*on_screen.T)[:, None])


def _rim(bounds: Floats) -> Floats:
    corners = bounds[[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], [0, 1]]
    return np.vstack([start + np.outer(_ALONG, end - start) for start, end in pairwise(corners)])


def _paint_compass(painter: QPainter, frame: Frame, directions: Floats) -> None:
    """Rows for east and north. Above the scale bar."""
    tips = np.vstack([directions * (_ARM + 10), np.zeros(2)])
    centre = frame.size - (22, 50) - tips.max(0)
    path, metrics = QPainterPath(), painter.fontMetrics()
    path.addPolygon(polygon(centre + _ARM * np.array([directions[0], (0, 0), directions[1]])))
    markers.stroke(painter, path, "#ffffff", 1.5)
    for letter, tip in zip("EN", centre + tips, strict=False):
        corner = point(tip) - QPointF(
            metrics.horizontalAdvance(letter) / 2 + 5, metrics.height() / 2 + 2
        )
        markers.tag(painter, corner, letter, frame.rect)
