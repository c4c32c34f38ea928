"""The View menu's choices and the theme."""

from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from tiepoint.display.mixing import Mix, suitable_mix
from tiepoint.gui.models.look import Colouring
from tiepoint.gui.theme import DARK, LIGHT
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import SIDES

_SWITCHES = (
    "overlay",
    "composite",
    "markers",
    "pairs",
    "lines",
    "unmatched",
    "arrows",
    "error_map",
    "grid",
    "linked",
    "snapping",
)
_THEMES = {"system": None, "light": LIGHT, "dark": DARK}


class Appearance(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, actions = workspace, workspace.actions
        for name in _SWITCHES:
            actions.bind(**{name: partial(self._flip, name)})
            actions.tick(name, partial(self._is, name, True), workspace.look.changed)
        for mix in Mix:
            self._offer(f"mix_{mix.name.lower()}", "mix", mix, overlay=True)
        for colouring in Colouring:
            self._offer(f"colour_{colouring}", "colouring", colouring)
        for name in _THEMES:
            actions.bind(**{f"theme_{name}": partial(self._choose_theme, name)})
            actions.tick(f"theme_{name}", partial(self._has_theme, name), workspace.theme.changed)
        for prefix in ("mix_", "colour_", "theme_"):
            actions.group(prefix)
        workspace.document.replaced.connect(
            partial(workspace.change_look, overlay=False, markers=True)
        )
        self._suggested = workspace.look.value.mix
        workspace.pictures.changed.connect(self._suggest_mix)
        workspace.document.settled.connect(self._drop_parallax)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._apply_theme()

    def _offer(self, name: str, field: str, value: object, **also: object) -> None:
        workspace = self._workspace
        workspace.actions.bind(**{name: partial(workspace.change_look, **{field: value}, **also)})
        workspace.actions.tick(name, partial(self._is, field, value), workspace.look.changed)

    def _suggest_mix(self) -> None:
        """To suit the images, unless the user has chosen another."""
        a, b = map(self._workspace.pictures.of, SIDES)
        if a and b and (mix := suitable_mix(a.background, b.background)) != self._suggested:
            if self._is("mix", self._suggested):
                self._workspace.change_look(mix=mix)
            self._suggested = mix

    def _drop_parallax(self) -> None:
        if (
            self._is("colouring", Colouring.PARALLAX)
            and not self._workspace.document.project.epipolar
        ):
            self._workspace.change_look(colouring=Colouring.KIND)

    def _is(self, field: str, value: object) -> bool:
        return bool(getattr(self._workspace.look.value, field) == value)

    def _flip(self, field: str) -> None:
        self._workspace.change_look(**{field: self._is(field, False)})

    def _has_theme(self, name: str) -> bool:
        return bool(self._workspace.settings.value("theme", "system") == name)

    def _choose_theme(self, name: str) -> None:
        self._workspace.settings.setValue("theme", name)
        self._apply_theme()

    def _apply_theme(self) -> None:
        desktop_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        chosen = _THEMES.get(str(self._workspace.settings.value("theme")))
        theme = chosen or (DARK if desktop_is_dark else LIGHT)
        QApplication.setPalette(theme.palette())
        self._workspace.window.setStyleSheet(theme.style_sheet())
        self._workspace.theme.set(theme)
