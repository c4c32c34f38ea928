"""Label images as inputs: which cell is which."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from matches import csv_rows

import tiepoint
from tiepoint.cli import main
from tiepoint.formats.exports import export
from tiepoint.project.inputs import open_input
from tiepoint.project.regions import Region, box_outline
from tiepoint.project.running import find
from tiepoint.project.state import Project

RNG = np.random.default_rng(0)
CENTRES = RNG.permutation(np.mgrid[50:260:30, 50:260:30].reshape(2, -1).T) + RNG.uniform(
    -7, 7, (49, 2)
)
RADII = RNG.uniform(4, 7, 49)
IDS_A, IDS_B = RNG.permutation(49) + 1, RNG.permutation(49).astype(np.uint64) * 7 + 2**60
SHIFT = (11.3, -17.6)


def mask(cells, ids, shift=(0, 0)):
    y, x = np.mgrid[:300, :300]
    labels = np.zeros((300, 300), ids.dtype)
    for cell in cells:
        labels[np.hypot(*(np.array([x, y]).T - CENTRES[cell] - shift).T) <= RADII[cell]] = ids[cell]
    return labels


def ids_in(path):
    return {(row["id_a"], row["id_b"]) for row in csv_rows(path)}


def test_the_pair_table_says_which_label_is_which_on_every_front(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = mask(range(45), IDS_A), np.rot90(mask(range(2, 49), IDS_B))
    tifffile.imwrite("a.tif", a)
    tifffile.imwrite("b.tif", b)
    assert main(["match", "a.tif", "b.tif", "-o", "command.csv", "--format", "allrows"]) == 0
    tiepoint.export(tiepoint.match(a, b), a, b, "python.csv", "allrows")
    project = Project(open_input(Path("a.tif")), open_input(Path("b.tif")))
    project = project.with_found(find(project))
    clicks = project.pairs.a[0] + 2, project.pairs.b[0] - 2
    export(project.without([0]).with_pair(*clicks).as_match(), "window.csv", "allrows")
    expected = {(str(IDS_A[i]) * (i < 45), str(IDS_B[i]) * (i > 1)) for i in range(49)}
    assert [ids_in(f"{front}.csv") for front in ("command", "python", "window")] == [expected] * 3

    left = Region("a", box_outline(np.array([(0, 0), (170, 299)])))
    found = find(project.with_regions((left,)))
    assert (found.verdict, found.matched_a[:, 0].max() < 171) == ("reliable", True)
    np.testing.assert_array_equal(found.points_a, project.found.points_a)  # no cell is cut


@pytest.mark.parametrize(
    ("in_a", "in_b"),
    [([3], [3]), (range(2), range(2)), (range(4), range(1, 5)), (range(6), range(2, 8))],
)
def test_a_few_cells_give_their_shift(in_a, in_b):
    result = tiepoint.match(mask(in_a, IDS_A), mask(in_b, IDS_B, SHIFT), model="translation")
    assert result.verdict in ("unverified", "reliable")
    assert len(result.pairs) == len(set(in_a) & set(in_b))
    np.testing.assert_allclose(result.matrix[:2, 2], SHIFT, atol=0.2)


def test_unrelated_cells_give_no_reliable_shift():
    a, b = mask(range(12), IDS_A), mask(range(20, 32), IDS_B).T
    assert tiepoint.match(a, b, model="translation").verdict != "reliable"


def test_labels_match_a_table_of_centroids():
    result = tiepoint.match(mask(range(49), IDS_A), CENTRES * 2)
    np.testing.assert_array_equal(IDS_A[result.pairs[:, 1]], result.pairs[:, 0] + 1)
    assert len(result.pairs) == 49
