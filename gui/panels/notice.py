"""A problem, shown above the work without getting in its way."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout

from tiepoint.gui.widgets import arrange, label, text_button
from tiepoint.gui.workspace import Workspace


class NoticeBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss = text_button("Dismiss", "Hide this message")
        arrange(QHBoxLayout(self), self.message, self.dismiss, margin=8).setStretch(0, 1)
        self.hide()
        self.dismiss.clicked.connect(self.hide)
        workspace.document.replaced.connect(self.hide)
        workspace.notices.warned.connect(self._show)

    def _show(self, text: str) -> None:
        self.message.setText(text)
        self.show()
