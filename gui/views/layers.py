"""What a view draws, from the bottom up. A new layer is a function and a row of `_LAYERS`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.lengths import scale_of
from tiepoint.display.sampling import inside
from tiepoint.gui.models.look import Tool
from tiepoint.gui.places.layers import paint_place
from tiepoint.gui.views import depth_layers, guide_layers, key_layers, markers, pair_layers
from tiepoint.gui.views.frame import Frame, point
from tiepoint.project.sides import OTHER

if TYPE_CHECKING:
    from tiepoint.gui.views.image_view import ImageView

_LOUPE = np.full(2, 132.0)
_LOUPE_POWER = 4


def paint_pixels(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    theme = view.workspace.theme.value
    if view.workspace.document.project.input(frame.main):
        painter.fillRect(frame.rect, QColor(theme.canvas))
        view.backdrop.paint(painter, frame, *view.mix)
    else:
        painter.fillRect(frame.rect, QColor(theme.base))
        painter.setPen(QColor(theme.muted))
        text = f"Drop an image or a point table here,\nor click to open {frame.main.upper()}"
        painter.drawText(frame.rect, Qt.AlignmentFlag.AlignCenter, text)


def paint_marks(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if view.workspace.document.project.input(frame.main):
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for layer in _LAYERS:
            layer(painter, frame, view)


def _guides(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    measures, look = view.workspace.document.measures, view.workspace.look.value
    if look.error_map:
        guide_layers.paint_error_map(painter, frame, measures)
    if look.grid and not view.viewpoint:
        guide_layers.paint_grid(painter, frame, measures)
    if above := frame.from_above():
        guide_layers.paint_regions(painter, above, measures.project)
    if view.divider is not None:
        guide_layers.paint_divider(painter, frame, view.divider)


def _markers(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if view.workspace.look.value.markers:
        for layer in (_unmatched, _match_lines, _epipolar_lines, _pairs):
            layer(painter, frame, view)


def _unmatched(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    pair_layers.paint_unmatched(painter, frame, view.workspace)


def _match_lines(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if other := view.neighbour:
        corner = other.mapToGlobal(QPoint()) - view.mapToGlobal(QPoint())
        frames = {frame.main: frame, other.sides[0]: other.frame}
        shifts = {frame.main: np.zeros(2), other.sides[0]: np.array(corner.toTuple(), float)}
        pair_layers.paint_lines(painter, frames, shifts, view.workspace)


def _epipolar_lines(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    """Of the pair that is being placed or is selected, and of the other view's pointer."""
    workspace, side, other = view.workspace, OTHER[frame.main], view.neighbour
    measures, draft = workspace.document.measures, workspace.draft.value
    if other is None or measures.project.epipolar is None:
        return
    paint = partial(depth_layers.paint_epipolar_line, painter, frame, measures.project)
    if draft and draft.proposed == frame.main:
        paint(draft.points[side], markers.SELECTED.colour)
    elif (row := workspace.selection.single) is not None and not draft:
        paint(measures.points(side)[row], markers.SELECTED.colour)
    if other.pointer is not None and not other.dragging:
        paint(other.frame.locate(side, other.pointer), depth_layers.POINTED_COLOUR)


def _pairs(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    workspace = view.workspace
    rows = pair_layers.drawn_rows(workspace, frame)
    pair_layers.paint_pairs(painter, frame, workspace, rows)
    if workspace.look.value.arrows:
        guide_layers.paint_arrows(painter, frame, workspace.document.measures, rows)
    pair_layers.paint_selection(painter, frame, workspace)


def _captions(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    measures, look = view.workspace.document.measures, view.workspace.look.value
    key_layers.paint_scales(painter, frame, measures, look)
    guide_layers.paint_wanted_pair(painter, frame, measures, look)
    paint_place(painter, frame, measures.project)
    if scale := scale_of(measures.project.input(frame.main)):
        key_layers.paint_scale_bar(painter, frame, scale)
    if len(view.sides) == 1 and (picture := view.workspace.pictures.of(frame.main)):
        key_layers.paint_channel_key(painter, frame, picture)


def _axes(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if view.viewpoint:
        key_layers.paint_axes(painter, frame, view.viewpoint.axes)


def _edit_under_way(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if draft := view.workspace.draft.value:
        guide_layers.paint_draft(painter, frame, draft)
    if view.neighbour and view.hasFocus() and view.workspace.selection.single is not None:
        # Tells which of the pair's two points the arrow keys will move.
        painter.fillRect(0, 0, view.width(), 2, QColor(markers.SELECTED.colour))
    if view.held:
        markers.SIGHT.draw(painter, frame.place(*view.held)[None])
    if view.outline is not None:
        guide_layers.paint_outline(painter, view.outline)


def _loupe(painter: QPainter, frame: Frame, view: "ImageView") -> None:
    if (centre := _loupe_centre(frame, view)) is None:
        return
    lens = frame.magnified(centre, _LOUPE_POWER, _LOUPE)
    lens = lens.straightened() if view.workspace.document.previewing else lens
    corner = np.array([frame.size[0] - _LOUPE[0] - 8, 8])
    if inside(centre[None], np.array([corner - 24, corner + _LOUPE + 24]))[0]:
        corner[0] = 8
    painter.save()
    painter.translate(point(corner))
    painter.fillRect(lens.rect, QColor(view.workspace.theme.value.canvas))
    view.loupe.paint(painter, lens, *view.mix)
    border = QPainterPath()
    border.addRect(lens.rect)
    markers.stroke(painter, border, "#ffffff", 1)
    markers.SIGHT.draw(painter, _LOUPE[None] / 2)
    painter.restore()


def _loupe_centre(frame: Frame, view: "ImageView") -> Floats | None:
    draft = view.workspace.draft.value
    if view.workspace.pictures.of(frame.main) is None:
        return None
    if view.held:
        return frame.place(*view.held)
    if view.pointer is not None and view.workspace.tool.value == Tool.ADD:
        return view.pointer
    return frame.place(frame.main, draft.points[frame.main]) if draft else None


_LAYERS = (
    _guides,
    _markers,
    _captions,
    _axes,
    _edit_under_way,
    _loupe,
)
