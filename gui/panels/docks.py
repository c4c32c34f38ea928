"""The panels around the images, and their remembered layout."""

from collections.abc import Sequence
from pkgutil import resolve_name

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from tiepoint.gui.panels.pair_table import PairTable
from tiepoint.gui.panels.patches import SelectedPairPanel
from tiepoint.gui.panels.transform import TransformPanel
from tiepoint.gui.theme import icon
from tiepoint.gui.widgets import Refresher, arrange, tipped
from tiepoint.gui.workspace import Workspace

_LAYOUT_VERSION = 1  # layouts that were saved for another arrangement of panels are passed over
_PLOT_TABS = {
    "Residuals": "tiepoint.gui.plots.residuals:ResidualPlots",
    "Leverage": "tiepoint.gui.plots.leverage:LeveragePlots",
    "Embedding": "tiepoint.gui.analysis.embedding_panel:EmbeddingPanel",
    "Methods": "tiepoint.gui.panels.comparison:ComparisonPanel",
}
"""Each is called with the workspace when its tab is first shown, and returns a widget."""


class PlotTabs(QTabWidget):
    """Builds each tab when it is first looked at."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.built: dict[str, QWidget] = {}
        self.setMinimumHeight(17 * self.fontMetrics().height())  # any less cannot be read
        for title in _PLOT_TABS:
            self.addTab(QWidget(), title)
        Refresher(self, self.build_current, self.currentChanged)
        workspace.document.replaced.connect(self._wait_for_pictures)
        Refresher(self, self._stop_waiting, workspace.jobs.changed)

    def show_tab(self, title: str) -> None:
        self.setCurrentIndex(list(_PLOT_TABS).index(title))

    def build_current(self) -> None:
        if (title := self.tabText(self.currentIndex())) not in self.built:
            self.built[title] = resolve_name(_PLOT_TABS[title])(self._workspace)
            arrange(QVBoxLayout(self.currentWidget()), self.built[title])

    @property
    def _is_waiting(self) -> bool:
        return self._workspace.pictures.pending or self._workspace.jobs.is_running("assess")

    def _wait_for_pictures(self) -> None:
        """New work is drawn in two goes, images first: all at once, it would hold the window."""
        if self._is_waiting:
            for page in self.built.values():
                page.hide()

    def _stop_waiting(self) -> None:
        if not self._is_waiting:
            for page in self.built.values():
                page.show()


class _TitleBar(QWidget):
    """Qt's own has a close button that cannot be seen in the dark theme."""

    def __init__(self, dock: QDockWidget, workspace: Workspace, parts: Sequence[QWidget]) -> None:
        super().__init__(dock)
        self._theme = workspace.theme
        self._close = tipped(QToolButton(), "Hide. View > Panels brings it back")
        self._close.setIconSize(QSize(12, 12))
        self._close.clicked.connect(dock.close)
        row = arrange(QHBoxLayout(self), *parts, self._close, gap=2)
        row.setContentsMargins(8, 0, 2, 0)
        row.setStretch(0, 1)
        Refresher(self, self._ink, self._theme.changed)

    def _ink(self) -> None:
        self._close.setIcon(icon("close", self._theme.value.muted))


class Docks:
    """One column, which leaves the images the window's height. They go while nothing is open."""

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace
        self.transform = TransformPanel(workspace)
        self.selected = SelectedPairPanel(workspace)
        self.table = PairTable(workspace)
        self.plots = PlotTabs(workspace)
        self._docks = [
            self._dock("Transform, A to B", self.transform, self.transform.heading),
            self._dock("Plots", self.plots),
            self._dock("Selected pair", self.selected, self.selected.heading),
            self._dock("Pairs", self.table),
        ]
        self._on_show = False
        self._menu = workspace.actions.menus["Panels"]
        self._menu.addActions([dock.toggleViewAction() for dock in self._docks])
        self._menu.setEnabled(False)
        self._first_places = window.saveState(_LAYOUT_VERSION)
        workspace.actions.bind(reset_layout=self._reset, compare=self._show_methods)

    def set_visible(self, visible: bool) -> None:
        if visible == self._on_show:
            return
        self.remember()
        self._on_show = visible
        self._menu.setEnabled(visible)
        if visible:
            state = self._workspace.settings.value("layout")
            if not (
                isinstance(state, QByteArray) and self._window.restoreState(state, _LAYOUT_VERSION)
            ):
                self._reset()
        else:
            for dock in self._docks:
                dock.hide()

    def remember(self) -> None:
        if self._on_show:
            self._workspace.settings.setValue("layout", self._window.saveState(_LAYOUT_VERSION))

    def _dock(self, title: str, content: QWidget, heading: Sequence[QWidget] = ()) -> QDockWidget:
        """Without a heading it has no title bar: its tabs or its columns are title enough."""
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        features = QDockWidget.DockWidgetFeature
        dock.setFeatures(features.DockWidgetClosable | features.DockWidgetMovable)
        dock.setWidget(content)
        dock.setTitleBarWidget(_TitleBar(dock, self._workspace, heading) if heading else QWidget())
        self._window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        dock.hide()
        return dock

    def _reset(self) -> None:
        if not self._on_show:
            return
        window, em = self._window, self._window.fontMetrics().height()
        window.restoreState(self._first_places, _LAYOUT_VERSION)
        for dock in self._docks:
            dock.show()
        width = max(24 * em, window.width() // 5)
        window.resizeDocks(self._docks[:1], [width], Qt.Orientation.Horizontal)
        room = window.height() - 13 * em
        heights = [7 * em, *(round(share * room) for share in (0.53, 0.22, 0.25))]
        window.resizeDocks(self._docks, heights, Qt.Orientation.Vertical)

    def _show_methods(self) -> None:
        self._docks[1].show()
        self.plots.show_tab("Methods")
