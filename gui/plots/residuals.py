"""What the map leaves unexplained, three ways."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.display.orientation import screen_directions
from tiepoint.display.viewpoint import PLANES
from tiepoint.gui.plots.linked import LinkedPlot, PlotWords, Scatter
from tiepoint.gui.theme import faded
from tiepoint.gui.views.markers import SELECTED
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace

_BINS = 24
_LEAST_HEIGHT = 0.04  # of the tallest bar: one pair among thousands must still show
_OFFSETS = PlotWords(
    "Residual dx",
    "dy",
    "Good: a small, round cloud",
    "Each pair's miss in B. Noise is a round cloud, or a streak across epipolar lines.",
)
_OFFSETS_IN_DEPTH = _OFFSETS._replace(advice="Good: a short streak")
_HISTOGRAM = PlotWords(
    "Residual{unit}", "Pairs", "Good: one heap, near zero", "How many pairs miss by how much."
)
_LEVERAGE = PlotWords(
    "Leverage: a pair's pull on the map",
    "Residual{unit}",
    "Good: no lone dot high up, least of all on the right",
    "A pair at the top right has both a large miss and the leverage to bend the map.",
)
_PARALLAX = PlotWords(
    "Parallax from the main plane{unit}",
    "Off the line",
    "Good: a thin, level band",
    "A level band about zero means that the epipolar lines suit every depth.",
)


class ResidualPlots(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.offsets, self.histogram = Offsets(workspace), Histogram(workspace)
        self.influence = Influence(workspace)
        top = arrange(QHBoxLayout(), self.offsets, self.histogram, gap=0)
        rows = arrange(QVBoxLayout(self), top, self.influence, gap=0)
        for row in range(2):
            rows.setStretch(row, 1)


class Offsets(Scatter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Residuals: dx against dy", _OFFSETS)
        self.box.setAspectLocked()
        for angle in (0, 90):
            self.addItem(pg.InfiniteLine(0, angle, pen=faded("#808890", 0.35)), ignoreBounds=True)
        workspace.viewpoints.changed.connect(self._follow_plane)
        self._plane = "XY"

    def _follow_plane(self) -> None:
        """In 3-D, the two axes are those of B's view."""
        if (plane := self.workspace.viewpoints.value["b"].plane or "XY") != self._plane:
            self._plane = plane
            self._redraw.ask()

    def draw(self) -> None:
        words = _OFFSETS_IN_DEPTH if self.workspace.document.project.epipolar else _OFFSETS
        x, y = list(self._plane.lower())
        self.relabel(words._replace(across=f"Residual d{x}{{unit}}", up=f"d{y}"))
        across, down = screen_directions(self.workspace.document.project.b).tolist()
        self.box.invertX(across < 0)
        self.box.invertY(down > 0)
        super().draw()

    def locate(self) -> Floats:
        residuals = self.workspace.document.project.residuals
        return residuals if residuals.shape[1] == 2 else residuals[:, PLANES[self._plane][:2]]

    def bounds(self, values: Floats) -> Floats:
        reach = max(np.abs(values).max(), self.workspace.document.measures.negligible)
        return np.array([(-reach, -reach), (reach, reach)])


class Influence(Scatter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Residual against leverage", _LEVERAGE)

    def draw(self) -> None:
        self.relabel(_PARALLAX if self.workspace.document.measures.parallax else _LEVERAGE)
        super().draw()

    def locate(self) -> Floats:
        measures = self.workspace.document.measures
        if measures.parallax:
            return np.column_stack([measures.parallax.values, measures.line_distances])
        return np.column_stack([measures.leverage, measures.lengths])

    def bounds(self, values: Floats) -> Floats:
        # Under a shift all pairs have one leverage, and then none is far to the right.
        least = (2 * values[:, 0].mean(), self.workspace.document.measures.negligible)
        return np.array([np.minimum(values.min(0), 0), np.maximum(values.max(0), least)])


class Histogram(LinkedPlot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Histogram of residuals", _HISTOGRAM)
        self._edges: Floats = np.linspace(0, 1, _BINS + 1)
        self._least = 0.0
        self.bars, self.selected = (pg.BarGraphItem(x=[], height=[], width=1) for _ in range(2))
        self.selected.setOpts(brush=SELECTED.colour, pen="#1c2128")
        self.addItem(self.bars)
        self.addItem(self.selected)

    def ink(self) -> None:
        super().ink()
        theme = self.workspace.theme.value
        self.bars.setOpts(brush=faded(theme.accent, 0.8), pen=theme.base)

    def draw(self) -> None:
        lengths = self._lengths()
        top = np.nanmax(lengths, initial=self.workspace.document.measures.negligible)
        self._edges = np.linspace(0, top, _BINS + 1)
        counts = self._counts(lengths)
        self._least = _LEAST_HEIGHT * counts.max()
        self._show(self.bars, counts)
        self.frame_on(np.array([(0, 0), (top, max(counts.max(), 1))]))

    def mark_selection(self) -> None:
        self._show(self.selected, self._counts(self._lengths()[self.workspace.selection.rows]))

    def rows_at(self, values: Floats) -> Indices:
        width = self._edges[1]
        start = values[0] // width * width
        return self.rows_in(np.array([(start, 0), (start + width * (1 + 1e-9), 0)]))

    def rows_in(self, box: Floats) -> Indices:
        lengths, (low, high) = self._lengths(), np.sort(box[:, 0])
        return np.flatnonzero((lengths >= low) & (lengths <= high))

    def _lengths(self) -> Floats:
        measures = self.workspace.document.measures
        return np.where(measures.fitted, measures.lengths, np.nan)

    def _counts(self, lengths: Floats) -> Indices:
        return np.histogram(lengths, _BINS, (0, self._edges[-1]))[0]

    def _show(self, bars: pg.BarGraphItem, counts: Indices) -> None:
        used, width = counts > 0, self._edges[1]
        heights = np.maximum(counts[used], self._least)
        bars.setOpts(x=self._edges[:-1][used] + width / 2, height=heights, width=width)
