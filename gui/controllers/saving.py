"""Saving the project, and asking before unsaved work is closed."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject

from tiepoint.gui import dialogs
from tiepoint.gui.workspace import Workspace
from tiepoint.project.state import Project

SUFFIX = ".tiepoint"


def write(project: Project, path: Path) -> None:
    from tiepoint.project.storage import save_project

    save_project(project, path)


class Saving(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._document = workspace, workspace.document
        workspace.actions.bind(save=self.save, save_as=self._save_as, close=self._close)
        self._document.filed.connect(self._retitle)
        self._retitle()

    def before_leaving(self, then: Callable[[], object]) -> None:
        """Go on only once no work would be lost, or the user has let it go."""
        if not self._document.unsaved:
            then()
            return
        answers = {"Save": lambda: self.save(lambda: self.before_leaving(then)), "Discard": then}
        dialogs.ask(
            self._workspace.window, f"Save your work on {self._document.title} first?", answers
        )

    def before_quitting(self, then: Callable[[], object]) -> None:
        """The same, and quitting also stops any export or batch."""
        if self._workspace.jobs.is_writing:
            question = "Files are still being written. Quit without them?"
            answers = {"Quit": lambda: self.before_leaving(then)}
            dialogs.ask(self._workspace.window, question, answers)
        else:
            self.before_leaving(then)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        if self._document.path:
            self._write(self._document.path, then)
        else:
            self._save_as(then)

    def _save_as(self, then: Callable[[], object] = lambda: None) -> None:
        dialogs.choose_destination(
            self._workspace,
            "Save project",
            "Tiepoint projects",
            self._document.path or self._workspace.suggested_path(SUFFIX),
            lambda path: self._write_as(path, then),
        )

    def _write_as(self, path: Path, then: Callable[[], object]) -> None:
        if path.suffix.lower() != SUFFIX:  # as for "run 1.5", which the dialog takes for a suffix
            path = path.with_name(path.name + SUFFIX)
            if path.exists():
                answers = {"Replace": lambda: self._write(path, then)}
                dialogs.ask(self._workspace.window, f"{path} already exists. Replace it?", answers)
                return
        self._write(path, then)

    def _write(self, path: Path, then: Callable[[], object]) -> None:
        project, generation = self._document.latest, self._document.generation

        def done(_: None) -> None:
            if self._document.generation == generation:
                self._document.note_saved(project, path)
            self._workspace.notices.tell(f"Saved {path}.")
            then()

        self._workspace.notices.withdraw()
        self._workspace.jobs.run(f"save {path}", lambda _: write(project, path), done, writes=True)

    def _close(self) -> None:
        self.before_leaving(lambda: self._document.start(Project()))

    def _retitle(self) -> None:
        name = self._document.title
        self._workspace.window.setWindowTitle(f"{name}[*] – Tiepoint" if name else "Tiepoint[*]")
        self._workspace.window.setWindowModified(self._document.unsaved)
