"""A view of A, of B, or of A warped onto B."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import IDENTITY
from tiepoint.display.sampling import inside, nearest
from tiepoint.gui.guard import guarded
from tiepoint.gui.models.look import Mix, Tool
from tiepoint.gui.views import depth_layers, guide_layers, markers, pair_layers
from tiepoint.gui.views.backdrop import Backdrop
from tiepoint.gui.views.camera import Camera
from tiepoint.gui.views.canvas import Canvas
from tiepoint.gui.views.frame import Frame, point
from tiepoint.gui.workspace import Workspace
from tiepoint.project.regions import OTHER, Side

REACH = 10
"""Screen pixels within which a click is on a point."""
_TABLE_MARGIN = 0.92
_LOUPE = np.full(2, 132.0)
_LOUPE_POWER = 4
_FLICKER_MS = (1000, 120)


class ImageView(Canvas):
    def __init__(self, workspace: Workspace, *sides: Side) -> None:
        super().__init__()
        self.sides = sides
        self.neighbour: ImageView | None = None
        """The view to which lines are drawn."""
        self._workspace = workspace
        self._outline: Floats | None = None
        self._held: tuple[Side, Floats] | None = None
        self._backdrop, self._loupe = Backdrop(workspace.pictures), Backdrop(workspace.pictures)
        self._flicker, self._showing_a = QTimer(self), False
        self._flicker.timeout.connect(self._flick)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        for model in (
            *(workspace.document, workspace.selection, workspace.pictures),
            *(workspace.look, workspace.tool, workspace.draft, workspace.theme),
        ):
            model.changed.connect(self.update)
        workspace.look.changed.connect(self._pace_flicker)
        workspace.document.replaced.connect(self._forget_pixels)
        self.pointer_moved.connect(self._follow_pointer)

    @property
    def frame(self) -> Frame:
        to_screen = {self.sides[0]: self.camera.to_screen(self.extent)}
        if len(self.sides) > 1:
            a_to_b = self._workspace.document.measures.map_at(self.camera.zoom)
            to_screen["a"] = (a_to_b or IDENTITY).then(to_screen["b"])
        return Frame(to_screen, self.extent, self.devicePixelRatioF())

    def fitting_camera(self) -> Camera:
        if (opened := self._workspace.document.project.input(self.sides[0])) is None:
            return Camera(np.zeros(2), 1)
        margin = 1 if opened.image else _TABLE_MARGIN
        return Camera.fitting(opened.bounds, margin * self.extent)

    def pair_at(self, at: Floats) -> tuple[int, Side] | None:
        """The drawn pair under a screen position, and which of its points that is."""
        frame, measures = self.frame, self._workspace.document.measures
        rows = pair_layers.drawn_rows(self._workspace, frame)
        places = np.vstack([frame.place(side, measures.points(side)[rows]) for side in self.sides])
        if (hit := nearest(places, at, REACH)) is None:
            return None
        return int(rows[hit % len(rows)]), self.sides[hit // len(rows)]

    @property
    def divider(self) -> float | None:
        """Where A gives way to B across the screen, if this view is swiping."""
        look, project = self._workspace.look.value, self._workspace.document.project
        swiping = len(self.sides) > 1 and look.mix == Mix.SWIPE and project.has_two_images
        return look.amount * self.width() if swiping else None

    def show_outline(self, corners: Floats | None) -> None:
        self._outline = corners
        self.update()

    def magnify(self, held: tuple[Side, Floats] | None) -> None:
        """Keep the magnifier on a point that is being moved."""
        self._held = held
        self.update()

    def abandon_drag(self) -> None:
        super().abandon_drag()
        self.show_outline(None)
        self.magnify(None)

    @guarded
    def paintEvent(self, event: QPaintEvent) -> None:
        workspace, frame = self._workspace, self.frame
        with QPainter(self) as painter:
            if workspace.document.project.input(frame.main) is None:
                painter.fillRect(self.rect(), QColor(workspace.theme.value.base))
                painter.setPen(QColor(workspace.theme.value.muted))
                text = (
                    f"Drop an image or a point table here,\nor click to open {frame.main.upper()}"
                )
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
                return
            painter.fillRect(self.rect(), QColor(workspace.theme.value.canvas))
            self._backdrop.paint(painter, frame, *self._mix())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_layers(painter, frame)
            if (centre := self._loupe_centre(frame)) is not None:
                self._paint_loupe(painter, frame, centre)

    def _paint_layers(self, painter: QPainter, frame: Frame) -> None:
        workspace = self._workspace
        measures, look = workspace.document.measures, workspace.look.value
        rows = pair_layers.drawn_rows(workspace, frame)
        if look.error_map:
            guide_layers.paint_error_map(painter, frame, measures)
        if look.grid:
            guide_layers.paint_grid(painter, frame, measures)
        guide_layers.paint_regions(painter, frame, measures.project)
        if self.divider is not None:
            guide_layers.paint_divider(painter, frame, self.divider)
        pair_layers.paint_unmatched(painter, frame, workspace)
        if other := self.neighbour:
            corner = other.mapToGlobal(QPoint()) - self.mapToGlobal(QPoint())
            frames = {frame.main: frame, other.sides[0]: other.frame}
            shifts = {frame.main: np.zeros(2), other.sides[0]: np.array(corner.toTuple(), float)}
            pair_layers.paint_lines(painter, frames, shifts, workspace)
            self._paint_epipolar_lines(painter, frame, other)
        pair_layers.paint_pairs(painter, frame, workspace, rows)
        if look.arrows:
            guide_layers.paint_arrows(painter, frame, measures, rows)
        pair_layers.paint_selection(painter, frame, workspace)
        guide_layers.paint_scales(painter, frame, measures, look)
        guide_layers.paint_wanted_pair(painter, frame, measures, look)
        if workspace.draft.value:
            guide_layers.paint_draft(painter, frame, workspace.draft.value)
        if self.neighbour and self.hasFocus() and workspace.selection.single is not None:
            # Tells which of the pair's two points the arrow keys will move.
            painter.fillRect(0, 0, self.width(), 2, QColor(markers.SELECTED.colour))
        if self._held:
            markers.SIGHT.draw(painter, frame.place(*self._held)[None])
        if self._outline is not None:
            guide_layers.paint_outline(painter, self._outline)

    def _paint_epipolar_lines(self, painter: QPainter, frame: Frame, other: "ImageView") -> None:
        """Of the pair that is being placed or is selected, and of the other view's pointer."""
        workspace, side = self._workspace, OTHER[frame.main]
        measures, draft, row = (
            workspace.document.measures,
            workspace.draft.value,
            workspace.selection.single,
        )
        paint = partial(depth_layers.paint_epipolar_line, painter, frame, measures.project)
        if draft and draft.proposed == frame.main:
            paint(draft.points[side], markers.SELECTED.colour)
        elif row is not None and not draft:
            paint(measures.points(side)[row], markers.SELECTED.colour)
        if other.pointer is not None and not other.dragging:
            paint(other.frame.locate(side, other.pointer), depth_layers.POINTED_COLOUR)

    def _loupe_centre(self, frame: Frame) -> Floats | None:
        draft = self._workspace.draft.value
        if self._workspace.pictures.of(frame.main) is None:
            return None
        if self._held:
            return frame.place(*self._held)
        if self.pointer is not None and self._workspace.tool.value == Tool.ADD:
            return self.pointer
        return frame.place(frame.main, draft.points[frame.main]) if draft else None

    def _paint_loupe(self, painter: QPainter, frame: Frame, centre: Floats) -> None:
        lens = frame.magnified(centre, _LOUPE_POWER, _LOUPE)
        lens = lens.straightened() if self._workspace.document.previewing else lens
        corner = np.array([self.width() - _LOUPE[0] - 8, 8])
        if inside(centre[None], np.array([corner - 24, corner + _LOUPE + 24]))[0]:
            corner[0] = 8
        painter.translate(point(corner))
        painter.fillRect(lens.rect, QColor(self._workspace.theme.value.canvas))
        self._loupe.paint(painter, lens, *self._mix())
        border = QPainterPath()
        border.addRect(lens.rect)
        markers.stroke(painter, border, "#ffffff", 1)
        markers.SIGHT.draw(painter, _LOUPE[None] / 2)

    def _mix(self) -> tuple[Mix, float]:
        look = self._workspace.look.value
        return look.mix, float(self._showing_a) if look.mix == Mix.FLICKER else look.amount

    def _pace_flicker(self) -> None:
        look = self._workspace.look.value
        if len(self.sides) > 1 and look.overlay and look.mix == Mix.FLICKER:
            self._flicker.start(round(np.interp(look.amount, (0, 1), _FLICKER_MS)))
        else:
            self._flicker.stop()

    def _flick(self) -> None:
        self._showing_a = not self._showing_a
        self.update()

    def _follow_pointer(self) -> None:
        if self._workspace.tool.value == Tool.ADD:  # for the loupe
            self.update()
        if self.neighbour and self._workspace.document.project.epipolar:
            self.neighbour.update()

    def _forget_pixels(self) -> None:
        self._backdrop.forget()
        self._loupe.forget()
