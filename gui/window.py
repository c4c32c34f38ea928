"""The main window. It lays the parts out and wires them together, and decides nothing."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from tiepoint.gui.controllers.appearance import Appearance
from tiepoint.gui.controllers.editing import Editing
from tiepoint.gui.controllers.matching import Matching
from tiepoint.gui.controllers.navigation import Navigation
from tiepoint.gui.controllers.opening import Opening
from tiepoint.gui.controllers.placing import Placing
from tiepoint.gui.controllers.pointing import Pointing
from tiepoint.gui.controllers.recent import RecentFiles
from tiepoint.gui.controllers.recovery import Recovery
from tiepoint.gui.controllers.regions import Regions
from tiepoint.gui.controllers.saving import Saving
from tiepoint.gui.controllers.turning import Turning
from tiepoint.gui.guard import guarded
from tiepoint.gui.memory import release_after_closing
from tiepoint.gui.panels.docks import Docks
from tiepoint.gui.panels.notice import NoticeBar
from tiepoint.gui.panels.status import StatusBar
from tiepoint.gui.panels.toolbar import Toolbar
from tiepoint.gui.panels.verdict import VerdictStrip
from tiepoint.gui.panels.welcome import Welcome
from tiepoint.gui.places.strip import LocationStrip
from tiepoint.gui.theme import icon
from tiepoint.gui.views.stack import ViewStack
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace

_FIRST_SIZE = QSize(1440, 900)


class MainWindow(QMainWindow):
    def __init__(self, home: Path) -> None:
        """`home` is the folder for the user's settings and autosaves."""
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowIcon(icon("tiepoint", ""))
        self.workspace = workspace = Workspace(self, home)
        Appearance(workspace)
        self._lay_out(workspace)
        self._wire(workspace)
        self._may_close = False
        self._restore_geometry()

    def _lay_out(self, workspace: Workspace) -> None:
        self.toolbar, self.verdict = Toolbar(workspace), VerdictStrip(workspace)
        self.addToolBar(self.toolbar)

        self.notice, self.welcome = NoticeBar(workspace), Welcome(workspace.actions)
        self.stage = ViewStack(workspace)
        centre = QWidget()
        self.setCentralWidget(centre)
        self.location = LocationStrip(workspace)
        column = arrange(QVBoxLayout(centre), self.verdict, self.location, self.notice, gap=0)
        for page in (self.welcome, self.stage):
            column.addWidget(page, stretch=1)

        self.docks, self.status = Docks(self, workspace), StatusBar(workspace)
        self.setStatusBar(self.status)
        workspace.document.replaced.connect(self._turn_page)
        self._turn_page()

    def _wire(self, workspace: Workspace) -> None:
        matching, editing, self._saving = Matching(workspace), Editing(workspace), Saving(workspace)
        self.opening = Opening(workspace, self._saving, matching)
        self.recovery = Recovery(workspace, self.opening)
        RecentFiles(workspace, self.opening)
        Navigation(workspace, self.stage)
        Pointing(workspace, self.stage, editing, Placing(workspace), Regions(workspace, matching))
        Turning(workspace, self.stage)
        self.toolbar.setting_chosen.connect(matching.choose_setting)
        self.docks.transform.stiffness.chosen.connect(partial(matching.choose_setting, "stiffness"))
        for side, header in self.stage.headers.items():
            header.chooser.plane_chosen.connect(partial(matching.choose_plane, side))
            header.chooser.scene_chosen.connect(partial(self.opening.open_scene, side))
        for view in self.stage.all_views:
            view.pointer_moved.connect(partial(self.status.read_out, view))
        self.docks.table.toggled.connect(editing.toggle)
        self.docks.table.pairs.coordinate_typed.connect(editing.type_coordinate)
        self.docks.table.pairs.name_typed.connect(editing.rename)
        workspace.actions.bind(quit=self.close)
        release_after_closing(workspace)

    def _restore_geometry(self) -> None:
        room = self.screen().availableSize() * 0.9
        self.resize(room.boundedTo(_FIRST_SIZE))
        if isinstance(geometry := self.workspace.settings.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif room.height() < _FIRST_SIZE.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    @guarded
    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        target = self.childAt(event.position())
        sides = (side for side, view in self.stage.views.items() if view.viewport() is target)
        self.opening.open_paths(paths, next(sides, None))
        event.acceptProposedAction()

    @guarded
    def closeEvent(self, event: QCloseEvent) -> None:
        is_at_stake = self.workspace.document.unsaved or self.workspace.jobs.is_writing
        if is_at_stake and not self._may_close:
            event.ignore()
            self._saving.before_quitting(self._close_for_good)
            return
        self.docks.remember()
        self.workspace.settings.setValue("geometry", self.saveGeometry())
        self.hide()  # a job may take a moment to notice that it should stop
        self.workspace.jobs.shut_down()
        self.recovery.shut_down()
        self.workspace.document.history.clear()  # or it signals while Qt takes the window apart
        event.accept()

    def _close_for_good(self) -> None:
        self._may_close = True
        self.close()

    def _turn_page(self) -> None:
        project = self.workspace.document.project
        working = bool(project.a or project.b)
        self.welcome.hide()  # it needs more height than the images, and would squash the plots
        self.stage.setVisible(working)
        self.docks.set_visible(working)
        self.welcome.setVisible(not working)
        self.verdict.setVisible(working)
        self.stage.views["a"].setFocus()
