"""The Open Recent menu: projects, and pairs of inputs."""

import json
from pathlib import Path

from PySide6.QtCore import QObject

from tiepoint.gui.controllers.opening import Opening
from tiepoint.gui.widgets import plain_tip
from tiepoint.gui.workspace import Workspace

_MOST = 10


class RecentFiles(QObject):
    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        super().__init__(workspace.window)
        self._workspace, self._opening = workspace, opening
        self._menu = workspace.actions.menus["Open Recent"]
        self._menu.aboutToShow.connect(self._fill)
        self._menu.setEnabled(bool(self._entries()))
        workspace.document.filed.connect(self._note)

    def _entries(self) -> list[list[str]]:
        return list(json.loads(str(self._workspace.settings.value("recent", "[]"))))

    def _note(self) -> None:
        document = self._workspace.document
        a, b = document.latest.a, document.latest.b
        inputs = [a.path, b.path] if a and b and not b.is_ground else []
        paths = [document.path] if document.path else inputs
        entry, entries = [str(path.absolute()) for path in paths], self._entries()
        if paths and [entry] != entries[:1] and not self._workspace.shows_example:
            entries = [entry, *(each for each in entries if each != entry)]
            self._workspace.settings.setValue("recent", json.dumps(entries[:_MOST]))
            self._menu.setEnabled(True)

    def _fill(self) -> None:
        self._menu.clear()
        for entry in self._entries():
            paths = [Path(name) for name in entry]
            action = self._menu.addAction(" and ".join(p.name for p in paths).replace("&", "&&"))
            action.setToolTip(plain_tip("\n".join(entry)))
            action.triggered.connect(lambda _=False, these=paths: self._opening.open_paths(these))
