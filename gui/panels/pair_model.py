"""The pairs as rows and columns, for the table."""

from enum import IntEnum
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from tiepoint.algorithms.arrays import Indices
from tiepoint.gui import wording
from tiepoint.gui.guard import guarded
from tiepoint.gui.models.document import Document
from tiepoint.project.sides import Side

Index = QModelIndex | QPersistentModelIndex
_MOST_TIES_KEPT = 10_000  # pairs; keeping equal residuals in order makes sorting six times slower
_ROOT = QModelIndex()
_DISPLAY, _EDIT = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.EditRole)
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable


class Column(IntEnum):
    ON = 0
    NUMBER = 1
    RESIDUAL = 2
    AX = 3
    AY = 4
    AZ = 5
    BX = 6
    BY = 7
    BZ = 8
    NAME = 9


TITLES = ("On", "#", "Residual", "A x", "A y", "A z", "B x", "B y", "B z", "Name")
COORDINATES: dict[int, tuple[Side, int]] = {
    Column.AX: ("a", 0),
    Column.AY: ("a", 1),
    Column.AZ: ("a", 2),
    Column.BX: ("b", 0),
    Column.BY: ("b", 1),
    Column.BZ: ("b", 2),
}


def alignment(column: int) -> Qt.AlignmentFlag:
    flags = Qt.AlignmentFlag
    across = flags.AlignLeft if column in (Column.ON, Column.NAME) else flags.AlignRight
    return across | flags.AlignVCenter


class PairModel(QAbstractTableModel):
    """It changes nothing itself: what is typed goes out as a signal, with the row of the pair."""

    coordinate_typed = Signal(int, str, int, str)
    """Row, side, axis and text."""
    name_typed = Signal(int, str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document, self.measures = document, document.measures
        self.rows: Indices = np.empty(0, np.intp)
        """The pair's row for each line of the table."""
        self._sorting = (Column.RESIDUAL, Qt.SortOrder.DescendingOrder)
        self._decimals: dict[Side, int] = {"a": 1, "b": 1}
        document.paced.connect(self._follow_drag)
        document.settled.connect(self._rebuild)

    def line_of(self, row: int) -> int:
        return int(np.flatnonzero(self.rows == row)[0])

    def is_unused(self, column: int) -> bool:
        return column in (Column.AZ, Column.BZ) and self.measures.project.pairs.a.shape[1] == 2

    def text(self, row: int, column: int, more_decimals: int = 0) -> str:
        pairs = self.measures.project.pairs
        if self.is_unused(column):
            return ""
        if column in COORDINATES:
            return self._coordinate(row, *COORDINATES[column], more_decimals)
        if column == Column.RESIDUAL:
            return wording.figure(self.measures.lengths[row], self.measures.unit)
        if column == Column.ON:
            return wording.KINDS[self.measures.kinds[row]]
        return str(pairs.numbers[row] if column == Column.NUMBER else pairs.names[row])

    def title(self, column: int) -> str:
        side, axis = COORDINATES.get(column, (None, 0))
        opened = side and self.measures.project.input(side)
        system = opened.listed_system if opened else None
        return system.axes[axis] if system and axis < 2 else TITLES[column]

    def _coordinate(self, row: int, side: Side, axis: int, more_decimals: int) -> str:
        opened, point = self.measures.project.input(side), self.measures.points(side)[row]
        if opened and (system := opened.listed_system) and (place := opened.place):
            return system.spelled(place.coordinates(point, system))[axis]
        return f"{point[axis]:z.{self._decimals[side] + more_decimals}f}"

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return alignment(section)
        column, order = self._sorting
        arrow = " ▴" if order == Qt.SortOrder.AscendingOrder else " ▾"
        return self.title(section) + arrow * (section == column) if role == _DISPLAY else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _EDITABLE if index.column() >= Column.AX else _READ_ONLY

    @guarded
    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _EDIT):
            return None
        return self.text(self.rows[index.row()], index.column(), more_decimals=2 * (role == _EDIT))

    @guarded
    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        if value == self.data(index, _EDIT):  # the editor shows fewer digits than there are
            return False
        row = int(self.rows[index.row()])
        if index.column() == Column.NAME:
            self.name_typed.emit(row, value)
        else:
            self.coordinate_typed.emit(row, *COORDINATES[index.column()], value)
        return True

    @guarded
    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = (Column(column), order)
        self._rebuild()

    def _follow_drag(self) -> None:
        """The lines keep their order until the drag ends."""
        if len(self._document.project.pairs) == len(self.rows) > 0:
            self.measures = self._document.measures
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, Column.NAME))

    def _rebuild(self) -> None:
        self.beginResetModel()
        self.measures = self._document.measures
        column, order = self._sorting
        rows = self._ascending(column)
        self.rows = rows if order == Qt.SortOrder.AscendingOrder else rows[::-1]
        for side in self._decimals:
            if opened := self.measures.project.input(side):
                self._decimals[side] = opened.decimals
        self.endResetModel()

    def _ascending(self, column: Column) -> Indices:
        measures, pairs = self.measures, self.measures.project.pairs
        if column in COORDINATES and not self.is_unused(column):
            side, axis = COORDINATES[column]
            return np.argsort(measures.points(side)[:, axis])
        keys = {Column.ON: measures.kinds, Column.NUMBER: pairs.numbers, Column.NAME: pairs.names}
        if column in keys:
            return np.argsort(keys[column], kind="stable")
        # The worst come first, and outliers would bury them.
        rows = np.argsort(measures.lengths, stable=len(pairs) < _MOST_TIES_KEPT)
        return rows[np.argsort(~pairs.outlier[rows], stable=True)]
