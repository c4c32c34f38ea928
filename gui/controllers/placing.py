"""Placing a new pair: one click, a proposed partner, and one key."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Verdict
from tiepoint.display.sampling import nearest
from tiepoint.gui import dialogs
from tiepoint.gui.models.look import Draft
from tiepoint.gui.views.frame import REACH
from tiepoint.gui.views.image_box import Drag
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.workspace import Workspace
from tiepoint.project.placing import predict_partner, settle_partner, snap
from tiepoint.project.sides import OTHER, Side
from tiepoint.project.state import Project


class Placing(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._document = workspace, workspace.document
        self._draft = workspace.draft
        workspace.actions.bind(accept=self._accept)
        workspace.tool.changed.connect(lambda: self._draft.set(None))
        self._document.stepped.connect(self._drop_if_inputs_changed)

    def click(self, view: ImageView, on_screen: Floats) -> None:
        """A click where the partner is proposed completes the pair; any other starts one."""
        project, draft, frame = self._document.project, self._draft.value, view.frame
        completes = draft is not None and draft.proposed in view.sides
        side = draft.proposed if draft and completes else frame.main
        at, opened = frame.pick(side, on_screen), project.opened(side)
        if opened.is_ground:
            self._workspace.notices.tell("Click the point in A, and then give its coordinates.")
            return
        if not opened.holds(at):
            self._workspace.notices.tell(f"That is outside {side.upper()}.")
            return
        reach, snapping = REACH / frame.zoom(side, at), self._workspace.look.value.snapping
        if draft and completes:
            if snapping:
                at = settle_partner(project, side, at, draft.points[OTHER[side]], reach)
            self.move(side, at)
            self._accept()
            return
        if snapping and (snapped := snap(opened, at, reach)) is not None:
            at = snapped
        if project.is_on_ground:
            from tiepoint.gui.places.control_point import ControlPointDialog

            dialogs.present(ControlPointDialog(self._workspace, at))
            return
        partner = predict_partner(project, side, at, snapping=snapping)
        self._workspace.selection.clear()
        self._draft.set(
            Draft({side: at, OTHER[side]: partner.position}, OTHER[side], partner.snapped)
        )

    def side_at(self, view: ImageView, on_screen: Floats) -> Side | None:
        """Which of the draft's points is under the pointer, the proposed one first."""
        if (draft := self._draft.value) is None:
            return None
        sides = sorted(view.sides, key=lambda side: side != draft.proposed)
        places = np.array([view.frame.place(side, draft.points[side]) for side in sides])
        hit = nearest(places, on_screen, REACH)
        return None if hit is None else sides[hit]

    def drag_point(self, view: ImageView, drag: Drag, side: Side) -> None:
        def moved(at: Floats) -> None:
            if draft := self._draft.value:
                self.move(side, view.frame.locate(side, at, draft.points[side]))

        drag.moved = moved

    def move(self, side: Side, to: Floats) -> None:
        if draft := self._draft.value:
            confirmed = draft.snapped or side == draft.proposed
            self._draft.set(replace(draft, points={**draft.points, side: to}, snapped=confirmed))

    def _accept(self) -> None:
        if (draft := self._draft.value) is None:
            return
        result = self._document.project.result
        has_map = result and result.transform and result.verdict == Verdict.RELIABLE
        if not draft.snapped and not has_map:
            # It lies exactly on the map that proposed it, and would seem to prove that map.
            there = draft.proposed.upper()
            self._workspace.notices.tell(f"That is only a guess: click the right spot in {there}.")
            return
        self._draft.set(None)
        project = self._document.latest.with_pair(draft.points["a"], draft.points["b"])
        self._document.edit("Add Pair", project)
        self._workspace.selection.select([len(project.pairs) - 1])

    def _drop_if_inputs_changed(self, before: Project) -> None:
        if (self._document.latest.a, self._document.latest.b) != (before.a, before.b):
            self._draft.set(None)
