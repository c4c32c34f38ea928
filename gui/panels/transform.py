"""The map in numbers and in words."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import is_affine
from tiepoint.formats.places.location import upright_reading
from tiepoint.gui.panels.stiffness import StiffnessField
from tiepoint.gui.widgets import Refresher, arrange, label, tool_button
from tiepoint.gui.workspace import Workspace

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TransformPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.cells = [[label() for _ in range(4)] for _ in range(3)]
        self.reading = label(style="muted", wrap=True)
        self.reading.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reading.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        workspace.actions.bind(copy_matrix=self._copy)
        workspace.actions["copy_matrix"].setIconText("Copy")
        self.copy = tool_button(workspace.actions["copy_matrix"], with_text=True, style="quiet")
        grid = self._grid = QGridLayout()
        grid.setVerticalSpacing(0)
        for row, cells in enumerate(self.cells):
            for column, cell in enumerate(cells):
                cell.setAlignment(_RIGHT)
                grid.addWidget(cell, row, column)
        self.heading = label("Transform, A to B", style="strong"), self.copy
        self.stiffness = StiffnessField(workspace)
        rows = arrange(QVBoxLayout(self), grid, self.reading, self.stiffness, gap=1)
        rows.setContentsMargins(8, 0, 8, 2)
        Refresher(self, self._refresh, workspace.document.paced, workspace.document.settled)

    def _refresh(self) -> None:
        result = self._workspace.document.project.result
        matrix = result.matrix if result else None
        self._workspace.actions["copy_matrix"].setIconText(
            "Copy F" if result and result.epipolar else "Copy"
        )
        size = self._workspace.document.project.dimensions
        for row, cells in enumerate(self.cells):
            for column, cell in enumerate(cells):
                self._grid.setColumnStretch(column, int(column <= size))
                cell.setToolTip(
                    "The shift" if column == size else f"The {size}×{size} transformation"
                )
                text = "–" if matrix is None or column > size else self._entry(matrix, row, column)
                cell.setText(text.replace("-", "−"))
                is_shown = row < size or (matrix is not None and not is_affine(matrix))
                cell.setVisible(is_shown and column <= size)
        if result is None or matrix is None:
            self.reading.setText("There is no map yet.")
        else:
            where = "" if is_affine(matrix) else "At the centre: "
            where = "Under the bend: " if result.model == Model.ELASTIC else where
            where = "Main plane only: " if result.epipolar else where
            where = "With the change of projection: " if result.is_reprojected else where
            sources = (opened.source for opened in self._workspace.document.project.both())
            clauses = f"{where}{upright_reading(result, *sources)}".replace("-", "−").split(", ")
            text = ", ".join(clause.replace(" ", "\N{NO-BREAK SPACE}") for clause in clauses)
            self.reading.setText(text[0].upper() + text[1:])

    def _entry(self, matrix: Floats, row: int, column: int) -> str:
        """To six digits of the largest scale, and a hundredth of one of B's steps."""
        if row == len(matrix) - 1:
            return f"{matrix[row, column]:.3g}"
        if column == len(matrix) - 1:
            decimals = self._workspace.document.project.opened("b").decimals + 1
        else:
            decimals = max(0, 5 - round(math.log10(abs(matrix[:-1, :-1]).max() or 1)))
        return f"{matrix[row, column]:z.{decimals}f}"

    def _copy(self) -> None:
        result = self._workspace.document.project.result
        if result and result.fundamental is not None:
            QGuiApplication.clipboard().setText(str(result.fundamental.tolist()))
            self._workspace.notices.tell("Copied the fundamental matrix F, with b · F · a = 0.")
        elif result and result.matrix is not None:
            QGuiApplication.clipboard().setText(str(result.matrix.tolist()))
            part = ", which is only the flat part of the map" * (result.model == Model.ELASTIC)
            self._workspace.notices.tell(f"Copied the matrix{part}.")
