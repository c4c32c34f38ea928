"""What helps to judge and improve a map, drawn over a view: arrows, errors, regions, drafts."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.display.grid import grid_segments
from tiepoint.display.measures import Measures
from tiepoint.gui.models.look import Draft, Look
from tiepoint.gui.theme import faded
from tiepoint.gui.views import markers
from tiepoint.gui.views.frame import Frame, point, polygon
from tiepoint.project.state import Project

_SHADE_CELL = 6  # screen pixels that share one shade of the error map
ARROW_LENGTH = 24  # screen pixels, for a large but ordinary residual
_LONGEST_ARROW = 150
ARROW_COLOUR = "#ffd9a0"
_GRID_COLOUR = "#7fe7ff"
_HEAD = 5 * np.exp(0.45j)  # a barb's length and angle
_WITHIN_COLOUR, _IGNORE_COLOUR = "#ffffff", "#ff7a33"
_TAG_GAP = 14
_WANTED = markers.Marker(markers.Shape.SIGHT, "#ffffff", 13, 2.4)


def paint_arrows(painter: QPainter, frame: Frame, measures: Measures, rows: Indices) -> None:
    """In B: magnified residuals, pointing from where the model puts each point to where it is."""
    if frame.main != "b" or not measures.typical_limit:
        return
    as_complex, rows = np.array([1, 1j]), rows[~measures.project.pairs.outlier[rows]]
    tails = frame.place("b", measures.points("b")[rows]) @ as_complex
    linear = frame.to_screen["b"].flat.matrix[:2, :-1] / frame.zoom("b", np.zeros(2))
    misses = measures.project.residuals[rows] @ linear.T
    shafts = misses @ as_complex * ARROW_LENGTH / measures.typical_limit
    tails, shafts = tails[np.abs(shafts) > 1], shafts[np.abs(shafts) > 1]
    heading = shafts / np.abs(shafts)
    tips = tails + heading * np.minimum(np.abs(shafts), _LONGEST_ARROW)
    ends = np.concatenate([tails, tips - heading * _HEAD, tips - heading * np.conj(_HEAD)])
    segments = np.column_stack([np.tile(tips, 3), ends]).view(float)
    markers.draw_lines(painter, segments, QColor(ARROW_COLOUR))


def paint_error_map(painter: QPainter, frame: Frame, measures: Measures) -> None:
    """In space, the mean along each line of sight."""
    if (errors := measures.error_map) is None or (a_to_b := measures.project.transform) is None:
        return
    if errors.values.ndim == 3:  # its cells are wider than a bend
        a_to_b = a_to_b.flat
    else:
        a_to_b = measures.map_at(frame.zoom(frame.main, np.zeros(2)) / _SHADE_CELL) or a_to_b
    to_main = errors.grid_to_a if frame.main == "a" else errors.grid_to_a.then(a_to_b)
    columns, rows = np.ceil(frame.size / _SHADE_CELL).astype(int).tolist()
    on_screen = (np.indices((rows, columns))[::-1].transpose(1, 2, 0) + 0.5) * _SHADE_CELL
    to_grid = to_main.then(frame.to_screen[frame.main]).inverse
    shares = errors.shares(to_grid(frame.lines_of_sight(on_screen)))
    colours = np.array([QColor(colour).rgb() for colour in markers.ramp()], np.uint32)
    steps = np.rint(np.nan_to_num(shares) * (len(colours) - 1)).astype(int)
    cells = colours[steps] * np.isfinite(shares)
    painter.save()
    painter.setOpacity(0.5)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.scale(_SHADE_CELL, _SHADE_CELL)
    painter.drawImage(0, 0, QImage(cells.data, columns, rows, QImage.Format.Format_ARGB32))
    painter.restore()


def paint_grid(painter: QPainter, frame: Frame, measures: Measures) -> None:
    """Squares on A, which grow finer on zooming in, and the same lines where the map puts them."""
    project, zoom = measures.project, frame.zoom(frame.main, np.zeros(2))
    if project.transform is None or project.epipolar:
        return
    to_screen = frame.to_screen[frame.main]
    if frame.main == "b":
        to_screen = (measures.map_at(zoom) or project.transform).then(to_screen)
    segments = grid_segments(to_screen, project.opened("a").bounds, frame.size)
    markers.draw_lines(painter, segments, QColor(_GRID_COLOUR))


def paint_wanted_pair(painter: QPainter, frame: Frame, measures: Measures, look: Look) -> None:
    """Mark where another pair is needed, or would help most."""
    project = measures.project
    if "a" not in frame.to_screen:
        return
    if project.edited and len(project.enabled_rows) >= 3 and project.review.gap:
        at, text = project.review.gap.position, "Another pair is needed here"
    elif look.error_map and measures.error_map:
        at, text = measures.error_map.worst, "Another pair helps most here"
    else:
        return
    if frame.shows("a", at):
        place = frame.place("a", at)
        _WANTED.draw(painter, place[None])
        _tag_mark(painter, frame, place, text)


def paint_regions(painter: QPainter, frame: Frame, project: Project) -> None:
    """Dim what matching leaves out."""
    for side in frame.to_screen:
        regions = [region for region in project.regions if region.side == side]
        paths = [outline_path(frame.place(side, region.outline)) for region in regions]
        left_out = QPainterPath()
        if not all(region.ignore for region in regions):
            left_out.addRect(frame.rect)
        for region, path in sorted(zip(regions, paths, strict=True), key=lambda r: r[0].ignore):
            left_out = left_out.united(path) if region.ignore else left_out.subtracted(path)
        painter.fillPath(left_out, QColor(0, 0, 0, 130))
        for region, path in zip(regions, paths, strict=True):
            visible = path.intersected(_surroundings(frame))  # dashes far off screen cost time
            colour = _IGNORE_COLOUR if region.ignore else _WITHIN_COLOUR
            markers.stroke(painter, visible, colour, 1.2, dashed=region.ignore)


def paint_divider(painter: QPainter, frame: Frame, x: float) -> None:
    markers.draw_lines(painter, np.array([[x, 0, x, frame.size[1]]]), QColor("#ffffff"))
    markers.tag(painter, QPointF(x - 24, 0), "A", frame.rect)
    markers.tag(painter, QPointF(x + 6, 0), "B", frame.rect)


def paint_outline(painter: QPainter, corners: Floats) -> None:
    """The box or region that is being dragged out."""
    path = outline_path(corners)
    painter.fillPath(path, faded(markers.SELECTED.colour, 0.12))
    markers.stroke(painter, path, markers.SELECTED.colour, 1, dashed=True)


def outline_path(corners: Floats) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(polygon(corners))
    path.closeSubpath()
    return path


def paint_draft(painter: QPainter, frame: Frame, draft: Draft) -> None:
    for side in frame.to_screen:
        place = frame.place(side, draft.points[side])
        if not frame.shows(side, draft.points[side]):
            continue
        markers.SIGHT.draw(painter, place[None])
        if side == draft.proposed:
            text = "Enter accepts" if draft.snapped else "A guess: click the right spot"
            _tag_mark(painter, frame, place, text)


def _tag_mark(painter: QPainter, frame: Frame, place: Floats, text: str) -> None:
    """Under a mark or, near the bottom, where it would be pushed onto the mark, over it."""
    reach = _TAG_GAP + painter.fontMetrics().height() + 4
    down = _TAG_GAP if place[1] + 2 * reach < frame.size[1] else -reach
    markers.tag(painter, point(place) + QPointF(_TAG_GAP, down), text, frame.rect)


def _surroundings(frame: Frame) -> QPainterPath:
    path = QPainterPath()
    path.addRect(frame.rect.adjusted(-8, -8, 8, 8))
    return path
