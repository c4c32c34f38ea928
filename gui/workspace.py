"""The models that one window's views and controllers share. It decides nothing itself."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QMainWindow, QWidget

from tiepoint.display.viewpoint import Viewpoint
from tiepoint.gui.actions import Actions
from tiepoint.gui.jobs import Jobs
from tiepoint.gui.models.document import Document
from tiepoint.gui.models.look import Draft, Look, Tool
from tiepoint.gui.models.notices import Notices
from tiepoint.gui.models.pictures import Pictures
from tiepoint.gui.models.sections import Sections
from tiepoint.gui.models.selection import Selection
from tiepoint.gui.models.watched import Watched
from tiepoint.gui.theme import LIGHT, Theme
from tiepoint.project.sides import SIDES

if TYPE_CHECKING:
    from tiepoint.project.running import Trial


class Workspace(QObject):
    project_wanted = Signal(object)
    """Emit it with a ready-made `Project`, to show that with the result it has."""

    def __init__(self, window: QMainWindow, home: Path) -> None:
        super().__init__(window)
        self.window = window
        """The parent for dialogs."""
        self.home = home
        """The user's folder for settings, autosaves and drawn examples."""
        self.settings = QSettings(str(home / "settings.ini"), QSettings.Format.IniFormat, window)
        self.notices = Notices(window)
        self.jobs = Jobs(self.notices.report, window)
        self.document = Document(self.jobs)
        self.selection = Selection(self.document)
        self.look = Watched(Look(), window)
        self.pictures = Pictures(self.document, self.jobs, self.look)
        self.viewpoints = Watched({side: Viewpoint() for side in SIDES}, window)
        """For inputs in 3-D, as are the sections."""
        self.sections = Sections(self.document, self.jobs)
        self.tool = Watched(Tool.SELECT, window)
        self.draft: Watched[Draft | None] = Watched(None, window)
        self.theme: Watched[Theme] = Watched(LIGHT, window)
        self.trials: Watched[list[Trial]] = Watched([], window)
        """The last comparison of methods, while it still applies."""
        self.actions = Actions(self, window.menuBar())
        self.figures: dict[str, QWidget] = {}
        """The views and plots that can be saved as a picture, by title."""

    @property
    def examples_folder(self) -> Path:
        return self.home / "examples"

    @property
    def shows_example(self) -> bool:
        a, saved = self.document.latest.a, self.document.path
        return a is not None and a.path.parent == self.examples_folder and not saved

    def suggested_path(self, ending: str) -> Path:
        """Named after A and beside it, unless it is one of the examples."""
        opened = self.document.latest.a or self.document.latest.b
        if opened is None or opened.path.parent == self.examples_folder:
            return Path.home() / f"{opened.path.stem if opened else 'tiepoint'}{ending}"
        return opened.path.with_name(opened.path.stem + ending)

    def change_look(self, **changes: Any) -> None:
        self.look.set(replace(self.look.value, **changes))
