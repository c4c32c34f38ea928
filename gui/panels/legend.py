"""What the markers on the images stand for."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from tiepoint.display.keypoints import keypoints_of
from tiepoint.gui import wording
from tiepoint.gui.guard import guarded
from tiepoint.gui.views import markers
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES

_MARK_WIDTH, _GAP = 17, 10


class Legend(QWidget):
    """Lists only the kinds that there are."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._entries: dict[str, markers.Marker] = {}
        workspace.document.settled.connect(self._refresh)

    @guarded
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for text, marker in self._entries.items():
                small = replace(marker, radius=min(marker.radius, 5))
                small.draw(painter, np.array([[7, self.height() / 2]]))
                painter.setPen(self._workspace.theme.value.muted)
                area = self.rect().adjusted(_MARK_WIDTH, 0, 0, 0)
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
                painter.translate(self._width(text), 0)

    def _refresh(self) -> None:
        measures = self._workspace.document.measures
        self._entries = {
            wording.KINDS[kind]: marker
            for kind, marker in reversed(markers.KINDS.items())
            if (measures.kinds == kind).any()
        }
        keypoints = (keypoints_of(measures.project, side) for side in SIDES)
        if any(each and len(each.unmatched) for each in keypoints):
            self._entries["unmatched"] = markers.UNMATCHED
        self.setFixedWidth(sum(map(self._width, self._entries)))
        self.update()

    def _width(self, text: str) -> int:
        return _MARK_WIDTH + self.fontMetrics().horizontalAdvance(text) + _GAP
