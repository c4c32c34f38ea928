"""pyqtgraph's view box, which pans and zooms, set up for pixels and for editing points."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective

_NOTCH_ZOOM = 1.25
_FARTHEST, _CLOSEST = 1 / 8, 2**14  # times the zoom that fits

pg.setConfigOption("mouseRateLimit", 0)  # its default drops the moves of a quick drag


@dataclass
class Drag:
    """A receiver of `drag_began` takes the drag over by setting `moved`; otherwise it pans."""

    start: Floats
    modifiers: Qt.KeyboardModifier
    moved: Callable[[Floats], object] | None = None
    ended: Callable[[], object] | None = None


class ImageBox(pg.ViewBox):
    """Positions in its signals are screen pixels, as arrays of (x, y)."""

    clicked = Signal(object, object)
    double_clicked = Signal(object)
    drag_began = Signal(object)
    _dragged = Signal(object)
    """pyqtgraph swallows an error in an event's handler, but not one in a signal's."""

    def __init__(self) -> None:
        super().__init__(lockAspect=True, invertY=True, enableMenu=False)
        self.pointer: Floats | None = None
        self.pressed_at: Floats = np.zeros(2)
        """Both are set by the view, since a scene's own events are rounded to whole pixels."""
        self.drag: Drag | None = None
        self.fitted = True
        self._whole = np.array([(0.0, 0.0), (1.0, 1.0)])
        self.state["wheelScaleFactor"] = -math.log(_NOTCH_ZOOM, 1.02) / 120
        self.setFlag(self.GraphicsItemFlag.ItemIsFocusable, False)
        self.disableAutoRange()
        self.sigRangeChangedManually.connect(self._leave_fit)
        self.sigRangeChanged.connect(self.updateMatrix)  # left to a paint, it would cause another
        self._dragged.connect(self._follow)

    @property
    def extent(self) -> Floats:
        return np.array(self.size().toTuple(), float).clip(1)

    @property
    def centre(self) -> Floats:
        return np.array([(low + high) / 2 for low, high in self.viewRange()])

    @property
    def zoom(self) -> float:
        """Screen pixels for each unit of the input."""
        left, right = self.viewRange()[0]
        return float(self.extent[0] / (right - left))

    @property
    def directions(self) -> Floats:
        """Of x and y on the screen: 1 for right or down, and -1 for left or up."""
        return np.array([-1.0 if self.xInverted() else 1.0, 1.0 if self.yInverted() else -1.0])

    @property
    def to_screen(self) -> Projective:
        scales = self.zoom * self.directions
        return Projective(affine(np.diag(scales), self.extent / 2 - scales * self.centre))

    def orient(self, directions: Floats) -> None:
        self.invertX(bool(directions[0] < 0))
        self.invertY(bool(directions[1] > 0))

    def fit(self, whole: Floats) -> None:
        """Show all between two corners (2×2), and go on doing so as the view is resized."""
        self._whole, self.fitted = whole, True
        self._show(whole.mean(0), self._fitting_zoom)

    def look_at(self, centre: Floats, zoom: float) -> None:
        self.fitted = False
        self._show(centre, self._allowed(zoom))

    def zoom_by(self, factor: float, at: Floats | None = None) -> None:
        """As the wheel would, about a place on the screen."""
        about = self.centre if at is None else self.to_screen.inverse(at)
        self.scaleBy((1 / factor, 1 / factor), about.tolist())
        self.sigRangeChangedManually.emit(self.mouseEnabled())

    def scaleBy(self, s: Any, center: Any) -> None:
        """Within limits. pyqtgraph's own would slide the view sideways once they are reached."""
        scale = self.zoom / self._allowed(self.zoom / s[1])
        super().scaleBy((scale, scale), center)

    def resizeEvent(self, event: Any) -> None:
        centre, zoom = self.centre, max(event.oldSize().width(), 1) / self.viewRect().width()
        super().resizeEvent(event)
        self._show(centre, self._fitting_zoom if self.fitted else zoom)

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            if event.double():
                self.double_clicked.emit(self.pressed_at)
            else:
                self.clicked.emit(self.pressed_at, event.modifiers())

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            event.accept()
            self._dragged.emit(event)

    def _follow(self, event: Any) -> None:
        if event.isStart():
            self.drag = Drag(self.pressed_at, event.modifiers())
            if event.button() == Qt.MouseButton.LeftButton:
                self.drag_began.emit(self.drag)
        if (drag := self.drag) is None:
            return
        if event.isFinish():
            self.drag = None
            if drag.ended:
                drag.ended()
        elif not drag.moved:
            super().mouseDragEvent(event)
        elif self.pointer is not None:
            drag.moved(self.pointer)

    @property
    def _fitting_zoom(self) -> float:
        return 1 / (float((np.ptp(self._whole, axis=0) / self.extent).max()) or 1)

    def _allowed(self, zoom: float) -> float:
        return min(max(zoom, self._fitting_zoom * _FARTHEST), self._fitting_zoom * _CLOSEST)

    def _show(self, centre: Floats, zoom: float) -> None:
        span = self.extent / zoom
        self.setRange(QRectF(*(centre - span / 2).tolist(), *span.tolist()), padding=0)

    def _leave_fit(self) -> None:
        self.fitted = False
