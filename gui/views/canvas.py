"""A surface that pans and zooms, and reports every other gesture as a signal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.guard import guarded
from tiepoint.gui.views.camera import Camera

_DRAG_DISTANCE = 4  # pixels that a hand may shake during a click
_WHEEL_ZOOM = 1.25 ** (1 / 120)  # a wheel's notch is 120 units
_FARTHEST, _CLOSEST = 1 / 8, 2**14  # times the zoom that fits
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


@dataclass
class Drag:
    """A receiver of `drag_began` takes the drag over by setting `moved`; otherwise it pans."""

    start: Floats
    modifiers: Qt.KeyboardModifier
    moved: Callable[[Floats], object] | None = None
    ended: Callable[[], object] | None = None


class Canvas(QWidget):
    """Positions in its signals are screen pixels, as arrays of (x, y)."""

    clicked = Signal(object, object)
    double_clicked = Signal(object)
    drag_began = Signal(object)
    arrow_pressed = Signal(object, object)
    pointer_moved = Signal()
    camera_changed = Signal()
    steered = Signal()
    """After `camera_changed`, when it was the user who panned or zoomed this very view."""

    def __init__(self) -> None:
        super().__init__()
        self.pointer: Floats | None = None
        self._camera: Camera | None = None
        self._drag: Drag | None = None
        self.dragging = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(120, 120)

    def fitting_camera(self) -> Camera:
        raise NotImplementedError

    @property
    def extent(self) -> Floats:
        return np.array([self.width(), self.height()], float)

    @property
    def camera(self) -> Camera:
        return self._camera or self.fitting_camera()

    @property
    def fitted(self) -> bool:
        return self._camera is None

    def set_camera(self, camera: Camera | None) -> None:
        """None fits the whole scene, and keeps it fitted as the view is resized."""
        self._camera = camera and Camera(camera.centre, self._allowed(camera.zoom))
        self.update()
        self.camera_changed.emit()

    def steer(self, camera: Camera) -> None:
        self.set_camera(camera)
        self.steered.emit()

    def zoom_by(self, factor: float, at: Floats | None = None) -> None:
        about = np.zeros(2) if at is None else at - self.extent / 2
        self.steer(self.camera.zoomed(self._allowed(self.camera.zoom * factor), about))

    def abandon_drag(self) -> None:
        self._drag, self.dragging = None, False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag is None and event.button() != Qt.MouseButton.RightButton:
            self.pointer = _array(event.position())
            self._drag = Drag(self.pointer, event.modifiers())

    @guarded
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = _array(event.position())
        last, self.pointer = self.pointer, at
        if drag := self._drag:
            if not self.dragging and np.abs(at - drag.start).sum() > _DRAG_DISTANCE:
                self.dragging, last = True, drag.start
                if event.buttons() & Qt.MouseButton.LeftButton:
                    self.drag_began.emit(drag)
            if drag.moved:
                drag.moved(at)
            elif self.dragging and last is not None:
                self.steer(self.camera.panned(at - last))
        self.pointer_moved.emit()

    @guarded
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons() or not (drag := self._drag):
            return
        dragged = self.dragging
        self.abandon_drag()
        if drag.ended:
            drag.ended()
        elif not dragged and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(drag.start, drag.modifiers)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit(_array(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        if self._drag is None:
            self.pointer = None
            self.pointer_moved.emit()

    @guarded
    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(_WHEEL_ZOOM ** event.angleDelta().y(), _array(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := _ARROWS.get(Qt.Key(event.key())):
            self.arrow_pressed.emit(np.array(direction, float), event.modifiers())
        else:
            super().keyPressEvent(event)

    @guarded
    def event(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), _array(event.position()))
            return True
        return super().event(event)

    def _allowed(self, zoom: float) -> float:
        fit = self.fitting_camera().zoom
        return min(max(zoom, fit * _FARTHEST), fit * _CLOSEST)


def _array(point: QPointF) -> Floats:
    return np.array([point.x(), point.y()])
