"""The frame that the three tools share: choose tables, see the result, save it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Generic

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QPlainTextEdit,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.analysis.choices import TITLES
from tiepoint.formats.sources import TABLE_PATTERNS
from tiepoint.formats.tables.numeric import NumericTable, read_numbers
from tiepoint.gui.analysis.plots import R, ReportPlots
from tiepoint.gui.dialogs import bring_forward, choose_destination, choose_files
from tiepoint.gui.widgets import ElidedLabel, arrange, choice_box, label, push_button
from tiepoint.gui.workspace import Workspace

Analyse = Callable[[list[NumericTable], Progress], R]


def method_box(methods: Iterable[str]) -> QComboBox:
    return choice_box({method: TITLES[method] for method in methods})


class AnalysisDialog(QDialog, Generic[R]):
    """It runs by itself once every table is chosen, and again whenever a setting changes."""

    title: str
    about: str
    tables: Sequence[tuple[str, str]]
    """Each table's letter, and what it should hold."""
    methods: Iterable[str]
    saved_as: str

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle(self.title)
        self.workspace = workspace
        self.report: R | None = None
        self._letters = [letter for letter, _ in self.tables]
        self._sources: dict[str, Path | NumericTable] = {}
        self.names = {letter: ElidedLabel() for letter in self._letters}
        self.choosers = {
            letter: push_button("Choose…", partial(self._choose, letter))
            for letter in self._letters
        }
        self.method = method_box(self.methods)
        self.summary = QPlainTextEdit(readOnly=True)
        self.summary.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.warning = label(style="notice", wrap=True)
        self._busy = QProgressBar(maximum=0, textVisible=False)
        self.example_button = push_button("Try an Example", self._use_example)
        self.run_button = push_button("Run", self._run_or_cancel)
        self.save_button = push_button("Save Table…", self._ask_where)
        self.figure = self.plots()
        self._lay_out()
        self.method.currentIndexChanged.connect(self.run)
        self.finished.connect(lambda: workspace.jobs.cancel(self.title))
        workspace.jobs.changed.connect(self._show_activity)
        self._show(None)

    @classmethod
    def open_in(cls, workspace: Workspace) -> None:
        """Each tool has one window, which keeps its tables and settings while it is closed."""
        bring_forward(workspace.window.findChild(cls) or cls(workspace))

    def settings(self) -> dict[str, QWidget]:
        """Make the tool's own controls, by label, and connect them to `run`."""
        raise NotImplementedError

    def plots(self) -> ReportPlots[R]:
        raise NotImplementedError

    def analysis(self) -> Analyse[R]:
        """The work for the present settings. It runs off the interface thread."""
        raise NotImplementedError

    def example(self) -> list[NumericTable]:
        raise NotImplementedError

    def run(self) -> None:
        self._show(None)
        if len(self._sources) < len(self.tables):
            return
        sources, analyse = [self._sources[letter] for letter in self._letters], self.analysis()

        def work(progress: Progress) -> R:
            tables = [read_numbers(each) if isinstance(each, Path) else each for each in sources]
            return analyse(tables, progress)

        self.workspace.jobs.run(self.title, work, self._show, label=self.title, failed=self._fail)

    def _lay_out(self) -> None:
        form = QFormLayout()
        for letter, content in self.tables:
            self.names[letter].show_text(content)
            row = arrange(QHBoxLayout(), self.names[letter], self.choosers[letter])
            row.setStretch(0, 1)
            form.addRow(letter, row)
        for text, control in {"Method": self.method, **self.settings()}.items():
            form.addRow(text, control)
        top = arrange(QHBoxLayout(), form, self.summary, gap=12)
        top.setStretch(0, 2)
        top.setStretch(1, 3)
        close = push_button("Close", self.reject)
        actions = (self.example_button, None, self._busy, self.run_button, self.save_button, close)
        about = label(self.about, style="muted", wrap=True)
        parts = (about, top, self.warning, self.figure, arrange(QHBoxLayout(), *actions))
        arrange(QVBoxLayout(self), *parts, margin=12, gap=10).setStretch(3, 1)
        line = self.fontMetrics().height()
        self.warning.setMargin(line // 2)
        self.warning.setIndent(line // 2)
        self.summary.setFixedHeight(11 * line)
        self.resize(64 * line, 40 * line)

    def _choose(self, letter: str) -> None:
        def take(paths: list[Path]) -> None:
            self._set_source(letter, paths[0], paths[0].name)
            self.run()

        choose_files(self.workspace, f"Choose table {letter}", {"Tables": TABLE_PATTERNS}, take)

    def _use_example(self) -> None:
        for letter, table in zip(self._letters, self.example(), strict=True):
            self._set_source(letter, table, "Example, {}×{}".format(*table.values.shape))
        self.run()

    def _set_source(self, letter: str, source: Path | NumericTable, name: str) -> None:
        self._sources[letter] = source
        self.names[letter].show_text(name)

    def _run_or_cancel(self) -> None:
        if self.workspace.jobs.is_running(self.title):
            self.workspace.jobs.cancel(self.title)
        else:
            self.run()

    def _show(self, report: R | None) -> None:
        self.report = report
        self.summary.setPlainText("\n".join(report.summary) if report else "")
        self._warn("\n".join(report.warnings) if report else "")
        self.save_button.setEnabled(report is not None)
        self.figure.show_report(report)
        self._show_activity()

    def _show_activity(self) -> None:
        is_running = self.workspace.jobs.is_running(self.title)
        self._busy.setVisible(is_running)
        self.run_button.setText("Cancel" if is_running else "Run")
        self.run_button.setEnabled(len(self._sources) == len(self.tables))

    def _warn(self, text: str) -> None:
        self.warning.setText(text)
        self.warning.setVisible(bool(text))

    def _fail(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._warn(str(error))
        else:
            self.workspace.notices.report(error)

    def _ask_where(self) -> None:
        if self.report is not None:
            save = partial(self._save, self.report)
            choose_destination(self.workspace, "Save the table", "CSV", Path(self.saved_as), save)

    def _save(self, report: R, path: Path) -> None:
        inputs = [source for source in self._sources.values() if isinstance(source, Path)]
        self.workspace.jobs.run(
            f"Save {path}",
            lambda _: report.save(path, overwrite=True, inputs=inputs),  # the file dialog asked
            lambda _: self.workspace.notices.tell(f"Saved {path.name}"),
            label="Saving",
            writes=True,
            failed=self._fail,
        )
