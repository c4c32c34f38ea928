"""Writing files off the interface thread, with the questions that may come up on the way."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.exports import DoubtfulResult
from tiepoint.formats.tables.columns import UnknownColumns
from tiepoint.gui import dialogs
from tiepoint.gui.workspace import Workspace

_NAMED = 3  # files that a message lists by name


def write_asking(
    workspace: Workspace, job: str, work: Callable[..., list[Path]], **answers: Any
) -> None:
    """Call `work(progress, **answers)`, and again with each further answer that it needs."""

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
            chooser = dialogs.ColumnChooser(window, error.path, error.names)
            chooser.accepted.connect(lambda: again(columns=chooser.columns))
            dialogs.present(chooser)
        else:
            workspace.notices.report(error)

    workspace.jobs.run(
        job,
        lambda progress: work(progress, **answers),
        lambda paths: workspace.notices.tell(f"Wrote {_listed(paths)}."),
        label="Writing",
        failed=failed,
    )


def _listed(paths: list[Path]) -> str:
    names = (
        ", ".join(path.name for path in paths) if len(paths) <= _NAMED else f"{len(paths)} files"
    )
    return f"{names} in {paths[0].parent}"
