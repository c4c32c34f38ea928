"""The menu table as Qt actions, kept enabled, checked and inked to suit the workspace."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, SignalInstance
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from tiepoint.gui.menus import HIDDEN_WITHOUT, MENUS, Command, Menu, Need
from tiepoint.gui.theme import icon

if TYPE_CHECKING:
    from tiepoint.gui.workspace import Workspace


class Actions(QObject):
    def __init__(self, workspace: "Workspace", bar: QMenuBar) -> None:
        super().__init__(bar)
        self._workspace = workspace
        self._commands: dict[str, Command] = {}
        self._actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        """By title, without the ampersand."""
        for menu in MENUS:
            bar.addMenu(self._menu(menu, bar))
        for signal in (
            workspace.document.settled,
            workspace.selection.changed,
            workspace.draft.changed,
        ):
            signal.connect(self._enable)
        workspace.theme.changed.connect(self._ink)
        self._enable()
        self._ink()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def bind(self, **handlers: Callable[[], object]) -> None:
        for name, handler in handlers.items():
            self[name].triggered.connect(lambda _=False, call=handler: call())

    def tick(self, name: str, when: Callable[[], bool], changed: SignalInstance) -> None:
        """Make an action show a state. Triggering it leaves the tick to follow that state."""
        action = self[name]
        action.setCheckable(True)
        action.setChecked(when())
        for signal in (changed, action.triggered):
            signal.connect(lambda: action.setChecked(when()))

    def group(self, prefix: str) -> None:
        """Show the actions whose names start alike as alternatives."""
        group = QActionGroup(self)
        for name, action in self._actions.items():
            if name.startswith(prefix):
                group.addAction(action)

    def _menu(self, menu: Menu, parent: QMenuBar | QMenu) -> QMenu:
        result = self.menus[menu.title.replace("&", "")] = QMenu(menu.title, parent)
        result.setToolTipsVisible(True)
        for entry in menu.entries:
            if entry is None:
                result.addSeparator()
            elif isinstance(entry, Menu):
                result.addMenu(self._menu(entry, result))
            else:
                result.addAction(self._action(entry))
        return result

    def _action(self, command: Command) -> QAction:
        action = self._actions[command.name] = QAction(command.text, self)
        self._commands[command.name] = command
        action.setShortcuts(QKeySequence.listFromString(command.keys) if command.keys else [])
        key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{command.tip} ({key})" if key else command.tip)
        action.setIconVisibleInMenu(False)
        if command.opens:
            self.bind(**{command.name: partial(self._open, command.opens)})
        return action

    def _open(self, target: str) -> None:
        resolve_name(target)(self._workspace)

    def _enable(self) -> None:
        project = self._workspace.document.project
        result, pairs = project.result, project.pairs
        met = {
            Need.AN_INPUT: bool(project.a or project.b),
            Need.BOTH_INPUTS: bool(project.a and project.b),
            Need.FILES_ONLY: bool(project.a or project.b) and not project.is_on_ground,
            Need.TWO_FILES: bool(project.a and project.b) and not project.is_on_ground,
            Need.AN_IMAGE_AS_A: bool(project.a and project.a.image) and not project.is_on_ground,
            Need.COORDINATES_IN_A: bool(project.a and project.a.may_have_system),
            Need.COORDINATES_IN_B: bool(project.b and project.b.may_have_system),
            Need.TWO_IMAGES: project.has_two_images,
            Need.A_RESULT: result is not None,
            Need.A_MATRIX: result is not None and result.matrix is not None,
            Need.DEPTH: project.epipolar is not None,
            Need.NO_DEPTH: project.epipolar is None,
            Need.NO_DEPTH_IN_2D: project.epipolar is None and project.dimensions == 2,
            Need.CHANNELS: any(x and x.has_channels for x in (project.a, project.b)),
            Need.Z_AXES: project.offers_3d,
            Need.IN_3D: project.dimensions == 3,
            Need.IN_2D: project.dimensions == 2,
            Need.PAIRS: len(pairs) > 0,
            Need.HAND_PAIRS: bool(pairs.guides.any()) and not project.is_on_ground,
            Need.A_SELECTION: len(self._workspace.selection.rows) > 0,
            Need.A_DRAFT: self._workspace.draft.value is not None,
            Need.REGIONS: bool(project.regions or project.masks),
            Need.RIVALS: result is not None and bool(result.rivals),
        }
        for name, command in self._commands.items():
            if command.needs != Need.NOTHING:
                self[name].setEnabled(met[command.needs])
            if command.needs in HIDDEN_WITHOUT:
                self[name].setVisible(met[command.needs])

    def _ink(self) -> None:
        for name, command in self._commands.items():
            if command.icon:
                self[name].setIcon(icon(command.icon, self._workspace.theme.value.text))
