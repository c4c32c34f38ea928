"""Exporting the result: first the format, then the file."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from tiepoint.algorithms.choices import Verdict
from tiepoint.formats.exports import FORMATS, Format, Purpose
from tiepoint.formats.naming import usual_suffix
from tiepoint.formats.saved_map import Space
from tiepoint.gui import dialogs
from tiepoint.gui.dialogs import button_row
from tiepoint.gui.export.writing import export_asking
from tiepoint.gui.forms import FramingField
from tiepoint.gui.widgets import arrange, label
from tiepoint.gui.wording import VERDICTS
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES

_LAST_FORMAT = "export/format"
_NAME = Qt.ItemDataRole.UserRole


def show(workspace: Workspace) -> None:
    dialogs.present(ExportDialog(workspace))


class ExportDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Export")
        self._workspace, self._match = workspace, workspace.document.project.as_match()
        self.formats = QTreeWidget(columnCount=2)
        self.formats.setRootIsDecorated(False)
        self.formats.setItemsExpandable(False)
        self.formats.setHeaderHidden(True)
        self.formats.setStyleSheet("QTreeView::item { padding: 2px 14px 2px 2px; }")
        self.formats.setSizeAdjustPolicy(QTreeWidget.SizeAdjustPolicy.AdjustToContents)
        self.items: dict[str, QTreeWidgetItem] = {}
        """By the format's name. Those that mean nothing for these inputs are left out."""
        for purpose in Purpose:
            self._list(purpose)
        self.formats.expandAll()
        for column in range(2):
            self.formats.resizeColumnToContents(column)
        last = self.items.get(str(workspace.settings.value(_LAST_FORMAT)))
        usable = (
            self.items[name] for name in self.items if FORMATS[name].suits(self._match.result)
        )
        self.formats.setCurrentItem(last or next(usable))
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
        rows = len(self.items) + self.formats.topLevelItemCount()
        height = rows * self.formats.sizeHintForRow(0) + 9 * self.fontMetrics().height()
        self.resize(self.sizeHint().width(), min(height, workspace.window.height()))

    @property
    def _format(self) -> Format:
        return FORMATS[self.formats.currentIndex().siblingAtColumn(0).data(_NAME)]

    def _list(self, purpose: Purpose) -> None:
        project = self._workspace.document.project
        images = {side for side in SIDES if project.opened(side).image}
        for_other_ground = {"world", "qgis"} if self._match.is_on_sky else {"wcs"}
        unfit = for_other_ground if project.opened("b").place else {"placed", "wcs"}
        listed = [
            each
            for each in FORMATS.values()
            if each.purpose == purpose and {*each.needs_images} <= images and each.name not in unfit
        ]
        if not listed:
            return
        heading, bold = QTreeWidgetItem(self.formats, [purpose]), self.font()
        bold.setBold(True)
        heading.setFont(0, bold)
        heading.setFirstColumnSpanned(True)
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        for each in listed:
            title = f"{each.title} ({self._image_kind()})" if each.name == "warped" else each.title
            self.items[each.name] = item = QTreeWidgetItem(heading, [title, each.description])
            item.setData(0, _NAME, each.name)
            if not each.suits(self._match.result):
                for column in range(2):
                    item.setForeground(column, QColor(self._workspace.theme.value.muted))

    def _image_kind(self) -> str:
        """What the suggested name gives."""
        suffix = usual_suffix("warped", self._match.a.path or Path())
        is_on_a_map = (
            self._workspace.document.project.opened("b").place and not self._match.is_on_sky
        )
        return {".fits": "FITS", ".ome.tif": "OME-TIFF"}.get(
            suffix, "GeoTIFF" if is_on_a_map else "TIFF"
        )

    def _follow_format(self) -> None:
        if not self.formats.currentIndex().parent().isValid():  # a heading
            self.go.setEnabled(False)
            return
        self.frame.setEnabled(
            self._format.purpose == Purpose.IMAGE and not Space.of(self._match.b).is_plane
        )
        verdict = self._match.result.verdict
        how = "states that" if self._format.states_verdict else "cannot show that"
        doubt = f"The verdict is “{VERDICTS[verdict]}”. This format {how}."
        note = self._format.note_for(self._match.result)
        self.caution.setText(f"{doubt * (verdict != Verdict.RELIABLE)} {note}".strip())
        self.go.setEnabled(self._format.suits(self._match.result))
        self.caution.setVisible(bool(self.caution.text()))

    def _choose_file(self) -> None:
        match, chosen = replace(self._match, framing=self.frame.framing), self._format
        self._workspace.settings.setValue(_LAST_FORMAT, chosen.name)
        export_asking(self._workspace, match, chosen.name, chosen.title, self._ending())

    def _ending(self) -> str:
        """What follows A's stem. GIS programs find their files by A's own name."""
        chosen, a = self._format, self._match.a.path or Path()
        suffix = usual_suffix(chosen.name, a, self._match.is_on_sky)
        if chosen.name in ("world", "qgis", "wcs"):
            return a.suffix + suffix if chosen.name == "qgis" else suffix
        return f"-{'match' if chosen.states_verdict else chosen.name}{suffix}"
