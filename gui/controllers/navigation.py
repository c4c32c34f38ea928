"""Where the views look: linking them through the map, zooming, and stepping through pairs."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.display.sampling import inside
from tiepoint.display.viewpoint import Viewpoint
from tiepoint.gui.views.stack import ViewStack
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import OTHER, SIDES, Side
from tiepoint.project.state import Project

_KEY_ZOOM = 1.5


class Navigation(QObject):
    def __init__(self, workspace: Workspace, stage: ViewStack) -> None:
        super().__init__(workspace.window)
        self._workspace, self._stage, self._document = workspace, stage, workspace.document
        self._tour: Indices | None = None
        """Pair numbers in a ring, worst first as when stepping began, from the present one on."""
        for side, view in stage.views.items():
            view.box.sigRangeChangedManually.connect(lambda _, side=side: self._lead(side))
        stage.currentChanged.connect(self._keep_place)
        workspace.actions.bind(
            zoom_in=partial(self._zoom_by, _KEY_ZOOM),
            zoom_out=partial(self._zoom_by, 1 / _KEY_ZOOM),
            zoom_actual=lambda: stage.active_view.box.zoom_by(1 / stage.active_view.box.zoom),
            zoom_fit=self._fit,
            next_pair=partial(self._step, 1),
            previous_pair=partial(self._step, -1),
        )
        workspace.selection.changed.connect(self._end_tour)
        workspace.selection.sought.connect(self._show_selected)
        workspace.draft.changed.connect(self._show_proposal)
        self._document.stepped.connect(self._fit_new_inputs)

    def _zoom_by(self, factor: float) -> None:
        view = self._stage.active_view
        view.box.zoom_by(factor, view.pointer)

    def _lead(self, side: Side) -> None:
        project, view = self._document.project, self._stage.views[side]
        transform = project.map_near(side, view.centre)
        if self._workspace.look.value.linked and transform is not None and project.map_is_usable:
            centre, zoom = (
                transform(view.centre),
                view.magnification / transform.scale_at(view.centre),
            )
            if np.isfinite([*centre, zoom]).all():
                self._stage.views[OTHER[side]].look_at(centre, zoom)

    def _keep_place(self) -> None:
        """The overlay takes up where B's view left off, and the other way round."""
        overlay, b = self._stage.overlay, self._stage.views["b"]
        left, entered = (b, overlay) if self._workspace.look.value.overlay else (overlay, b)
        if left.box.fitted:
            entered.fit()
            return
        entered.box.look_at(left.box.centre, left.box.zoom)
        if entered is b:
            self._lead("b")

    def _fit(self) -> None:
        for view in self._stage.all_views:
            view.fit()

    def _fit_new_inputs(self, before: Project) -> None:
        project = self._document.latest
        if project.sources == before.sources:
            return
        self._workspace.viewpoints.set({side: Viewpoint() for side in SIDES})
        # The map follows each new control point, while A stays where it was being worked on.
        keeps_a = project.is_on_ground and project.sources[0] is before.sources[0]
        for view in self._stage.all_views[keeps_a:]:
            view.fit()

    def _step(self, by: int) -> None:
        """The order is kept while stepping, so that mending a pair does not lose the place."""
        numbers = self._document.project.pairs.numbers
        tour = self._tour
        if tour is None or not np.isin(numbers, tour).all():
            tour = np.roll(numbers[self._document.measures.worst_first], 1 if by > 0 else 0)
        remaining = np.flatnonzero(np.isin(tour, numbers))
        stop = remaining[remaining.searchsorted(1) % len(remaining)] if by > 0 else remaining[-1]
        self._workspace.selection.select(np.flatnonzero(numbers == tour[stop]), seek=True)
        self._tour = np.roll(tour, -stop)

    def _end_tour(self) -> None:
        self._tour = None

    def _show_selected(self) -> None:
        for side, point in self._workspace.selection.points.items():
            self._bring_into_view(side, point)

    def _show_proposal(self) -> None:
        draft, overlay = self._workspace.draft.value, self._workspace.look.value.overlay
        project = self._document.project
        if draft and not overlay and project.map_is_usable:
            side, point = draft.proposed, draft.points[draft.proposed]
            if project.opened(side).holds(point):
                self._bring_into_view(side, point)

    def _bring_into_view(self, side: Side, point: Floats) -> None:
        for view in self._stage.shown_views:
            if view.sides[0] != side or view.dragging:
                continue
            if not inside(view.frame.place(side, point[None]), np.array([(0, 0), view.extent]))[0]:
                view.look_at(point, view.magnification)
