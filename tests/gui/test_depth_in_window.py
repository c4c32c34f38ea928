"""A scene with depth in the window."""

import numpy as np
import pytest


@pytest.fixture(scope="module")
def blocks(solve_example):
    return solve_example("blocks")


@pytest.fixture
def deep(app, blocks):
    app.begin(blocks)
    return app


def off_the_plane(project):
    """The row of a pair that stands well out from the main plane, in the midst of its surface."""
    a = project.pairs.a
    parallax = np.abs(project.epipolar.parallax(a, project.pairs.b))
    rows = np.flatnonzero(parallax > np.quantile(parallax, 0.8))
    around = np.linalg.norm(a[rows, None] - a[rows], axis=2) < 30
    return int(rows[around.sum(1).argmax()])


@pytest.mark.parametrize(("here", "there"), ["ab", "ba"])
def test_pointing_draws_the_epipolar_line_in_the_other_view(deep, here, there):
    view, row = deep.views[there], off_the_plane(deep.project)
    before = deep.pixels(view)
    deep.hover(deep.views[here], deep.pair_place(here, row))
    drawn = np.argwhere((deep.pixels(view) != before).any(2))[:, ::-1] + 0.5
    assert np.hypot(*(drawn - deep.pair_place(there, row)).T).min() < 2
    assert np.ptp(drawn, axis=0).max() > 200
    deep.leave(deep.views[here])
    assert (deep.pixels(view) == before).all()


@pytest.mark.parametrize("side", "ab")
def test_a_new_pair_snaps_along_its_line(app, blocks, side):
    row = off_the_plane(blocks)
    app.begin(blocks.without([row]))
    app.press("A")
    app.click_point(side, getattr(blocks.pairs, side)[row])
    app.press("Return")
    pairs, result = app.project.pairs, app.project.result
    assert (pairs.by_hand.sum(), result.model, app.verdict) == (1, "epipolar", "Reliable")
    # The click may snap to a corner nearby, and its partner must follow on the same surface.
    surface = blocks.relief_from("a").map_near(blocks.pairs.a[row], blocks.pairs.b[row])
    assert np.abs(surface(pairs.a[-1]) - pairs.b[-1]).max() < 1
    assert app.document.measures.lengths[-1] < 0.05


def test_a_point_that_is_hidden_in_the_other_view_gets_no_guessed_pair(deep):
    behind_a_block = np.array([121.4, 225.2])
    deep.press("A")
    deep.click_point("a", behind_a_block)
    deep.press("Return")
    assert not deep.project.pairs.by_hand.any()
    assert "only a guess" in deep.window.status.hint.text()


def test_a_point_dragged_off_its_line_is_a_suspect_and_bends_nothing(deep, blocks):
    row = off_the_plane(blocks)
    deep.selection.select([row])
    start, normal = deep.pair_place("b", row), blocks.epipolar.lines(blocks.pairs.a[row])[:2]
    deep.drag(deep.views["b"], start, start + 10 * normal, start + 20 * normal)
    deep.settle()
    assert deep.project.suspects.tolist() == [row]
    assert (deep.project.result.model, deep.verdict) == ("epipolar", "Reliable")
    assert deep.project.result.rms < 1.1 * blocks.result.rms
    deep.choose("swap")
    deep.settle()
    assert deep.project.suspects.tolist() == [row]


def test_controls_follow_what_the_result_means(deep, town):
    actions, view = deep.workspace.actions, deep.views["a"]
    names = "colour_parallax", "error_map", "grid"
    assert [actions[name].isVisible() for name in names] == [True, False, False]
    before = deep.pixels(view)
    deep.choose("colour_parallax")
    assert (deep.pixels(view) != before).any()
    deep.press("O")
    assert "main plane" in deep.window.stage.overlay_header.note.toolTip()
    deep.begin(town.matched)
    assert [actions[name].isVisible() for name in names] == [False, True, True]
    assert actions["colour_kind"].isChecked()


def test_the_homography_model_searches_for_the_main_plane_and_auto_returns(deep):
    for model in "homography", "auto":
        deep.choose(f"model_{model}")
        deep.settle()
        assert deep.project.result.model == ("epipolar" if model == "auto" else model)
        assert deep.project.result.rms < 1.5


def test_another_matchers_pairs_are_called_imported(app, blocks, write_table):
    false = np.random.default_rng(0).uniform(0, 600, (400, 4))
    path = write_table("theirs.csv", [*blocks.pairs.positions[::10], *false], "xa,ya,xb,yb")
    app.begin(type(blocks)(blocks.a, blocks.b))
    app.choose("import_pairs")
    app.give_file(path)
    app.settle()
    assert (app.project.result.model, app.verdict) == ("epipolar", "Reliable")
    assert app.window.verdict.summary.text().count("imported") == 1
    assert [app.table.pairs.text(row, 0) for row in (0, -1)] == ["imported", "outlier"]
