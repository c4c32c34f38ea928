"""The strips above the views: what is shown, and the controls for how."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from tiepoint.display.mixing import Mix, is_a_inked
from tiepoint.gui import wording
from tiepoint.gui.models.pictures import Pictures
from tiepoint.gui.views.contrast_form import ContrastForm
from tiepoint.gui.views.plane_chooser import PlaneChooser
from tiepoint.gui.widgets import (
    ElidedLabel,
    Refresher,
    arrange,
    label,
    popup_button,
    slider,
    tipped,
    tool_button,
)
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES, Side
from tiepoint.project.state import Project

_HEIGHT = 28
_AMOUNTS = {
    Mix.BLEND: "B to A",
    Mix.CHECKERBOARD: "Square size",
    Mix.SWIPE: "Position",
    Mix.FLICKER: "Speed",
    Mix.COLOUR_ON_GREY: "Strength",
}


class InputHeader(QWidget):
    def __init__(self, workspace: Workspace, side: Side) -> None:
        super().__init__()
        self._workspace, self._side = workspace, side
        self.name = ElidedLabel()
        self.chooser = PlaneChooser()
        self.contrast = ContrastForm(workspace.pictures, side)
        self._contrast_action = workspace.actions[f"contrast_{side}"]
        self._contrast_button = popup_button(self._contrast_action, self.contrast)
        badge = label(side.upper(), style="side")
        badge.setFixedHeight(_HEIGHT - 8)
        self.composite = tool_button(workspace.actions["composite"])
        workspace.actions["in_3d"].setIconText("3-D")
        self.in_3d = tool_button(workspace.actions["in_3d"], with_text=True, style="offer")
        controls = self.in_3d, self.chooser.channel, self.composite, self._contrast_button
        row = arrange(QHBoxLayout(self), badge, self.name, *controls, gap=4)
        row.setContentsMargins(6, 0, 4, 0)
        row.setStretch(1, 1)
        self.setFixedHeight(_HEIGHT)
        workspace.document.settled.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        project = self._workspace.document.project
        opened, name = project.input(self._side), project.name(self._side)
        image = opened.image if opened else None
        self.name.show_text(f"{name}   {wording.contents(opened)}" if opened else "")
        self._contrast_action.setEnabled(image is not None)
        self._contrast_button.setVisible(image is not None)
        self.composite.setVisible(opened is not None and opened.has_channels)
        self.in_3d.setVisible(opened is not None and project.offers_3d)
        self.chooser.show_choice(opened)


class OverlayHeader(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.mix = tipped(QComboBox(), "How to show A and B at once (keys 1 to 7)")
        self.mix.addItems(list(Mix))
        self.amount = slider(100, 160)
        self._meaning, self.note = label(style="muted"), ElidedLabel("muted")
        badge = label("A on B", style="side")
        badge.setFixedHeight(_HEIGHT - 8)
        row = arrange(QHBoxLayout(self), badge, self.mix, self._meaning, self.amount, self.note)
        row.setContentsMargins(6, 0, 4, 0)
        row.setStretch(4, 1)
        self._contrasts: dict[Side, QWidget] = {}
        for side in SIDES:
            (action := workspace.actions[f"contrast_{side}"]).setIconText(side.upper())
            self._contrasts[side] = tool_button(action, with_text=True)
            row.addWidget(self._contrasts[side])
        self.setFixedHeight(_HEIGHT)
        self.mix.textActivated.connect(lambda text: workspace.change_look(mix=Mix(text)))
        self.amount.valueChanged.connect(lambda value: workspace.change_look(amount=value / 100))
        Refresher(
            self,
            self._refresh,
            workspace.look.changed,
            workspace.document.settled,
            workspace.pictures.changed,
        )

    def _refresh(self) -> None:
        look, project = self._workspace.look.value, self._workspace.document.project
        self.mix.setCurrentText(look.mix)
        with QSignalBlocker(self.amount):
            self.amount.setValue(round(100 * look.amount))
        self._meaning.setText(_AMOUNTS.get(look.mix, ""))
        self.mix.setVisible(project.has_two_images)
        for widget in (self._meaning, self.amount):
            widget.setVisible(project.has_two_images and look.mix in _AMOUNTS)
        for side, button in self._contrasts.items():
            button.setVisible(self._workspace.pictures.of(side) is not None)
        self.note.show_text(_note(project, self._workspace.pictures, look.mix))


def _note(project: Project, pictures: Pictures, mix: Mix) -> str:
    if project.transform is None:
        return "There is no map yet, so A is shown as it is."
    if project.epipolar:
        return "The scene has depth, so only its main plane is aligned here."
    if not project.has_two_images:
        return "A pink + is where the map puts a point of A. The other markers are B's."
    if mix == Mix.MAGENTA_GREEN:
        return "A is magenta and B is green: where they agree, it is grey."
    a, b = map(pictures.of, SIDES)
    if mix == Mix.COLOUR_ON_GREY and a and b:
        inked, grey = "AB" if is_a_inked(a.background, b.background) else "BA"
        return f"What stands out in {inked} is magenta, on {grey} in grey."
    return ""
