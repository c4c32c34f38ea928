"""Adding pairs from a file to the open work, as one step that can be undone."""

from pathlib import Path

from tiepoint.algorithms.progress import Progress
from tiepoint.formats.control_points import read_control_points
from tiepoint.formats.pairs import PAIR_PATTERNS, read_pairs
from tiepoint.formats.records import ControlPoints
from tiepoint.gui import dialogs
from tiepoint.gui.wording import counted
from tiepoint.gui.workspace import Workspace
from tiepoint.project.georeferencing import with_control_points
from tiepoint.project.state import Project


def show(workspace: Workspace) -> None:
    kinds = {"Pairs from Tiepoint, BigWarp, QGIS, Hugin or a matcher": PAIR_PATTERNS}
    dialogs.choose_files(workspace, "Import pairs", kinds, lambda paths: _read(workspace, paths[0]))


def _read(workspace: Workspace, path: Path) -> None:
    document = workspace.document
    a, b = (opened.source for opened in document.latest.both())
    system = document.latest.opened("b").system if document.latest.is_on_ground else None
    own = system

    def read(_: Progress) -> ControlPoints:
        nonlocal own
        if system is None:
            return read_pairs(path, a, b)
        points, own = read_control_points(path, a, system.text)
        return points

    def judged(start: Project, pairs: ControlPoints) -> Project:
        return with_control_points(start, pairs, own) if own else start.with_imported(pairs)

    def add(pairs: ControlPoints, *, replacing: bool = False) -> None:
        project = document.latest
        now_a, now_b = (opened and opened.source for opened in (project.a, project.b))
        if now_a is not a or (now_b is not b and not (system and project.is_on_ground)):
            return  # other inputs were opened meanwhile
        workspace.jobs.cancel("match")
        start = project.without_pairs() if replacing else project

        def take(joined: Project) -> None:
            if document.latest is not project:  # edits made meanwhile are kept too
                add(pairs, replacing=replacing)
                return
            workspace.selection.clear()
            document.edit("Import Pairs", joined)
            workspace.notices.tell(f"Imported {counted(len(pairs.a), 'pair')} from {path.name}.")
            if pairs.half_placed:
                workspace.notices.warn(f"{path.name}: {pairs.half_placed_note}")

        workspace.jobs.run(
            "import", lambda _: judged(start, pairs), take, label="Judging the pairs"
        )

    def offer(pairs: ControlPoints) -> None:
        if not (present := len(document.latest.pairs)):
            add(pairs)
            return
        question = (
            f"{path.name} holds {counted(len(pairs.a), 'pair')}. What about the {present:,} here?"
        )
        answers = {
            "Replace Them": lambda: add(pairs, replacing=True),
            "Keep Both": lambda: add(pairs),
        }
        dialogs.ask(workspace.window, question, answers)

    workspace.jobs.run("import", read, offer, label=f"Reading {path.name}")
