"""The leverage scores that LevSort matches by."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.plots.linked import PlotWords, Scatter
from tiepoint.gui.theme import faded
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES

_SORTED = PlotWords(
    "Rank among all keypoints, %",
    "Score",
    "Leverage is how far out a point lies. Good: one curve, if A and B hold the very same points",
    "Every keypoint's score times their count. Plain LevSort applies only if the curves coincide.",
)
_AGREEMENT = PlotWords(
    "Pair's score in A",
    "Score in B",
    "Good: every dot on the diagonal",
    "Each pair's score among the paired points. A right affine match lies on the diagonal.",
)


class LeveragePlots(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.curves, self.agreement = SortedScores(workspace), ScoreAgreement(workspace)
        arrange(QVBoxLayout(self), self.curves, self.agreement, gap=0)


class SortedScores(Scatter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Sorted leverage scores", _SORTED)
        self.dots.hide()  # the pairs lie on A's curve, and only marked ones need to show
        self._legend = self.addLegend(offset=(12, 2), verSpacing=-6)
        self.lines = {side: self.plot(name=side.upper(), antialias=True) for side in SIDES}

    def ink(self) -> None:
        super().ink()
        theme = self.workspace.theme.value
        self.lines["a"].setPen(theme.accent, width=2)
        self.lines["b"].setPen(theme.doubtful, width=2, style=Qt.PenStyle.DashLine)
        for _, entry in self._legend.items:
            entry.setText(entry.text, color=theme.text)

    def has_values(self) -> bool:
        return len(self.workspace.document.measures.cloud("a").curve) > 0

    def locate(self) -> Floats:
        return self.workspace.document.measures.on_curve("a")

    def draw(self) -> None:
        super().draw()
        curves = {side: self.workspace.document.measures.cloud(side).curve for side in SIDES}
        for side, curve in curves.items():
            self.lines[side].setData(*curve.T)
        top = max(curve[:, 1].max(initial=1) for curve in curves.values())
        self.frame_on(np.array([(0, 0), (100, top)]))

    def bounds(self, values: Floats) -> Floats:
        return np.array([(0, 0), (100, values[:, 1].max())])


class ScoreAgreement(Scatter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Leverage in A against B", _AGREEMENT)
        self.addItem(pg.InfiniteLine((0, 0), 45, pen=faded("#808890", 0.5)), ignoreBounds=True)

    def locate(self) -> Floats:
        measures = self.workspace.document.measures
        return np.column_stack([measures.scores_among_pairs(side) for side in SIDES])
