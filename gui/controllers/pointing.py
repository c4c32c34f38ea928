"""Hands each gesture in a view to the controller that the chosen tool calls for."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QMenu

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.controllers.editing import Editing
from tiepoint.gui.controllers.placing import Placing
from tiepoint.gui.controllers.regions import Regions
from tiepoint.gui.models.look import Tool
from tiepoint.gui.views.frame import REACH
from tiepoint.gui.views.image_box import Drag
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.views.stack import ViewStack
from tiepoint.gui.workspace import Workspace

_Key, _Cursor = Qt.KeyboardModifier, Qt.CursorShape
_REGION_TOOLS = (Tool.WITHIN, Tool.IGNORE)
_NUDGES = {_Key.ShiftModifier: 0.1, _Key.ControlModifier: 10.0}  # pixels; a bare arrow moves one
_CONTEXT_MENU = ("toggle_pairs", "delete_pairs", "tool_add", "clear_regions", "zoom_fit")


class Pointing(QObject):
    def __init__(
        self,
        workspace: Workspace,
        stage: ViewStack,
        editing: Editing,
        placing: Placing,
        regions: Regions,
    ) -> None:
        super().__init__(workspace.window)
        self._workspace, self._stage, self._tool = workspace, stage, workspace.tool
        self._editing, self._placing, self._regions = editing, placing, regions
        self._menu = QMenu(stage)
        self._menu.addActions([workspace.actions[name] for name in _CONTEXT_MENU])
        for view in stage.all_views:
            view.box.clicked.connect(partial(self._click, view))
            view.box.double_clicked.connect(partial(self._double_click, view))
            view.box.drag_began.connect(partial(self._drag, view))
            view.arrow_pressed.connect(partial(self._nudge, view))
            view.pointer_moved.connect(partial(self._shape_cursor, view))
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(partial(self._show_menu, view))
            self._tool.changed.connect(partial(self._shape_cursor, view))
            workspace.document.settled.connect(view.abandon_drag)
        for tool in Tool:
            name = f"tool_{tool}"
            workspace.actions.bind(**{name: partial(self._tool.set, tool)})
            workspace.actions.tick(name, partial(self._uses, tool), self._tool.changed)
        workspace.actions.bind(cancel=self._cancel)
        workspace.document.replaced.connect(partial(self._tool.set, Tool.SELECT))

    def _uses(self, tool: Tool) -> bool:
        return self._tool.value == tool

    def _click(self, view: ImageView, at: Floats, modifiers: Qt.KeyboardModifier) -> None:
        if self._workspace.document.project.input(view.sides[0]) is None:
            self._workspace.actions[f"open_{view.sides[0]}"].trigger()
        elif self._tool.value in _REGION_TOOLS:
            self._regions.click(view, at)
        elif self._tool.value == Tool.ADD or self._workspace.draft.value:
            self._placing.click(view, at)
        else:
            self._editing.click(view, at, modifiers)

    def _double_click(self, view: ImageView, at: Floats) -> None:
        can_add = self._workspace.actions["tool_add"].isEnabled()
        if can_add and self._tool.value == Tool.SELECT and view.pair_at(at) is None:
            self._placing.click(view, at)

    def _drag(self, view: ImageView, drag: Drag) -> None:
        if self._tool.value in _REGION_TOOLS:
            self._regions.drag(view, drag)
        elif drag.modifiers & (_Key.ShiftModifier | _Key.ControlModifier):
            self._editing.drag_box(view, drag)
        elif side := self._placing.side_at(view, drag.start):
            self._placing.drag_point(view, drag, side)
        elif (hit := view.pair_at(drag.start)) and self._editing.is_movable(hit[0]):
            self._editing.drag_point(view, drag, *hit)
        elif _on_divider(view, drag.start):
            drag.moved = partial(self._swipe, view)

    def _swipe(self, view: ImageView, to: Floats) -> None:
        self._workspace.change_look(amount=float(np.clip(to[0] / view.width(), 0, 1)))

    def _nudge(self, view: ImageView, direction: Floats, modifiers: Qt.KeyboardModifier) -> None:
        side, draft = view.sides[0], self._workspace.draft.value
        if (opened := self._workspace.document.project.input(side)) is None:
            return
        size = next((size for key, size in _NUDGES.items() if modifiers & key), 1.0)
        step = direction * size * opened.step
        if draft:
            self._placing.move(side, draft.points[side] + step)
        else:
            self._editing.nudge(side, step)

    def _cancel(self) -> None:
        """Escape undoes the most recent of whatever is under way."""
        workspace = self._workspace
        if workspace.document.previewing:
            workspace.document.settle(workspace.document.latest)
        elif workspace.draft.value:
            workspace.draft.set(None)
        elif workspace.jobs.status:
            workspace.jobs.cancel_shown()
        elif self._tool.value != Tool.SELECT:
            self._tool.set(Tool.SELECT)
        else:
            workspace.selection.clear()
        for view in self._stage.all_views:
            view.abandon_drag()

    def _shape_cursor(self, view: ImageView) -> None:
        if not view.dragging:
            view.setCursor(self._cursor_for(view, view.pointer))

    def _cursor_for(self, view: ImageView, at: Floats | None) -> Qt.CursorShape:
        selecting = self._tool.value == Tool.SELECT
        if at is not None and self._tool.value not in _REGION_TOOLS:
            hit = view.pair_at(at)
            if hit and self._editing.is_movable(hit[0]):
                return _Cursor.SizeAllCursor
            if _on_divider(view, at):
                return _Cursor.SplitHCursor
            if selecting and hit:
                return _Cursor.PointingHandCursor
        return _Cursor.ArrowCursor if selecting else _Cursor.CrossCursor

    def _show_menu(self, view: ImageView, at: QPoint) -> None:
        hit = view.pair_at(np.array(at.toTuple(), float))
        if hit and not self._workspace.selection.mask[hit[0]]:
            self._workspace.selection.select([hit[0]])
        self._menu.popup(view.mapToGlobal(at))


def _on_divider(view: ImageView, at: Floats) -> bool:
    return view.divider is not None and abs(at[0] - view.divider) <= REACH
