"""Plots in which a click or a box selects pairs, and selected pairs light up."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.display.measures import Kind
from tiepoint.display.sampling import inside, nearest, spread_order
from tiepoint.gui.plots.axes import ink_axes
from tiepoint.gui.theme import faded
from tiepoint.gui.views.frame import REACH
from tiepoint.gui.views.markers import SELECTED
from tiepoint.gui.widgets import Refresher, arrange, label
from tiepoint.gui.workspace import Workspace

_MOST_DOTS = 600  # an even sample, which keeps every outlier and fills in on zoom
_MOST_MARKED = 200
_GESTURES = "Click or drag a box to select. Scroll to zoom; double-click to reset."


class PlotWords(NamedTuple):
    across: str
    up: str
    """In both, {unit} stands for that of the residuals."""
    advice: str
    """What good looks like, for someone who knows none of the terms."""
    tip: str


class _PickingBox(pg.ViewBox):
    """A drag selects a box. The wheel zooms, the middle button pans and a double click resets."""

    clicked = Signal(object, object)
    boxed = Signal(object, object)
    reset = Signal()

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        if event.double():
            self.reset.emit()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self._values(event.pos()), event.modifiers())

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.LeftButton or axis is not None:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        self.updateScaleBox(event.buttonDownPos(), event.pos())
        if event.isFinish():
            self.rbScaleBox.hide()
            box = np.array([self._values(event.buttonDownPos()), self._values(event.pos())])
            self.boxed.emit(box, event.modifiers())

    def _values(self, position: QPointF) -> Floats:
        return np.array(self.mapToView(position).toTuple())


class Dots(pg.ScatterPlotItem):
    def mouseClickEvent(self, event: Any) -> None:
        event.ignore()  # the box decides, by distance, among all pairs and not just those drawn


class LinkedPlot(pg.PlotWidget):
    """A subclass says where the pairs lie in it, and draws them."""

    def __init__(self, workspace: Workspace, title: str, words: PlotWords) -> None:
        self.box = _PickingBox(enableMenu=False)
        super().__init__(viewBox=self.box)
        self.workspace = workspace
        self._zoomed = False
        self.placeholder = label(f"{title}\nNothing to plot yet", style="muted", wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.advice = label(style="advice", wrap=True)
        self.advice.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        arrange(QVBoxLayout(self), self.advice, self.placeholder).setContentsMargins(8, 2, 2, 0)
        self._words, self._unit = words, ""
        self.sigDeviceRangeChanged.connect(self._make_room)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # equal shares
        self.hideButtons()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that arrow keys go on nudging
        self.box.disableAutoRange()
        self.box.clicked.connect(partial(self._pick, self.rows_at))
        self.box.boxed.connect(partial(self._pick, self.rows_in))
        self.box.reset.connect(self._unzoom)
        self.box.sigRangeChangedManually.connect(self._zoom)
        workspace.document.replaced.connect(self._unzoom)
        workspace.figures[title] = self
        Refresher(self, self.ink, workspace.theme.changed)
        self._redraw = Refresher(
            self, self._draw, workspace.document.paced, workspace.document.assessed
        )
        workspace.document.settled.connect(self._redraw.expire)
        Refresher(self, self._follow_selection, workspace.selection.changed)

    def ink(self) -> None:
        words = self._words
        unit = f", {self._unit}" if self._unit else ""
        across, up = (text.replace("{unit}", unit) for text in (words.across, words.up))
        ink_axes(self, self.workspace.theme.value, {"bottom": across, "left": up})
        self.getAxis("left").setWidth(3.6 * self.fontMetrics().height())  # steady during a drag
        self.setToolTip(f"{words.tip}\n{_GESTURES}")
        self.advice.setText(words.advice)
        self._make_room()

    def relabel(self, words: PlotWords) -> None:
        if words != self._words:
            self._words = words
            self.ink()

    def has_values(self) -> bool:
        return self.workspace.document.project.transform is not None

    def draw(self) -> None:
        raise NotImplementedError

    def mark_selection(self) -> None:
        raise NotImplementedError

    def rows_at(self, values: Floats) -> Indices:
        raise NotImplementedError

    def rows_in(self, box: Floats) -> Indices:
        raise NotImplementedError

    def frame_on(self, corners: Floats) -> None:
        """Show these values, unless the user has zoomed in or is dragging a point."""
        if not self._zoomed and not self.workspace.document.previewing:
            (left, bottom), (right, top) = corners.tolist()
            self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.08)

    def _make_room(self) -> None:
        top = self.advice.heightForWidth(self.width() - 10) + 6
        self.getPlotItem().layout.setContentsMargins(0, top, 8, 1)

    def _draw(self) -> None:
        if self._unit != (unit := self.workspace.document.measures.unit):
            self._unit = unit
            self.ink()
        self.getPlotItem().setVisible(self.has_values())
        self.advice.setVisible(self.has_values())
        self.placeholder.setVisible(not self.has_values())
        self.draw()
        self.mark_selection()

    def _follow_selection(self) -> None:
        if not self._redraw.is_stale:  # or else the drawing that is to come marks it
            self.mark_selection()

    def _pick(
        self, rows_of: Callable[[Floats], Indices], where: Floats, modifiers: Qt.KeyboardModifier
    ) -> None:
        self._redraw.flush()
        if not self._redraw.is_stale:  # as it stays if new work has hidden it during a drag
            self.workspace.selection.pick(rows_of(where), modifiers, seek=True)

    def _zoom(self) -> None:
        self._zoomed = True
        self._redraw.ask()

    def _unzoom(self) -> None:
        self._zoomed = False
        self._redraw.ask()


class Scatter(LinkedPlot):
    """One dot for each pair that is neither disabled nor an outlier."""

    def __init__(self, workspace: Workspace, title: str, words: PlotWords) -> None:
        super().__init__(workspace, title, words)
        self.values: Floats = np.empty((0, 2))
        """For each row of the pairs; NaN for one that is not plotted."""
        self._in_view: Indices = np.empty(0, np.intp)
        self.dots = Dots(size=4, pen=None)
        self.suspects = Dots(size=10, symbol="d", pen=None)
        self.selected = Dots(size=9, brush=SELECTED.colour, pen="#1c2128")
        for depth, item in enumerate((self.dots, self.suspects, self.selected), 1):
            item.setZValue(depth)
            self.addItem(item)

    def locate(self) -> Floats:
        """The plotted values (n×2) of every pair."""
        raise NotImplementedError

    def bounds(self, values: Floats) -> Floats:
        """The corners to show, for some finite values."""
        return np.array([np.minimum(values.min(0), 0), values.max(0)])

    def ink(self) -> None:
        super().ink()
        self.dots.setBrush(faded(self.workspace.theme.value.accent, 0.7))
        self.suspects.setBrush(QColor(self.workspace.theme.value.bad))

    def draw(self) -> None:
        measures = self.workspace.document.measures
        pairs = measures.project.pairs
        self.values = np.where(measures.fitted[:, None], self.locate(), np.nan)
        rows = spread_order(self.values, pairs.numbers)
        if len(rows):
            self.frame_on(self.bounds(self.values[rows[: 2 * _MOST_DOTS]]))
        self._in_view = rows[inside(self.values, np.transpose(self.box.viewRange()))[rows]]
        suspects = self._in_view[measures.kinds[self._in_view] == Kind.SUSPECT]
        self.dots.setData(*self.values[self._in_view[:_MOST_DOTS]].T)
        self.suspects.setData(*self.values[suspects[:_MOST_MARKED]].T)

    def mark_selection(self) -> None:
        rows = self._in_view[self.workspace.selection.mask[self._in_view]]
        self.selected.setData(*self.values[rows[:_MOST_MARKED]].T)

    def rows_at(self, values: Floats) -> Indices:
        pixel = np.abs(self.box.viewPixelSize())
        row = nearest(self.values / pixel, values / pixel, REACH)
        return np.array([] if row is None else [row], np.intp)

    def rows_in(self, box: Floats) -> Indices:
        return np.flatnonzero(inside(self.values, box))
