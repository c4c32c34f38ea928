"""The Help menu."""

from collections.abc import Iterator
from importlib.metadata import metadata

from PySide6.QtWidgets import QMessageBox, QTextBrowser

from tiepoint.gui.dialogs import present, show_page
from tiepoint.gui.menus import MENUS, Command, Menu
from tiepoint.gui.workspace import Workspace

_GESTURES = """\
## In the images

| Gesture | Does |
|---|---|
| Drag, or middle-drag with any tool | Pan |
| Scroll or pinch | Zoom about the pointer |
| Click; Ctrl-click | Select a pair; add it to the selection or take it out |
| Shift-drag; Ctrl-drag | Select a box; add it to the selection or take it out |
| Drag a selected or hand-placed point | Move it. Esc puts it back |
| Arrow keys | Nudge the selected point of this view by 1 pixel: 0.1 with Shift, 10 with Ctrl |
| Double-click a free spot | Start a pair there |
| Right-click | Disable or delete the pair under the pointer |
| Drag a cloud in 3-D; Alt-drag | Turn it; pan |
| Ctrl-scroll in 3-D | Move the slab |

## In the table and the plots

| Gesture | Does |
|---|---|
| Click, Ctrl-click or Shift-click a row; Up and Down | Select pairs |
| Double-click a coordinate or a name, or F2 | Type it |
| Click or drag in a plot | Select a pair or a box |
| Scroll, middle-drag or double-click in a plot | Zoom, pan or reset it |
"""


def shortcuts_markdown() -> str:
    """The text of the help window and of docs/shortcuts.md."""
    parts = ["# Keys and mouse\n\nOn macOS, Ctrl is Command.\n", _GESTURES]
    for menu in MENUS:
        rows = [
            f"| {' or '.join(f'`{key}`' for key in command.keys.split('; '))} "
            f"| {command.text.replace('&', '').rstrip('…')} | {command.tip} |\n"
            for command in _commands(menu)
            if command.keys
        ]
        if rows:
            title = menu.title.replace("&", "")
            parts.append(f"## {title}\n\n| Keys | Command | Does |\n|---|---|---|\n{''.join(rows)}")
    return "\n".join(parts)


def show_shortcuts(workspace: Workspace) -> None:
    page = QTextBrowser()
    page.setMarkdown(shortcuts_markdown())
    show_page(workspace.window, "Keys and mouse", page, 620)


def show_about(workspace: Workspace) -> None:
    about = metadata("tiepoint")
    text = f"Tiepoint {about['Version']}\n\n{about['Summary']}"
    present(QMessageBox(QMessageBox.Icon.NoIcon, "About Tiepoint", text, parent=workspace.window))


def _commands(menu: Menu) -> Iterator[Command]:
    for entry in menu.entries:
        if isinstance(entry, Menu):
            yield from _commands(entry)
        elif entry:
            yield entry
