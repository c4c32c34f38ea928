"""The one control of an elastic map, which is on show only while there is such a map."""

import math

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from tiepoint.algorithms.choices import Model
from tiepoint.gui.widgets import arrange, label
from tiepoint.gui.workspace import Workspace

_STEPS = 10  # to a factor of ten, either way


class StiffnessField(QWidget):
    chosen = Signal(float)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(toolTip="At 1 the pairs decide. A stiffer map follows only longer waves")
        self._document = workspace.document
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS, _STEPS)
        self.slider.setPageStep(1)
        self.slider.setTracking(False)  # each value may start a match
        self.slider.setAccessibleName("Stiffness")
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that arrow keys go on nudging
        self.factor = label()
        self.factor.setFixedWidth(self.fontMetrics().horizontalAdvance("× 0.00"))
        arrange(QHBoxLayout(self), label("Stiffness", style="muted"), self.slider, self.factor)
        self.slider.sliderMoved.connect(lambda step: self._name(_factor(step)))
        self.slider.valueChanged.connect(lambda step: self.chosen.emit(_factor(step)))
        self._document.settled.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        project = self._document.project
        self.setVisible(project.result is not None and project.result.model == Model.ELASTIC)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(_STEPS * math.log10(project.settings.stiffness)))
        self._name(project.settings.stiffness)

    def _name(self, factor: float) -> None:
        self.factor.setText(f"× {factor:.3g}")


def _factor(step: int) -> float:
    return float(f"{10 ** (step / _STEPS):.2g}")
