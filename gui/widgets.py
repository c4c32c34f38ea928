"""Small parts that the panels and views are put together from."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, SignalInstance
from PySide6.QtGui import QAction, QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
    QWidgetAction,
)

from tiepoint.gui.guard import guarded

Layout = TypeVar("Layout", bound=QBoxLayout)
Widget = TypeVar("Widget", bound=QWidget)


def arrange(
    layout: Layout, *parts: QWidget | QLayout | None, margin: int = 0, gap: int = 6
) -> Layout:
    """Fill a layout. None is empty space that stretches."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def styled(widget: Widget, style: str) -> Widget:
    """`style` names a rule of the style sheet."""
    widget.setObjectName(style)
    return widget


def tipped(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def slider(steps: int, width: int) -> QSlider:
    result = QSlider(Qt.Orientation.Horizontal)
    result.setMaximum(steps)
    result.setPageStep(steps // 10)
    result.setFixedWidth(width)
    return result


def choice_box(texts: Mapping[Any, str], chosen: object = None) -> QComboBox:
    """Its `currentData` is the chosen key."""
    box = QComboBox()
    for value, text in texts.items():
        box.addItem(text, value)
    box.setCurrentText(texts.get(chosen, ""))
    return box


def push_button(text: str, action: Callable[[], object]) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.clicked.connect(lambda: action())
    return button


def text_button(text: str, tip: str) -> QToolButton:
    button = tipped(styled(QToolButton(), "offer"), tip)
    button.setText(text)
    return button


def label(text: str = "", *, style: str = "", wrap: bool = False) -> QLabel:
    """Shows text as it is, never as markup."""
    return styled(QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap), style)


def plain_tip(text: str) -> str:
    """A tooltip that shows text as it is: Qt would read anything like a tag as markup."""
    document = QTextDocument()
    document.setPlainText(text)
    return document.toHtml() if text else ""


def tool_button(action: QAction, *, with_text: bool = False, style: str = "") -> QToolButton:
    button = styled(QToolButton(), style)
    button.setDefaultAction(action)
    if with_text:
        beside = Qt.ToolButtonStyle.ToolButtonTextBesideIcon
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly if style else beside)
    return button


def popup_button(action: QAction, content: QWidget | QMenu) -> QToolButton:
    """A button that drops a menu or a small form down, as does triggering its action."""
    button = tool_button(action)
    menu = content if isinstance(content, QMenu) else QMenu(button)
    if menu is not content:
        holder = QWidgetAction(menu)
        holder.setDefaultWidget(content)
        menu.addAction(holder)

    def drop_down() -> None:
        buttons = [each for each in action.associatedObjects() if isinstance(each, QToolButton)]
        anchor = max(buttons, key=QToolButton.isVisible)
        menu.popup(anchor.mapToGlobal(anchor.rect().bottomLeft()))

    action.triggered.connect(drop_down)
    return button


class ElidedLabel(QLabel):
    """Plain text that takes what room there is, and is whole in its tooltip."""

    def __init__(self, style: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_text(self, text: str) -> None:
        if text != self.text():
            self.setText(text)
            self.setToolTip(plain_tip(text))

    @guarded
    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class Refresher(QObject):
    """Refreshes a widget once for any number of signals, and not until it is on show."""

    def __init__(self, widget: QWidget, refresh: Callable[[], None], *on: SignalInstance) -> None:
        super().__init__(widget)
        self._refresh, self.is_stale, self._shown = refresh, True, False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.flush)
        widget.installEventFilter(self)
        for signal in on:
            signal.connect(self.ask)

    def ask(self) -> None:
        self.is_stale = True
        if self._shown:
            self._timer.start(0)

    def expire(self) -> None:
        """Leave it to the next signal, or to a `flush`."""
        self.is_stale = True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._shown = event.type() == QEvent.Type.Show
            self._timer.start(0)
        return False

    def flush(self) -> None:
        if self.is_stale and self._shown:
            self.is_stale = False
            self._refresh()
