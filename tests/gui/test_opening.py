import json
import shutil
import threading

import cv2
import numpy as np
import pytest
import tifffile
from pylibCZIrw import czi
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tiepoint.algorithms.choices import Detector, Method, Model
from tiepoint.formats.rasters import limits, tiles
from tiepoint.project import running
from tiepoint.project.storage import load_project, save_project
from tiepoint.resources.examples import EXAMPLES


def test_an_example_opens_and_matches_with_one_click(app):
    assert app.window.welcome.cards.keys() == EXAMPLES.keys()
    app.push(app.window.welcome.cards["stars"])
    app.settle()
    assert app.verdict == "Reliable"
    assert app.table.pairs.rowCount() == len(app.project.result.pairs) > 20


def test_matching_starts_once_both_are_opened_by_dialog(app, town):
    app.push(app.window.toolbar.buttons["open_a"])
    app.give_file(town.paths[0])
    app.settle()
    assert app.verdict == "Waiting"
    app.click(app.views["b"], (100, 100))
    app.give_file(town.paths[1])
    app.settle()
    assert app.verdict == "Reliable"
    shown = [
        [float(c.text().replace("−", "-")) for c in row[:3]]
        for row in app.window.docks.transform.cells
    ]
    np.testing.assert_allclose(shown, town.matrix / town.matrix[2, 2], rtol=0.02)
    assert "turn" in app.window.docks.transform.reading.text()


def test_a_file_dropped_on_a_view_replaces_that_side(matched, town, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((80, 90), np.uint8))
    matched.drop(tmp_path / "blank.png", on=matched.views["b"])
    matched.settle()
    assert (matched.project.a.path, matched.project.b.path.name) == (town.paths[0], "blank.png")
    assert matched.verdict == "No match"
    assert matched.window.verdict.offers["tool_add"].isVisible()


@pytest.mark.parametrize("content", [b"", b"not an image", "truncated", None])
def test_a_bad_file_is_named_and_leaves_the_work_alone(matched, town, tmp_path, content):
    path, before = tmp_path / "<b>bad.png", matched.document.latest
    if content is not None:
        path.write_bytes(town.paths[0].read_bytes()[:5000] if content == "truncated" else content)
    matched.open(path)
    assert "<b>bad.png" in matched.notice
    assert "unexpected" not in matched.notice
    assert matched.document.latest is before
    matched.push(matched.window.notice.dismiss)
    assert not matched.notice


@pytest.mark.parametrize("refused", [0, 1])
def test_the_good_one_of_two_files_opens_though_the_other_is_refused(
    matched, town, tmp_path, refused
):
    paths = list(town.paths)
    paths[refused] = tmp_path / "bad.png"
    paths[refused].write_bytes(b"not an image")
    matched.open(*paths)
    opened = [each and each.path for each in (matched.project.a, matched.project.b)]
    assert opened == [None if n == refused else path for n, path in enumerate(town.paths)]
    assert "bad.png" in matched.notice
    matched.open(town.paths[refused])
    assert matched.verdict == "Reliable"


def test_settings_carry_over_to_new_files_but_an_examples_do_not(app, tables):
    app.select_option(app.window.toolbar.choices["model"], "Homography")
    app.open(*tables)
    assert app.project.result.model == Model.HOMOGRAPHY
    app.choose("example_paper")
    app.settle()
    app.open(tables[0])
    assert (app.project.settings.method, app.project.b) == (Method.AUTO, None)


def test_three_files_are_refused(app, town):
    app.open(*town.paths, town.paths[0])
    assert "3 files" in app.notice


def test_tables_open_in_the_same_views(app, tables):
    app.open(*tables)
    assert app.verdict == "Reliable"
    app.click(app.views["b"], app.pair_place("b", 5))
    assert app.selected == [5]


