"""Match ▸ What Was Tried."""

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QVBoxLayout

from tiepoint.gui.dialogs import present
from tiepoint.gui.widgets import arrange
from tiepoint.gui.workspace import Workspace


def show(workspace: Workspace) -> None:
    found = workspace.document.project.found
    lines = ["No search has run: these pairs were placed or imported."]
    if found:
        lines = [*map(str, found.attempts), f"{found.verdict}: {found.reason}"]
    dialog, page = QDialog(workspace.window), QPlainTextEdit("\n".join(lines))
    dialog.setWindowTitle("What was tried")
    page.setReadOnly(True)
    page.document().setDocumentMargin(12)
    arrange(QVBoxLayout(dialog), page)
    dialog.resize(820, 320)
    present(dialog)
