"""Choosing a coordinate system: to georeference A in, or for an input that names none."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QDialog, QLineEdit, QVBoxLayout

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.control_points import own_control_points
from tiepoint.formats.places.earth import known_systems
from tiepoint.formats.places.place import SKY_SYSTEMS, System, system_named
from tiepoint.gui import dialogs
from tiepoint.gui.dialogs import button_row
from tiepoint.gui.models.look import Tool
from tiepoint.gui.widgets import arrange, label
from tiepoint.gui.wording import counted
from tiepoint.gui.workspace import Workspace
from tiepoint.project import georeferencing
from tiepoint.project.inputs import Input
from tiepoint.project.sides import Side

_BETWEEN = " – "  # a code and its name
_ADVICE = "Type part of a name, or give an EPSG code, WKT or a PROJ string."


class SystemDialog(QDialog):
    def __init__(
        self,
        workspace: Workspace,
        question: str,
        start: System | None,
        then: Callable[[System], object],
        has_sky: bool = True,
    ) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Coordinate System")
        self._has_sky, self.system = has_sky, start
        self.field = QLineEdit(start.text if start else "", placeholderText="Such as UTM zone 33N")
        self.field.setAccessibleName("Coordinate system")
        self.field.selectAll()
        names = [f"{name}{_BETWEEN}the sky" for name in SKY_SYSTEMS if has_sky]
        completer = QCompleter(names + [_BETWEEN.join(each) for each in known_systems()], self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.field.setCompleter(completer)
        self.meaning = label(style="muted", wrap=True)
        self.meaning.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        buttons, self.go = button_row(self, "OK")
        parts = label(question, wrap=True), self.field, self.meaning, buttons
        arrange(QVBoxLayout(self), *parts, margin=12, gap=8)
        self.setMinimumWidth(480)
        self.field.textChanged.connect(self._read)
        workspace.document.replaced.connect(self.reject)  # by files that were still loading
        self.accepted.connect(lambda: self.system and then(self.system))
        self._read()

    def _read(self) -> None:
        try:
            system = system_named(self.field.text().partition(_BETWEEN)[0])
        except InputError:
            system = None
        self.system = system if system and (self._has_sky or not system.is_sky) else None
        self.go.setEnabled(self.system is not None)
        self.meaning.setText(
            f"{system.name}: {' and '.join(system.axes)} in {system.unit}."
            if system and self.system
            else _ADVICE
        )


def georeference(workspace: Workspace) -> None:
    """Put the map itself in B's place."""
    document = workspace.document
    if not (a := document.latest.a):
        return

    @workspace.notices.reporting()
    def start(system: System) -> None:
        project = georeferencing.on_ground(document.latest, system)
        if a.image and a.image.grid.control_points is not None:
            points = own_control_points(a.image, system.text)
            project = georeferencing.with_control_points(project, *points)
        workspace.jobs.cancel("match")
        document.edit("Georeference", project, by_hand=False)
        workspace.tool.set(Tool.ADD)

    question = f"In which system will you give coordinates for {a.path.name}?"
    dialogs.present(SystemDialog(workspace, question, a.system, start))


def state_system_of_a(workspace: Workspace) -> None:
    _state_system(workspace, "a")


def state_system_of_b(workspace: Workspace) -> None:
    _state_system(workspace, "b")


def _state_system(workspace: Workspace, side: Side) -> None:
    if not (opened := workspace.document.latest.input(side)):
        return
    if opened.is_ground:
        question, then = "In which system is A to be placed?", partial(_change_ground, workspace)
    else:
        question = (
            f"In which system are the coordinates of {opened.path.name}? They are not converted."
        )
        then = partial(_restate, workspace, side, opened)
    dialogs.present(SystemDialog(workspace, question, opened.system, then, opened.image is None))


def _restate(workspace: Workspace, side: Side, opened: Input, system: System) -> None:
    document = workspace.document

    def take(restated: Input) -> None:
        if document.latest.input(side) is opened:
            project = georeferencing.with_restated(document.latest, side, restated)
            document.edit("State Coordinate System", project)
            workspace.actions["match"].trigger()

    work = partial(georeferencing.restated, opened, system.text)
    workspace.jobs.run(f"open {side}", lambda _: work(), take, label=f"Reading {opened.path.name}")


def _change_ground(workspace: Workspace, system: System) -> None:
    document = workspace.document

    @workspace.notices.reporting()
    def change(converted: bool) -> None:
        project = georeferencing.in_other_system(document.latest, system, converted=converted)
        document.edit("Change Coordinate System", project)

    if not (count := len(document.latest.pairs)):
        change(False)
    elif system != document.latest.opened("b").system:
        question = (
            f"Convert the {counted(count, 'point')} to {system.name}, "
            "or were the numbers in it all along?"
        )
        answers = {"Convert": partial(change, True), "Keep the Numbers": partial(change, False)}
        dialogs.ask(workspace.window, question, answers)
