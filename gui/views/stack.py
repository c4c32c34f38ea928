"""The middle of the window: A and B side by side, or the overlay."""

from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget

from tiepoint.gui.views.headers import InputHeader, OverlayHeader
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.views.viewpoint_bar import ViewpointBar
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES


class ViewStack(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.views = {side: ImageView(workspace, side) for side in SIDES}
        self.headers = {side: InputHeader(workspace, side) for side in SIDES}
        self.overlay = ImageView(workspace, "b", "a")
        self.overlay_header = OverlayHeader(workspace)
        self.bars = {
            view: ViewpointBar(workspace, view.sides[0])
            for view in (*self.views.values(), self.overlay)
        }
        self.all_views = (*self.views.values(), self.overlay)

        halves = QSplitter(childrenCollapsible=False, handleWidth=3)
        for side, other in (SIDES, SIDES[::-1]):
            view, header = self.views[side], self.headers[side]
            halves.addWidget(_column(header, header.chooser, self.bars[view], view))
            view.neighbour = self.views[other]
            view.box.sigTransformChanged.connect(view.neighbour.redraw)
        halves.setSizes([10_000, 10_000])  # any equal pair shares the width equally
        self.addWidget(halves)
        self.addWidget(_column(self.overlay_header, self.bars[self.overlay], self.overlay))
        workspace.figures |= {"A and B side by side": halves, "Overlay": self.overlay}
        workspace.look.changed.connect(self._switch)

    @property
    def shown_views(self) -> tuple[ImageView, ...]:
        return (self.overlay,) if self.currentIndex() else tuple(self.views.values())

    @property
    def active_view(self) -> ImageView:
        """The one that keys act on."""
        views = self.shown_views
        return max(views, key=lambda view: (view.pointer is not None, view.hasFocus()))

    def _switch(self) -> None:
        overlay = self._workspace.look.value.overlay
        if overlay != bool(self.currentIndex()):
            self.setCurrentIndex(overlay)
            self.shown_views[-1].setFocus()


def _column(*parts: QWidget) -> QWidget:
    pane = QWidget()
    arrange(QVBoxLayout(pane), *parts, gap=0)
    return pane
