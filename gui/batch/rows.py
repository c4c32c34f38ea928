"""The batch's summary as a table model."""

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from tiepoint.algorithms.choices import Verdict
from tiepoint.batch.plan import ERROR, Row
from tiepoint.gui import wording
from tiepoint.gui.widgets import plain_tip
from tiepoint.gui.workspace import Workspace

Index = QModelIndex | QPersistentModelIndex
SORT_ROLE = Qt.ItemDataRole.UserRole
_TITLES = ("Input", "Verdict", "Pairs", "RMS", "Model", "Reason")
WIDTHS = (28, 15, 9, 10, 14)  # in characters; the reason takes the rest
_VERDICT_COLUMN = _TITLES.index("Verdict")
_ROOT = QModelIndex()


class BatchRows(QAbstractTableModel):
    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._theme = workspace.theme
        self.rows: list[Row] = []

    def append(self, row: Row) -> None:
        self.beginInsertRows(_ROOT, len(self.rows), len(self.rows))
        self.rows.append(row)
        self.endInsertRows()

    def clear(self) -> None:
        self.beginResetModel()
        self.rows = []
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return _TITLES[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        row, column = self.rows[index.row()], index.column()
        if role in (Qt.ItemDataRole.DisplayRole, SORT_ROLE):
            return _cells(row)[column][role == SORT_ROLE]
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip(f"{row.input}\n{row.reason} {row.note}".strip())
        if role == Qt.ItemDataRole.DecorationRole and column == _VERDICT_COLUMN:
            return QColor(self._theme.value.of_verdict(row.verdict))
        return None


def _cells(row: Row) -> list[tuple[str, str | float]]:
    """Each column's text, and what it is sorted by."""
    verdict = "Error" if row.verdict == ERROR else wording.VERDICTS[Verdict(row.verdict)]
    name, model, why = (
        f"{row.input.parent.name}/{row.input.name}",
        row.model or "",
        row.note or row.reason.replace(str(row.input), row.input.name),
    )
    rms = math.inf if row.rms is None else row.rms
    numbers = [(f"{row.pairs:,}", row.pairs), (wording.length(rms), rms)]
    return [(name, name), (verdict, verdict), *numbers, (model, model), (why, why)]
