"""Works a real window with mouse and key events, for the tests, benchmarks and pictures."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import (
    QDragEnterEvent,
    QDropEvent,
    QImage,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QGraphicsView, QLineEdit, QMenu

from tiepoint.gui.window import MainWindow

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def _surface(widget):
    return widget.viewport() if isinstance(widget, QGraphicsView) else widget


class Driver:
    def __init__(self, window):
        self.window, self.workspace = window, window.workspace
        self.document, self.selection = self.workspace.document, self.workspace.selection
        self.views = {**window.stage.views, "overlay": window.stage.overlay}
        self.table = window.docks.table

    @classmethod
    def on_new_window(cls, home, size=(1366, 740)):
        QApplication.setStyle("Fusion")
        window = MainWindow(home)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(*size)
        window.show()
        driver = cls(window)
        driver.activate()
        return driver

    def dispose(self):
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()
        self.document.start(type(self.project)())
        self.workspace.jobs.shut_down()
        self.window.close()
        self.window.deleteLater()
        self.flush()

    @property
    def project(self):
        return self.document.project

    @property
    def selected(self):
        return self.selection.rows.tolist()

    @property
    def notice(self):
        return self.window.notice.message.text() if self.window.notice.isVisible() else ""

    @property
    def verdict(self):
        return self.window.verdict.word.text()

    @property
    def dialog(self):
        return QApplication.activeModalWidget()

    # Waiting

    def flush(self):
        """Let what is pending happen, as one turn of the event loop and its repaint would."""
        for _ in range(2):
            QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait_for(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        self.flush()
        while not condition():
            assert time.monotonic() < deadline, "the window did not get there in time"
            time.sleep(0.002)
            self.flush()
        self.flush()

    def settle(self):
        self.wait_for(lambda: self.workspace.jobs.idle)

    def activate(self):
        """Without a window manager, nothing hands the keyboard back after a dialog."""
        self.window.activateWindow()
        self.wait_for(lambda: self.window.isActiveWindow() or self.dialog)

    # Keys, menus and dialogs

    def press(self, *keys):
        for text in keys:
            if not self.dialog and not QApplication.activePopupWidget():
                self.activate()
            combination = QKeySequence(text)[0]
            target = QApplication.focusWidget() or self.window
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            self.flush()

    def choose(self, name):
        """Click a command's entry in its menu."""
        action = self.workspace.actions[name]
        menu = next(each for each in action.associatedObjects() if isinstance(each, QMenu))
        self.choose_in(menu, menu.actions().index(action))

    def choose_in(self, menu, index):
        menu.popup(self.window.mapToGlobal(QPoint(40, 40)))
        action = menu.actions()[index]
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        menu.hide()
        self.flush()

    def push(self, button):
        assert button.isVisible()
        QTest.mouseClick(button, LEFT)
        self.flush()

    def answer(self, text):
        """Click the button of that name in the open question."""
        self.push(next(button for button in self.dialog.buttons() if button.text() == text))

    def give_file(self, path):
        """Type a path into the open file dialog."""
        field = self.dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.flush()

    def drop(self, *paths, on=None):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        at = on.mapTo(self.window, on.rect().center()) if on else QPoint(5, 5)
        load = Qt.DropAction.CopyAction, data, LEFT, PLAIN
        try:
            entering = QDragEnterEvent(QPointF(at), *load)
        except TypeError:  # PySide 6.10 takes only a QPoint, which 6.12 deprecates
            entering = QDragEnterEvent(at, *load)
        for event in (entering, QDropEvent(QPointF(at), *load)):
            QApplication.sendEvent(self.window, event)
        self.flush()

    def open(self, *paths):
        self.drop(*paths)
        self.settle()

    def begin(self, project):
        """Start from prepared work, as if it had just been opened."""
        self.document.start(project)
        self.settle()

    def select_option(self, box, text):
        """Drop a combo box down and click an entry."""
        QTest.mouseClick(box, LEFT)
        entry = box.view().visualRect(box.model().index(box.findText(text), 0)).center()
        QTest.mouseMove(box.view().viewport(), entry)
        box.view().setCurrentIndex(box.view().indexAt(entry))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.flush()

    def show_tab(self, title):
        tabs = self.window.docks.plots
        index = next(i for i in range(tabs.count()) if tabs.tabText(i) == title)
        self.click(tabs.tabBar(), tabs.tabBar().tabRect(index).center().toTuple())
        return tabs.built[title]

    def type_in_cell(self, row, column, text):
        self.double_click(self.table.viewport(), self.cell_place(row, column))
        editor = self.table.findChild(QLineEdit)
        editor.selectAll()
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        self.flush()

    # The mouse. Positions are (x, y) in the widget, and may be fractional.

    def mouse(self, widget, kind, at, button=LEFT, held=LEFT, keys=PLAIN):
        at = QPointF(*map(float, at))
        QApplication.sendEvent(
            _surface(widget), QMouseEvent(kind, at, widget.mapToGlobal(at), button, held, keys)
        )
        self.flush()

    def hover(self, widget, at):
        self.mouse(widget, QEvent.Type.MouseMove, at, NO_BUTTON, NO_BUTTON)

    def leave(self, widget):
        QApplication.sendEvent(widget, QEvent(QEvent.Type.Leave))

    def hold(self, widget, at, keys=PLAIN):
        widget.setFocus()
        self.mouse(widget, QEvent.Type.MouseButtonPress, at, keys=keys)

    def pull(self, widget, at, keys=PLAIN):
        self.mouse(widget, QEvent.Type.MouseMove, at, NO_BUTTON, keys=keys)

    def release(self, widget, at, keys=PLAIN):
        self.mouse(widget, QEvent.Type.MouseButtonRelease, at, held=NO_BUTTON, keys=keys)

    def click(self, widget, at, keys=PLAIN):
        self.hold(widget, at, keys)
        self.release(widget, at, keys)

    def double_click(self, widget, at):
        self.click(widget, at)
        self.mouse(widget, QEvent.Type.MouseButtonDblClick, at)
        self.release(widget, at)

    def drag(self, widget, start, *stops, keys=PLAIN):
        self.hold(widget, start, keys)
        for stop in stops:
            self.pull(widget, stop, keys)
        self.release(widget, stops[-1], keys)

    def scroll(self, widget, at, notches):
        at, turn = QPointF(*map(float, at)), QPoint(0, round(120 * notches))
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            at, widget.mapToGlobal(at), QPoint(), turn, NO_BUTTON, PLAIN, phase, False
        )
        QApplication.sendEvent(_surface(widget), event)
        self.flush()

    # Where things are

    def place(self, side, point, view=None):
        """The screen position of a point of A or B."""
        return self.views[view or side].frame.place(side, np.asarray(point, float))

    def pair_place(self, side, row, view=None):
        return self.place(side, self.document.measures.points(side)[row], view)

    def click_point(self, side, point, view=None):
        self.click(self.views[view or side], self.place(side, point, view))

    def plot_place(self, plot, values):
        return plot.mapFromScene(plot.box.mapViewToScene(QPointF(*values))).toTuple()

    def pixels(self, widget):
        """What a widget shows, as H×W×3 RGB."""
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(image.constBits()).reshape(image.height(), -1, 4)[..., :3].astype(int)

    def cell_place(self, row, column):
        index = self.table.pairs.index(self.table.pairs.line_of(row), column)
        self.table.scrollTo(index)
        box = self.table.visualRect(index)
        return box.left() + 10, box.center().y()
