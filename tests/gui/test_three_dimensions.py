import numpy as np
import pytest
from PySide6.QtCore import Qt

from tiepoint.algorithms.arrays import lengths_of
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching.problems import make_problem
from tiepoint.algorithms.point_matching.spatial import layouts
from tiepoint.gui.panels.pair_model import Column

CLOUDS = make_problem(2, 120, layout=layouts.uniform, tilt=1, noise=0.005)


@pytest.fixture(scope="module")
def nuclei(solve_example):
    return solve_example("nuclei")


@pytest.fixture
def stacks(app, nuclei):
    app.begin(nuclei)
    return app


@pytest.fixture
def clouds(app, write_table):
    app.open(write_table("a.csv", CLOUDS.a, "x,y,z"), write_table("b.csv", CLOUDS.b, "x,y,z"))
    return app


def bar_of(app, view):
    return app.window.stage.bars[app.views[view]]


def shade_at(app, side, point, view=None):
    for _ in range(2):  # a repaint asks for the section, and another shows it
        pixels = app.pixels(app.views[view or side])
        app.settle()
    x, y = app.place(side, point, view).round().astype(int)
    return pixels[y, x]


def lonely_row(app):
    """A pair that is in front of no other in A's projection along z."""
    places = app.project.found.points_a[:, :2]
    gaps = np.sort(lengths_of(app.project.pairs.a[:, None, :2] - places), axis=1)[:, 1]
    return int(gaps.argmax())


def test_the_controls_appear_only_for_inputs_with_depth(matched, nuclei):
    header, actions = matched.window.stage.headers["a"], matched.workspace.actions
    for is_3d in (False, True):
        shown = header.in_3d, bar_of(matched, "a"), actions["in_3d"], actions["deeper"]
        assert [each.isVisible() for each in shown] == [is_3d] * 4
        assert actions["model_homography"].isVisible() != is_3d
        assert matched.table.isColumnHidden(Column.AZ) != is_3d
        matched.begin(nuclei)


def test_stacks_open_as_projections_and_one_button_matches_them_in_3d(app, nuclei):
    app.open(nuclei.a.path, nuclei.b.path)
    assert app.project.dimensions == 2
    app.push(app.window.stage.headers["a"].in_3d)
    app.settle()
    assert (app.verdict, app.project.result.model) == ("Reliable", "rigid")
    assert app.project.result.matrix.shape == (4, 4)
    app.press("Ctrl+Z", "Ctrl+Z")
    app.settle()
    assert app.project.dimensions == 2


@pytest.mark.parametrize("plane", ["XY", "XZ", "YZ"])
def test_selecting_a_pair_takes_both_slabs_to_its_spots(stacks, plane):
    stacks.press("H")
    stacks.select_option(bar_of(stacks, "a").plane, plane)
    stacks.selection.select([row := lonely_row(stacks)])
    stacks.select_option(bar_of(stacks, "a").mode, "Slab")
    points = {side: stacks.document.measures.points(side)[row] for side in "ab"}
    for side, point in points.items():
        assert stacks.views[side].viewpoint.plane == plane
        assert stacks.views[side].frame.shows(side, point)
        assert shade_at(stacks, side, point).min() > 60
    bright = shade_at(stacks, "a", points["a"]).max()
    stacks.views["a"].setFocus()
    stacks.press(*"." * 12 if stacks.views["a"].viewpoint.depth < 0 else "," * 12)
    assert not stacks.views["a"].frame.shows("a", points["a"])
    assert shade_at(stacks, "a", points["a"]).max() < bright / 2


def test_the_overlay_lays_a_slab_of_a_on_that_of_b(stacks):
    stacks.press("H", "O")
    stacks.select_option(bar_of(stacks, "overlay").mode, "Slab")
    stacks.selection.select([row := lonely_row(stacks)])
    red, green, _ = shade_at(stacks, "b", stacks.project.pairs.b[row], "overlay")
    assert min(red, green) > 60
    assert abs(red - green) < 50


def test_a_click_on_a_projection_finds_the_depth_and_the_partner(stacks):
    row = lonely_row(stacks)
    at, partner, count = (
        stacks.project.pairs.a[row],
        stacks.project.pairs.b[row],
        len(stacks.project.pairs),
    )
    stacks.selection.select([row])
    stacks.press("Del")
    assert len(stacks.project.pairs) == count - 1
    stacks.selection.select([0])
    stacks.press("A")
    stacks.click(stacks.views["a"], stacks.place("a", at) + 2)
    stacks.press("Return")
    assert stacks.project.pairs.positions[-1] == pytest.approx([*at, *partner], abs=0.2)
    assert stacks.verdict == "Reliable"


def test_a_point_is_dragged_and_nudged_within_the_plane_on_show(stacks):
    stacks.select_option(bar_of(stacks, "b").plane, "XZ")
    stacks.selection.select([3])
    before, start = stacks.project.pairs.b[3], stacks.pair_place("b", 3)
    stacks.drag(stacks.views["b"], start, start + np.array([0, 20]), start + np.array([0, 30]))
    stacks.settle()
    moved = stacks.project.pairs.b[3] - before
    assert moved == pytest.approx([0, 0, 30 / stacks.views["b"].box.zoom / 2.5], abs=1e-6)
    assert 3 in stacks.project.suspects
    stacks.press("Up")
    assert stacks.project.pairs.b[3] - before == pytest.approx(moved - [0, 0, 1])
    stacks.type_in_cell(3, Column.BZ, "7.5")
    assert stacks.project.pairs.b[3, 2] == 7.5


