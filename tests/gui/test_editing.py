import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from window_driver import SHIFT

from tiepoint.gui.panels.pair_model import Column
from tiepoint.project.inputs import open_input
from tiepoint.project.regions import box_outline
from tiepoint.project.state import Project

# Well spread over the part of A that B shows too.
SPREAD = np.array(
    [(250, 180), (480, 130), (760, 200), (300, 380), (700, 400), (330, 560), (520, 600), (500, 350)]
)


def place_by_hand(app, points_a, points_b):
    app.press("A", "S")
    for a, b in zip(points_a, points_b, strict=True):
        app.click_point("a", a)
        app.click_point("b", b)
    app.press("S", "V")


def corner_of(town):
    """A place that the matcher could recognise."""
    points = town.matched.pairs.a
    return points[np.linalg.norm(points - (480, 360), axis=1).argmin()]


@pytest.mark.parametrize(("side", "view"), [("a", "a"), ("b", "b"), ("b", "overlay")])
def test_one_click_and_one_key_add_a_sub_pixel_pair(matched, town, side, view):
    app, count, at = matched, len(matched.project.pairs), corner_of(town) + 1
    app.press("A", *["O"] * (view == "overlay"))
    app.click_point(side, at if side == "a" else town.in_b(at), view)
    assert app.workspace.draft.value.snapped
    assert len(app.project.pairs) == count
    app.press("Return")
    pairs = app.project.pairs
    assert (app.selected, pairs.by_hand[count]) == ([count], True)
    assert np.linalg.norm(town.in_b(pairs.a[count]) - pairs.b[count]) < 0.3


def test_one_click_and_one_key_work_with_no_result(app, town, tmp_path):
    shifted = np.roll(cv2.imread(str(town.paths[0])), (4, -7), axis=(0, 1))
    cv2.imwrite(str(tmp_path / "shifted.png"), shifted)
    app.begin(Project(town.project.a, open_input(tmp_path / "shifted.png")))
    app.press("A")
    app.click_point("a", corner_of(town))
    app.press("Return")
    np.testing.assert_allclose(app.project.pairs.b - app.project.pairs.a, [(-7, 4)], atol=0.1)


def test_guesses_that_nothing_confirms_cannot_vouch_for_a_map(unmatched):
    unmatched.press("A", "S")
    for point in SPREAD:
        unmatched.click_point("a", point)
        unmatched.press("Return")
    assert len(unmatched.project.pairs) == 0
    assert "only a guess" in unmatched.window.status.hint.text()


def test_a_rough_second_click_is_made_precise(matched, town):
    matched.press("A")
    matched.click_point("a", corner_of(town))
    matched.click_point(
        "b", town.in_b(matched.workspace.draft.value.points["a"]) + np.array([7, -6])
    )
    pairs = matched.project.pairs
    assert np.linalg.norm(town.in_b(pairs.a[-1]) - pairs.b[-1]) < 0.3


def test_a_proposal_can_be_nudged_dragged_and_dropped(unmatched):
    app = unmatched
    app.double_click(app.views["a"], app.place("a", (400, 300)))
    proposed = app.workspace.draft.value.points["b"]
    app.views["b"].setFocus()
    app.press("Right")
    np.testing.assert_allclose(app.workspace.draft.value.points["b"] - proposed, (1, 0))
    app.drag(app.views["b"], app.place("b", proposed), app.place("b", (100, 100)))
    np.testing.assert_allclose(app.workspace.draft.value.points["b"], (100, 100))
    app.press("Esc", "Return")
    assert len(app.project.pairs) == 0


def test_a_magnifier_follows_the_pointer_while_placing(unmatched):
    app, view = unmatched, unmatched.views["a"]
    app.press("A")
    app.hover(view, app.place("a", (200, 500)))
    colour = app.pixels(view)[8 + 66, -8 - 66]
    assert np.abs(colour - app.project.a.plane.pixels[500, 200]).max() < 45
    before = app.pixels(view)
    app.hover(view, app.place("a", (600, 500)))
    assert (app.pixels(view) != before)[8:140, -140:-8].mean() > 0.5


