"""Drawing and removing regions. Each change is followed by a new match."""

import numpy as np
from PySide6.QtCore import QObject, Qt

from tiepoint.algorithms.arrays import Floats
from tiepoint.gui.controllers.matching import Matching
from tiepoint.gui.models.look import Tool
from tiepoint.gui.views.frame import REACH
from tiepoint.gui.views.image_box import Drag
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.workspace import Workspace
from tiepoint.project.regions import Region, box_outline

_FREEHAND_STEP = 6  # screen pixels between the corners of a freehand outline


class Regions(QObject):
    def __init__(self, workspace: Workspace, matching: Matching) -> None:
        super().__init__(workspace.window)
        self._workspace, self._document, self._matching = workspace, workspace.document, matching
        workspace.actions.bind(clear_regions=self._clear)

    def drag(self, view: ImageView, drag: Drag) -> None:
        if (above := view.frame.from_above()) is None:
            self._workspace.notices.tell("A region runs through all of z: draw it in the XY plane.")
            return
        freehand = bool(drag.modifiers & Qt.KeyboardModifier.ShiftModifier)
        ignore, trail = self._workspace.tool.value == Tool.IGNORE, [drag.start]

        def outline() -> Floats:
            return np.array(trail) if freehand else box_outline(np.array([trail[0], trail[-1]]))

        def moved(at: Floats) -> None:
            if not freehand or np.abs(at - trail[-1]).sum() >= _FREEHAND_STEP:
                trail.append(at)
            view.show_outline(outline())

        def ended() -> None:
            if np.ptp(outline(), axis=0).min() >= REACH / 2:
                side = view.frame.main
                region = Region(side, above.locate(side, outline()), ignore)
                self._set("Draw Region", (*self._document.latest.regions, region))

        drag.moved, drag.ended = moved, ended

    def click(self, view: ImageView, on_screen: Floats) -> None:
        side, regions = view.frame.main, self._document.latest.regions
        if (above := view.frame.from_above()) is None:
            return
        at = above.locate(side, on_screen)[None]
        if hits := [region for region in regions if region.side == side and region.contains(at)[0]]:
            self._set("Remove Region", tuple(each for each in regions if each is not hits[-1]))

    def _clear(self) -> None:
        self._document.edit("Clear Regions", self._document.latest.unrestricted())
        self._matching.start()

    def _set(self, text: str, regions: tuple[Region, ...]) -> None:
        self._document.edit(text, self._document.latest.with_regions(regions))
        self._matching.start()