def test_the_plots_show_pairs_in_space(stacks):
    stacks.select_option(bar_of(stacks, "b").plane, "YZ")
    residuals = stacks.show_tab("Residuals")
    stacks.settle()
    assert np.array_equal(residuals.offsets.values, stacks.project.residuals[:, 1:])
    scores = stacks.show_tab("Leverage").agreement
    stacks.settle()
    assert scores.values.mean(0) == pytest.approx(3)
    assert np.corrcoef(scores.values.T)[0, 1] > 0.999
    for title in ("Embedding", "Methods"):
        stacks.show_tab(title)
        stacks.settle()
    stacks.press("W", "N")
    stacks.hover(stacks.views["b"], (100, 100))
    assert "z " in stacks.window.status.readout.text()
    assert not stacks.notice


def test_a_region_is_drawn_from_above_and_runs_through_all_of_z(stacks):
    stacks.press("R")
    corners = [stacks.place("a", (x, y, 0)) for x, y in ((10, 10), (130, 210))]
    stacks.drag(stacks.views["a"], corners[0], corners[0] + 20, corners[1])
    stacks.settle()
    assert stacks.verdict == "Reliable"
    assert stacks.project.pairs.a[:, 0].max() < 131


def test_turning_a_cloud_turns_the_other_with_it(clouds):
    assert (clouds.verdict, clouds.project.dimensions) == ("Reliable", 3)
    before = clouds.place("a", CLOUDS.a)
    clouds.drag(clouds.views["a"], (5, 5), (30, 20), (90, 60))
    after = clouds.place("a", CLOUDS.a)
    in_b = clouds.place("b", apply(CLOUDS.matrix, CLOUDS.a))
    assert np.corrcoef(before[:, 0], after[:, 0])[0, 1] < 0.95
    assert all(np.corrcoef(after[:, axis], in_b[:, axis])[0, 1] > 0.999 for axis in (0, 1))
    axes = clouds.views["a"].viewpoint.axes
    clouds.drag(clouds.views["a"], (5, 5), (30, 20), (60, 60), keys=Qt.KeyboardModifier.AltModifier)
    assert clouds.views["a"].viewpoint.axes is axes
    assert not clouds.views["a"].box.fitted


def test_a_row_of_a_turned_cloud_is_paired_by_a_click(clouds):
    clouds.drag(clouds.views["a"], (5, 5), (30, 20), (90, 60))
    places = clouds.place("a", clouds.project.pairs.a)
    row = int(np.sort(lengths_of(places[:, None] - clouds.place("a", CLOUDS.a)))[:, 1].argmax())
    pair = clouds.project.pairs.positions[row]
    clouds.selection.select([row])
    clouds.press("Del", "A")
    clouds.click(clouds.views["a"], places[row] + 1)
    clouds.press("Return", "O")
    assert np.array_equal(clouds.project.pairs.positions[-1], pair)


def test_tables_can_be_matched_without_their_z(clouds):
    clouds.press("Z")
    clouds.settle()
    assert clouds.project.result.points_a.shape[1] == 2
    assert not bar_of(clouds, "a").isVisible()
    clouds.press("Z")
    clouds.settle()
    assert (clouds.verdict, clouds.project.dimensions) == ("Reliable", 3)


def test_georeferencing_goes_back_to_2d(stacks):
    app = stacks
    app.choose("georeference")
    app.dialog.field.setText("EPSG:32633")
    app.push(app.dialog.go)
    app.settle()
    assert app.project.is_on_ground
    assert app.project.dimensions == 2


def test_imported_pairs_can_replace_those_of_a_cloud(clouds, write_table):
    rows = clouds.project.pairs.positions[:30]
    clouds.choose("import_pairs")
    clouds.give_file(write_table("pairs.csv", rows, "xa,ya,za,xb,yb,zb"))
    clouds.settle()
    clouds.answer("Replace Them")
    clouds.settle()
    np.testing.assert_allclose(clouds.project.pairs.positions, rows)


@pytest.mark.parametrize("plane", ["XY", "XZ"])
def test_the_error_map_is_brightest_far_from_the_pairs(app, nuclei, plane):
    app.begin(nuclei.without(np.flatnonzero(nuclei.pairs.a[:, 0] > 90)))
    app.press("H")
    app.select_option(bar_of(app, "a").plane, plane)
    near, far = np.array([(45, 110, 28), (200, 110, 28)])
    places = [("a", near), ("a", far), *(("b", app.project.transform(at)) for at in (near, far))]
    before = np.array([shade_at(app, *place) for place in places])
    app.press("E")
    green = (2 * np.array([shade_at(app, *place) for place in places]) - before)[:, 1]
    assert (green[1::2] > green[::2] + 40).all()
    assert app.document.measures.error_map.worst[0] > 200
