import shutil
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from matches import LIT_B, POINTS_A, brightest, lit_match
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from tiepoint import read_pairs
from tiepoint.formats.exports import export
from tiepoint.formats.warping.sampling import warp
from tiepoint.gui.panels.pair_model import Column
from tiepoint.gui.widgets import plain_tip
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project


@pytest.fixture
def match(app, tmp_path):
    match = lit_match(tmp_path)
    project = Project(open_input(match.a.path), open_input(match.b.path))
    app.document.start(project.with_found(match.result))
    app.settle()
    return match


def start_export(app, format, path):
    app.push(app.window.toolbar.buttons["export"])
    formats = app.dialog.formats
    item = app.dialog.items[format]
    formats.scrollToItem(item)
    app.click(formats.viewport(), formats.visualItemRect(item).center().toTuple())
    app.push(app.dialog.go)
    app.give_file(path)


def export_as(app, format, path):
    start_export(app, format, path)
    app.settle()


def test_an_export_holds_the_edits_and_the_format_is_remembered(app, match, tmp_path):
    app.document.edit("Rename", app.project.with_name(0, "<b>"))
    export_as(app, "bigwarp", tmp_path / "landmarks")
    pairs = read_pairs(tmp_path / "landmarks.csv", match.a, match.b)
    np.testing.assert_array_equal(pairs.a, POINTS_A)
    assert pairs.names[0] == "<b>"
    app.press("Ctrl+E")
    assert app.dialog.formats.currentItem().text(0) == "BigWarp"


def test_exports_are_grouped_named_for_the_inputs_and_left_out_where_meaningless(
    app, town, tables, tmp_path
):
    shutil.copy(town.paths[1], tmp_path / "map.png")
    (tmp_path / "map.pgw").write_text("2\n0\n0\n-2\n1000\n5000\n")
    app.open(town.paths[0], tmp_path / "map.png")
    app.press("Ctrl+E")
    assert app.dialog.items.keys() >= {"warped", "hugin", "qgis"}
    assert app.dialog.formats.currentItem().text(0) == "Warped image (GeoTIFF)"
    assert "GIS" in app.dialog.items["qgis"].parent().text(0)
    app.dialog.formats.setCurrentItem(app.dialog.items["qgis"].parent())
    assert not app.dialog.go.isEnabled()
    app.press("Esc")
    app.open(*tables)
    app.press("Ctrl+E")
    assert not app.dialog.items.keys() & {"warped", "displacement", "hugin", "colmap"}
    assert app.dialog.formats.currentItem().text(0) == "CSV table"


def test_a_doubtful_map_is_written_only_after_a_question(app, match, tmp_path):
    app.document.edit("Delete", app.project.without([3, 4, 5]))
    export_as(app, "warped", tmp_path / "warped.tif")
    assert "unverified" in app.dialog.text()
    assert not (tmp_path / "warped.tif").exists()
    app.answer("Write Anyway")
    app.settle()
    np.testing.assert_allclose(brightest(tifffile.imread(tmp_path / "warped.tif")), LIT_B)


def test_a_warped_image_can_keep_its_own_extent_and_pixel_size(app, match, tmp_path):
    app.press("Ctrl+E")
    formats, frame = app.dialog.formats, app.dialog.frame
    formats.setCurrentItem(app.dialog.items["csv"])
    assert not frame.isEnabled()
    formats.setCurrentItem(app.dialog.items["warped"])
    for box in (frame.extent, frame.resolution):
        QTest.keyClick(box, Qt.Key.Key_Down)
    app.push(app.dialog.go)
    app.give_file(tmp_path / "own.tif")
    app.settle()
    # A covers 80 × 168 of B's pixels, and each of its own covers six.
    assert tifffile.imread(tmp_path / "own.tif").shape == pytest.approx((68.6, 32.7), abs=1)


def test_files_that_the_file_dialog_knew_nothing_of_are_asked_about(app, match, tmp_path):
    (tmp_path / "layer-b.csv").write_text("mine")
    export_as(app, "napari", tmp_path / "layer.csv")
    assert "layer-b.csv" in app.dialog.text()
    assert (tmp_path / "layer-b.csv").read_text() == "mine"
    app.answer("Replace")
    app.settle()
    assert (tmp_path / "layer-b.csv").read_text().startswith("index")


@pytest.mark.parametrize(("answer", "count"), [("Replace Them", 2), ("Keep Both", 8)])
def test_imported_pairs_can_be_undone(app, match, tmp_path, answer, count):
    (tmp_path / "pairs.csv").write_text("xa,ya,xb,yb\n1,2,86,10\n30,30,30,97\n")
    app.press("Ctrl+I")
    app.give_file(tmp_path / "pairs.csv")
    app.settle()
    app.answer(answer)
    app.settle()
    assert app.table.pairs.rowCount() == count
    assert app.project.pairs.a[-1].tolist() == [30, 30]
    app.press("Ctrl+Z")
    np.testing.assert_array_equal(app.project.pairs.a, POINTS_A)


