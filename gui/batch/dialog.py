"""Running a batch. The dialog keeps its rows when hidden, so that they can be opened in turn."""

from functools import partial

from PySide6.QtCore import QSortFilterProxyModel, Qt, Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QProgressBar, QTreeView, QVBoxLayout

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.batch.plan import Report, Row, Task
from tiepoint.batch.summary import tally
from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.sources import listed_paths
from tiepoint.gui import dialogs
from tiepoint.gui.batch.form import BatchForm
from tiepoint.gui.batch.rows import SORT_ROLE, WIDTHS, BatchRows
from tiepoint.gui.widgets import arrange, label, push_button
from tiepoint.gui.workspace import Workspace
from tiepoint.project.state import Project

_JOB = "batch"
_MOST_LINES = 5


def show(workspace: Workspace) -> None:
    """A batch's dialog is kept when it is closed, since the batch may still be running."""
    dialog = workspace.window.findChild(BatchDialog)
    if dialog is None or not (dialog.isVisible() or dialog.has_run):
        if dialog:
            dialog.setParent(None)
            dialog.deleteLater()
        dialog = BatchDialog(workspace)
    dialogs.bring_forward(dialog)


class BatchDialog(QDialog):
    _counted = Signal(int)
    _row_finished = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Match many to one")
        self.resize(960, 620)
        self._workspace = workspace
        self._task: Task | None = None
        self.form, self.rows = BatchForm(workspace), BatchRows(workspace, self)
        self._sorted = QSortFilterProxyModel(self, sortRole=SORT_ROLE)
        self._sorted.setSourceModel(self.rows)
        self.table = QTreeView(rootIsDecorated=False, uniformRowHeights=True, sortingEnabled=True)
        self.table.setModel(self._sorted)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        for column, characters in enumerate(WIDTHS):
            self.table.setColumnWidth(column, characters * self.fontMetrics().averageCharWidth())
        self.bar, self.status = QProgressBar(format="%v of %m"), label(wrap=True)
        self.inspect = push_button("Open in the Window", self._open_row)
        self.start, self.stop = push_button("Start", self._start), push_button("Stop", self._stop)
        close = push_button("Close", self.reject)
        buttons = arrange(QHBoxLayout(), self.inspect, None, self.start, self.stop, close)
        parts = self.form, self.table, self.bar, self.status, buttons
        arrange(QVBoxLayout(self), *parts, margin=12, gap=8).setStretch(1, 1)

        self._counted.connect(self._begin, Qt.ConnectionType.QueuedConnection)
        self._row_finished.connect(self._add_row, Qt.ConnectionType.QueuedConnection)
        self.table.activated.connect(self._open_row)
        self.table.selectionModel().currentChanged.connect(self._refresh)
        self.form.changed.connect(self._refresh)
        workspace.jobs.changed.connect(self._refresh)
        self._refresh()

    @property
    def has_run(self) -> bool:
        return self._task is not None

    @property
    def _current(self) -> Row | None:
        index = self._sorted.mapToSource(self.table.currentIndex())
        return self.rows.rows[index.row()] if index.isValid() else None

    def _refresh(self) -> None:
        running = self._workspace.jobs.is_running(_JOB)
        self.form.setEnabled(not running)
        self.bar.setVisible(running)
        self.stop.setEnabled(running)
        self.start.setEnabled(not running and self.form.task is not None)
        self.inspect.setEnabled(self._current is not None and self._current.result is not None)

    def _start(self, overwrite: bool = False) -> None:
        task, given = self.form.task, self.form.files.paths
        assert task is not None

        def work(progress: Progress) -> Report:
            from tiepoint.batch.running import executors_for, run_batch

            paths = listed_paths(given)
            self._counted.emit(len(paths))
            on_row, pool = self._row_finished.emit, executors_for()
            return run_batch(
                task, paths, pool, overwrite=overwrite, progress=progress, on_row=on_row
            )

        self._task = task
        self.status.clear()
        self.rows.clear()
        self._workspace.jobs.run(
            _JOB,
            work,
            self._finish,
            label="Batch",
            failed=self._fail,
            cancelled=partial(self.status.setText, "Stopped. Start again to carry on from here."),
            writes=True,
        )

    def _stop(self) -> None:
        self._workspace.jobs.cancel(_JOB)

    def _begin(self, count: int) -> None:
        self.rows.clear()
        self.bar.setRange(0, count)
        self.bar.setValue(0)

    def _add_row(self, row: Row) -> None:
        self.rows.append(row)
        self.bar.setValue(len(self.rows.rows))

    def _finish(self, report: Report) -> None:
        text = f"{tally(report.rows)}. The summary is in {report.summary}. {report.tracks}"
        merged = str(report.merged or "").splitlines()
        if len(merged) > _MOST_LINES:
            merged[_MOST_LINES - 1 :] = ["The stack's description names all that are left out."]
        self.status.setText("\n".join([text.strip(), *merged]))
        self._workspace.notices.tell(f"The batch has finished: {tally(report.rows)}.")

    def _fail(self, error: Exception) -> None:
        if isinstance(error, AlreadyExists):
            dialogs.ask(self, str(error), {"Overwrite": partial(self._start, overwrite=True)})
        elif isinstance(error, InputError) and self.isVisible():
            self.status.setText(str(error))
        else:
            self._workspace.notices.report(error)

    def _open_row(self) -> None:
        row, task, workspace = self._current, self._task, self._workspace
        if row is None or task is None or row.result is None:
            return

        def load(_: Progress) -> Project:
            from tiepoint.batch.reviewing import project_for

            return project_for(task, row)

        def present(project: Project) -> None:
            self.hide()  # a dialog stays in front of its window, where it would cover the pair
            workspace.project_wanted.emit(project)
            masks = " and ".join(path.name for path in project.masks)
            masked = masks and f"Matching is masked by {masks}, until Match ▸ Clear Regions. "
            workspace.notices.tell(f"{masked}File ▸ Batch brings the list back.")

        workspace.jobs.run("open", load, present, label=f"Opening {row.input.name}")
