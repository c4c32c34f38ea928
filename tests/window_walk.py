"""A user who does anything at any time, for the stress test and its longer benchmark."""

import random

import cv2
import numpy as np
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox
from window_driver import CTRL, PLAIN, SHIFT

from tiepoint.gui.panels.pair_model import Column
from tiepoint.resources.examples import scenes

KEYS = (
    *("Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "N", "N", "Shift+N", "D", "Del", "Ctrl+A", "Ctrl+Shift+A"),
    *("A", "A", "V", "V", "R", "I", "Return", "Return", "Esc", "Esc", "S", "Left", "Ctrl+Down"),
    *("F5", "G", "[", "]", "Ctrl+Shift+W", "Ctrl+S", "Ctrl+1", "+", "-", "F", "Ctrl+0"),
    *"OO123456LPMUWE",
)
COMMANDS = ("compare", "clear_regions", "choose_rival", "colour_leverage", "colour_residual")
TYPED = ("12.5", "0", "-4000", "x", "")


def write_inputs(folder):
    """Pairs of files: two photographs, tables, a table against itself twice, and awkward ones."""
    scene, points = scenes.town(), np.random.default_rng(0).uniform(0, 300, (50, 2))
    for name, pixels in (("a", scene.a), ("b", scene.b), ("dot", scene.a[:3, :3] * 0)):
        cv2.imwrite(str(folder / f"{name}.png"), cv2.resize(pixels, None, fx=1 / 3, fy=1 / 3))
    tables = {
        "p": points,
        "q": points @ [[0, 1.1], [0.9, 0.1]] + 5e6,
        "twice": np.vstack([points, points + 400]),
        "line": np.outer(np.arange(5), [1, 0]),
    }
    for name, rows in tables.items():
        np.savetxt(folder / f"{name}.csv", rows, delimiter=",", header="x,y", comments="")
    (folder / "bad.png").write_bytes(b"\x89PNG")
    groups = ("a.png b.png", "a.png b.png", "p.csv q.csv", "p.csv twice.csv", "a.png p.csv")
    singles = ("line.csv", "dot.png", "bad.png", "b.png", "work.tiepoint", "work.tiepoint")
    return [[folder / name for name in group.split()] for group in (*groups, *singles)]


class Walk:
    def __init__(self, app, folder, seed):
        self.app, self.folder, self.random = app, folder, random.Random(seed)
        self.inputs = write_inputs(folder)
        self.problems = []
        app.workspace.notices.warned.connect(self._note)
        self.weights = {
            self.press: 40,
            self.click: 16,
            self.drag: 12,
            self.scroll: 5,
            self.use_table: 5,
            self.use_plots: 4,
            self.use_menus: 4,
            app.settle: 12,
            self.drop: 2,
            self.close: 0.3,
        }

    def step(self):
        app = self.app
        if app.dialog:
            self.answer()
        elif not app.window.stage.isVisible():
            self.drop()
            app.settle()
        else:
            self.random.choices(list(self.weights), self.weights.values())[0]()
        assert not self.problems
        assert app.table.pairs.rowCount() == len(app.project.pairs) == len(app.selection.mask)

    def press(self):
        self.app.press(self.random.choice(KEYS))

    def click(self):
        view = self._view()
        if self.random.random() < 0.2:
            self.app.double_click(view, self._spot(view))
        else:
            self.app.click(view, self._spot(view), self._modifier())

    def drag(self):
        app, view, keys = self.app, self._view(), self._modifier()
        app.hold(view, self._spot(view), keys)
        for _ in range(2):
            app.pull(view, at := self._spot(view), keys)
            if self.random.random() < 0.1 and not app.dialog:
                self.press()
        app.release(view, at, keys)

    def scroll(self):
        view = self._view()
        self.app.scroll(view, self._spot(view), self.random.uniform(-15, 15))

    def use_table(self):
        app = self.app
        app.settle()  # or a result could take the row away between two clicks
        if count := len(app.project.pairs) * (not app.dialog):
            row, column = self.random.randrange(count), self.random.choice(list(Column))
            if column >= Column.AX:
                app.type_in_cell(row, column, self.random.choice(TYPED))
            else:
                app.click(app.table.viewport(), app.cell_place(row, column), self._modifier())

    def use_plots(self):
        tab = self.app.show_tab(self.random.choice(("Residuals", "Leverage")))
        plot = self.random.choice(
            [w for w in self.app.workspace.figures.values() if w.parent() is tab]
        )
        start, end = (self._anywhere(plot) for _ in range(2))
        self.app.drag(plot.viewport(), start, self.random.choice((start, end)))

    def use_menus(self):
        if self.random.random() < 0.5:
            self.app.choose(self.random.choice(COMMANDS))
        else:
            box = self.app.window.toolbar.choices[self.random.choice(("method", "model"))]
            self.app.select_option(box, box.itemText(self.random.randrange(box.count())))

    def drop(self):
        self.app.drop(*self.random.choice(self.inputs))

    def close(self):
        self.app.press("Ctrl+W")

    def answer(self):
        dialog = self.app.dialog
        if isinstance(dialog, QMessageBox):
            self.app.push(self.random.choice(dialog.buttons()))
        elif (
            isinstance(dialog, QFileDialog) and dialog.acceptMode() == dialog.AcceptMode.AcceptSave
        ):
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            self.app.give_file(self.folder / "work.tiepoint")
        else:
            dialog.reject()
            QApplication.processEvents()

    def _note(self, text):
        if "unexpected" in text:
            self.problems.append(text)

    def _view(self):
        return self.random.choice(self.app.window.stage.shown_views)

    def _modifier(self):
        return self.random.choice((PLAIN, PLAIN, PLAIN, SHIFT, CTRL))

    def _anywhere(self, widget):
        return self.random.uniform(0, widget.width()), self.random.uniform(0, widget.height())

    def _spot(self, view):
        """Often on a pair, since little happens elsewhere."""
        rows = self.app.selected or range(len(self.app.project.pairs))
        if rows and self.random.random() < 0.5:
            side = view.sides[0]
            at = view.frame.place(
                side, self.app.document.measures.points(side)[self.random.choice(rows)]
            )
            return np.clip(at, 0, view.extent)
        return self._anywhere(view)
