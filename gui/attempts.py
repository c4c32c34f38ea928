"""Match ▸ What Was Tried."""

from PySide6.QtWidgets import QPlainTextEdit

from tiepoint.gui.dialogs import show_page
from tiepoint.gui.workspace import Workspace


def show(workspace: Workspace) -> None:
    found = workspace.document.project.found
    lines = ["No search has run: these pairs were placed or imported."]
    if found:
        lines = [*map(str, found.attempts), f"{found.verdict}: {found.reason}"]
    page = QPlainTextEdit("\n".join(lines), readOnly=True)
    show_page(workspace.window, "What was tried", page, 320)
