"""The empty window: it invites a drop and offers the examples."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from tiepoint.gui.actions import Actions
from tiepoint.gui.theme import icon
from tiepoint.gui.widgets import arrange, label, styled, tool_button
from tiepoint.resources.examples import EXAMPLES

_WIDTH, _COLUMNS = 900, 4


class Welcome(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.cards = {name: _card(actions[f"example_{name}"]) for name in EXAMPLES}
        grid = QGridLayout()
        grid.setSpacing(10)
        for index, card in enumerate(self.cards.values()):
            grid.addWidget(card, *divmod(index, _COLUMNS))
        column = QWidget()
        column.setFixedWidth(_WIDTH)
        heading = label("Or try an example", style="muted")
        heading.setContentsMargins(2, 14, 0, 0)
        arrange(QVBoxLayout(column), None, _invitation(actions), heading, grid, None, gap=10)
        arrange(QHBoxLayout(self), None, column, None)


def _invitation(actions: Actions) -> QFrame:
    logo = label()
    logo.setPixmap(icon("tiepoint", "").pixmap(54))
    title = label("Drop two images here", style="title")
    about = label(
        "Tiepoint finds which point is which, and the map from A to B.\n"
        "Point tables and saved projects open the same way.",
        style="muted",
    )
    for centred in (logo, title, about):
        centred.setAlignment(Qt.AlignmentFlag.AlignCenter)
    button = tool_button(actions["open"], with_text=True, style="offer")
    button.setText("Choose files…")
    frame = styled(QFrame(), "drop")
    choose = arrange(QHBoxLayout(), None, button, None)
    arrange(QVBoxLayout(frame), logo, title, about, choose, margin=36, gap=12)
    return frame


def _card(action: QAction) -> QPushButton:
    card = styled(QPushButton(), "card")
    card.setAccessibleName(action.text())
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    card.setFixedHeight(5 * card.fontMetrics().height() + 4)
    title = label(action.text(), style="strong")
    arrange(
        QVBoxLayout(card),
        title,
        label(action.toolTip(), style="muted", wrap=True),
        None,
        margin=12,
        gap=3,
    )
    card.clicked.connect(action.trigger)
    return card
