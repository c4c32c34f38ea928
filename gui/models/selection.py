"""The one selection that both images, the table and every plot share."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Qt, Signal

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.gui.models.document import Document
from tiepoint.project.sides import SIDES, Side


class Selection(QObject):
    """Rows of `project.pairs`. It follows pairs by number, so it survives edits and undo."""

    changed = Signal()
    """Other pairs were selected. When the document changes, only its own signal is sent."""
    sought = Signal()
    """After `changed`, if the pair was picked away from the images, which should now show it."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._numbers: Indices = np.empty(0, np.intp)
        self._follow()
        document.changed.connect(self._follow)
        document.replaced.connect(self.clear)

    @property
    def single(self) -> int | None:
        """The selected row, if there is exactly one."""
        return int(self.rows[0]) if len(self.rows) == 1 else None

    @property
    def points(self) -> dict[Side, Floats]:
        """Of the selected pair; empty unless there is exactly one."""
        row, measures = self.single, self._document.measures
        return {} if row is None else {side: measures.points(side)[row] for side in SIDES}

    def select(self, rows: ArrayLike, *, seek: bool = False) -> None:
        self._numbers = self._document.project.pairs.numbers[np.asarray(rows, np.intp)]
        self._follow()
        self.changed.emit()
        if seek and self.single is not None:
            self.sought.emit()

    def pick(self, rows: ArrayLike, modifiers: Qt.KeyboardModifier, *, seek: bool = False) -> None:
        """Select as a click or a box does: with Ctrl, the rows join or leave the selection."""
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            self.select(np.setxor1d(self.rows, np.asarray(rows, np.intp)))
        else:
            self.select(rows, seek=seek)

    def clear(self) -> None:
        self.select([])

    def _follow(self) -> None:
        self.mask: Mask = np.isin(self._document.project.pairs.numbers, self._numbers)
        self.rows: Indices = np.flatnonzero(self.mask)
