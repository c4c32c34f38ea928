"""Sliders for one image's contrast."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QPushButton, QWidget

from tiepoint.gui.models.pictures import Pictures
from tiepoint.gui.widgets import Refresher, arrange, label, slider, tipped
from tiepoint.project.sides import Side

_STEPS = 1000
_BOW = 3  # the faint end gets most of a slider's travel, as a star field needs
_STRONGEST_GAMMA = 5


class ContrastForm(QWidget):
    def __init__(self, pictures: Pictures, side: Side) -> None:
        super().__init__()
        self._pictures, self._side = pictures, side
        self.sliders = {name: slider(_STEPS, 180) for name in ("black", "white", "gamma")}
        self._values = {name: label(style="muted") for name in self.sliders}
        self.inverted = tipped(QCheckBox("Invert"), "Show as a negative, to suit the other image")
        self.asinh = tipped(QCheckBox("Faint stars (asinh)"), "Lift what is just above the noise")
        self.automatic = QPushButton("Automatic")
        form = QFormLayout(self)
        for name, control in self.sliders.items():
            self._values[name].setMinimumWidth(60)
            form.addRow(name.title(), arrange(QHBoxLayout(), control, self._values[name]))
            control.valueChanged.connect(partial(self._slide, name))
        form.addRow(arrange(QHBoxLayout(), self.asinh, self.inverted, None, self.automatic))
        self.inverted.clicked.connect(lambda on: self._change(inverted=on))
        self.asinh.clicked.connect(self._restretch)
        self.automatic.clicked.connect(lambda: pictures.set_contrast(side, None))
        Refresher(self, self._refresh, pictures.changed)

    def _refresh(self) -> None:
        if (picture := self._pictures.of(self._side)) is None:
            return
        contrast, (low, high) = picture.contrast, picture.renderer.extremes
        for name, control in self.sliders.items():
            value = getattr(contrast, name)
            if name == "gamma":
                share = (1 + math.log(value, _STRONGEST_GAMMA)) / 2
            else:
                share = max((value - low) / ((high - low) or 1), 0) ** (1 / _BOW)
            with QSignalBlocker(control):
                control.setValue(round(_STEPS * min(share, 1)))
            self._values[name].setText(f"{value:.2f}" if name == "gamma" else f"{value:.5g}")
        self.inverted.setChecked(contrast.inverted)
        self.asinh.setChecked(contrast.asinh > 0)
        self.asinh.setVisible(picture.renderer.asinh is not None)

    def _slide(self, name: str, step: int) -> None:
        if picture := self._pictures.of(self._side):
            share, (low, high) = step / _STEPS, picture.renderer.extremes
            if name == "gamma":
                self._change(gamma=_STRONGEST_GAMMA ** (2 * share - 1))
            else:
                self._change(**{name: low + (high - low) * share**_BOW})

    def _restretch(self, asinh: bool) -> None:
        if picture := self._pictures.of(self._side):
            ends = (asinh and picture.renderer.asinh) or picture.renderer.linear
            self._change(black=ends.black, white=ends.white, asinh=ends.asinh)

    def _change(self, **changes: Any) -> None:
        if picture := self._pictures.of(self._side):
            self._pictures.set_contrast(self._side, replace(picture.contrast, **changes))
