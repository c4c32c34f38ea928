"""What stands in for a map where the scene has depth: the epipolar line of a point."""

import numpy as np
from PySide6.QtGui import QPainter, QPainterPath

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.views import markers
from tiepoint.gui.views.frame import Frame, polygon
from tiepoint.project.sides import OTHER
from tiepoint.project.state import Project

POINTED_COLOUR = "#ffffff"


def paint_epipolar_line(
    painter: QPainter, frame: Frame, project: Project, partner: Floats, colour: str
) -> None:
    """Across a view of one side, for a point of the other."""
    if (relief := project.relief_from(OTHER[frame.main])) is None:
        return
    middle = frame.locate(frame.main, frame.size / 2)
    p, q, _ = relief.geometry.lines(partner)
    reach = np.linalg.norm(frame.size) / frame.zoom(frame.main, middle)
    ends = frame.place(
        frame.main, relief.on_line(partner, middle) + np.outer([-1, 1], [q, -p]) * reach
    )
    if np.linalg.norm(ends.mean(0) - frame.size / 2) < np.linalg.norm(frame.size):
        path = QPainterPath()
        path.addPolygon(polygon(ends))
        markers.stroke(painter, path, colour, 1.2)
