"""Selecting and changing the pairs that are there."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Qt

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.sampling import inside
from tiepoint.gui.views.image_box import Drag
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.wording import counted
from tiepoint.gui.workspace import Workspace
from tiepoint.project.regions import box_outline
from tiepoint.project.sides import Side


class Editing(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._document = workspace, workspace.document
        self._selection, history = workspace.selection, workspace.document.history
        workspace.actions.bind(
            undo=history.undo,
            redo=history.redo,
            select_all=lambda: self._selection.select(np.arange(len(self._document.latest.pairs))),
            select_suspects=self._select_suspects,
            toggle_pairs=lambda: self.toggle(self._selection.rows),
            delete_pairs=self._delete,
        )
        history.indexChanged.connect(self._name_steps)
        self._name_steps()

    def click(self, view: ImageView, at: Floats, modifiers: Qt.KeyboardModifier) -> None:
        hit = view.pair_at(at)
        self._selection.pick([hit[0]] if hit else [], modifiers)

    def is_movable(self, row: int) -> bool:
        """An automatic pair must be selected first, or panning among many would move them."""
        return bool(self._selection.mask[row] or self._document.latest.pairs.by_hand[row])

    def drag_point(self, view: ImageView, drag: Drag, row: int, side: Side) -> None:
        document, start = self._document, self._document.latest
        held = document.measures.points(side)[row]
        grip = view.frame.place(side, held) - drag.start
        frame = view.frame  # in the overlay the map follows the drag, but the pointer must not
        self._selection.select([row])
        if start.opened(side).is_ground:  # typed coordinates are exact
            return

        def moved(at: Floats) -> None:
            to = frame.locate(side, at + grip, held)
            document.preview(start.with_moved(row, side, to))
            view.magnify((side, to))

        drag.moved, drag.ended = moved, lambda: document.keep_preview("Move Point")

    def drag_box(self, view: ImageView, drag: Drag) -> None:
        box = np.array([drag.start, drag.start])

        def moved(at: Floats) -> None:
            box[1] = at
            view.show_outline(box_outline(box))

        def ended() -> None:
            side = view.frame.main
            places = view.frame.place(side, self._document.measures.points(side))
            self._selection.pick(np.flatnonzero(inside(places, box)), drag.modifiers)

        drag.moved, drag.ended = moved, ended

    def nudge(self, side: Side, by: Floats) -> None:
        row = self._selection.single
        if row is not None and not self._document.latest.opened(side).is_ground:
            project, to = self._document.latest, self._document.measures.points(side)[row] + by
            run = f"nudge {project.pairs.numbers[row]} {side}"
            self._document.edit("Nudge Point", project.with_moved(row, side, to), run=run)

    def toggle(self, rows: ArrayLike) -> None:
        project, rows = self._document.latest, np.atleast_1d(rows)
        enable = not project.pairs.enabled[rows].any()
        text = f"{'Enable' if enable else 'Disable'} {counted(len(rows), 'Pair')}"
        self._document.edit(text, project.with_enabled(rows, enable))

    def type_coordinate(self, row: int, side: Side, axis: int, text: str) -> None:
        from tiepoint.project.typed import with_typed

        with self._workspace.notices.reporting():
            project = with_typed(self._document.latest, row, side, axis, text)
            self._document.edit("Type Coordinate", project)

    def rename(self, row: int, name: str) -> None:
        self._document.edit("Name Pair", self._document.latest.with_name(row, name))

    def _delete(self) -> None:
        rows = self._selection.rows
        text = f"Delete {counted(len(rows), 'Pair')}"
        self._document.edit(text, self._document.latest.without(rows))

    def _select_suspects(self) -> None:
        suspects = self._document.project.suspects
        self._selection.select(suspects, seek=True)
        if not len(suspects):
            self._workspace.notices.tell("No pair stands out from the rest.")

    def _name_steps(self) -> None:
        history, actions = self._document.history, self._workspace.actions
        actions["undo"].setEnabled(history.canUndo())
        actions["redo"].setEnabled(history.canRedo())
        actions["undo"].setText(f"&Undo {history.undoText()}".rstrip())
        actions["redo"].setText(f"&Redo {history.redoText()}".rstrip())
