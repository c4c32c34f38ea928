"""Asking for the coordinates of a point that was clicked in A."""

import numpy as np
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.typed import halves, typed_coordinates
from tiepoint.gui.dialogs import button_row
from tiepoint.gui.widgets import label
from tiepoint.gui.workspace import Workspace
from tiepoint.project.georeferencing import with_control_point


class ControlPointDialog(QDialog):
    def __init__(self, workspace: Workspace, at: Floats) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Control Point")
        project = workspace.document.latest
        ground = project.opened("b")
        assert ground.place and ground.system  # noqa: PT018
        self._workspace, self._at, self._system = workspace, at, ground.system
        self.fields, self.name = (QLineEdit(), QLineEdit()), QLineEdit(placeholderText="Optional")
        if project.transform and project.map_is_usable:  # shown only, or it would seem to agree
            expected = ground.place.coordinates(project.transform(at))
            for field, text in zip(self.fields, self._system.spelled(expected), strict=True):
                field.setPlaceholderText(f"About {text}" if np.isfinite(expected).all() else "")
        self.trouble = label("Type each, or paste both into either.", style="muted", wrap=True)
        buttons, self.go = button_row(self, "Add")
        form = QFormLayout(self)
        form.addRow(
            label(f"Where is ({at[0]:.1f}, {at[1]:.1f}) in {self._system.name}?", wrap=True)
        )
        for axis, field in zip(self._system.axes, self.fields, strict=True):
            form.addRow(axis if self._system.is_angular else f"{axis}, {self._system.unit}", field)
            field.textEdited.connect(lambda text, field=field: self._edited(field, text))
        form.addRow("Name", self.name)
        form.addRow(self.trouble)
        form.addRow(buttons)
        self.setMinimumWidth(380)
        self._lengths = dict.fromkeys(self.fields, 0)
        workspace.document.replaced.connect(self.reject)  # by files that were still loading

    def accept(self) -> None:
        first, second = (field.text() for field in self.fields)
        document = self._workspace.document
        try:
            texts = (halves(first) if not second else None) or (first, second)
            coordinates = typed_coordinates(texts, self._system)
            project = with_control_point(document.latest, self._at, coordinates, self.name.text())
        except InputError as error:
            self.trouble.setText(str(error))
            return
        document.edit("Add Control Point", project)
        self._workspace.selection.select([len(project.pairs) - 1])
        super().accept()

    def _edited(self, field: QLineEdit, text: str) -> None:
        """A pasted pair is shared out at once, so that its order can be seen."""
        is_pasted = abs(len(text) - self._lengths[field]) > 1
        if is_pasted and (both := halves(text)):
            for each, half in zip(self.fields, both, strict=True):
                each.setText(half)
        self._lengths = {each: len(each.text()) for each in self.fields}
