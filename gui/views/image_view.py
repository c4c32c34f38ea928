"""A pyqtgraph view of A, of B, or of A warped onto B."""

import math
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QSinglePointEvent,
)

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import IDENTITY, Projective
from tiepoint.display.measures import Measures
from tiepoint.display.mixing import Mix
from tiepoint.display.orientation import screen_directions
from tiepoint.display.sampling import nearest
from tiepoint.display.viewpoint import Viewpoint
from tiepoint.gui.guard import guarded
from tiepoint.gui.models.look import Tool
from tiepoint.gui.views import layers, pair_layers
from tiepoint.gui.views.backdrop import Backdrop
from tiepoint.gui.views.frame import REACH, Frame
from tiepoint.gui.views.image_box import ImageBox
from tiepoint.gui.views.spatial_frame import SpatialFrame
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import Side

_TABLE_MARGIN = 0.04
_FLICKER_MS = (1000, 120)
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class _Sheet(pg.GraphicsObject):
    """An item that covers a view box and paints in screen pixels, so that it costs a screenful."""

    def __init__(self, box: ImageBox, paint: Callable[[QPainter], None], depth: int) -> None:
        super().__init__()
        self._box, self._paint = box, paint
        self.setParentItem(box)
        self.setZValue(depth)
        box.sigResized.connect(self.prepareGeometryChange)

    def boundingRect(self) -> QRectF:
        return QRectF(self._box.rect())

    @guarded
    def paint(self, painter: QPainter, *_: object) -> None:
        self._paint(painter)


