"""What each tool draws of its report."""

from typing import Generic, TypeVar

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats
from tiepoint.analysis.denoising import DenoisingReport
from tiepoint.analysis.embedding import EmbeddingReport
from tiepoint.analysis.regression import RegressionReport
from tiepoint.analysis.report import AnalysisReport
from tiepoint.gui.plots.chart import Chart
from tiepoint.gui.theme import Theme
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace

R = TypeVar("R", bound=AnalysisReport)


class ReportPlots(QWidget, Generic[R]):
    def __init__(self, workspace: Workspace, *charts: Chart) -> None:
        super().__init__()
        self.charts, self._theme = charts, workspace.theme
        self._report: R | None = None
        arrange(QHBoxLayout(self), *charts, gap=0)
        workspace.figures |= {chart.accessibleName(): chart for chart in charts}
        workspace.theme.changed.connect(self._redraw)

    def show_report(self, report: R | None) -> None:
        self._report = report
        self._redraw()

    def draw(self, report: R, theme: Theme) -> None:
        raise NotImplementedError

    def _redraw(self) -> None:
        for chart in self.charts:
            chart.start_over()
        if self._report is not None:
            self.draw(self._report, self._theme.value)


class RegressionPlots(ReportPlots[RegressionReport]):
    def __init__(self, workspace: Workspace) -> None:
        curves = "Plain LevSort applies only if the curves coincide."
        diagonal = "A right one-to-one pairing lies on the diagonal."
        residuals = "A row at the top right has a large miss and the leverage to bend the map."
        super().__init__(
            workspace,
            Chart(workspace, "Regress: sorted scores", "Rank, %", "Score × count", curves),
            Chart(workspace, "Regress: paired scores", "Score in A", "Score in Y", diagonal),
            Chart(workspace, "Regress: residuals", "Score in Y", "Residual length", residuals),
        )

    def draw(self, report: RegressionReport, theme: Theme) -> None:
        curves, agreement, residuals = self.charts
        curves.add_curve("A", _sorted_curve(report.scores_a), theme.accent)
        curves.add_curve("Y", _sorted_curve(report.scores_y), theme.doubtful, dashed=True)
        paired = np.column_stack([report.scores_a[report.fit.rows], report.scores_y])
        misses = np.column_stack([report.scores_y, np.linalg.norm(report.residuals, axis=1)])
        for chart, points in ((agreement, paired), (residuals, misses)):
            chart.add_dots("Clear partner", points[report.clear], theme.accent)
            chart.add_dots("Doubtful", points[~report.clear], theme.bad, "d")


class SpectrumPlot(ReportPlots[DenoisingReport]):
    def __init__(self, workspace: Workspace) -> None:
        tip = "Values above the threshold are kept as signal. Noise forms a level floor below it."
        chart = Chart(workspace, "Denoise: spectrum", "Component", "Singular value", tip)
        chart.setLogMode(y=True)
        super().__init__(workspace, chart)

    def draw(self, report: DenoisingReport, theme: Theme) -> None:
        (chart,), found = self.charts, report.found
        spectrum = _numbered(found.singular_values)
        chart.add_dots("Kept", spectrum[: found.rank], theme.accent)
        chart.add_dots("Removed", spectrum[found.rank :], theme.muted, "s")
        if found.threshold:
            level = np.array([(1, found.threshold), (len(spectrum), found.threshold)])
            chart.add_curve("Threshold", level, theme.doubtful, dashed=True)


class JointScatters(ReportPlots[EmbeddingReport]):
    def __init__(self, workspace: Workspace) -> None:
        tip = "Each row of both tables. A shape that both colours follow is common to the tables."
        charts = (
            Chart(workspace, f"Embed: 1 and {up}", "Component 1", f"Component {up}", tip)
            for up in (2, 3)
        )
        super().__init__(workspace, *charts)

    def draw(self, report: EmbeddingReport, theme: Theme) -> None:
        # With fewer than three components, the missing ones lie along zero.
        x, y = (np.pad(places, [(0, 0), (0, 2)]) for places in (report.found.x, report.found.y))
        self.charts[1].setVisible(report.found.x.shape[1] > 2)
        for up, chart in enumerate(self.charts, 1):
            chart.add_dots("X", x[:, [0, up]], theme.accent)
            chart.add_dots("Y", y[:, [0, up]], theme.doubtful, "t1")


def _sorted_curve(scores: Floats) -> Floats:
    return np.column_stack([np.linspace(0, 100, len(scores)), np.sort(scores) * len(scores)])


def _numbered(values: Floats) -> Floats:
    return np.column_stack([np.arange(1, len(values) + 1), values])
