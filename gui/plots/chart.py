"""A plot of a few named series, in the window's theme."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.sampling import spread_order
from tiepoint.gui.plots.axes import ink_axes
from tiepoint.gui.theme import faded
from tiepoint.gui.workspace import Workspace

_MOST_POINTS = 3000  # of one series; the sample covers it evenly and keeps its outliers


class Chart(pg.PlotWidget):
    def __init__(self, workspace: Workspace, title: str, across: str, up: str, tip: str) -> None:
        super().__init__(enableMenu=False)
        self.workspace, self._labels = workspace, {"bottom": across, "left": up}
        self.setToolTip(tip)
        self.getPlotItem().layout.setContentsMargins(2, 2 * self.fontMetrics().height(), 10, 2)
        self.setAccessibleName(title)
        self._legend = self.addLegend(colCount=3)
        self._legend.setParentItem(self.getPlotItem())  # in the top margin, where it hides no data
        self._legend.anchor((1, 0), (1, 0))
        self.series: dict[str, pg.PlotDataItem] = {}

    def start_over(self) -> None:
        ink_axes(self, self.workspace.theme.value, self._labels)
        self.clear()
        self.series.clear()
        self.setRange(xRange=(0, 1), yRange=(0, 1))
        self.enableAutoRange()
        self._legend.setLabelTextColor(self.workspace.theme.value.text)

    def add_dots(self, name: str, points: Floats, colour: str, symbol: str = "o") -> None:
        if len(points):
            size = 7 if len(points) < 100 else 5
            style = {"symbol": symbol, "symbolSize": size, "symbolBrush": faded(colour, 0.7)}
            shown = points[spread_order(points)[:_MOST_POINTS]]
            self.series[name] = self.plot(shown, name=name, pen=None, symbolPen=None, **style)

    def add_curve(self, name: str, points: Floats, colour: str, *, dashed: bool = False) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        shown = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).round().astype(int)
        pen = pg.mkPen(colour, width=2, style=style)
        self.series[name] = self.plot(points[shown], name=name, pen=pen, antialias=True)
