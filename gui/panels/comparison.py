"""Every method's result on the open inputs, in a small table."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from tiepoint.gui import wording
from tiepoint.gui.widgets import Refresher, arrange, label, plain_tip, text_button, tool_button
from tiepoint.gui.workspace import Workspace

_TITLES = ("Method", "Verdict", "Pairs", "RMS", "Time")


class ComparisonPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.table = QTableWidget(0, len(_TITLES))
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.setHorizontalHeaderLabels(_TITLES)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.run = tool_button(workspace.actions["compare"], with_text=True, style="offer")
        self.use = text_button("Use Selected Result", "Put it in place of the present result")
        self.use.setEnabled(False)
        self.reason = label(style="muted", wrap=True)
        buttons = arrange(QHBoxLayout(), self.run, self.use, None)
        arrange(QVBoxLayout(self), self.table, self.reason, buttons, margin=4)
        self.use.clicked.connect(self._use)
        self.table.itemSelectionChanged.connect(self._follow_selection)
        Refresher(self, self._refresh, workspace.trials.changed)

    def _refresh(self) -> None:
        trials, unit = self._workspace.trials.value, self._workspace.document.measures.unit
        self.table.clearSelection()
        self.table.setRowCount(len(trials))
        for line, trial in enumerate(trials):
            result = trial.result
            texts = (
                wording.spelt(trial.method),
                wording.VERDICTS[result.verdict],
                f"{len(result.pairs):,}",
                wording.length(result.rms, unit),
                f"{trial.seconds:.2f} s",
            )
            for column, text in enumerate(texts):
                item = QTableWidgetItem(text)
                item.setToolTip(plain_tip(result.reason))
                self.table.setItem(line, column, item)
        self.table.resizeColumnsToContents()

    def _follow_selection(self) -> None:
        rows = [item.row() for item in self.table.selectedItems()]
        self.use.setEnabled(bool(rows))
        self.reason.setText(self._workspace.trials.value[rows[0]].result.reason if rows else "")

    def _use(self) -> None:
        trial = self._workspace.trials.value[self.table.currentRow()]
        document = self._workspace.document
        project = document.project.with_settings(method=trial.method).with_found(trial.result)
        self._workspace.selection.clear()
        document.edit(f"Use {wording.spelt(trial.method)} Result", project, by_hand=False)
