"""Autosave, and offering the work of a window that never closed properly."""

import uuid
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from tiepoint.gui import dialogs
from tiepoint.gui.controllers.opening import Opening
from tiepoint.gui.controllers.saving import SUFFIX, write
from tiepoint.gui.workspace import Workspace
from tiepoint.project.state import Project

_DELAY_MS = 500  # the most work that a kill can cost


class _Slot:
    """An autosave, with a lock that tells other windows whether its owner still runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._origin, self._title = path.with_suffix(".origin"), path.with_suffix(".title")
        self.lock = QLockFile(str(path.with_suffix(".lock")))
        self.lock.setStaleLockTime(0)  # stale only if its process is gone

    @property
    def origin(self) -> Path | None:
        """The project file that the work belongs in."""
        return Path(self._origin.read_text(encoding="utf-8")) if self._origin.exists() else None

    @property
    def title(self) -> str:
        return self._title.read_text(encoding="utf-8") if self._title.exists() else self.path.name

    def store(self, project: Project, origin: Path | None, title: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.lock.tryLock(0)
        self._origin.unlink(missing_ok=True)
        self._title.write_text(title, encoding="utf-8")
        write(project, self.path)
        if origin:
            self._origin.write_text(str(origin.absolute()), encoding="utf-8")

    def empty(self) -> None:
        for path in (self.path, self._origin, self._title):
            path.unlink(missing_ok=True)
        self.lock.unlock()


class Recovery(QObject):
    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        super().__init__(workspace.window)
        self._workspace, self._opening = workspace, opening
        self._folder = workspace.home / "autosave"
        self._slot = _Slot(self._folder / f"{uuid.uuid4().hex}{SUFFIX}")
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._autosave)
        workspace.document.filed.connect(self._schedule)

    def offer(self) -> None:
        """Ask about the latest autosave that no running window owns."""
        paths = sorted(self._folder.glob(f"*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        orphan = next((slot for slot in map(_Slot, paths) if slot.lock.tryLock(0)), None)
        if orphan is None:
            return
        orphan.lock.unlock()
        when = datetime.fromtimestamp(orphan.path.stat().st_mtime)
        question = (
            f"Tiepoint stopped with unsaved work on {orphan.title}, "
            f"from {when.day} {when:%B, %H:%M}. Recover it?"
        )
        answers = {"Recover": lambda: self._recover(orphan), "Discard": orphan.empty}
        dialogs.ask(self._workspace.window, question, answers, refusal="Later")

    def shut_down(self) -> None:
        """The window is closing with the user's consent, and its jobs have ended."""
        self._timer.stop()
        self._slot.empty()

    def _recover(self, orphan: _Slot) -> None:
        def start(project: Project) -> None:
            # Take the file over, so that the work is on disk at every moment.
            old, self._slot = self._slot, orphan
            self._in_turn(old.empty)
            orphan.lock.tryLock(0)
            self._workspace.document.start(project, orphan.origin)
            self._workspace.document.note_unsaved()

        self._opening.open_project(orphan.path, start)

    def _schedule(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _autosave(self) -> None:
        document = self._workspace.document
        store = partial(self._slot.store, document.latest, document.path, document.title)
        self._in_turn(store if document.unsaved else self._slot.empty)

    def _in_turn(self, work: Callable[[], None]) -> None:
        self._workspace.jobs.run("autosave", lambda _: work(), lambda _: None)
