"""Exporting the result: first the format, then the file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.progress import Progress
from tiepoint.formats.exports import FORMATS, Format, export
from tiepoint.formats.naming import usual_suffix
from tiepoint.gui import dialogs
from tiepoint.gui.export.forms import FramingField, button_row, suggested_path
from tiepoint.gui.export.writing import write_asking
from tiepoint.gui.panels.wording import VERDICTS
from tiepoint.gui.widgets import arrange, label
from tiepoint.gui.workspace import Workspace

_LAST_FORMAT = "export/format"


def show(workspace: Workspace) -> None:
    dialogs.present(ExportDialog(workspace))


class ExportDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Export")
        self._workspace, self._match = workspace, workspace.document.project.as_match()
        self.formats = QTreeWidget()
        self.formats.setRootIsDecorated(False)
        self.formats.setStyleSheet("QTreeView::item { padding: 3px 14px 3px 2px; }")
        self.formats.setHeaderLabels(["Format", "Holds"])
        self.formats.setSizeAdjustPolicy(QTreeWidget.SizeAdjustPolicy.AdjustToContents)
        last = workspace.settings.value(_LAST_FORMAT, "csv")
        for each in FORMATS.values():
            item = QTreeWidgetItem(self.formats, [each.title, each.description])
            if each.name == last or self.formats.currentItem() is None:
                self.formats.setCurrentItem(item)
        for column in range(2):
            self.formats.resizeColumnToContents(column)
        self.caution = label(wrap=True)
        self.frame = FramingField()
        buttons, self.go = button_row(self, "Export…")
        arrange(
            QVBoxLayout(self), self.formats, self.frame, self.caution, buttons, margin=12, gap=10
        )
        self.formats.currentItemChanged.connect(self._follow_format)
        self.formats.itemDoubleClicked.connect(self.go.click)
        self.accepted.connect(self._choose_file)
        self._follow_format()

    @property
    def _format(self) -> Format:
        return list(FORMATS.values())[self.formats.currentIndex().row()]

    def _follow_format(self) -> None:
        self.frame.setEnabled(self._format.name in ("warped", "displacement"))
        verdict = self._match.result.verdict
        how = "states that" if self._format.states_verdict else "cannot show that"
        doubt = f"The verdict is “{VERDICTS[verdict]}”. This format {how}."
        note = self._format.note_for(self._match.result)
        self.caution.setText(f"{doubt * (verdict != Verdict.RELIABLE)} {note}".strip())
        self.go.setEnabled(self._format.suits(self._match.result))
        self.caution.setVisible(bool(self.caution.text()))

    def _choose_file(self) -> None:
        workspace, chosen = self._workspace, self._format
        match = replace(self._match, framing=self.frame.framing)
        workspace.settings.setValue(_LAST_FORMAT, chosen.name)

        def start(path: Path) -> None:
            def work(progress: Progress, **answers: Any) -> list[Path]:
                return export(match, path, chosen.name, progress=progress, **answers)

            # The file dialog has asked about this path, but knows of no other file.
            write_asking(workspace, f"export {path}", work, overwrite=not chosen.several_files)

        suggested = suggested_path(workspace, self._ending())
        dialogs.choose_destination(workspace, "Export", chosen.title, suggested, start)

    def _ending(self) -> str:
        """What follows A's stem. GIS programs find their files by A's own name."""
        chosen, a = self._format, self._match.a.path or Path()
        suffix = usual_suffix(chosen.name, a)
        if chosen.name in ("world", "qgis"):
            return a.suffix + suffix if chosen.name == "qgis" else suffix
        return f"-{'match' if chosen.states_verdict else chosen.name}{suffix}"
