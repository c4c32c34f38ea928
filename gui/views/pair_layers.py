"""Keypoints, pairs and the selection, drawn over a view."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.display.keypoints import keypoints_of
from tiepoint.display.measures import Kind, Measures
from tiepoint.formats.rasters.volume import Volume
from tiepoint.gui.models.look import Colouring, Tool
from tiepoint.gui.theme import faded
from tiepoint.gui.views import markers
from tiepoint.gui.views.frame import Frame, point
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import Side

TOP_SCORE = 6.0
"""The leverage score at the colour ramp's end: a corner's, among evenly spread points."""
_ROOM_FOR_A_PAIR = 1500  # square screen pixels, so that the image shows between the markers
_ROOM_FOR_A_KEYPOINT = 2800
_ROOM_IN_A_TABLE = 300  # where there is no image to hide
_FEWEST = 50
_MOST_LINES = 20
_MOST_SELECTED = 300
_MOST_NUMBERED = 12
_NEVER_SHADED = (Kind.SUSPECT, Kind.DISABLED, Kind.OUTLIER)


def drawn_rows(workspace: Workspace, frame: Frame) -> Indices:
    """A spread-out sample of the pairs in view, which fills in on zoom, and the selected ones."""
    measures, side = workspace.document.measures, frame.main
    if not workspace.look.value.markers:
        return np.empty(0, np.intp)
    order, points = measures.drawing_order, measures.points(side)
    count = _capacity(workspace, frame, side, _ROOM_FOR_A_PAIR) * workspace.look.value.pairs
    return np.union1d(frame.first_in_view(side, points, order, count), _selected(workspace, frame))


def paint_unmatched(painter: QPainter, frame: Frame, workspace: Workspace) -> None:
    look, measures = workspace.look.value, workspace.document.measures
    for side in frame.to_screen:
        is_table = workspace.pictures.of(side) is None
        keypoints = keypoints_of(measures.project, side)
        in_the_way = look.overlay or workspace.tool.value == Tool.ADD
        if not keypoints or not look.unmatched or (in_the_way and not is_table):
            continue
        points = keypoints.unmatched
        count = _capacity(workspace, frame, side, _ROOM_FOR_A_KEYPOINT)
        points = points[frame.first_in_view(side, points, np.arange(len(points)), count)]
        marker = markers.UNMATCHED if side == frame.main else markers.WARPED
        if look.colouring == Colouring.LEVERAGE:
            shares = keypoints.all.scores(points) / TOP_SCORE
            marker.draw_on_ramp(painter, frame.place(side, points), shares)
        else:
            marker.draw(painter, frame.place(side, points))


def paint_pairs(painter: QPainter, frame: Frame, workspace: Workspace, rows: Indices) -> None:
    measures, colouring = workspace.document.measures, workspace.look.value.colouring
    points, kinds = measures.points(frame.main)[rows], measures.kinds[rows]
    places = frame.place(frame.main, points)
    for kind in sorted(set(kinds.tolist()), reverse=True):
        these, marker = kinds == kind, markers.KINDS[kind]
        if colouring == Colouring.KIND or kind in _NEVER_SHADED:
            marker.draw(painter, places[these])
        elif colouring == Colouring.LEVERAGE:
            shares = measures.cloud(frame.main).scores(points[these]) / TOP_SCORE
            marker.draw_on_ramp(painter, places[these], shares)
        elif colouring == Colouring.PARALLAX and measures.parallax:
            marker.draw_on_ramp(painter, places[these], measures.parallax.shares(rows[these]))
        else:
            shares = measures.lengths[rows[these]] / (measures.typical_limit or 1)
            marker.draw_on_ramp(painter, places[these], shares)
    if len(frame.to_screen) > 1:
        warped = frame.place("a", measures.points("a")[rows])
        apart = np.hypot(*(warped - places).T) > markers.WARPED.radius
        apart &= (kinds != Kind.OUTLIER) | workspace.selection.mask[rows]
        _paint_segments(painter, warped[apart], places[apart], markers.WARPED.colour, 0.8)
        marked = apart | workspace.selection.mask[rows] | (workspace.pictures.of("a") is None)
        markers.WARPED.draw(painter, warped[marked])


def paint_selection(painter: QPainter, frame: Frame, workspace: Workspace) -> None:
    measures, rows = workspace.document.measures, _selected(workspace, frame)
    places = frame.place(frame.main, measures.points(frame.main)[rows])
    markers.SELECTED.draw(painter, places)
    if workspace.selection.single is not None:
        markers.Marker(markers.Shape.RING, markers.SELECTED.colour, 13, 1).draw(painter, places)
    if len(rows) <= _MOST_NUMBERED:
        for number, place in zip(measures.project.pairs.numbers[rows], places, strict=True):
            at = point(place) + QPointF(12, 10)
            markers.tag(painter, at, str(number), frame.rect, markers.SELECTED.colour)


def paint_lines(
    painter: QPainter, frames: dict[Side, Frame], shifts: dict[Side, Floats], workspace: Workspace
) -> None:
    """Join pairs across the two views. `shifts` holds where the painter has each one's corner."""
    measures = workspace.document.measures

    def join(rows: Indices, colour: str, opacity: float) -> None:
        a, b = (
            frame.place(side, measures.points(side)[rows]) + shifts[side]
            for side, frame in sorted(frames.items())
        )
        _paint_segments(painter, a, b, colour, opacity)

    if workspace.look.value.lines and workspace.look.value.pairs:
        rows = _in_both_views(measures, frames, measures.fitted_in_order)
        for kind in set(measures.kinds[rows].tolist()):
            join(rows[measures.kinds[rows] == kind], markers.KINDS[kind].colour, 0.8)
    if len(workspace.selection.rows):
        join(_in_both_views(measures, frames, _in_order(workspace)), markers.SELECTED.colour, 1)


def _in_both_views(measures: Measures, frames: dict[Side, Frame], rows: Indices) -> Indices:
    rows = frames["a"].first_in_view("a", measures.points("a"), rows, 25 * _MOST_LINES)
    return frames["b"].first_in_view("b", measures.points("b"), rows, _MOST_LINES)


def _paint_segments(
    painter: QPainter, starts: Floats, ends: Floats, colour: str, opacity: float
) -> None:
    markers.draw_lines(painter, np.hstack([starts, ends]), faded(colour, opacity))


def _in_order(workspace: Workspace) -> Indices:
    if len(workspace.selection.rows) < 2:
        return workspace.selection.rows
    order = workspace.document.measures.drawing_order
    return order[workspace.selection.mask[order]]


def _selected(workspace: Workspace, frame: Frame) -> Indices:
    points = workspace.document.measures.points(frame.main)
    return frame.first_in_view(frame.main, points, _in_order(workspace), _MOST_SELECTED)


def _capacity(workspace: Workspace, frame: Frame, side: Side, room: int) -> int:
    if (picture := workspace.pictures.of(side)) is None:
        return int(frame.size.prod() / _ROOM_IN_A_TABLE)
    flat = frame.to_screen[side].flat
    if isinstance(image := picture.shown.image, Volume):
        on_screen = np.abs(flat.matrix[:2, :3]) @ image.shape
    else:
        on_screen = np.multiply(image.size, flat.scale_at(np.zeros(2)))
    return max(_FEWEST, int(np.minimum(on_screen, frame.size).prod() / room))