def test_unnamed_columns_are_asked_for(app, write_table):
    rows = np.random.default_rng(0).uniform(0, 100, (20, 3))
    app.open(write_table("odd.csv", rows, "mass,across,down"))
    app.select_option(app.dialog.down, "down")
    app.select_option(app.dialog.across, "across")
    app.push(app.dialog.go)
    app.settle()
    np.testing.assert_allclose(app.project.a.source.points, rows[:, 1:])


def test_recent_files_reopen_a_pair_with_an_awkward_path(app, tables, tmp_path):
    (tmp_path / "Køb 星").mkdir()
    paths = [shutil.copy(table, tmp_path / "Køb 星" / f"å &{table.name}") for table in tables]
    app.open(*paths)
    app.press("Ctrl+W")
    assert app.window.welcome.isVisible()
    app.choose_in(app.workspace.actions.menus["Open Recent"], 0)
    app.settle()
    assert [app.project.a.path, app.project.b.path] == paths


def test_page_and_channel_choose_what_is_shown_and_matched(app, town, tmp_path):
    stack = np.zeros((2, 2, 720, 960), np.uint16)
    stack[1, 1] = cv2.imread(str(town.paths[0]), cv2.IMREAD_GRAYSCALE)
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    app.open(tmp_path / "stack.tif", town.paths[1])
    assert app.verdict == "No match"
    assert "Try another channel or time of A:" in app.window.verdict.summary.text()
    header, blank = app.window.stage.headers["a"], app.pixels(app.views["a"])
    header.chooser.axes[0].setFocus()
    app.press("Up")
    app.select_option(header.chooser.channel, "Channel 2")
    app.settle()
    assert app.verdict == "Reliable"
    assert np.abs(app.pixels(app.views["a"]) - blank).mean() > 30


def test_a_z_stack_shows_its_own_names_and_is_matched_by_its_projection(app, town, tmp_path):
    stack = np.zeros((3, 2, 720, 960), np.uint8)
    stack[2, 0] = cv2.imread(str(town.paths[0]), cv2.IMREAD_GRAYSCALE)
    names = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "stack.ome.tif", stack, metadata=names)
    app.open(tmp_path / "stack.ome.tif", town.paths[1])
    chooser = app.window.stage.headers["a"].chooser
    assert (app.verdict, chooser.channel.currentText()) == ("Reliable", "DAPI")
    app.select_option(chooser.projection, "One slice")
    app.settle()
    assert (app.project.a.choice, chooser.axes[0].text()) == ((0, 0, ""), "Z 1 of 3")
    assert app.window.stage.headers["a"].name.width() > 150  # the controls leave it room


