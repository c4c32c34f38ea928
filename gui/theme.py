"""The light and dark looks, and icons drawn to suit them."""

from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer

from tiepoint.algorithms.choices import Verdict

_ICON_PIXELS = (18, 36, 72)  # a toolbar icon on 1×, 2× and 4× displays


@dataclass(frozen=True)
class Theme:
    """The hues follow Okabe and Ito's set, which colour-blind people can tell apart."""

    window: str
    base: str
    canvas: str
    """Around the images and behind a table's points. Dark in both themes, for the markers."""
    line: str
    text: str
    muted: str
    accent: str
    chosen: str
    """Behind a selected row or a pressed button."""
    good: str
    doubtful: str
    bad: str

    def of_verdict(self, verdict: str) -> str:
        """Anything that is no verdict, as a batch's error, counts as no match."""
        if verdict in (Verdict.AMBIGUOUS, Verdict.UNVERIFIED):
            return self.doubtful
        return self.good if verdict == Verdict.RELIABLE else self.bad

    def palette(self) -> QPalette:
        palette, role = QPalette(QColor(self.window), QColor(self.window)), QPalette.ColorRole
        inks = (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText)
        for colour, roles in (
            (self.text, inks),
            (self.base, (role.Base, role.Button, role.ToolTipBase)),
            (self.window, (role.AlternateBase,)),
            (self.muted, (role.PlaceholderText,)),
            (self.line, (role.Mid,)),
            (self.chosen, (role.Highlight,)),
            (self.accent, (role.Accent, role.Link)),
        ):
            for each in roles:
                palette.setColor(each, QColor(colour))
        for ink in inks:
            palette.setColor(QPalette.ColorGroup.Disabled, ink, faded(self.muted, 0.6))
        return palette

    def style_sheet(self) -> str:
        template = (files("tiepoint.resources") / "style.qss").read_text(encoding="utf-8")
        return Template(template).substitute(asdict(self))


LIGHT = Theme(
    window="#f3f4f6",
    base="#ffffff",
    canvas="#30343b",
    line="#d0d5dc",
    text="#1c2128",
    muted="#5c6672",
    accent="#0072b2",
    chosen="#c5e0f4",
    good="#007a5a",
    doubtful="#9a6400",
    bad="#c24e00",
)
DARK = Theme(
    window="#25282d",
    base="#1b1d21",
    canvas="#121316",
    line="#3c4149",
    text="#e4e7eb",
    muted="#9aa3ae",
    accent="#56b4e9",
    chosen="#27506e",
    good="#35cc9e",
    doubtful="#e6b040",
    bad="#ff8a47",
)


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


@cache
def icon(name: str, colour: str) -> QIcon:
    """One of `resources/icons`, in the given ink."""
    drawing = (files("tiepoint.resources") / "icons" / f"{name}.svg").read_bytes()
    renderer = QSvgRenderer(QByteArray(drawing.replace(b"currentColor", colour.encode())))
    result = QIcon()
    for size in _ICON_PIXELS:
        for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.35)):
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setOpacity(opacity)
                renderer.render(painter)
            result.addPixmap(pixmap, mode)
    return result
