import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tiepoint.resources.examples import EXAMPLES

SCENE = EXAMPLES["tissue"].draw()
INSIDE = np.mgrid[280:681:50, 200:521:40].reshape(2, -1).T.astype(float)


@pytest.fixture(scope="module")
def tissue(solve_example):
    return solve_example("tissue")


@pytest.fixture
def bent(app, tissue):
    app.begin(tissue)
    return app


@pytest.fixture
def most_bent(tissue):
    bends = np.linalg.norm(tissue.transform(INSIDE) - tissue.transform.flat(INSIDE), axis=1)
    assert bends.max() > 12
    return INSIDE[bends.argmax()]


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_the_overlay_lines_up_and_says_how_well(bent):
    def agreement():
        shown = bent.pixels(bent.views["overlay"])
        (left, top), (right, bottom) = bent.place("b", [(300, 200), (660, 520)], "overlay")
        middle = shown[int(top) : int(bottom), int(left) : int(right)]
        return likeness(middle[..., 0], middle[..., 1]), bent.project.expected_error

    bent.press("O", "P")
    elastic, small = agreement()
    assert bent.window.verdict.error.text() == f"± {small:.2f} px"
    assert bent.window.docks.transform.reading.text().split()[:3] == ["Under", "the", "bend:"]
    assert bent.window.docks.transform.stiffness.isVisible()
    bent.choose("model_affine")
    flat, large = agreement()
    assert not bent.window.docks.transform.stiffness.isVisible()
    assert elastic > 0.9 > 0.7 > flat
    assert 2 * small < 5 < large
    assert np.median(bent.document.measures.error_map.values) > 4


def test_linked_views_and_proposed_partners_follow_the_field(bent, most_bent):
    bent.scroll(bent.views["a"], bent.place("a", most_bent), 12)
    centres = [bent.views[side].box.centre for side in "ab"]
    assert SCENE.in_b(centres[0]) == pytest.approx(centres[1], abs=1.5)
    bent.press("A", "S")
    bent.click_point("a", most_bent)
    assert bent.workspace.draft.value.points["b"] == pytest.approx(SCENE.in_b(most_bent), abs=1.5)
    frames, near = bent.window.docks.selected.patches.frames(), most_bent + np.array([20, -15])
    in_a, in_b = frames["a"].place("a", near), frames["b"].place("b", SCENE.in_b(near))
    assert in_a == pytest.approx(in_b, abs=3)


def test_the_grid_is_square_on_a_and_bent_on_b(bent, most_bent):
    bent.press("P", "U")
    corner = (most_bent / 128).round() * 128
    places = {"a": corner, "b": bent.project.transform(corner)}

    def around(side):
        x, y = bent.place(side, places[side]).round().astype(int)
        return bent.pixels(bent.views[side])[y - 1 : y + 2, x - 1 : x + 2]

    before = {side: around(side) for side in "ab"}
    bent.press("B")
    for side in "ab":
        assert (np.abs(around(side) - before[side]).max(2) > 20).sum() >= 4


def test_dragging_a_pair_bends_the_overlay_and_marks_it(bent, tissue):
    row = int(np.abs(tissue.pairs.a - (480, 360)).sum(1).argmin())
    bent.press("O")
    bent.selection.select([row])
    view, grip = bent.views["overlay"], bent.pair_place("b", row, "overlay")
    start = bent.pair_place("a", row, "overlay")
    bent.hold(view, np.add(grip, (2, 0)))
    bent.pull(view, np.add(grip, (16, 0)))
    bent.settle()
    moved = bent.place("a", tissue.pairs.a[row], "overlay") - start
    assert bent.document.previewing
    assert abs(moved[0]) > 4
    bent.release(view, np.add(grip, (16, 0)))
    assert (bent.project.result.model, bent.verdict) == ("elastic", "Unverified")
    measures = bent.document.measures
    assert measures.worst_first[0] == measures.lengths.argmax() == row
    np.testing.assert_array_equal(measures.leverage, bent.project.result.leverages)


def test_the_stiffness_slider_matches_again_and_undoes(bent, tissue):
    slider = bent.window.docks.transform.stiffness.slider
    QTest.keyClick(slider, Qt.Key.Key_End)
    bent.settle()
    assert bent.project.settings.stiffness == 10
    assert bent.project.result.rms > 2 * tissue.result.rms
    bent.press("Ctrl+Z", "Ctrl+Z")
    assert (slider.value(), bent.project.result) == (0, tissue.result)
