"""Imported pairs on every front and in every file, on a scene with depth."""

import json

import cv2
import numpy as np
import pytest
from matches import SIZE_OF_VIEWS, save, views

import tiepoint
from tiepoint.cli import main
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

TRUE, FALSE = 200, 400
A, B, EXACT = views(0, TRUE // 2, TRUE // 2, FALSE)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two blank images that are stored turned, and their pairs as SuperGlue saves them."""
    monkeypatch.chdir(tmp_path)
    for name, orientation in ("a.jpg", 6), ("b.jpg", 3):
        save(tmp_path / name, np.zeros(SIZE_OF_VIEWS[::-1], np.uint8), orientation)
    order = np.random.default_rng(0).permutation(len(A))
    np.savez("theirs.npz", keypoints0=A, keypoints1=B[order], matches=np.argsort(order))
    return tmp_path


@pytest.fixture
def project(folder):
    opened = Project(open_input(folder / "a.jpg"), open_input(folder / "b.jpg"))
    return opened.with_imported(tiepoint.read_pairs("theirs.npz"))


def export(*arguments):
    return main(["match", "a.jpg", "b.jpg", "--pairs", "theirs.npz", "--no-search", *arguments])


def furthest_from_lines(fundamental):
    lines = cv2.computeCorrespondEpilines(EXACT[0], 1, np.reshape(fundamental, (3, 3)))[:, 0]
    return np.abs((lines[:, :2] * EXACT[1]).sum(1) + lines[:, 2]).max()


def test_every_front_gives_the_same_result(project):
    assert export("-o", "out.json") == 0
    written = json.loads((project.a.path.parent / "out.json").read_text())
    assert (written["route"], len(written["pairs"])) == ("imported", TRUE + FALSE)
    searched = tiepoint.match("a.jpg", "b.jpg", known_pairs=np.hstack([A, B]))
    for result in project.result, tiepoint.judge_pairs("a.jpg", "b.jpg", "theirs.npz"), searched:
        assert (result.verdict, result.model, result.route) == ("reliable", "epipolar", "imported")
        assert result.outliers.tolist() == written["outliers"]
        np.testing.assert_allclose(result.fundamental, written["fundamental"])


def test_exports_carry_f_for_the_upright_pixels_and_mark_the_outliers(project, folder):
    result = project.result
    for suffix in "csv", "npz", "yml", "html":
        tiepoint.export(result, "a.jpg", "b.jpg", f"out.{suffix}")
    lines = (folder / "out.csv").read_text().splitlines()
    stated = next(line for line in lines if line.startswith("# fundamental"))
    storage = cv2.FileStorage("out.yml", cv2.FILE_STORAGE_READ)
    with np.load("out.npz") as arrays:
        assert arrays["inliers"].tolist() == result.inliers.tolist()
        assert furthest_from_lines(arrays["fundamental"]) < 0.5
    assert furthest_from_lines(np.array(stated.split(":")[1].split(), float)) < 0.5
    assert furthest_from_lines(storage.getNode("fundamental").mat()) < 0.5
    assert storage.getNode("a_to_b").empty()
    assert f"{result.fundamental[2, 1]:.10g}" in (folder / "out.html").read_text()
    assert [line[-1] == "0" for line in lines[-len(A) :]] == result.inliers.tolist()
    np.testing.assert_array_equal(tiepoint.read_pairs("out.csv").b, B)


def test_other_programs_get_no_outliers_and_the_command_says_so(project, folder, capsys):
    assert export("-o", "matches.txt") == 0
    assert (
        f"{len(project.result.outliers)} of the 600 pairs are outliers" in capsys.readouterr().err
    )
    assert len((folder / "matches.txt").read_text().split()) == 2 + 2 * project.result.inliers.sum()


@pytest.mark.parametrize("name", ["warped", "displacement", "world", "itk"])
def test_what_needs_a_map_names_the_homography_model(project, name):
    with pytest.raises(tiepoint.InputError, match="--model homography"):
        tiepoint.export(project.result, "a.jpg", "b.jpg", "out.tif", name)


def test_rows_that_lack_a_position_are_reported(folder, capsys):
    (folder / "few.csv").write_text("x0,y0,x1,y1\n1,2,3,4\n5,6,,\n")
    assert main(["match", "a.jpg", "b.jpg", "--pairs", "few.csv", "--no-search"]) == 1
    assert "1 of its rows lack a position" in capsys.readouterr().err


def test_a_project_keeps_them_imported_through_edits_a_swap_and_its_file(project, folder):
    edited = project.with_moved(3, "b", B[3] + (0, 30)).swapped()
    save_project(edited, folder / "work.tiepoint")
    back = load_project(folder / "work.tiepoint")
    assert np.flatnonzero(back.pairs.by_hand).tolist() == [3]
    assert back.pairs.imported.sum() == len(A) - 1
    assert (back.result.verdict, back.result.route) == ("reliable", "imported")
    assert set(back.suspects) == {3, *project.suspects}
    assert furthest_from_lines(back.result.fundamental.T) < 0.5


def test_the_verdict_falls_when_the_pairs_that_show_depth_are_gone(project):
    flat = project.without(np.arange(TRUE // 2, TRUE))
    assert flat.result.model == "homography"
    assert flat.with_settings(model="epipolar").result.verdict == "unverified"
