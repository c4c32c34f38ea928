"""The status bar: what is under the pointer, what a click will do, and what is running."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from tiepoint.gui import wording
from tiepoint.gui.models.look import Tool
from tiepoint.gui.panels.legend import Legend
from tiepoint.gui.views.image_view import ImageView
from tiepoint.gui.widgets import ElidedLabel, label, text_button
from tiepoint.gui.workspace import Workspace

_NEWS_MS = 6000
_HINTS = {
    Tool.SELECT: "Click a pair, then drag it. N steps through the worst. H hides the markers.",
    Tool.ADD: "Click a spot that you can recognise in both. Esc goes back to selecting.",
    Tool.WITHIN: "Drag a box to match within; Shift draws freehand. Click a region to remove it.",
    Tool.IGNORE: "Drag a box to ignore; Shift draws freehand. Click a region to remove it.",
}


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self.readout, self.hint, self.job = label(), ElidedLabel("muted"), label()
        self.readout.setMinimumWidth(1)  # or a long one would widen the window
        # Against the right, where it stays still as the readout grows and shrinks.
        self.hint.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.hint.setContentsMargins(12, 0, 18, 0)
        self.setContentsMargins(6, 0, 4, 0)
        self._legend = Legend(workspace)
        self._busy = QProgressBar(maximum=0, textVisible=False)
        self._busy.setFixedSize(90, 10)
        self.cancel = text_button("Cancel", "Stop (Esc)")
        self.addWidget(self.readout)
        self.addWidget(self.hint, 1)
        for widget in (self.job, self._busy, self.cancel):
            self.addPermanentWidget(widget)
        self.addPermanentWidget(self._legend)
        self.setFixedHeight(self.fontMetrics().height() + 10)
        self._news = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._news.timeout.connect(self._show_hint)
        self.cancel.clicked.connect(workspace.jobs.cancel_shown)
        workspace.jobs.changed.connect(self._show_job)
        workspace.notices.told.connect(self._show_news)
        workspace.document.settled.connect(self._show_hint)
        workspace.document.replaced.connect(self.readout.clear)
        for model in (workspace.tool, workspace.draft, workspace.look):
            model.changed.connect(self._show_hint)
        self._show_job()

    def read_out(self, view: ImageView) -> None:
        side = view.sides[0]
        opened = self._workspace.document.project.input(side)
        if view.pointer is None or opened is None:
            self.readout.clear()
            return
        zoom = f" at {100 * view.box.zoom:.0f}%" if opened.plane else ""
        place = wording.place(opened, view.frame.pointed_at(side, view.pointer))
        self.readout.setText(place and f"{side.upper()}{zoom}   {place}")

    def _show_job(self) -> None:
        status = self._workspace.jobs.status
        self.job.setText(status)
        for widget in (self.job, self._busy, self.cancel):
            widget.setVisible(bool(status))
        self._legend.setVisible(not status)

    def _show_news(self, text: str) -> None:
        self.hint.show_text(text)
        self._news.start()

    def _show_hint(self) -> None:
        tool, draft = self._workspace.tool.value, self._workspace.draft.value
        if draft:
            there = draft.proposed.upper()
            start = "Enter accepts the partner, or click" if draft.snapped else "Click"
            text = f"{start} the right spot in {there}. Esc drops the pair."
        elif tool == Tool.SELECT and not self._workspace.look.value.markers:
            text = "The markers are hidden. H brings them back."
        elif tool == Tool.SELECT and not len(self._workspace.document.project.pairs):
            text = ""
        elif tool == Tool.ADD and self._workspace.document.project.is_on_ground:
            text = "Click a point in A whose coordinates you know. O shows A on the map."
        else:
            text = _HINTS[tool]
        self.hint.show_text(text)
