"""The open project, its file and its history."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from tiepoint.display.measures import Measures, refitted
from tiepoint.gui.guard import guarded
from tiepoint.gui.jobs import Jobs
from tiepoint.project.sides import SIDES
from tiepoint.project.state import Project

_UNDO_STEPS = 500
_DRAG_PACE_MS = 150


class Document(QObject):
    changed = Signal()
    """`project` is another snapshot, if only for one frame of a drag."""
    paced = Signal()
    """Now and then during a drag, which leaves most of its frames to the images."""
    settled = Signal()
    """After `changed`, for a snapshot that is in the history."""
    stepped = Signal(object)
    """After `settled`, with the snapshot before it, for what must know which parts are new."""
    assessed = Signal()
    """A moment after `settled`, when a job has worked out the expected error and the leverage."""
    replaced = Signal()
    """After `settled`, for other work with a history of its own."""
    filed = Signal()
    """`path` or `unsaved` may be different."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self.history = QUndoStack(self)
        self.history.setUndoLimit(_UNDO_STEPS)
        self.path: Path | None = None
        self.project = self.latest = Project()
        """`latest` is the history's snapshot: the same as `project`, except during a drag."""
        self.measures = Measures(self.project)
        self._saved: Project | None = self.latest
        self._worked_on = False
        self._next_preview: Project | None = None
        self._pace = QTimer(self, singleShot=True, interval=_DRAG_PACE_MS)
        self._pace.timeout.connect(self.paced)
        self.draw_ahead: list[Callable[[Measures], object]] = []
        """Called in the job of each step of a drag, to spare the interface thread their work."""
        self.generation = 0
        """Counts the pieces of work that have been open, to tell them apart."""

    @property
    def title(self) -> str:
        """The project file's name, or else the inputs'."""
        names = filter(None, map(self.latest.name, SIDES))
        return self.path.name if self.path else " and ".join(names)

    @property
    def previewing(self) -> bool:
        return self._next_preview is not None

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose anything that matching again would not bring back."""
        return self.latest is not self._saved and (self._worked_on or self.path is not None)

    def start(self, project: Project, path: Path | None = None) -> None:
        self.history.clear()
        self.path, self._saved, self._worked_on = path, project, False
        self.generation += 1
        self.settle(project)
        self.replaced.emit()

    def edit(self, text: str, project: Project, *, by_hand: bool = True, run: str = "") -> None:
        """Make an undoable step, named `text`. Consecutive steps of one `run` undo together."""
        shown = refitted(copy(project))  # first, so that an edit that fails changes nothing
        self._worked_on |= by_hand
        self.history.push(_Step(self, text, project, run, shown))

    def preview(self, project: Project) -> None:
        """Show a step of a drag, outside the history.

        It is refitted in a job, and steps that come meanwhile are skipped, so that the pointer
        never waits for the map.
        """
        self._next_preview = project
        if not self._jobs.is_running("preview"):
            last, measures = self.measures, Measures(project)
            self._jobs.run("preview", lambda _: self._complete(measures, last), self._show_preview)

    def keep_preview(self, text: str) -> None:
        if self._next_preview is not None:
            self.edit(text, replace(self._next_preview))

    def settle(self, project: Project, shown: Project | None = None) -> None:
        """What is shown is a copy, or all that it caches would pile up in the history."""
        self._jobs.cancel("preview")
        before, self.latest, self._next_preview = self.latest, project, None
        self._show(Measures(shown or copy(project)))
        self._pace.stop()
        measures = self.measures
        self._jobs.run("assess", lambda _: measures.assess(), lambda _: self.assessed.emit())
        self.settled.emit()
        self.stepped.emit(before)
        self.filed.emit()

    def note_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path = project, path
        self.filed.emit()

    def note_unsaved(self) -> None:
        self._saved, self._worked_on = None, True
        self.filed.emit()

    def _complete(self, measures: Measures, last: Measures) -> Measures:
        measures.complete(last)
        for draw in self.draw_ahead:
            draw(measures)
        return measures

    def _show_preview(self, measures: Measures) -> None:
        if self._next_preview is not None and self._next_preview is not measures.project:
            self.preview(self._next_preview)
        self._show(measures)
        if not self._pace.isActive():
            self._pace.start()

    def _show(self, measures: Measures) -> None:
        self.project, self.measures = measures.project, measures
        self.changed.emit()


class _Step(QUndoCommand):
    def __init__(
        self, document: Document, text: str, after: Project, run: str, shown: Project
    ) -> None:
        super().__init__(text)
        self.document, self.before, self.after, self.run = document, document.latest, after, run
        self._first_shown: Project | None = shown

    @guarded
    def undo(self) -> None:
        self.document.settle(self.before)

    @guarded
    def redo(self) -> None:
        shown, self._first_shown = self._first_shown, None
        self.document.settle(self.after, shown)

    def id(self) -> int:
        return 0 if self.run else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Step) or other.run != self.run:
            return False
        self.after = other.after
        return True
