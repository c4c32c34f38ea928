import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QPlainTextEdit
from window_driver import CTRL, SHIFT, Driver

from tiepoint.algorithms.result import Attempt
from tiepoint.display.sampling import inside
from tiepoint.gui.help import shortcuts_markdown
from tiepoint.gui.panels.pair_model import Column
from tiepoint.gui.views.pair_layers import drawn_rows


def lone_row(app):
    """The drawn pair that is farthest from any other."""
    rows, points = drawn_rows(app.workspace, app.views["a"].frame), app.project.pairs.a
    gaps = np.sort(np.linalg.norm(points[rows, None] - points, axis=2), axis=1)[:, 1]
    return int(rows[gaps.argmax()])


def yellow_near(app, widget, at):
    x, y = np.round(at).astype(int)
    patch = app.pixels(widget)[max(y - 9, 0) : y + 10, max(x - 9, 0) : x + 10]
    return (np.abs(patch - (240, 228, 66)).max(2) < 12).any()


def test_a_click_in_one_image_lights_the_pair_up_everywhere(matched):
    app, row = matched, lone_row(matched)
    assert not yellow_near(app, app.views["b"], app.pair_place("b", row))
    app.click(app.views["a"], app.pair_place("a", row))
    assert app.selected == [row]
    assert yellow_near(app, app.views["b"], app.pair_place("b", row))
    assert app.table.pairs.rows[app.table.currentIndex().row()] == row
    residuals, leverage = app.show_tab("Residuals"), app.show_tab("Leverage")
    for plot in (leverage.curves, leverage.agreement):
        assert yellow_near(app, plot, app.plot_place(plot, plot.values[row]))
    app.show_tab("Residuals")
    for plot in (residuals.offsets, residuals.influence):
        assert yellow_near(app, plot, app.plot_place(plot, plot.values[row]))
    assert yellow_near(
        app,
        residuals.histogram,
        app.plot_place(residuals.histogram, (app.document.measures.lengths[row], 0)),
    )


def test_a_box_in_an_image_selects_what_it_holds_and_ctrl_takes_out(matched):
    app, box = matched, np.array([(300, 200), (700, 500)])
    app.drag(app.views["a"], *app.place("a", box), keys=SHIFT)
    held = np.flatnonzero(inside(app.project.pairs.a, box)).tolist()
    assert app.selected == held != []
    app.click(app.views["a"], app.pair_place("a", held[0]), CTRL)
    assert app.selected == held[1:]


def test_the_table_selects_by_click_range_and_key_and_sorts(matched):
    app, lines = matched, matched.table.pairs.rows
    assert (np.diff(app.document.measures.lengths[lines]) <= 0).all()
    app.click(app.table.viewport(), app.cell_place(lines[1], Column.NUMBER))
    app.table.setFocus()
    app.press("Down")
    assert app.selected == [lines[2]]
    app.click(app.table.viewport(), app.cell_place(lines[5], Column.NUMBER), SHIFT)
    assert app.selected == sorted(lines[2:6])
    header = app.table.horizontalHeader()
    app.click(header.viewport(), (header.sectionViewportPosition(Column.AX) + 15, 8))
    assert (np.diff(app.project.pairs.a[app.table.pairs.rows, 0]) >= 0).all()


def test_plots_select_by_click_and_by_box(matched):
    app, plots = matched, matched.show_tab("Residuals")
    lengths = app.document.measures.lengths
    worst = int(lengths.argmax())
    app.click(
        plots.influence.viewport(), app.plot_place(plots.influence, plots.influence.values[worst])
    )
    assert app.selected == [worst]
    start, end = (app.plot_place(plots.histogram, (lengths.max() * x, 3 * x)) for x in (0.2, 1.04))
    app.drag(plots.histogram.viewport(), start, end)
    assert worst in app.selected
    assert 1 < len(app.selected) < len(lengths)
    assert lengths[app.selected].min() > 0.18 * lengths.max()


def test_stepping_goes_worst_first_and_keeps_its_place_through_a_delete(matched):
    order = matched.project.pairs.numbers[np.argsort(-matched.document.measures.lengths)]
    visited = []
    for key in ("N", "N", "Shift+N", "Del", "N", "N"):
        matched.press(key)
        visited += matched.project.pairs.numbers[matched.selected].tolist()
    assert visited == order[[0, 1, 0, 1, 2]].tolist()


def test_the_selected_pairs_patches_are_aligned(matched):
    matched.click(matched.views["a"], matched.pair_place("a", lone_row(matched)))
    shown = matched.pixels(matched.window.docks.selected.patches)[30:, :, 1]
    half = (shown.shape[1] - 4) // 2
    assert np.corrcoef(shown[:, :half].ravel(), shown[:, half + 4 :][:, :half].ravel())[0, 1] > 0.9


