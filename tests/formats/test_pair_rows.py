"""Pair tables say which row is which."""

import json

import numpy as np
import pytest
from astropy.io import fits
from frames import POINTS, true_points
from matches import csv_rows

import tiepoint
from tiepoint.cli import main
from tiepoint.formats.exports import export
from tiepoint.project.inputs import open_input
from tiepoint.project.running import find
from tiepoint.project.state import Project

FIRST = 5853498713190525696  # neighbours that are one and the same float


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Star i is row i of A, if it is below 70, and row 79 − i of B, if it is above 4."""
    monkeypatch.chdir(tmp_path)
    stars = [FIRST + np.arange(70), *true_points(0)[:70].T]
    fits.writeto("a.fits", np.rec.fromarrays(stars, names="source_id,x,y"))
    rows = (f"{x},{y},star #{i:03}\n" for i, (x, y) in reversed(list(enumerate(POINTS))) if i > 4)
    (tmp_path / "b.csv").write_text("x,y,name\n" + "".join(rows))
    return tmp_path / "a.fits", tmp_path / "b.csv"


def lines_of(path):
    keys = "row_a", "id_a", "row_b", "id_b"
    return [tuple(map(row.get, keys)) for row in csv_rows(path)]


def star(i, in_a=True, in_b=True):
    a, b = (str(i), str(FIRST + i)), (str(79 - i), f"star #{i:03}")
    return *(a if in_a else ("", "")), *(b if in_b else ("", ""))


def test_pairs_carry_rows_and_ids_and_on_request_the_unmatched(paths, tmp_path):
    assert main(["match", "a.fits", "b.csv", "-o", "all.csv", "--format", "allrows"]) == 0
    result = tiepoint.match(*paths)
    for name in "pairs.csv", "pairs.json", "pairs.html":
        tiepoint.export(result, *paths, name)
    pairs = lines_of(tmp_path / "pairs.csv")
    assert sorted(pairs) == sorted(map(star, range(5, 70)))
    alone = [star(i, in_b=False) for i in range(5)]
    alone += [star(i, in_a=False) for i in range(79, 69, -1)]
    assert lines_of(tmp_path / "all.csv") == pairs + alone
    np.testing.assert_array_equal(tiepoint.read_pairs("all.csv").a, result.matched_a)
    assert json.loads((tmp_path / "pairs.json").read_text())["id_a"] == [p[1] for p in pairs]
    assert f"<td>{FIRST + 9}</td>" in (tmp_path / "pairs.html").read_text(encoding="utf-8")
    assert '"star #009"' in (tmp_path / "pairs.csv").read_text(encoding="utf-8")


def test_rows_and_ids_survive_hand_edits(paths, tmp_path):
    project = Project(*map(open_input, paths))
    project = project.with_found(find(project))
    stars = project.found.pairs[:, 0].tolist()
    project = project.without([0]).with_enabled([0], False)
    project = project.with_moved(1, "b", project.pairs.b[1] + 0.1)
    project = project.with_pair(true_points(0)[2], POINTS[2])  # B has no row there
    export(project.as_match(), "all.csv", "allrows")
    lines = lines_of(tmp_path / "all.csv")
    assert lines[:65] == [*map(star, stars[1:]), star(2, in_b=False)]
    alone = {line[0] for line in lines[65:]} - {""}
    assert alone == set(map(str, [0, 1, 3, 4, *stars[:2]]))
    export(project.swapped().as_match(), "swapped.csv")
    assert lines_of(tmp_path / "swapped.csv") == [(*line[2:], *line[:2]) for line in lines[:65]]