def test_three_rough_clicks_become_a_full_result_and_are_kept(unmatched, town):
    app, rough = unmatched, town.in_b(SPREAD[[0, 2, 6]]) + np.array([(3, -2), (-2, 3), (2, 2)])
    app.push(app.window.verdict.offers["tool_add"])
    place_by_hand(app, SPREAD[[0, 2, 6]], rough)
    assert app.verdict == "Unverified"
    app.push(app.window.verdict.offers["match_guided"])
    app.settle()
    pairs = app.project.pairs
    assert app.verdict == "Reliable"
    assert len(pairs) > 50
    np.testing.assert_allclose(pairs.b[pairs.by_hand], rough)


def test_the_map_follows_a_drag_live_and_one_undo_takes_it_back(matched):
    app, view, plots = matched, matched.views["b"], matched.show_tab("Residuals")
    app.press("N")
    row, before, steps = app.selection.single, app.project, app.document.history.count()
    grip = app.pair_place("b", row) + np.array([3, 0])
    app.hold(view, grip)
    for offset in (10, 20, 30):
        app.pull(view, grip + np.array([offset, 0]))
    app.settle()
    moved = (30 / view.box.zoom, 0)
    assert not np.allclose(app.project.result.matrix, before.result.matrix)
    app.wait_for(lambda: np.allclose(plots.offsets.values[row], moved, atol=1), seconds=10)
    app.release(view, grip + np.array([30, 0]))
    np.testing.assert_allclose(app.project.pairs.b[row] - before.pairs.b[row], moved, atol=1e-6)
    assert app.project.suspects.tolist() == [row]
    assert app.document.history.count() == steps + 1
    app.press("Ctrl+Z")
    assert (app.project.result.matrix == before.result.matrix).all()


def test_a_drag_in_the_overlay_moves_the_point_that_was_gripped(unmatched, town):
    app, wrong = unmatched, town.in_b(SPREAD)
    wrong[7] += 60
    place_by_hand(app, SPREAD, wrong)
    app.press("O")
    grip = app.pair_place("b", 7, "overlay")
    app.drag(app.views["overlay"], grip, app.place("b", town.in_b(SPREAD[7]), "overlay"))
    assert app.verdict == "Reliable"
    assert app.project.result.rms < 1e-3


def test_escape_puts_a_dragged_point_back(matched):
    app, view, before = matched, matched.views["a"], matched.document.latest
    app.press("N")
    grip = app.pair_place("a", app.selection.single)
    app.hold(view, grip)
    app.pull(view, grip + 30)
    app.settle()
    app.press("Esc")
    app.release(view, grip + 30)
    assert app.document.latest is before
    assert (app.project.pairs.a == before.pairs.a).all()


def test_dragging_from_an_unselected_automatic_pair_only_pans(matched):
    before, grip = (
        matched.document.latest,
        matched.pair_place("a", matched.document.measures.drawing_order[0]),
    )
    matched.drag(matched.views["a"], grip, grip + 40)
    assert matched.document.latest is before
    assert not matched.views["a"].box.fitted


def test_nudges_move_the_point_of_the_focused_view_and_undo_together(matched):
    app, before = matched, matched.project.pairs
    app.press("N")
    row = app.selection.single
    app.views["b"].setFocus()
    app.press("Right", "Shift+Down", "Ctrl+Left")
    np.testing.assert_allclose(app.project.pairs.b[row] - before.b[row], (-9, 0.1))
    assert (app.project.pairs.a == before.a).all()
    app.press("Ctrl+Z")
    assert (app.project.pairs.b == before.b).all()


def test_coordinates_and_names_are_typed_into_the_table(matched):
    app, row = matched, 3
    app.type_in_cell(row, Column.BY, "123,25")
    assert app.project.pairs.b[row, 1] == 123.25
    for nonsense in ("north", "nan", "1e300"):
        app.type_in_cell(row, Column.BY, nonsense)
        assert f"“{nonsense}” is not a position" in app.notice
    app.type_in_cell(row, Column.NAME, "<b>=1+1")
    assert (app.project.pairs.b[row, 1], app.table.pairs.text(row, Column.NAME)) == (
        123.25,
        "<b>=1+1",
    )


def test_hand_edits_survive_a_new_match(matched):
    app, before = matched, matched.project.pairs
    app.click(app.table.viewport(), app.cell_place(0, Column.ON))
    app.type_in_cell(1, Column.BX, "50")
    app.click(app.table.viewport(), app.cell_place(2, Column.NUMBER))
    app.press("Del", "F5")
    app.settle()
    pairs = app.project.pairs
    assert app.document.history.undoText() == "Match"
    assert pairs.a[~pairs.enabled].tolist() == [before.a[0].tolist()]
    assert pairs.b[pairs.by_hand, 0].tolist() == [50]
    assert np.linalg.norm(pairs.a - before.a[2], axis=1).min() > 1


