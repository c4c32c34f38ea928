"""Redraws the manual's pictures from the examples, and rewrites shortcuts.md from the menu table.

xvfb-run -s "-screen 0 1600x1000x24" python docs/make_guide.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPixmap
from PySide6.QtWidgets import QApplication

from tiepoint.algorithms.matrices import apply
from tiepoint.gui.help import shortcuts_markdown
from tiepoint.gui.views.markers import tag
from tiepoint.project.state import Project
from tiepoint.resources.examples import EXAMPLES

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
from window_driver import Driver  # noqa: E402

QUALITY = 78


def save(app, name, part=None):
    """The window, or a part of it."""
    app.settle()
    write((part or app.window).grab(), name)


def write(picture, name):
    picture.save(str(DOCS / "images" / f"{name}.webp"), quality=QUALITY)


def open_example(app, name):
    app.begin(Project())
    app.choose(f"example_{name}")
    app.settle()
    return EXAMPLES[name].draw().matrix


def whole_window(app):
    open_example(app, "cells")
    points = app.project.pairs.a
    app.click_point("a", points[np.linalg.norm(points - (400, 420), axis=1).argmin()])
    save(app, "window")


def overlay(app):
    open_example(app, "stars")
    app.press("2", "W")
    app.scroll(app.views["overlay"], (480, 200), 4)
    save(app, "guide-overlay", app.window.centralWidget())
    app.press("W")


def placing(app):
    """Ten pairs by hand, one of them wrong."""
    matrix = open_example(app, "cells")
    found = app.project.pairs.a
    wanted = [(250, 180), (480, 130), (700, 220), (300, 380), (700, 400), (330, 560), (520, 600)]
    wanted += [(500, 350), (600, 480), (400, 250)]
    points = np.array([found[np.linalg.norm(found - at, axis=1).argmin()] for at in wanted])
    partners = apply(matrix, points)
    partners[3] += (28, -20)
    app.press("Ctrl+Z", "A", "S")
    for a, b in zip(points, partners, strict=True):
        app.click_point("a", a)
        app.click_point("b", b)
    app.choose("select_suspects")
    assert app.selected == [3], "the guide says that the wrong pair is pointed out"
    app.leave(app.views["b"])
    app.hover(app.views["a"], app.place("a", found[len(found) // 2]))
    save(app, "guide-placing")
    app.press("S")


def bending(app):
    open_example(app, "tissue")
    app.press("B", "P", "U")
    save(app, "guide-bending", app.window.centralWidget())
    app.press("B", "P", "U")


def before_and_after(app):
    """Bent tissue under the best affine map, and under the one that Auto gives."""
    open_example(app, "tissue")
    app.press("2", "H")
    view, size, gap = app.views["overlay"], (560, 440), 8
    app.scroll(view, view.extent / 2, 2)
    part = QRect(0, 0, *size)
    part.moveCenter(view.rect().center())
    after = view.grab(part)
    app.choose("model_affine")
    app.settle()
    both = QPixmap(2 * size[0] + gap, size[1])
    both.fill(Qt.GlobalColor.white)
    with QPainter(both) as painter:
        painter.setFont(QFont(painter.font().family(), 13))
        halves = {"Before: the best affine map": view.grab(part), "After: the elastic map": after}
        for left, (caption, half) in zip((0, size[0] + gap), halves.items(), strict=True):
            painter.drawPixmap(left, 0, half)
            tag(painter, QPointF(left + 8, 8), caption, QRectF(both.rect()))
    write(both, "tissue-before-after")


def depth(app):
    open_example(app, "blocks")
    app.choose("colour_parallax")
    app.press("M", "U")
    app.selection.select([np.linalg.norm(app.project.pairs.a - (430, 420), axis=1).argmin()])
    save(app, "guide-depth")
    app.press("M", "U")


def stacks(app):
    open_example(app, "nuclei")
    bar = app.window.stage.bars[app.views["a"]]
    app.select_option(bar.plane, "XZ")
    app.select_option(bar.mode, "Slab")
    bar.thickness.setValue(40)
    app.selection.select([np.linalg.norm(app.project.pairs.a - (128, 112, 28), axis=1).argmin()])
    app.window.grab()  # a repaint asks for the sections
    save(app, "guide-stacks")


def leverage(app):
    app.choose("theme_dark")
    open_example(app, "paper")
    app.choose("colour_leverage")
    app.show_tab("Leverage")
    save(app, "guide-leverage")


def main():
    (DOCS / "shortcuts.md").write_text(shortcuts_markdown(), encoding="utf-8")
    QApplication([])
    with tempfile.TemporaryDirectory() as home:
        app = Driver.on_new_window(Path(home), (1366, 700))
        pictures = (
            whole_window,
            overlay,
            placing,
            bending,
            before_and_after,
            depth,
            stacks,
            leverage,
        )
        for picture in pictures:
            picture(app)
        app.dispose()


if __name__ == "__main__":
    main()
