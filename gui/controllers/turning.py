"""The viewpoints in 3-D: turning a cloud, scrolling a slab, and keeping the two sides together."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QWheelEvent

from tiepoint.algorithms.arrays import Floats
from tiepoint.display.viewpoint import Viewpoint, proportions
from tiepoint.gui.guard import guarded
from tiepoint.gui.views.image_box import Drag
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.views.stack import ViewStack
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import OTHER, Side
from tiepoint.project.state import Project

_Key = Qt.KeyboardModifier


class Turning(QObject):
    """Make it last: it takes the drags that `Pointing` leaves, in views that `Navigation` reset."""

    def __init__(self, workspace: Workspace, stage: ViewStack) -> None:
        super().__init__(workspace.window)
        self._workspace, self._stage, self._document = workspace, stage, workspace.document
        self._viewpoints = workspace.viewpoints
        self._views = {view.viewport(): view for view in stage.all_views}
        for viewport, view in self._views.items():
            view.box.drag_began.connect(partial(self._drag, view))
            stage.bars[view].chosen.connect(self._choose)
            viewport.installEventFilter(self)
        workspace.actions.bind(
            deeper=lambda: self._scroll(stage.active_view, 1),
            shallower=lambda: self._scroll(stage.active_view, -1),
        )
        workspace.selection.changed.connect(self._go_to_selected)
        workspace.draft.changed.connect(self._go_to_draft)
        self._document.stepped.connect(self._face_new_map)

    @guarded
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent) and event.modifiers() & _Key.ControlModifier:
            view = self._views[watched]
            if view.viewpoint:
                self._scroll(view, -event.angleDelta().y() / 120)
                return True
        return False

    def _scroll(self, view: ImageView, steps: float) -> None:
        if viewpoint := view.viewpoint:
            side = view.sides[0]
            self._choose(side, viewpoint.stepped(self._document.project.opened(side), steps))

    def _drag(self, view: ImageView, drag: Drag) -> None:
        side, start = view.sides[0], view.viewpoint
        if drag.moved or start is None or drag.modifiers & _Key.AltModifier:
            return
        if self._document.project.opened(side).volume:
            return
        # Once a cloud is zoomed into, it turns about what is in the middle of the view.
        pivot, magnification = None if view.box.fitted else view.centre, view.magnification

        def moved(at: Floats) -> None:
            turned = start.turned(*(at - drag.start) * math.pi / view.extent.min())
            if pivot is not None:
                turned = turned.through(self._document.project.opened(side), pivot)
            self._choose(side, turned)
            if pivot is not None:
                view.look_at(pivot, magnification)
                view.box.sigRangeChangedManually.emit(view.box.mouseEnabled())

        drag.moved = moved

    def _choose(self, side: Side, viewpoint: Viewpoint) -> None:
        before = self._viewpoints.value
        has_turned = viewpoint.axes is not before[side].axes
        chosen = {**before, side: viewpoint}
        if self._workspace.look.value.linked and self._document.project.input(OTHER[side]):
            chosen[OTHER[side]] = self._led_by(side, viewpoint, has_turned)
        self._viewpoints.set(chosen)
        if viewpoint.depth == before[side].depth or has_turned:  # unless it was scrolled away
            self._go_to_selected()
        self._refit(before, is_new_plane=has_turned and bool(viewpoint.plane))

    def _led_by(self, side: Side, leader: Viewpoint, has_turned: bool) -> Viewpoint:
        """The other side's, so that it shows the same part in the same way, as far as it can."""
        project, other = self._document.project, OTHER[side]
        here, there = project.opened(side), project.opened(other)
        led = replace(
            self._viewpoints.value[other], is_slab=leader.is_slab, thickness=leader.thickness
        )
        transform = project.map_from(side) if project.map_is_usable else None
        if has_turned and there.volume:
            led = led.facing(leader.plane) if leader.plane else led
        elif has_turned and transform:
            back = proportions(here)[:, None] * transform.flat.inverse.matrix[:3, :3]
            led = led.following(leader, back / proportions(there))
        elif has_turned:
            led = replace(led, axes=leader.axes @ self._viewpoints.value[side].axes.T @ led.axes)
        if transform is None:
            return led
        view = self._stage.overlay if self._stage.currentIndex() else self._stage.views[side]
        middle = np.zeros(2) if has_turned else view.box.centre
        centre = transform(leader.to_view(here).inverse([*middle, leader.depth]))
        return led.through(there, centre) if np.isfinite(centre).all() else led

    def _refit(self, before: dict[Side, Viewpoint], is_new_plane: bool) -> None:
        for view in self._stage.all_views:
            side = view.sides[0]
            has_turned = self._viewpoints.value[side].axes is not before[side].axes
            if has_turned and (view.box.fitted or is_new_plane):
                view.fit()

    def _go_to_selected(self) -> None:
        self._go_to(self._workspace.selection.points)

    def _go_to_draft(self) -> None:
        if draft := self._workspace.draft.value:
            # A mere guess must not take away the slab that a person has scrolled to.
            is_led = draft.snapped or self._document.project.map_is_usable
            self._go_to({k: at for k, at in draft.points.items() if is_led or k != draft.proposed})

    def _go_to(self, points: dict[Side, Floats]) -> None:
        project, now = self._document.project, self._viewpoints.value
        if points and project.dimensions == 3:
            deep = {
                side: now[side].through(project.opened(side), at) for side, at in points.items()
            }
            self._viewpoints.set(now | deep)

    def _face_new_map(self, last: Project) -> None:
        """A new map turns a cloud to face as the other side does."""
        project, before = self._document.project, self._viewpoints.value
        is_new = project.found is not None and project.found is not last.found
        if not (is_new and project.dimensions == 3 and self._workspace.look.value.linked):
            return
        leader: Side = "b" if project.opened("b").volume else "a"
        if not project.opened(OTHER[leader]).volume and project.map_is_usable:
            led = self._led_by(leader, before[leader], has_turned=True)
            self._viewpoints.set({**before, OTHER[leader]: led})
            self._refit(before, is_new_plane=False)