class ImageView(pg.GraphicsView):
    """Items added to its `box` lie between the pixels and the `layers`, and show on `redraw`."""

    arrow_pressed = Signal(object, object)
    """The direction, along the input's own axes, and the modifier keys."""
    pointer_moved = Signal()

    def __init__(self, workspace: Workspace, *sides: Side) -> None:
        super().__init__()
        self.workspace, self.sides = workspace, sides
        self.neighbour: ImageView | None = None
        """The view to which lines are drawn."""
        self.outline: Floats | None = None
        self.held: tuple[Side, Floats] | None = None
        self.backdrop, self.loupe = Backdrop(workspace.pictures), Backdrop(workspace.pictures)
        self.box = ImageBox()
        self.setCentralItem(self.box)
        self._sheets = _Sheet(self.box, self._paint_pixels, -1), _Sheet(self.box, self._mark, 1)
        self._flicker, self._showing_a = QTimer(self), False
        self._flicker.timeout.connect(self._flick)
        self.scene().minDragTime = math.inf  # a slow click is still a click
        self.setMinimumSize(120, 120)
        self.setAcceptDrops(False)  # they are the window's
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        # Left to itself, each scene would repaint at once, and so linked views twice in a frame.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.box.sigTransformChanged.connect(self.redraw)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        for model in (
            *(workspace.document, workspace.selection, workspace.pictures),
            *(workspace.look, workspace.tool, workspace.draft, workspace.theme),
            *(workspace.viewpoints, workspace.sections),
        ):
            model.changed.connect(self.redraw)
        workspace.look.changed.connect(self._pace_flicker)
        workspace.document.settled.connect(self._orient)
        workspace.document.replaced.connect(self._forget_pixels)
        self.pointer_moved.connect(self._follow_pointer)
        self.setBackground(None)
        self._painted: Frame | None = None
        if len(sides) > 1:
            workspace.document.draw_ahead.append(self._draw_ahead)

    @property
    def pointer(self) -> Floats | None:
        return self.box.pointer

    @property
    def extent(self) -> Floats:
        return self.box.extent

    @property
    def dragging(self) -> bool:
        return self.box.drag is not None

    @property
    def viewpoint(self) -> Viewpoint | None:
        """None unless the inputs are in 3-D."""
        project, side = self.workspace.document.project, self.sides[0]
        return (
            self.workspace.viewpoints.value[side]
            if project.dimensions == 3 and all(map(project.input, self.sides))
            else None
        )

    @property
    def centre(self) -> Floats:
        """In the input's own coordinates."""
        viewpoint, centre = self.viewpoint, self.box.centre
        return self._to_box.inverse([*centre, viewpoint.depth]) if viewpoint else centre

    @property
    def magnification(self) -> float:
        return self.box.zoom * self._to_box.scale_at(self.centre)

    @property
    def _to_box(self) -> Projective:
        viewpoint, project = self.viewpoint, self.workspace.document.project
        return viewpoint.to_view(project.opened(self.sides[0])) if viewpoint else IDENTITY

    def look_at(self, point: Floats, magnification: float) -> None:
        self.box.look_at(self._to_box(point)[:2], magnification / self._to_box.scale_at(point))

    @property
    def frame(self) -> Frame:
        if viewpoint := self.viewpoint:
            flat = Frame(
                dict.fromkeys(self.sides, self.box.to_screen), self.extent, self.devicePixelRatioF()
            )
            return SpatialFrame.of(
                self.workspace, "".join(self.sides), flat, viewpoint, seen=self.sides[0]
            )
        frame = Frame({self.sides[0]: self.box.to_screen}, self.extent, self.devicePixelRatioF())
        return frame.overlaid(self.workspace.document.measures) if len(self.sides) > 1 else frame

    @property
    def mix(self) -> tuple[Mix, float]:
        look = self.workspace.look.value
        return look.mix, float(self._showing_a) if look.mix == Mix.FLICKER else look.amount

    @property
    def divider(self) -> float | None:
        """Where A gives way to B across the screen, if this view is swiping."""
        look, project = self.workspace.look.value, self.workspace.document.project
        swiping = len(self.sides) > 1 and look.mix == Mix.SWIPE and project.has_two_images
        return float(look.amount * self.width()) if swiping else None

    def redraw(self) -> None:
        self.viewport().update()

    def fit(self) -> None:
        if opened := self.workspace.document.project.input(self.sides[0]):
            bounds = (
                self.viewpoint.bounds(opened)[:, :2] if self.viewpoint else opened.bounds[:, :2]
            )
            margin = 0 if opened.image else _TABLE_MARGIN * np.ptp(bounds, axis=0)
            self.box.fit(bounds + np.array([[-1], [1]]) * margin)

    def pair_at(self, at: Floats) -> tuple[int, Side] | None:
        """The drawn pair under a screen position, and which of its points that is."""
        frame, measures = self.frame, self.workspace.document.measures
        rows = pair_layers.drawn_rows(self.workspace, frame)
        places = np.vstack([frame.place(side, measures.points(side)[rows]) for side in self.sides])
        if (hit := nearest(places, at, REACH)) is None:
            return None
        return int(rows[hit % len(rows)]), self.sides[hit // len(rows)]

    def show_outline(self, corners: Floats | None) -> None:
        self.outline = corners
        self.redraw()

    def magnify(self, held: tuple[Side, Floats] | None) -> None:
        """Keep the magnifier on a point that is being moved."""
        self.held = held
        self.redraw()

    def abandon_drag(self) -> None:
        self.box.drag = self.outline = self.held = None
        self.redraw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.box.pointer = self.box.pressed_at = _position(event)
        super().mousePressEvent(event)

    @guarded
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.box.pointer = _position(event)
        super().mouseMoveEvent(event)
        self.pointer_moved.emit()

    @guarded
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not event.buttons():
            self.abandon_drag()

    def leaveEvent(self, event: QEvent) -> None:
        if not self.dragging:
            self.box.pointer = None
            self.pointer_moved.emit()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.redraw()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.redraw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := _ARROWS.get(Qt.Key(event.key())):
            step = self.box.directions * direction
            step = step @ self.viewpoint.axes[:2] if self.viewpoint else step
            self.arrow_pressed.emit(step, event.modifiers())
        else:
            event.ignore()

    @guarded
    def event(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.box.zoom_by(1 + event.value(), _position(event))
            return True
        return bool(super().event(event))

    def _paint_pixels(self, painter: QPainter) -> None:
        self._painted = self.frame
        layers.paint_pixels(painter, self._painted, self)

    def _mark(self, painter: QPainter) -> None:
        layers.paint_marks(painter, self._painted or self.frame, self)

    def _draw_ahead(self, measures: Measures) -> None:
        """Off the interface thread, and so from the last frame rather than from the widget."""
        is_flat = measures.project.dimensions == 2
        if self._painted and is_flat and (look := self.workspace.look.value).overlay:
            self.backdrop.draw_ahead(self._painted.overlaid(measures), look.mix)

    def _orient(self) -> None:
        self.box.orient(screen_directions(self.workspace.document.project.input(self.sides[0])))

    def _pace_flicker(self) -> None:
        look = self.workspace.look.value
        if len(self.sides) > 1 and look.overlay and look.mix == Mix.FLICKER:
            self._flicker.start(round(np.interp(look.amount, (0, 1), _FLICKER_MS)))
        else:
            self._flicker.stop()

    def _flick(self) -> None:
        self._showing_a = not self._showing_a
        self.redraw()

    def _follow_pointer(self) -> None:
        if self.workspace.tool.value == Tool.ADD:  # for the loupe
            self.redraw()
        if self.neighbour and self.workspace.document.project.epipolar:
            self.neighbour.redraw()

    def _forget_pixels(self) -> None:
        self.backdrop.forget()
        self.loupe.forget()


def _position(event: QSinglePointEvent) -> Floats:
    return np.array(event.position().toTuple())
