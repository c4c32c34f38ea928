"""Aligning the frames of one file, and showing how far they had drifted."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtWidgets import (
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from tiepoint.algorithms.choices import DRIFT_MODELS, Model
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.images.kinds import lossless_suffix
from tiepoint.formats.sources import IMAGE_PATTERNS
from tiepoint.gui import dialogs
from tiepoint.gui.forms import DestinationField, PathField, SceneField
from tiepoint.gui.plots.chart import Chart
from tiepoint.gui.widgets import arrange, choice_box, push_button
from tiepoint.gui.wording import spelt
from tiepoint.gui.workspace import Workspace

if TYPE_CHECKING:
    from tiepoint.stabilizing import Stabilized

_JOB = "stabilize"
_REFERENCES = {"first": "The first frame", "previous": "The previous frame", None: "Frame number"}
_MOST = 999_999


def show(workspace: Workspace) -> None:
    dialogs.present(StabilizeDialog(workspace))


class StabilizeDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Stabilize a stack")
        self.resize(720, 600)
        self._workspace = workspace
        self.stack = PathField(workspace, "Stack", {"Images": IMAGE_PATTERNS})
        self.stack.edit.setPlaceholderText("One file with several time points or slices")
        self.output = DestinationField(workspace, "Stabilized stack")
        self.reference = choice_box(_REFERENCES, "first")
        self.model = choice_box({model: spelt(model) for model in DRIFT_MODELS}, Model.RIGID)
        self.number = QSpinBox(minimum=1, maximum=_MOST)
        self.channel = QLineEdit(
            placeholderText="A name or number; by default the first. All others follow it"
        )
        self.scene = SceneField()
        self.form = QWidget()
        form = QFormLayout(self.form)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Stack", self.stack)
        form.addRow("Align to", arrange(QHBoxLayout(), self.reference, self.number, None))
        form.addRow("Model", arrange(QHBoxLayout(), self.model, None))
        form.addRow("Channel", self.channel)
        form.addRow("Scene", self.scene)
        form.addRow("Write to", self.output)

        tip = "How far the middle of the scene had moved from the reference"
        self.plot = Chart(workspace, "Drift", "Frame", "Drift (px)", tip)
        self.plot.start_over()
        self.status = QPlainTextEdit(readOnly=True)
        self.status.setFixedHeight(6 * self.fontMetrics().height())
        self.start, self.stop = (
            push_button("Stabilize", self._start),
            push_button("Stop", self._stop),
        )
        buttons = arrange(
            QHBoxLayout(), None, self.start, self.stop, push_button("Close", self.reject)
        )
        arrange(QVBoxLayout(self), self.form, self.plot, self.status, buttons, margin=12, gap=8)

        self.stack.changed.connect(self._suggest_output)
        for signal in self.output.changed, self.reference.activated, workspace.jobs.changed:
            signal.connect(self._refresh)
        self.finished.connect(self._stop)
        if opened := workspace.document.project.a:
            self.stack.show_path(opened.path)
        self._refresh()

    def _suggest_output(self) -> None:
        if (path := self.stack.path) and path.name:
            stem = path.stem.removesuffix(".ome")
            ending = lossless_suffix(path) if stem == path.stem else ".ome.tif"
            self.output.show_path(path.with_name(f"{stem}-stabilized{ending}"))
        self._refresh()

    def _refresh(self) -> None:
        jobs = self._workspace.jobs
        running = jobs.is_running(_JOB)
        if running:
            self.status.setPlainText(jobs.status)
        self.form.setEnabled(not running)
        self.number.setEnabled(self.reference.currentData() is None)
        self.stop.setEnabled(running)
        self.start.setEnabled(not running and bool(self.stack.path and self.output.path))

    def _start(self, overwrite: bool = False) -> None:
        stack, output = self.stack.path, self.output.path
        assert stack
        assert output
        choices: dict[str, Any] = {
            "reference": self.reference.currentData() or self.number.value() - 1,
            "model": self.model.currentData(),
            "channel": self.channel.text().strip() or None,
            "scene": self.scene.chosen,
        }

        def work(progress: Progress) -> "Stabilized":
            from tiepoint.stabilizing import stabilize

            return stabilize(stack, output, overwrite=overwrite, progress=progress, **choices)

        self.plot.start_over()
        self._workspace.jobs.run(
            _JOB,
            work,
            self._finish,
            label="Stabilizing",
            failed=self._fail,
            cancelled=partial(self.status.setPlainText, "Stopped."),
            writes=True,
        )

    def _stop(self) -> None:
        self._workspace.jobs.cancel(_JOB)

    def _finish(self, done: "Stabilized") -> None:
        self.status.setPlainText(str(done))
        theme = self._workspace.theme.value
        placed = np.array([(each.frame + 1, *each.shift) for each in done.drift if each.shift])
        missed = np.array([(each.frame + 1, 0.0) for each in done.unplaced])
        self.plot.add_dots("x", placed[:, [0, 1]], theme.accent)
        self.plot.add_dots("y", placed[:, [0, 2]], theme.doubtful, "s")
        self.plot.add_dots("not placed", missed, theme.bad, "x")

    def _fail(self, error: Exception) -> None:
        self.status.setPlainText(str(error))
        if isinstance(error, AlreadyExists):
            question = f"Replace {' and '.join(path.name for path in error.paths)}?"
            dialogs.ask(self, question, {"Replace": partial(self._start, overwrite=True)})
        elif not isinstance(error, InputError):
            self._workspace.notices.report(error)
