"""The line under the verdict: where the match puts A, and the offer to write that down."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout

from tiepoint.formats.places.location import Location
from tiepoint.gui.widgets import arrange, label, styled, text_button, tool_button
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES
from tiepoint.project.state import Project

_WRITES = {
    "placed": ("Placed Copy…", "Write a copy of A with these coordinates. No pixel is resampled"),
    "warped": ("North-Up GeoTIFF…", "Write A north up, at its own resolution"),
}


class LocationStrip(QFrame):
    """It shows only while an input has coordinates that there is something to say about."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.text = label(wrap=True)
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.writes = {name: text_button(*words) for name, words in _WRITES.items()}
        self.systems = {
            side: tool_button(workspace.actions[f"system_{side}"], with_text=True, style="offer")
            for side in SIDES
        }
        for side, button in self.systems.items():
            button.defaultAction().setIconText(f"System of {side.upper()}…")
        buttons = *self.systems.values(), *self.writes.values()
        row = arrange(QHBoxLayout(styled(self, "strip")), self.text, *buttons, gap=8)
        row.setContentsMargins(10, 1, 8, 1)
        row.setStretch(0, 1)
        for name, button in self.writes.items():
            button.clicked.connect(lambda _=False, name=name: self._write(name))
        self.hide()
        workspace.document.replaced.connect(self.hide)
        workspace.document.settled.connect(self._refresh)

    def _refresh(self) -> None:
        project, jobs = self._workspace.document.project, self._workspace.jobs
        a, b = project.a, project.b
        if a and b and (a.place or b.place) and (project.result or b.is_ground):
            jobs.run("locate", lambda _: _in_words(project), lambda text: self._show(project, text))
        else:
            jobs.cancel("locate")
            self.hide()

    def _show(self, project: Project, text: str) -> None:
        a, b = project.both()
        self.text.setText(text)
        for side, button in self.systems.items():
            opened = project.opened(side)
            is_unnamed = bool(opened.place and not opened.system)
            button.setVisible(is_unnamed or opened.is_ground)
        can_write = bool(a.image and b.system and project.result and project.result.transform)
        is_sky = bool(b.system and b.system.is_sky)
        is_corrected = bool(a.place and a.place.is_comparable(b.place)) and not b.is_ground
        correct = f"Correct A’s {'WCS' if is_sky else 'Georeferencing'}…"
        place = "Save A with WCS…" if is_sky else "Placed Copy…"
        self.writes["placed"].setText(correct if is_corrected else place)
        self.writes["placed"].setVisible(can_write)
        self.writes["warped"].setVisible(can_write and not is_sky and b.image is None)
        self.setVisible(bool(text))

    def _write(self, format: str) -> None:
        from tiepoint.gui.export.writing import export_asking

        match = self._workspace.document.project.as_match()
        kind, suffix = ("FITS", ".fits") if match.is_on_sky else ("GeoTIFF", ".tif")
        export_asking(self._workspace, match, format, kind, f"-{format}{suffix}")


def _in_words(project: Project) -> str:
    if project.result is None or (project.is_on_ground and not project.map_is_usable):
        return "Three points place A, and five check each other."
    location = Location(project.result, *(opened.source for opened in project.both()))
    facts = location.facts() if project.map_is_usable else {}
    facts.pop("system", None)  # each view's header has it
    parts = [f"{name.capitalize()} {text}" for name, text in facts.items()]
    return "  ·  ".join(parts + location.notes(""))