@pytest.mark.parametrize(("key", "kept"), [("R", True), ("I", False)])
def test_a_region_limits_the_match_until_it_is_clicked_away(matched, key, kept):
    app, box = matched, np.array([(250, 150), (650, 550)])
    app.press(key)
    app.drag(app.views["a"], *app.place("a", box))
    app.settle()
    assert (app.project.regions[0].contains(app.project.pairs.a) == kept).all()
    assert app.verdict == "Reliable"
    app.press(key)
    app.click_point("a", (400, 400))
    assert app.project.regions == ()


def test_a_freehand_region_decides_between_rivals(app, scene_twice):
    app.open(*scene_twice)
    app.press("R")
    outline = box_outline(np.array([(380, -10), (715, 310)]))
    app.drag(app.views["b"], *app.place("b", outline), keys=SHIFT)
    app.settle()
    assert app.verdict == "Reliable"
    assert app.project.result.matrix[0, 2] == pytest.approx(400)


def test_two_swapped_pairs_of_eight_are_pointed_out(unmatched, town):
    app = unmatched
    place_by_hand(app, SPREAD, town.in_b(SPREAD)[[0, 1, 2, 4, 3, 5, 6, 7]])
    assert app.verdict == "Unverified"
    app.push(app.window.verdict.offers["select_suspects"])
    assert app.selected == [3, 4]
    app.press("D")
    assert app.project.result.rms < 1e-3
    assert app.table.pairs.text(3, Column.ON) == "disabled"


@pytest.mark.parametrize(
    ("points", "word"),
    [
        (np.linspace((250, 200), (700, 450), 6), "line"),
        (np.array([(400, 300)] * 3 + [(600, 300)] * 2), "duplicates"),
        ((450, 350) + 0.08 * (SPREAD - (450, 350)), "bunched"),
    ],
)
def test_a_poor_layout_is_named_and_a_better_place_is_shown(unmatched, town, points, word):
    app = unmatched
    place_by_hand(app, points, town.in_b(points))
    assert word in app.window.verdict.reason.text()
    wanted = app.project.review.gap.position
    assert np.linalg.norm(points - wanted, axis=1).min() > 150
    x, y = app.place("a", wanted).round().astype(int)
    assert app.pixels(app.views["a"])[y - 1 : y + 2, x + 5 : x + 11].min(2).max() > 215  # its sight


@pytest.mark.parametrize("zoom", [0.1, 16])
def test_a_click_six_pixels_from_a_point_selects_it_without_moving_it(unmatched, town, zoom):
    app, view = unmatched, unmatched.views["a"]
    place_by_hand(app, SPREAD[:3], town.in_b(SPREAD[:3]))
    before = app.document.latest
    app.scroll(view, app.pair_place("a", 1), np.log(zoom / view.box.zoom) / np.log(1.25))
    assert view.box.zoom == pytest.approx(zoom, rel=0.01)
    assert view.devicePixelRatio() == float(os.environ.get("QT_SCALE_FACTOR", 1))
    at = app.pair_place("a", 1) + np.array([0, 6])
    app.drag(view, at, at + 1)  # hands shake
    assert app.selected == [1]
    assert app.document.latest is before


def test_that_click_on_a_2x_display():
    test = (
        f"{__file__}::{test_a_click_six_pixels_from_a_point_selects_it_without_moving_it.__name__}"
    )
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    run = subprocess.run(command, env=os.environ | {"QT_SCALE_FACTOR": "2"}, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()


def test_everything_follows_deleting_every_pair_and_undoing_it(matched):
    app, plots = matched, matched.show_tab("Residuals")

    def state():
        app.press("Esc")
        cell = app.window.docks.transform.cells[0][0].text()
        overlay = app.pixels(app.views["overlay"]).tobytes()
        return app.verdict, app.table.pairs.rowCount(), len(plots.offsets.dots.data), cell, overlay

    app.press("O")
    full = state()
    app.press("Ctrl+A", "Del")
    empty = state()
    assert empty[:4] == ("No match", 0, 0, "–")
    assert empty[4] != full[4]
    app.press("Ctrl+Z")
    assert state() == full
    app.press("Ctrl+Shift+Z")
    assert state() == empty
