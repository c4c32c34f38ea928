from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from star_fields import catalogue, true_wcs, write_catalogue

from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Settings
from tiepoint.formats.records import PointTable
from tiepoint.project.examples import open_example
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.placing import predict_partner
from tiepoint.project.regions import Region, box_outline
from tiepoint.project.running import compare_methods, find
from tiepoint.project.state import Project
from tiepoint.resources.examples import EXAMPLES

STARS = EXAMPLES["stars"].draw().matrix
LEFT_HALF = np.array([[-9, -9], [480, -9], [480, 900], [-9, 900.0]])


def rerun(project):
    return project.with_found(find(project))


@pytest.fixture(scope="module")
def stars(tmp_path_factory):
    return rerun(open_example(EXAMPLES["stars"], tmp_path_factory.mktemp("examples")))


@pytest.fixture(scope="module")
def scene_twice():
    a = np.random.default_rng(0).uniform(0, 400, (80, 2))
    b = np.vstack([a, a + np.array([500, 0])]) + np.random.default_rng(1).normal(0, 0.2, (160, 2))
    return rerun(Project(*(Input(PointTable(points), Path("t.csv"), "") for points in (a, b))))


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_every_example_is_solved(example, tmp_path):
    result = find(open_example(example, tmp_path))
    assert result.verdict == "reliable"
    assert (result.model == "epipolar") == (example.name == "blocks")
    transform = result.transform or result.epipolar.plane
    misses = np.abs(transform(result.matched_a) - example.draw().in_b(result.matched_a))
    assert (result.model == "elastic") == (example.name == "tissue")
    if result.model == "elastic":  # at its rim, a field rests on few pairs
        assert np.quantile(misses, 0.9) < 0.4
    else:
        assert misses.max() < (1e-6 if example.method == Method.LEVSORT else 0.4)


def test_hand_edits_survive_a_new_run(stars):
    deleted, disabled, moved = stars.pairs.a[:3]
    at = np.array([333.0, 222.0])
    edited = stars.with_enabled([1], False).with_moved(2, "b", stars.pairs.b[2] + 0.5)
    edited = edited.with_name(3, "Vega").without([0]).with_pair(at, apply(STARS, at))
    pairs = rerun(edited).pairs

    def rows_at(point):
        return np.flatnonzero(np.hypot(*(pairs.a - point).T) < 1)

    assert not len(rows_at(deleted))
    assert pairs.enabled[rows_at(disabled)].tolist() == [False]
    assert pairs.b[rows_at(moved)].tolist() == [(stars.pairs.b[2] + 0.5).tolist()]
    assert pairs.by_hand[rows_at(at)].tolist() == [True]
    assert list(pairs.names).count("Vega") == 1
    assert len(set(pairs.numbers)) == len(pairs) > 0.9 * len(stars.pairs)


def test_an_edit_leaves_the_earlier_snapshot_as_it_was(stars):
    before = stars.pairs.positions.copy()
    emptied = stars.with_moved(0, "a", (1, 2)).without(np.arange(len(stars.pairs)))
    assert (emptied.result.verdict, emptied.result.matrix) == ("no-match", None)
    assert (stars.pairs.positions == before).all()


def test_a_dragged_pair_becomes_a_suspect(stars):
    assert stars.with_moved(5, "b", stars.pairs.b[5] + 20).suspects.tolist() == [5]


def test_choosing_a_model_refits_the_pairs(stars):
    result = stars.with_settings(model=Model.TRANSLATION).result
    assert (result.model, result.verdict) == ("translation", "unverified")


def test_swapping_inverts_the_map(stars):
    assert stars.swapped().result.matrix @ stars.result.matrix == pytest.approx(np.eye(3), abs=1e-9)


@pytest.mark.parametrize("ignore", [False, True])
def test_a_region_limits_the_pairs(stars, ignore):
    result = find(stars.with_regions((Region("a", LEFT_HALF, ignore),)))
    assert result.verdict == "reliable"
    assert ((result.matched_a[:, 0] > 480) == ignore).all()


@pytest.mark.parametrize("side", ["a", "b"])
def test_the_partner_is_predicted_from_either_side(stars, side):
    row = np.hypot(*(stars.pairs.a - [480, 360]).T).argmin()
    at, partner = (stars.pairs.a[row], stars.pairs.b[row])[:: 1 if side == "a" else -1]
    assert predict_partner(stars, side, at).position == pytest.approx(partner, abs=0.7)


def test_with_no_map_the_partner_starts_at_the_same_place_in_the_frame(stars):
    prediction = predict_partner(Project(stars.a, stars.b), "a", np.array([100.0, 200.0]))
    assert (prediction.position.tolist(), prediction.snapped) == ([100, 200], False)


def test_a_person_steps_through_the_rivals_and_picks_one(scene_twice):
    other = scene_twice.with_next_rival()
    assert other.found.attempts == scene_twice.found.attempts != ()
    assert scene_twice.result.verdict == other.result.verdict == "ambiguous"
    assert abs(other.result.matrix[0, 2] - scene_twice.result.matrix[0, 2]) == pytest.approx(
        500, abs=1
    )
    assert other.with_rival_chosen().result.verdict == "reliable"


def test_a_region_decides_between_rivals(scene_twice):
    result = find(replace(scene_twice, regions=(Region("b", LEFT_HALF, ignore=True),)))
    assert result.verdict == "reliable"
    assert result.matrix[0, 2] == pytest.approx(500, abs=1)
    assert np.isfinite(result.points_b).all()


def test_tables_are_compared_by_the_point_methods_alone(scene_twice):
    assert [trial.method for trial in compare_methods(scene_twice)] == ["levsort", "clustering"]


def test_a_region_that_holds_no_star_of_a_catalogue_is_no_match(tmp_path):
    stars = write_catalogue(tmp_path / "s.csv", catalogue(true_wcs(0, 70, (99, 99)), (99, 99), 30))
    project = Project.of(open_input(stars), open_input(stars), Settings())
    beside = project.b.bounds + 2 * project.b.extent
    assert find(project.with_regions((Region("b", box_outline(beside)),))).verdict == "no-match"
