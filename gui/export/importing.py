"""Adding pairs from a file to the open work, as one step that can be undone."""

from pathlib import Path
from typing import NamedTuple

from tiepoint.algorithms.progress import Progress
from tiepoint.formats.control_points import read_control_points
from tiepoint.formats.pairs import PAIR_PATTERNS, read_pairs
from tiepoint.formats.places.place import System
from tiepoint.formats.records import ControlPoints
from tiepoint.gui import dialogs
from tiepoint.gui.wording import counted
from tiepoint.gui.workspace import Workspace
from tiepoint.project.georeferencing import with_control_points
from tiepoint.project.state import Project


class _Read(NamedTuple):
    pairs: ControlPoints
    system: System | None
    """Their own, for control points on the ground."""

    def added_to(self, project: Project) -> Project:
        if self.system:
            return with_control_points(project, self.pairs, self.system)
        return project.with_imported(self.pairs)


def show(workspace: Workspace) -> None:
    kinds = {"Pairs from Tiepoint, BigWarp, QGIS, Hugin or a matcher": PAIR_PATTERNS}
    dialogs.choose_files(workspace, "Import pairs", kinds, lambda paths: _read(workspace, paths[0]))


def _read(workspace: Workspace, path: Path) -> None:
    document = workspace.document
    a, b = (opened.source for opened in document.latest.both())
    system = document.latest.opened("b").system if document.latest.is_on_ground else None

    def read(_: Progress) -> _Read:
        if system is None:
            return _Read(read_pairs(path, a, b), None)
        return _Read(*read_control_points(path, a, system.text))

    def add(new: _Read, *, replacing: bool = False) -> None:
        project = document.latest
        now_a, now_b = project.sources
        if now_a is not a or (now_b is not b and not (system and project.is_on_ground)):
            return  # other inputs were opened meanwhile
        workspace.jobs.cancel("match")
        start = project.without_pairs() if replacing else project

        def take(joined: Project) -> None:
            if document.latest is not project:  # edits made meanwhile are kept too
                add(new, replacing=replacing)
                return
            workspace.selection.clear()
            document.edit("Import Pairs", joined)
            workspace.notices.tell(
                f"Imported {counted(len(new.pairs.a), 'pair')} from {path.name}."
            )
            if new.pairs.half_placed:
                workspace.notices.warn(f"{path.name}: {new.pairs.half_placed_note}")

        workspace.jobs.run("import", lambda _: new.added_to(start), take, label="Judging the pairs")

    def offer(new: _Read) -> None:
        if not (present := len(document.latest.pairs)):
            add(new)
            return
        held = counted(len(new.pairs.a), "pair")
        question = f"{path.name} holds {held}. What about the {present:,} here?"
        answers = {
            "Replace Them": lambda: add(new, replacing=True),
            "Keep Both": lambda: add(new),
        }
        dialogs.ask(workspace.window, question, answers)

    workspace.jobs.run("import", read, offer, label=f"Reading {path.name}")
