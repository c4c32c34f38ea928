"""The selected pair close up: both patches, with A's mapped to look like B's."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.display.lengths import coarser_pixel
from tiepoint.display.mixing import Mix
from tiepoint.display.orientation import screen_directions
from tiepoint.gui import wording
from tiepoint.gui.guard import guarded
from tiepoint.gui.views import markers, pair_layers
from tiepoint.gui.views.backdrop import Backdrop
from tiepoint.gui.views.frame import Frame
from tiepoint.gui.views.spatial_frame import SpatialFrame
from tiepoint.gui.widgets import ElidedLabel, Refresher, arrange, tool_button
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES, Side
from tiepoint.project.state import Project

_FIELD = 1 / 20  # of the coarser image, across a patch, until the wheel changes it
_FIELD_PIXELS = (48, 400)  # of that image: enough to know a spot by, and few enough to see a miss
_TABLE_FIELD = 1 / 5  # wider, to show a pattern of neighbours
_ZOOM_LIMITS = (1 / 8, 256)
_GAP = 4


class Patches(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(toolTip="Scroll to magnify")
        self._workspace, self._zoom = workspace, 1.0
        self._backdrop = Backdrop(workspace.pictures)
        self.setMinimumHeight(70)
        workspace.document.replaced.connect(self._backdrop.forget)
        for model in (
            workspace.document,
            workspace.selection,
            workspace.draft,
            workspace.pictures,
            workspace.viewpoints,
            workspace.sections,
        ):
            model.changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(320, 130)

    def frames(self) -> dict[Side, Frame]:
        """Empty unless one pair is selected or being placed."""
        draft, selection = self._workspace.draft.value, self._workspace.selection
        if not (points := draft.points if draft else selection.points):
            return {}
        measures = self._workspace.document.measures
        to_b: dict[Side, Transform] = {"a": IDENTITY, "b": IDENTITY}
        size = np.array([(self.width() - _GAP) // 2, self.height()], float)
        zoom, frames = self._zoom * size[0] / _field(measures.project), {}
        if measures.project.dimensions == 3:
            return {side: self._slab_through(side, points[side], zoom, size) for side in SIDES}
        if relief := measures.project.relief_from("a"):
            is_false = not draft and not measures.fitted[selection.rows[0]]
            to_b["a"] = relief.map_near(points["a"], None if is_false else points["b"])
        elif measures.project.map_is_usable:
            to_b["a"] = measures.map_at(zoom) or IDENTITY
        scales = zoom * screen_directions(measures.project.b)
        for side in SIDES:
            lens = Projective(affine(np.diag(scales), size / 2 - scales * to_b[side](points[side])))
            frames[side] = Frame({side: to_b[side].then(lens)}, size, self.devicePixelRatioF())
        if self._workspace.document.previewing:
            return {side: frame.straightened(points[side]) for side, frame in frames.items()}
        return frames

    def _slab_through(self, side: Side, point: Floats, zoom: float, size: Floats) -> Frame:
        """Seen as B is, if there is a map to take A there."""
        workspace, project = self._workspace, self._workspace.document.project
        seen: Side = "b" if project.map_is_usable else side
        at = project.transform(point) if side != seen and project.transform else point
        viewpoint = replace(workspace.viewpoints.value[seen], is_slab=True)
        viewpoint = viewpoint.through(project.opened(seen), at)
        middle = viewpoint.to_view(project.opened(seen))(at)[:2]
        lens = Projective(affine(zoom * np.eye(2), size / 2 - zoom * middle))
        flat = Frame({side: lens}, size, self.devicePixelRatioF())
        return SpatialFrame.of(workspace, "patch", flat, viewpoint, seen=seen, is_close_up=True)

    @guarded
    def paintEvent(self, event: QPaintEvent) -> None:
        theme, frames = self._workspace.theme.value, self.frames()
        with QPainter(self) as painter:
            if not frames:
                painter.fillRect(self.rect(), QColor(theme.base))
                painter.setPen(QColor(theme.muted))
                text = "Select a pair to see it close up"
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
            for side, frame in frames.items():
                painter.setClipRect(frame.rect)
                painter.fillRect(frame.rect, QColor(theme.canvas))
                self._backdrop.paint(painter, frame, Mix.BLEND, 1)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                if self._workspace.pictures.of(side) is None:
                    self._paint_points(painter, frame)
                markers.SIGHT.draw(painter, frame.size[None] / 2)
                markers.tag(painter, QPointF(), side.upper(), frame.rect)
                painter.translate(frame.size[0] + _GAP, 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom = float(np.clip(self._zoom * 2 ** (event.angleDelta().y() / 240), *_ZOOM_LIMITS))
        self.update()

    def _paint_points(self, painter: QPainter, frame: Frame) -> None:
        pair_layers.paint_unmatched(painter, frame, self._workspace)
        rows = pair_layers.drawn_rows(self._workspace, frame)
        pair_layers.paint_pairs(painter, frame, self._workspace, rows)


def _field(project: Project) -> float:
    """A patch's width, in B's units."""
    if (coarser := coarser_pixel(project)) is None:
        return _TABLE_FIELD * project.opened("b").extent
    pixel, opened = coarser
    return pixel * float(np.clip(_FIELD * opened.extent, *_FIELD_PIXELS))


class SelectedPairPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.patches, self.caption = Patches(workspace), ElidedLabel()
        steps = [tool_button(workspace.actions[name]) for name in ("previous_pair", "next_pair")]
        for step in steps:
            step.setIconSize(QSize(14, 14))
        self.heading = self.caption, *steps
        arrange(QVBoxLayout(self), self.patches).setContentsMargins(8, 0, 8, 2)
        changes = workspace.selection.changed, workspace.draft.changed
        Refresher(
            self, self._refresh, workspace.document.paced, workspace.document.settled, *changes
        )
        workspace.figures["Selected pair"] = self.patches

    def _refresh(self) -> None:
        workspace = self._workspace
        measures, rows = workspace.document.measures, workspace.selection.rows
        if draft := workspace.draft.value:
            text = "New pair: " + (
                "check that these look alike" if draft.snapped else "the partner is a guess"
            )
        elif len(rows) == 1:
            number, miss = measures.project.pairs.numbers[rows[0]], measures.lengths[rows[0]]
            kind = wording.KINDS[measures.kinds[rows[0]]]
            model = " its line" if measures.project.epipolar else ""
            text = f"Pair {number}, {kind}: {wording.length(miss, measures.unit)} off{model}"
        elif not len(rows):
            text = "Step through the pairs, worst first" if len(measures.kinds) else "No pairs yet"
        else:
            text = f"{len(rows):,} of {wording.counted(len(measures.kinds), 'pair')} selected"
        self.caption.show_text(text)
