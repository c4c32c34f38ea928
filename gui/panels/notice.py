"""A problem, shown above the work without getting in its way."""

from PySide6.QtCore import QElapsedTimer, Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout

from tiepoint.gui.widgets import arrange, label, text_button
from tiepoint.gui.workspace import Workspace

_READING_MS = 4000


class NoticeBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumWidth(1)  # or a long path would widen the window
        self.dismiss = text_button("Dismiss", "Hide this message")
        arrange(QHBoxLayout(self), self.message, self.dismiss, margin=8).setStretch(0, 1)
        self._age = QElapsedTimer()
        self.hide()
        self.dismiss.clicked.connect(self.hide)
        workspace.document.replaced.connect(self.hide)
        workspace.document.settled.connect(self._expire)
        workspace.notices.told.connect(self._expire)
        workspace.notices.withdrawn.connect(self.hide)
        workspace.notices.warned.connect(self._show)

    def _show(self, text: str) -> None:
        self.message.setText(text)
        self._age.start()
        self.show()

    def _expire(self) -> None:
        """The work has moved on, so a message that there was time to read is out of date."""
        if self.isVisible() and self._age.hasExpired(_READING_MS):
            self.hide()
