"""The strip over a view in 3-D: which plane it shows, and which part of the depth."""

import math
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QSpinBox, QWidget

from tiepoint.display.viewpoint import PLANES, Viewpoint
from tiepoint.gui.widgets import ElidedLabel, arrange, label, tipped
from tiepoint.gui.workspace import Workspace
from tiepoint.project.inputs import Input
from tiepoint.project.sides import Side

_HEIGHT = 26


class ViewpointBar(QWidget):
    chosen = Signal(str, object)
    """The side, and its new `Viewpoint`."""

    def __init__(self, workspace: Workspace, side: Side) -> None:
        super().__init__()
        self._workspace, self._side = workspace, side
        self.plane = tipped(
            QComboBox(placeholderText="Turned"), "The axes across and down the screen"
        )
        self.plane.addItems(list(PLANES))
        self.mode = tipped(QComboBox(), "Show all of the depth at once, or a slab of it")
        self.mode.addItems(["Projection", "Slab"])
        self.slider = tipped(QSlider(Qt.Orientation.Horizontal), "The slab's depth (Ctrl-scroll)")
        self.thickness = tipped(QSpinBox(minimum=1, suffix=" thick"), "In steps of the slider")
        self.place, self._hint = label(style="muted"), ElidedLabel("muted")
        for control in (self.plane, self.mode, self.slider):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that arrow keys go on nudging
        parts = self.plane, self.mode, self.slider, self.place, self.thickness, self._hint
        row = arrange(QHBoxLayout(self), *parts, gap=4)
        row.setContentsMargins(6, 0, 4, 2)
        for stretching in (self.slider, self._hint):
            row.setStretchFactor(stretching, 1)
        self.setFixedHeight(_HEIGHT)
        self.plane.textActivated.connect(lambda name: self._choose(self._viewpoint.facing(name)))
        self.mode.activated.connect(
            lambda n: self._choose(replace(self._viewpoint, is_slab=n == 1))
        )
        self.thickness.valueChanged.connect(
            lambda n: self._choose(replace(self._viewpoint, thickness=n))
        )
        self.slider.valueChanged.connect(self._scroll)
        for changed in (workspace.viewpoints.changed, workspace.document.settled):
            changed.connect(self._refresh)
        self._refresh()

    @property
    def _viewpoint(self) -> Viewpoint:
        return self._workspace.viewpoints.value[self._side]

    def _choose(self, viewpoint: Viewpoint) -> None:
        self.chosen.emit(self._side, viewpoint)

    def _steps(self, opened: Input) -> tuple[float, int]:
        """How many lie before the slab's middle, and how many there are."""
        (first, last), step = self._viewpoint.bounds(opened)[:, 2], self._viewpoint.step(opened)
        return (self._viewpoint.depth - first) / step - 0.5, max(round((last - first) / step), 1)

    def _scroll(self, to: int) -> None:
        opened = self._workspace.document.project.opened(self._side)
        self._choose(self._viewpoint.stepped(opened, to - self._steps(opened)[0]))

    def _refresh(self) -> None:
        project, viewpoint = self._workspace.document.project, self._viewpoint
        opened = project.input(self._side) if project.dimensions == 3 else None
        self.setHidden(opened is None)
        if opened is None:
            return
        self.plane.setCurrentIndex(self.plane.findText(viewpoint.plane))
        self.mode.setCurrentIndex(viewpoint.is_slab)
        for part in (self.slider, self.place, self.thickness):
            part.setHidden(not viewpoint.is_slab)
        self._hint.setHidden(viewpoint.is_slab)
        self._hint.show_text(
            "Ctrl-scroll for a slab" if opened.volume else "Drag to turn, Alt-drag to pan"
        )
        at, count = self._steps(opened)
        with QSignalBlocker(self.slider), QSignalBlocker(self.thickness):
            self.slider.setMaximum(count - 1)
            self.slider.setValue(math.floor(at + 0.5))
            self.thickness.setValue(viewpoint.thickness)
        text = ""
        if viewpoint.plane:
            axis = PLANES[viewpoint.plane][2]
            value = viewpoint.to_view(opened).inverse([0, 0, viewpoint.depth])[axis]
            text = f"{'xyz'[axis]} {value:z.{opened.decimals}f}"
        self.place.setText(text)
        self.place.setMinimumWidth(self.fontMetrics().horizontalAdvance("z 000.0") * bool(text))