def test_another_scene_is_opened_and_kept_in_the_project(app, town, tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(np.zeros((20, 30, 3), np.uint8), scene=0)
        file.write(cv2.imread(str(town.paths[0])), (100, 0), scene=1)
    app.open(tmp_path / "a.czi", town.paths[1])
    app.select_option(app.window.stage.headers["a"].chooser.scene, "Scene 2")
    app.settle()
    assert app.verdict == "Reliable"
    save_project(app.project, tmp_path / "p.tiepoint")
    assert load_project(tmp_path / "p.tiepoint").a.image.size == (960, 720)


def test_a_slide_sharpens_as_its_tiles_load(app, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BYTES", 0)
    stripes = np.tile(np.uint8([0, 200]), (2100, 1050))  # which cancel out in any smaller level
    stripes[:, :300] = 0
    tifffile.imwrite(tmp_path / "a.tif", stripes, tile=(256, 256))
    app.open(tmp_path / "a.tif")
    tiles.SHARED_CACHE.get("all else", lambda: np.broadcast_to(0, 2**30))  # empties it
    view = app.views["a"]
    app.scroll(view, np.array([view.width(), view.height()]) / 2, 16)
    app.pixels(view)
    app.settle()
    assert app.pixels(view).std() > 50


def test_the_channel_list_widens_for_longer_names(matched, tmp_path):
    planes = np.zeros((2, 8, 8), np.uint8)
    tifffile.imwrite(tmp_path / "two.tif", planes, imagej=True, metadata={"axes": "CYX"})
    box = matched.window.stage.headers["a"].chooser.channel
    for_colour = box.width()
    matched.open(tmp_path / "two.tif")
    assert box.width() > for_colour


def test_the_toolbar_sets_method_model_detector_and_keypoints(app, tables):
    app.open(*tables)
    toolbar = app.window.toolbar
    app.choose("model_homography")
    assert app.project.result.model == Model.HOMOGRAPHY
    assert toolbar.choices["model"].currentText() == "Homography"
    app.select_option(toolbar.choices["method"], "LevSort")
    app.settle()
    assert (app.project.settings.method, app.verdict) == (Method.LEVSORT, "No match")
    app.choose("match_options")
    app.select_option(toolbar.choices["detector"], "Spots")
    toolbar.keypoints.selectAll()
    QTest.keyClicks(toolbar.keypoints, "50\r")
    toolbar.keypoints.window().close()
    assert (app.project.settings.detector, app.project.settings.keypoints) == (Detector.SPOTS, 50)


def test_mirror_images_can_be_ruled_out(app, write_table):
    a = np.random.default_rng(0).uniform(0, 500, (80, 2))
    app.open(write_table("a.csv", a), write_table("b.csv", a * [-1, 1]))
    assert (app.verdict, app.window.workspace.actions["mirror"].isChecked()) == ("Reliable", True)
    app.choose("mirror")
    app.settle()
    assert (app.verdict, app.window.workspace.actions["mirror"].isChecked()) == ("No match", False)


def test_the_matrix_is_copied_in_full_precision(matched):
    matched.push(matched.window.docks.transform.copy)
    assert json.loads(QApplication.clipboard().text()) == matched.project.result.matrix.tolist()


def test_swapping_inverts_the_map(matched):
    before = matched.project.result.matrix
    matched.push(matched.window.toolbar.buttons["swap"])
    product = matched.project.result.matrix @ before
    np.testing.assert_allclose(product / product[2, 2], np.eye(3), atol=1e-6)


@pytest.fixture
def slow_match(monkeypatch):
    """Holds each match up until it is released, as a large image would."""
    release, find = threading.Event(), running.find

    def wait_then_find(project, progress):
        while not release.wait(0.005):
            progress("Reading pixels")
        return find(project, progress)

    monkeypatch.setattr(running, "find", wait_then_find)
    return release


def test_cancel_stops_a_match(unmatched, slow_match):
    unmatched.push(unmatched.window.toolbar.buttons["match"])
    unmatched.wait_for(lambda: unmatched.window.status.job.text() == "Matching: Reading pixels")
    unmatched.push(unmatched.window.status.cancel)
    unmatched.workspace.jobs.shut_down()  # returns only if the job itself has stopped
    unmatched.flush()
    assert (unmatched.verdict, unmatched.notice) == ("Not matched", "")


def test_a_result_for_inputs_that_were_swapped_meanwhile_is_dropped(unmatched, town, slow_match):
    unmatched.press("F5", "Ctrl+Shift+W")
    slow_match.set()
    unmatched.settle()
    pairs = unmatched.project.pairs
    assert np.median(np.abs(town.in_b(pairs.b) - pairs.a)) < 0.5


def test_a_unit_in_doubt_is_asked_for_whichever_side_opens_last(app, tmp_path):
    calibration = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "b.tif", np.zeros((80, 100), np.uint8), **calibration)
    (tmp_path / "a.csv").write_text(" ,Mean,X,Y\n1,9,2.625,5.125\n2,9,7.625,2.625\n")
    app.open(tmp_path / "a.csv")
    app.open(tmp_path / "b.tif")
    assert app.dialog.columns == ("X [µm]", "Y [µm]")
    app.dialog.accept()
    app.settle()
    assert app.project.b.path.name == "b.tif"
    np.testing.assert_allclose(app.project.a.source.points, [(10, 20), (30, 10)])
    app.open(tmp_path / "a.csv", tmp_path / "a.csv")  # the image that goes has no say
    assert (app.project.b.path.name, app.notice) == ("a.csv", "")
