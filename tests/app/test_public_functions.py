import subprocess
import sys

import numpy as np
import pytest

import tiepoint
from tiepoint.algorithms.matrices import apply
from tiepoint.resources.examples import EXAMPLES

MAP = np.array([[0.8, 0.5, 30], [0.4, -1.1, 700], [0, 0, 1]])
A = np.random.default_rng(0).uniform(0, 500, (60, 2))
B = apply(MAP, A)[::-1]


def test_points_match_from_arrays_lists_and_files(tmp_path):
    np.savetxt(tmp_path / "b.csv", B, delimiter=",", header="x,y", comments="")
    for result in (tiepoint.match_points(A.tolist(), B), tiepoint.match(A, tmp_path / "b.csv")):
        assert result.verdict == "reliable"
        assert result.matrix == pytest.approx(MAP, abs=1e-6)
        assert result.linear == pytest.approx(MAP[:2, :2], abs=1e-6)
        assert (result.pairs.sum(1) == 59).all()
        assert (result.points_b == B).all()


def test_an_image_matches_a_table_either_way_round():
    scene = EXAMPLES["stars"].draw()
    table = apply(MAP, tiepoint.match_images(scene.a, scene.b).points_a)
    assert tiepoint.match(scene.a, table).linear == pytest.approx(MAP[:2, :2], abs=1e-3)
    backwards = tiepoint.match(table, scene.a).linear
    assert backwards == pytest.approx(np.linalg.inv(MAP[:2, :2]), abs=1e-3)


@pytest.mark.parametrize(
    "mask",
    [
        A[:, 0] < 299.5,
        np.tile(np.arange(501) < 300, (501, 1)),
        np.where(A[:, 0] < 299.5, 1, np.nan),
        np.ma.masked_where(A[:, 0] >= 299.5, np.ones(len(A))),
    ],
)
def test_a_mask_hides_points_but_keeps_their_rows(mask):
    result = tiepoint.match_points(A, B, mask_a=mask)
    assert sorted(result.pairs[:, 0]) == np.flatnonzero(A[:, 0] < 299.5).tolist()
    assert (result.points_a == A).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tiepoint.match_points(np.ones((5, 4)), B), r"A must be n×2 .* \(5, 4\)"),
        (lambda: tiepoint.match_points(A, [[1, 2], [3]]), "B has rows of unequal length"),
        (lambda: tiepoint.match_images(np.ones((9, 9, 7)), A), "A must be H×W or H×W×3"),
        (lambda: tiepoint.match(None, B), "A must hold real numbers"),
        (lambda: tiepoint.match("nowhere.png", B), r"nowhere\.png"),
        (lambda: tiepoint.match(A, B, method="best"), "No method is called 'best'"),
        (lambda: tiepoint.match(A, B, method="features"), "needs two images"),
        (lambda: tiepoint.match(A, B, known_pairs=[[1, 2, 3]]), "known_pairs must be k×4"),
        (lambda: tiepoint.match(A, B).predicted_error(A.T), r"rows of \(x, y\)"),
        (lambda: tiepoint.match(A, B, keypoints=0), "keypoints must be a whole number"),
        (lambda: tiepoint.match(np.ones((9, 9)), B, mask_a=np.ones((4, 4))), "mask_a has shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(tiepoint.InputError, match=message):
        call()


def test_matching_loads_no_qt():
    program = (
        "import sys, numpy, tiepoint; tiepoint.match(numpy.eye(40), numpy.eye(40));"
        "sys.exit('PySide6' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("kind", ["tables", "images"])
def test_rough_known_pairs_only_guide_the_search(kind, count):
    scene, rng = EXAMPLES["stars"].draw(), np.random.default_rng(0)
    points = rng.uniform((200, 150), (750, 550), (150, 2))
    tables = points, scene.in_b(points) + rng.normal(0, 0.1, points.shape)
    clicks = np.hstack(tables)[:count] + rng.normal(0, 2, (count, 4))
    a, b = tables if kind == "tables" else (scene.a, scene.b)
    result = tiepoint.match(a, b, known_pairs=clicks)
    assert result.verdict == "reliable"
    assert np.abs(result.residuals).max() < 1.5
    if kind == "tables":
        np.testing.assert_array_equal(result.points_a, a)
        np.testing.assert_array_equal(result.points_b, b)


def test_known_pairs_of_rows_are_kept_as_rows():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 500, (60, 2))
    b = a @ [[0.9, 0.2], [-0.2, 0.9]] + rng.normal(0, 0.1, a.shape)
    result = tiepoint.match(a, b, known_pairs=np.hstack([a, b])[20:32] + 1e-9)
    assert result.pairs[:12].tolist() == [[row, row] for row in range(20, 32)]
    assert (len(result.points_a), len(result.points_b), len(result.pairs)) == (60, 60, 60)
