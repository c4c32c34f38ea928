"""Redraws the guide's pictures from the examples, and rewrites shortcuts.md from the menu table.

xvfb-run -s "-screen 0 1600x1000x24" python docs/make_guide.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QApplication

from tiepoint.algorithms.matrices import apply
from tiepoint.gui.help import shortcuts_markdown
from tiepoint.project.state import Project
from tiepoint.resources.examples import EXAMPLES

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
from window_driver import Driver  # noqa: E402

QUALITY = 78


def save(app, name, top=None, bottom=None):
    """The window, or the band of it from one widget's top to another's bottom."""
    app.settle()
    area = app.window.rect()
    if top and bottom:
        start = top.mapTo(app.window, QPoint()).y()
        end = bottom.mapTo(app.window, bottom.rect().bottomLeft()).y()
        area = QRect(0, start, area.width(), end - start)
    app.window.grab(area).save(str(DOCS / "images" / f"{name}.webp"), quality=QUALITY)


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
    save(app, "guide-overlay", app.window.verdict, app.window.stage)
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
    save(app, "guide-placing", app.window.verdict, app.window.docks.plots)
    app.press("S")


def bending(app):
    open_example(app, "tissue")
    app.press("B", "P", "U")
    save(app, "guide-bending", app.window.verdict, app.window.stage)
    app.press("B", "P", "U")


def depth(app):
    open_example(app, "blocks")
    app.choose("colour_parallax")
    app.press("M", "U")
    app.selection.select([np.linalg.norm(app.project.pairs.a - (430, 420), axis=1).argmin()])
    save(app, "guide-depth", app.window.verdict, app.window.docks.plots)
    app.press("M", "U")


def leverage(app):
    app.choose("theme_dark")
    open_example(app, "paper")
    app.choose("colour_leverage")
    app.show_tab("Leverage")
    save(app, "guide-leverage", app.window.verdict, app.window.docks.plots)


def main():
    (DOCS / "shortcuts.md").write_text(shortcuts_markdown(), encoding="utf-8")
    QApplication([])
    with tempfile.TemporaryDirectory() as home:
        app = Driver.on_new_window(Path(home), (1366, 768))
        for picture in (whole_window, overlay, placing, bending, depth, leverage):
            picture(app)
        app.dispose()


if __name__ == "__main__":
    main()
