import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tiepoint.gui.views.image_view import ImageView
from tiepoint.project import running
from tiepoint.project.inputs import open_input
from tiepoint.project.storage import save_project


@pytest.fixture
def edited(app, tables):
    app.open(*tables)
    app.press("N", "D")
    return app


@pytest.fixture
def saved(edited, tmp_path):
    edited.press("Ctrl+S")
    edited.give_file(tmp_path / "work")
    edited.settle()
    edited.press("Ctrl+W")
    return tmp_path / "work.tiepoint"


def disabled(app):
    return int((~app.project.pairs.enabled).sum())


def test_a_saved_project_opens_with_its_edits(app, saved):
    assert app.window.welcome.isVisible()
    app.open(saved)
    assert (disabled(app), app.verdict, app.window.isWindowModified()) == (1, "Reliable", False)
    app.press("N", "D")
    assert app.window.isWindowModified()
    app.press("Ctrl+Z")
    assert not app.window.isWindowModified()


def test_an_automatic_result_alone_closes_without_a_question(app, tables):
    app.open(*tables)
    app.press("Ctrl+Q")
    assert not app.window.isVisible()


def test_quitting_with_edits_asks_and_can_be_cancelled_or_saved(edited, tmp_path):
    edited.press("Ctrl+Q")
    edited.answer("Cancel")
    assert edited.window.isVisible()
    edited.press("Ctrl+Q")
    edited.answer("Save")
    edited.give_file(tmp_path / "work")
    edited.wait_for(lambda: not edited.window.isVisible())
    assert (
        json.loads((tmp_path / "work.tiepoint").read_text())["pairs"]["enabled"].count(False) == 1
    )
    assert not list(edited.workspace.home.glob("autosave/*"))


def test_opening_over_edits_asks_first(edited, tables):
    edited.open(*tables[::-1])
    edited.answer("Cancel")
    assert disabled(edited) == 1
    edited.open(*tables[::-1])
    edited.answer("Discard")
    edited.settle()
    assert (disabled(edited), edited.project.a.path) == (0, tables[1])


def test_a_name_with_a_dot_does_not_replace_a_project_unasked(edited, tmp_path):
    (tmp_path / "run 1.5.tiepoint").write_text("earlier work")
    edited.press("Ctrl+S")
    edited.give_file(tmp_path / "run 1.5")
    edited.answer("Cancel")
    edited.settle()
    assert (tmp_path / "run 1.5.tiepoint").read_text() == "earlier work"


def test_a_full_disk_loses_neither_the_file_nor_the_work(app, saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    app.open(saved)
    app.press("N", "D", "Ctrl+Q")
    monkeypatch.setattr(os, "fsync", full)
    app.answer("Save")
    app.settle()
    assert "space" in app.notice
    assert saved.read_bytes() == before
    assert (app.window.isVisible(), app.window.isWindowModified(), disabled(app)) == (True, True, 2)
    monkeypatch.undo()
    app.press("Ctrl+S")
    app.settle()
    assert (app.notice, app.window.isWindowModified()) == ("", False)


def test_a_moved_input_is_located(app, saved, tables, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = Path(shutil.move(tables[1], tmp_path / "elsewhere"))
    app.open(saved)
    assert "b.csv" in app.dialog.text()
    app.answer("Locate…")
    app.give_file(moved)
    app.settle()
    assert (app.project.b.path, disabled(app), app.window.isWindowModified()) == (moved, 1, True)


def test_a_changed_input_is_noticed(app, saved, tables):
    tables[0].write_text(tables[0].read_text() + "1,2\n")
    app.open(saved)
    assert "differs from" in app.dialog.text()
    app.answer("Use It Anyway")
    app.settle()
    assert len(app.project.a.source.points) == 81


def test_an_image_located_without_its_world_file_can_keep_its_map_coordinates(app, town, tmp_path):
    b = Path(shutil.copy(town.paths[1], tmp_path))
    b.with_suffix(".pgw").write_text("0.5 0 0 -0.5 500000 4100000")
    save_project(town.project.with_input("b", open_input(b)), tmp_path / "work.tiepoint")
    moved = b.rename(tmp_path / "moved.png")
    app.open(tmp_path / "work.tiepoint")
    app.answer("Locate…")
    app.give_file(moved)
    app.settle()
    assert "no world file" in app.dialog.text()
    app.answer("Keep as Saved")
    app.settle()
    names = [header.name.text() for header in app.window.stage.headers.values()]
    assert ["map coordinates" in name for name in names] == [False, True]
    app.hover(app.views["b"], app.place("b", (200, 300)))
    assert "map 500100.0, 4099850.0" in app.window.status.readout.text()


def test_a_table_of_one_point_can_be_edited(app, write_table):
    app.open(write_table("a.csv", [(1, 2)]), write_table("b.csv", [(3, 4)]))
    app.press("N", "Left")
    assert (app.verdict, app.notice) == ("Unverified", "")


def test_a_newer_project_is_refused(app, saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"version": 99}))
    app.open(saved)
    assert "newer Tiepoint" in app.notice


def test_an_unexpected_error_is_shown_and_the_work_stays(edited, monkeypatch):
    monkeypatch.setattr(running, "find", lambda *_: 1 / 0)
    edited.press("F5")
    edited.settle()
    assert "ZeroDivisionError" in edited.notice
    assert disabled(edited) == 1


def test_an_error_while_painting_does_not_end_the_process(edited, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ImageView, "frame", property(lambda _: [][0]))
        with pytest.raises(IndexError):
            edited.views["a"].grab()
    edited.press("Ctrl+Z")
    assert disabled(edited) == 0


# The real application: it opens two files, meets an error, is edited, and waits to be killed.
DOOMED = """
import os
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from window_driver import Driver
from tiepoint.gui import application

def fail(app):
    app.wait_for(lambda: app.verdict == "Reliable")
    QTimer.singleShot(0, lambda: work(app))
    1 / 0

def work(app):
    app.wait_for(lambda: "ZeroDivisionError" in app.notice)
    app.press("N", "Del")
    app.wait_for(lambda: list(app.workspace.home.glob("autosave/*.tiepoint")))
    print("autosaved", flush=True)

def start(_, real=application.start):
    window = real(Path(sys.argv[1]))
    QTimer.singleShot(0, lambda: fail(Driver(window)))
    QTimer.singleShot(120_000, lambda: os._exit(1))  # so that a failure is no hang
    return window

application.start = start
application.run([Path(word) for word in sys.argv[2:]])
"""


def test_work_is_offered_again_after_a_kill_but_not_while_its_window_runs(app, tables):
    command = [sys.executable, "-c", DOOMED, app.workspace.home, *tables]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline().strip() == b"autosaved"
            app.window.recovery.offer()
            assert app.dialog is None
        finally:
            other.kill()
    app.window.recovery.offer()
    assert "a.csv and b.csv" in app.dialog.text()
    app.answer("Recover")
    app.settle()
    assert (len(app.project.pairs), app.window.isWindowModified()) == (79, True)
    app.press("Ctrl+Q")
    app.answer("Discard")
    assert not list(app.workspace.home.glob("autosave/*"))


def test_the_empty_window_loads_no_heavy_library(tmp_path):
    script = (
        "import sys, pathlib; from PySide6.QtWidgets import QApplication; "
        "from tiepoint.gui.application import start; QApplication([]); "
        "start(pathlib.Path(sys.argv[1])); "
        "print({'cv2', 'scipy', 'pydantic', 'astropy', 'tifffile', 'PIL'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert run.stdout.strip() == "set()"
