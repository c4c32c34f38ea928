"""Writing files off the interface thread, with the questions that may come up on the way."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.exports import FORMATS, DoubtfulResult, export
from tiepoint.formats.records import Match
from tiepoint.formats.tables.columns import UnknownColumns
from tiepoint.gui import dialogs
from tiepoint.gui.workspace import Workspace

_NAMED = 3  # files that a message lists by name


def write_asking(
    workspace: Workspace, job: str, work: Callable[..., list[Path]], **answers: Any
) -> None:
    """Call `work(progress=…, **answers)`, and again with each further answer that it needs."""

    def again(**more: Any) -> None:
        write_asking(workspace, job, work, **answers | more)

    def failed(error: Exception) -> None:
        window = workspace.window
        if isinstance(error, AlreadyExists):
            question = f"Replace {_listed(error.paths)}?"
            dialogs.ask(window, question, {"Replace": lambda: again(overwrite=True)})
        elif isinstance(error, DoubtfulResult):
            dialogs.ask(window, str(error), {"Write Anyway": lambda: again(doubtful=True)})
        elif isinstance(error, UnknownColumns) and "columns" not in answers:
            dialogs.present(
                dialogs.ColumnChooser(window, error.path, error.names, lambda x: again(columns=x))
            )
        else:
            workspace.notices.report(error)

    workspace.jobs.run(
        job,
        lambda progress: work(progress=progress, **answers),
        lambda paths: workspace.notices.tell(f"Wrote {_listed(paths)}."),
        label="Writing",
        failed=failed,
        writes=True,
    )


def export_asking(workspace: Workspace, match: Match, format: str, kind: str, ending: str) -> None:
    """Ask where to. The file is of that `kind`, and is suggested as A's stem and the `ending`."""

    def start(path: Path) -> None:
        # The file dialog has asked about this path, but knows of no other file.
        work, is_alone = partial(export, match, path, format), not FORMATS[format].several_files
        write_asking(workspace, f"export {path}", work, overwrite=is_alone)

    dialogs.choose_destination(workspace, "Export", kind, workspace.suggested_path(ending), start)


def _listed(paths: list[Path]) -> str:
    names = (
        ", ".join(path.name for path in paths) if len(paths) <= _NAMED else f"{len(paths)} files"
    )
    return f"{names} in {paths[0].parent}"