def test_zooming_and_panning_a_shows_the_same_place_in_b(matched, town):
    a, b = matched.views["a"], matched.views["b"]
    under_pointer = a.frame.locate("a", np.array([300.0, 200]))
    matched.scroll(a, (300, 200), 8)
    np.testing.assert_allclose(matched.place("a", under_pointer), (300, 200), atol=1e-6)
    matched.drag(a, (50, 50), (90, 70))
    np.testing.assert_allclose(matched.place("a", under_pointer), (340, 220), atol=1e-6)
    np.testing.assert_allclose(b.box.centre, town.in_b(a.box.centre), atol=0.5)
    assert 0.7 < b.box.zoom / a.box.zoom < 1.4
    linked = b.box.viewRange()
    matched.press("L")
    matched.scroll(a, (300, 200), 1)
    assert b.box.viewRange() == linked
    matched.press("F")
    assert a.box.fitted


def test_the_overlay_and_the_two_views_keep_each_others_place(matched, town):
    a, b, overlay = matched.views.values()
    matched.scroll(b, (100, 100), 6)
    matched.press("O")
    np.testing.assert_allclose(overlay.box.centre, b.box.centre)
    matched.drag(overlay, (5, 5), (200, 90))
    matched.press("O")
    np.testing.assert_allclose(town.in_b(a.box.centre), overlay.box.centre, atol=0.5)


def test_a_map_whose_rows_go_north_is_drawn_and_nudged_with_y_up(app, town, tmp_path):
    cv2.imwrite(str(tmp_path / "b.png"), cv2.imread(str(town.paths[1]))[::-1])
    (tmp_path / "b.pgw").write_text("2\n0\n0\n2\n1000\n5000\n")
    (tmp_path / "usual.png").write_bytes(town.paths[1].read_bytes())
    (tmp_path / "usual.pgw").write_text("2\n0\n0\n-2\n1000\n5000\n")
    app.open(town.paths[0], tmp_path / "usual.png")
    app.press("P", "U")
    upright = app.pixels(app.views["b"])
    app.open(town.paths[0], tmp_path / "b.png")
    assert np.abs(app.pixels(app.views["b"]) - upright).mean() < 2
    app.press("N")
    row = app.selection.single
    before = app.pair_place("b", row)
    app.views["b"].setFocus()
    app.press("Up")
    assert app.pair_place("b", row)[1] < before[1]


def test_zooming_stops_at_its_limit_without_sliding(matched):
    view = matched.views["a"]
    matched.scroll(view, (100, 80), 60)
    closest = view.box.viewRange()
    matched.scroll(view, (100, 80), 5)
    np.testing.assert_allclose(view.box.viewRange(), closest, rtol=1e-12)


def test_the_sample_of_pairs_fills_in_on_zoom(app, write_table):
    points = np.random.default_rng(0).uniform(0, 1000, (4000, 2))
    app.open(write_table("a.csv", points), write_table("b.csv", points + 7))
    view, middle = app.views["a"], np.array([(450, 450), (550, 550)])

    def share_drawn():
        central = inside(app.project.pairs.a, middle)
        return central[drawn_rows(app.workspace, view.frame)].sum() / central.sum()

    assert 0.05 < share_drawn() < 0.4
    app.scroll(view, view.extent / 2, 8)
    assert share_drawn() == 1