def test_a_bad_import_is_explained_and_changes_nothing(app, match, tmp_path):
    (tmp_path / "3d.csv").write_text('"Pt-0","true","1","2","3","4","5","6"\n')
    before = app.document.latest
    app.choose("import_pairs")
    app.give_file(tmp_path / "3d.csv")
    app.settle()
    assert "3-D" in app.notice
    assert app.document.latest is before


@pytest.mark.parametrize("saved", [False, True])
def test_a_map_is_applied_to_other_files(app, match, tmp_path, saved):
    (tmp_path / "cells.csv").write_text("p,q,r\n11,26,5\n11,26,9\n")
    if saved:
        export(match, tmp_path / "map.json")
        app.document.start(Project())
    app.choose("apply_map")
    dialog = app.dialog
    for path in (match.a.path, tmp_path / "cells.csv"):
        app.push(dialog.files.add)
        app.give_file(path)
    dialog.folder.edit.clear()
    QTest.keyClicks(dialog.folder.edit, str(tmp_path / "run 1.5"))
    assert dialog.go.isEnabled() != saved
    if saved:
        app.push(dialog.map.browse)
        app.give_file(tmp_path / "map.json")
    app.push(dialog.go)
    app.settle()
    app.press("Return")  # p and q are x and y
    app.settle()
    assert "38.0,40.0,5" in (tmp_path / "run 1.5" / "cells-mapped.csv").read_text()
    np.testing.assert_allclose(
        brightest(tifffile.imread(tmp_path / "run 1.5" / "a-mapped.tif")), LIT_B
    )


def test_every_figure_on_show_is_saved_as_png_and_svg(app, match, tmp_path):
    figures = {title: each for title, each in app.workspace.figures.items() if each.isVisible()}
    assert len(figures) > 2
    for number, (title, figure) in enumerate(figures.items()):
        for kind in ("PNG", "SVG"):
            app.choose("save_picture")
            app.dialog.figure.setCurrentText(title)
            app.dialog.kind.setCurrentText(kind)
            app.push(app.dialog.go)
            app.give_file(tmp_path / f"figure{number}")
            app.settle()
        picture = QImage(str(tmp_path / f"figure{number}.png"))
        assert picture.size() == figure.size() * 2
        assert len(np.unique(np.frombuffer(picture.constBits(), np.uint32))) > 5
        drawing = ElementTree.parse(tmp_path / f"figure{number}.svg")
        assert drawing.findtext("{*}title") == title
        assert drawing.findall(".//{*}text") or drawing.findall(".//{*}image")


@pytest.fixture
def held_export(app, match, tmp_path, monkeypatch):
    """It has started, and goes on once this event is set."""
    started, release = threading.Event(), threading.Event()

    def held(*arguments, **options):
        started.set()
        release.wait(10)
        return warp(*arguments, **options)

    monkeypatch.setattr("tiepoint.formats.warping.rules.warp", held)
    start_export(app, "warped", tmp_path / "warped.tif")
    app.wait_for(started.is_set)
    return release


def test_cancel_stops_an_export_that_has_started(app, held_export, tmp_path):
    app.workspace.jobs.cancel_shown()
    held_export.set()
    app.workspace.jobs.shut_down()
    assert not (tmp_path / "warped.tif").exists()


def test_quitting_during_an_export_asks_first(app, held_export, tmp_path):
    app.press("Ctrl+Q")
    app.answer("Cancel")
    held_export.set()
    app.settle()
    assert (tmp_path / "warped.tif").exists()
    app.press("Ctrl+Q")
    assert not app.window.isVisible()


def test_a_name_like_markup_stays_text_in_the_table_and_in_tooltips(app, match):
    def ink(name):
        app.document.edit("Rename", app.project.with_name(0, name))
        app.settle()
        app.cell_place(0, Column.NAME)
        return app.pixels(app.table.viewport())

    assert not np.array_equal(ink(""), ink("<b>"))  # as markup, the tag would draw nothing
    index = app.table.pairs.index(app.table.pairs.line_of(0), Column.NAME)
    assert index.data() == "<b>"
    tips = [widget.toolTip() for widget in app.window.findChildren(QWidget)]
    assert not any("<b>" in tip for tip in [*tips, index.data(Qt.ItemDataRole.ToolTipRole) or ""])
    assert QTextDocumentFragment.fromHtml(plain_tip("<b>")).toPlainText() == "<b>"
