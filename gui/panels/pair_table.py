"""The table of pairs."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QRect, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionButton,
    QStyleOptionViewItem,
    QTableView,
)

from tiepoint.display.measures import Kind
from tiepoint.gui.guard import guarded
from tiepoint.gui.panels.pair_model import TITLES, Column, Index, PairModel, alignment
from tiepoint.gui.views import markers
from tiepoint.gui.workspace import Workspace

_BOX = 14
_PADDING = 4


class PairTable(QTableView):
    """Qt's own selection is off: it slows to a crawl with thousands of scattered rows."""

    toggled = Signal(int)
    """The row of a pair whose box was clicked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._selection, self._anchor = workspace.selection, 0
        self.pairs = PairModel(workspace.document)
        self.setModel(self.pairs)
        self.setItemDelegate(_Cells(self, workspace))
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        triggers = QAbstractItemView.EditTrigger
        self.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        lines, header = self.verticalHeader(), self.horizontalHeader()
        lines.hide()
        lines.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        lines.setDefaultSectionSize(self.fontMetrics().height() + 4)
        header.setToolTip("Click to sort. Double-click a coordinate or a name below to type it")
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        header.setSortIndicator(Column.RESIDUAL, Qt.SortOrder.DescendingOrder)
        self.setSortingEnabled(True)
        header.setSortIndicatorShown(False)  # the title carries it, in less room
        self.pairs.modelReset.connect(self._fit_columns)
        self.pairs.modelReset.connect(self._reveal_selection)
        workspace.selection.changed.connect(self._reveal_selection)
        self._fit_columns()

    @guarded
    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        super().mousePressEvent(event)
        if not index.isValid() or event.button() != Qt.MouseButton.LeftButton:
            return
        if index.column() == Column.ON and event.position().x() < _BOX + 2 * _PADDING:
            scrolled = self.verticalScrollBar().value()
            self.toggled.emit(int(self.pairs.rows[index.row()]))
            self.verticalScrollBar().setValue(scrolled)  # not back to the selected pair
        else:
            self._pick(index.row(), event.modifiers())

    @guarded
    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        if (line := self.currentIndex().row()) not in (before, -1):
            self._pick(line, event.modifiers() & Qt.KeyboardModifier.ShiftModifier)

    def keyboardSearch(self, search: str) -> None:
        """Off: single keys are the window's shortcuts."""

    def _pick(self, line: int, modifiers: Qt.KeyboardModifier) -> None:
        if not modifiers & Qt.KeyboardModifier.ShiftModifier:
            self._anchor = line
        first, last = sorted((self._anchor, line))
        self._selection.pick(self.pairs.rows[first : last + 1], modifiers, seek=True)

    def _reveal_selection(self) -> None:
        if (row := self._selection.single) is not None:
            self._anchor = self.pairs.line_of(row)
            index = self.pairs.index(self._anchor, max(self.currentIndex().column(), 0))
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)
        self.viewport().update()

    def _fit_columns(self) -> None:
        """From the extreme rows alone: measuring them all takes Qt seconds."""
        pairs, metrics = self.pairs.measures.project.pairs, self.fontMetrics()
        columns = (*pairs.a.T, *pairs.b.T, pairs.numbers, self.pairs.measures.lengths)
        rows = [int(np.abs(values).argmax()) for values in columns if len(values)]
        for column in range(Column.NUMBER, Column.NAME):
            self.setColumnHidden(column, self.pairs.is_unused(column))
            texts = [
                f"{self.pairs.title(column)} ▾",
                *(self.pairs.text(row, column) for row in rows),
            ]
            widest = max(map(metrics.horizontalAdvance, texts))
            self.setColumnWidth(column, widest + 2 * _PADDING + 1)
        self.setColumnWidth(Column.NAME, metrics.horizontalAdvance(TITLES[-1]) + 2 * _PADDING)
        self.setColumnWidth(Column.ON, 2 * _BOX + 2 * _PADDING)


class _Cells(QStyledItemDelegate):
    """Paints a cell in one step, where Qt would ask the model seven questions about it."""

    def __init__(self, table: PairTable, workspace: Workspace) -> None:
        super().__init__(table)
        self._table, self._workspace = table, workspace

    @guarded
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model, theme, rect = self._table.pairs, self._workspace.theme.value, option.rect
        row, column = model.rows[index.row()], index.column()
        kind = model.measures.kinds[row]
        if self._workspace.selection.mask[row]:
            painter.fillRect(rect, QColor(theme.chosen))
        if column == Column.ON:
            self._paint_state(painter, rect, Kind(kind))
            return
        inks = {Kind.SUSPECT: theme.bad, Kind.DISABLED: theme.muted, Kind.OUTLIER: theme.muted}
        painter.setPen(QColor(inks.get(kind, theme.text)))
        inner = rect.adjusted(_PADDING, 0, -_PADDING, 0)
        painter.drawText(inner, alignment(column), model.text(row, column))

    def _paint_state(self, painter: QPainter, rect: QRect, kind: Kind) -> None:
        box, state = QStyleOptionButton(), QStyle.StateFlag
        box.rect = QRect(rect.left() + _PADDING, rect.center().y() - _BOX // 2 + 1, _BOX, _BOX)
        box.state = state.State_Enabled | (
            state.State_Off if kind == Kind.DISABLED else state.State_On
        )
        box.palette = self._table.palette()
        self._table.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_IndicatorCheckBox, box, painter
        )
        painter.setPen(self._workspace.theme.value.muted)  # Fusion's own is lost on a dark row
        painter.drawRect(box.rect.adjusted(0, 0, -1, -1))
        if kind in (Kind.SUSPECT, Kind.BY_HAND):
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            centre = np.array([[rect.right() - _BOX / 2 + 1, rect.center().y() + 1]])
            replace(markers.KINDS[kind], radius=4.5, weight=1.5).draw(painter, centre)
            painter.restore()