def test_each_overlay_mode_looks_different_and_shows_agreement(matched):
    app, view, shots = matched, matched.views["overlay"], []
    app.press("P")
    for key in "123476":
        app.press(key)
        shots.append(app.pixels(view))
    assert all((one != other).any() for one, other in itertools.combinations(shots, 2))
    x, y = (view.extent // 2).astype(int)
    blend, tinted, *_, difference = (shot[y - 80 : y + 80, x - 80 : x + 80] for shot in shots)
    assert difference.mean() < 0.3 * blend.mean()
    assert np.corrcoef(tinted[..., 0].ravel(), tinted[..., 1].ravel())[0, 1] > 0.95
    app.press("5")
    app.window.stage.overlay_header.amount.setFocus()
    app.press("End")
    first = app.pixels(view)
    app.wait_for(lambda: (app.pixels(view) != first).any(), seconds=10)


def test_the_overlay_of_tables_explains_its_markers_and_offers_no_mixing(app, tables):
    app.open(*tables)
    app.press("O")
    header = app.window.stage.overlay_header
    assert header.note.text().startswith("A pink +")
    assert not header.mix.isVisible()
    assert not app.workspace.actions["mix_swipe"].isEnabled()


def test_the_swipes_divider_is_dragged(matched):
    view = matched.views["overlay"]
    matched.press("4")
    matched.drag(view, (view.width() / 2 + 3, 5), (view.width() / 4, 5))
    assert (matched.workspace.look.value.amount, view.box.fitted) == (0.25, True)


@pytest.mark.parametrize(
    "name", ["arrows", "error_map", "colour_leverage", "colour_residual", "lines", "unmatched"]
)
def test_each_layer_changes_the_picture(matched, name):
    before = matched.pixels(matched.views["b"])
    matched.choose(name)
    changed = (matched.pixels(matched.views["b"]) != before).any(2)
    assert changed[:-60].sum() > 200  # above the caption


def test_contrast_changes_one_picture_and_can_be_reset(matched):
    app, form = matched, matched.window.stage.headers["a"].contrast
    before = [app.pixels(app.views[side]) for side in "ab"]
    app.choose("contrast_a")
    form.sliders["gamma"].setFocus()
    app.press("End")
    assert app.pixels(app.views["a"]).mean() > before[0].mean() + 20
    assert (app.pixels(app.views["b"]) == before[1]).all()
    app.push(form.automatic)
    form.window().close()
    assert (app.pixels(app.views["a"]) == before[0]).all()


def test_the_value_under_the_pointer_is_shown(matched):
    matched.hover(matched.views["a"], matched.place("a", (200, 300)))
    red, green, blue = matched.project.a.plane.pixels[300, 200]
    readout = matched.window.status.readout.text()
    assert readout.endswith(f"x 200.0   y 300.0   value {red}, {green}, {blue}")


def test_rival_maps_are_stepped_through_and_one_is_chosen(app, scene_twice):
    app.open(*scene_twice)
    strip, first = app.window.verdict, app.project.result.matrix
    assert (app.verdict, strip.summary.text()[:10]) == ("Ambiguous", "Map 1 of 2")
    assert strip.error_caption.text().startswith("if the map is right")
    app.push(strip.offers["next_rival"])
    assert strip.summary.text().startswith("Map 2 of 2")
    app.push(strip.offers["choose_rival"])
    assert app.verdict == "Reliable"
    assert abs(app.project.result.matrix - first)[0, 2] == pytest.approx(400)


def test_methods_are_compared_and_a_result_can_be_taken(app, tables):
    app.open(*tables)
    app.choose("compare")
    app.settle()
    panel = app.window.docks.plots.built["Methods"]
    listed = [[panel.table.item(line, column).text() for column in range(3)] for line in range(2)]
    assert listed == [["LevSort", "No match", "0"], ["Clustering", "Reliable", "80"]]
    app.click(panel.table.viewport(), (20, 8))
    app.push(panel.use)
    assert app.verdict == "No match"
    app.press("Ctrl+Shift+W")
    assert panel.table.rowCount() == 0


def test_what_was_tried_is_listed_as_plain_text(app, town):
    found = replace(town.matched.found, attempts=(Attempt("<b>Spots</b>", "too few"),))
    app.begin(town.project.with_found(found))
    app.choose("attempts")
    lines = app.dialog.findChild(QPlainTextEdit).toPlainText().splitlines()
    assert lines == ["<b>Spots</b>: too few", f"reliable: {found.reason}"]


def test_theme_and_layout_are_remembered(matched, town):
    light = matched.pixels(matched.table).mean()
    matched.choose("theme_dark")
    matched.window.findChild(QDockWidget, "Selected pair").close()
    matched.window.close()
    again = Driver.on_new_window(matched.workspace.home)
    again.begin(town.matched)
    assert again.pixels(again.table).mean() < light / 2
    assert not again.window.docks.selected.isVisible()
    again.choose("reset_layout")
    assert again.window.docks.selected.isVisible()
    again.dispose()


def test_the_plots_keep_their_height_through_closing_and_opening(matched, town):
    height = matched.window.docks.plots.height()
    matched.press("Ctrl+W")
    matched.begin(town.matched)
    assert matched.window.docks.plots.height() == height > 140


def test_a_plot_says_when_there_is_nothing_in_it(unmatched, town):
    plot = unmatched.show_tab("Residuals").histogram
    assert (plot.placeholder.isVisible(), plot.box.isVisible()) == (True, False)
    unmatched.begin(town.matched)
    assert (plot.placeholder.isVisible(), plot.box.isVisible()) == (False, True)


def test_new_works_plots_are_drawn_after_its_images(app, town, tables):
    app.open(*tables)
    plots = app.show_tab("Residuals")
    app.document.start(town.matched)
    assert not plots.isVisible()
    app.settle()
    assert plots.isVisible()
    assert len(plots.offsets.values) == len(town.matched.pairs)


def test_a_box_in_a_plot_selects_nothing_of_work_that_opened_meanwhile(matched, town):
    plot = matched.show_tab("Residuals").influence
    matched.document.start(town.project)
    plot.box.boxed.emit(np.array([(-9, -9), (9, 9)]), CTRL)
    assert matched.selected == []


def test_the_plots_cannot_be_squashed_past_reading(matched):
    plots = matched.window.docks.plots
    matched.window.resizeDocks([plots.parent()], [30], Qt.Orientation.Vertical)
    matched.flush()
    assert plots.built["Residuals"].offsets.box.height() > 50


def test_no_two_commands_share_a_key(app):
    actions = app.workspace.actions.findChildren(QAction)
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 30
    assert all(keys)


def test_the_manuals_shortcuts_are_those_of_the_menus():
    page = Path(__file__).parents[2] / "docs" / "shortcuts.md"
    assert page.read_text(encoding="utf-8") == shortcuts_markdown(), "run docs/make_guide.py"


def test_help_lists_the_keys(app):
    app.press("F1")
    assert app.dialog.windowTitle() == "Keys and mouse"
