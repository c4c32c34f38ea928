"""The toolbar, with the settings for matching."""

from enum import StrEnum

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QListView,
    QSizePolicy,
    QSpinBox,
    QToolBar,
    QToolButton,
    QWidget,
)

from tiepoint.algorithms.choices import FLAT_ONLY, Detector, Method, Model
from tiepoint.gui.theme import icon
from tiepoint.gui.widgets import label, popup_button, tipped, tool_button
from tiepoint.gui.wording import spelt
from tiepoint.gui.workspace import Workspace

_MOST_KEYPOINTS = 100_000
_CHOICES: dict[str, tuple[type[StrEnum], str]] = {
    "method": (Method, "How to find the pairs. Auto tries each in turn"),
    "model": (Model, "The kind of map. Auto takes the simplest that fits"),
    "detector": (Detector, "Keypoints for LevSort and Clustering"),
}


class Toolbar(QToolBar):
    setting_chosen = Signal(str, object)
    """A field of `Settings`, and its new value."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.setObjectName("toolbar")
        self._workspace = workspace
        self.toggleViewAction().setVisible(False)
        self.buttons: dict[str, QWidget] = {}
        self.choices = {name: self._choice(name, *_CHOICES[name]) for name in _CHOICES}
        for name in ("method", "model"):
            for index, action in enumerate(workspace.actions.menus[name.title()].actions()):
                self.choices[name].setItemData(index, action.toolTip(), Qt.ItemDataRole.ToolTipRole)
        self.keypoints = QSpinBox(maximum=_MOST_KEYPOINTS, singleStep=100)
        self.keypoints.setKeyboardTracking(False)
        self.keypoints.setSpecialValueText("Auto")
        self.keypoints.valueChanged.connect(
            lambda n: self.setting_chosen.emit("keypoints", n or None)
        )
        self._show = QAction("Show", self, toolTip="Choose what is drawn over the images")

        self._add(open_a="Open A", open_b="Open B", swap="")
        self.addSeparator()
        self._add(match="Match")
        for name in ("method", "model"):
            self.addWidget(label(f"  {name.title()} ", style="muted"))
            self.addWidget(self.choices[name])
        self.addWidget(popup_button(workspace.actions["match_options"], self._keypoint_form()))
        self.addSeparator()
        self._add(tool_select="", tool_add="Add pairs", tool_within="", tool_ignore="")
        self.addSeparator()
        self._add(undo="", redo="")
        self.addSeparator()
        self._add(overlay="Overlay", linked="", zoom_fit="")
        self.addWidget(popup_button(self._show, workspace.actions.menus["Show"]))
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(space)
        self._add(export="Export")
        workspace.document.settled.connect(self._refresh)
        workspace.theme.changed.connect(self._ink)
        self._ink()

    def _add(self, **captions: str) -> None:
        for name, caption in captions.items():
            action = self._workspace.actions[name]
            action.setIconText(caption)
            self.buttons[name] = tool_button(action, with_text=bool(caption))
            self.addWidget(self.buttons[name])

    def _choice(self, name: str, options: type[StrEnum], tip: str) -> QComboBox:
        box = tipped(QComboBox(), tip)
        box.setAccessibleName(name.title())
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that arrow keys go on nudging
        box.addItems([spelt(option) for option in options])
        box.activated.connect(lambda index: self.setting_chosen.emit(name, list(options)[index]))
        return box

    def _keypoint_form(self) -> QWidget:
        widget = QWidget()
        form = QFormLayout(widget)
        form.addRow("Detector", self.choices["detector"])
        form.addRow("Most keypoints in each image", self.keypoints)
        return widget

    def _refresh(self) -> None:
        settings = self._workspace.document.project.settings
        is_3d = self._workspace.document.project.dimensions == 3
        for name, box in self.choices.items():
            box.setCurrentText(spelt(getattr(settings, name)))
            if isinstance(entries := box.view(), QListView):
                for row, option in enumerate(_CHOICES[name][0]):
                    entries.setRowHidden(row, is_3d and option in FLAT_ONLY)
        with QSignalBlocker(self.keypoints):
            self.keypoints.setValue(settings.keypoints or 0)

    def _ink(self) -> None:
        ink = self._workspace.theme.value.text
        self._show.setIcon(icon("show", ink))
        for overflow in self.findChildren(QToolButton, "qt_toolbar_ext_button"):
            overflow.setIcon(icon("next", ink))  # Qt's own is black in any theme
