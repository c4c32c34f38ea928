"""Adding pairs from a file to the open work, as one step that can be undone."""

from dataclasses import replace
from pathlib import Path

from tiepoint.formats.pairs import PAIR_PATTERNS, read_pairs
from tiepoint.formats.records import ControlPoints
from tiepoint.gui import dialogs
from tiepoint.gui.panels.wording import counted
from tiepoint.gui.workspace import Workspace
from tiepoint.project.pairs import Pairs
from tiepoint.project.state import Project


def show(workspace: Workspace) -> None:
    kinds = {"Pairs from Tiepoint, BigWarp, QGIS, Hugin or a matcher": PAIR_PATTERNS}
    dialogs.choose_files(workspace, "Import pairs", kinds, lambda paths: _read(workspace, paths[0]))


def _read(workspace: Workspace, path: Path) -> None:
    document = workspace.document
    a, b = (opened.source for opened in document.latest.both())

    def add(pairs: ControlPoints, *, replacing: bool = False) -> None:
        project = document.latest
        if [opened and opened.source for opened in (project.a, project.b)] != [a, b]:
            return  # other inputs were opened meanwhile
        workspace.jobs.cancel("match")
        start = replace(project, pairs=Pairs(), found=None) if replacing else project

        def take(judged: Project) -> None:
            if document.latest is not project:  # edits made meanwhile are kept too
                add(pairs, replacing=replacing)
                return
            workspace.selection.clear()
            document.edit("Import Pairs", judged)
            workspace.notices.tell(f"Imported {counted(len(pairs.a), 'pair')} from {path.name}.")
            if pairs.half_placed:
                workspace.notices.warn(f"{path.name}: {pairs.half_placed_note}")

        workspace.jobs.run(
            "import", lambda _: start.with_imported(pairs), take, label="Judging the pairs"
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

    workspace.jobs.run(
        "import", lambda _: read_pairs(path, a, b), offer, label=f"Reading {path.name}"
    )
