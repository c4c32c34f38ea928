import numpy as np
import pytest
from matches import as_set
from scipy.spatial.transform import Rotation

import tiepoint
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.point_matching import Effort, match_point_sets
from tiepoint.algorithms.point_matching.problems import make_problem, random_map, unrelated_sets
from tiepoint.algorithms.point_matching.spatial import layouts
from tiepoint.algorithms.reading import read_linear

TURN = Rotation.from_rotvec([0.3, -1.1, 0.6]).as_matrix()


def problem_in_space(seed=0, count=200, layout=layouts.uniform, **kind):
    return make_problem(seed, count, layout=layout, **kind)


def solved(problem, **keywords):
    result = tiepoint.match_points(problem.a, problem.b, **keywords)
    assert result.verdict == "reliable", result.reason
    assert problem.error(result.matrix) < 1.5 * problem.noise + 1e-6
    return result


@pytest.mark.parametrize(
    "kind",
    [
        {"outliers": 0.7, "count": 300},
        {"noise": 0.08},
        {"overlap": 0.4},
        {"tilt": 5, "noise": 0.01},
        {"layout": layouts.slab, "noise": 0.003},
        {"layout": layouts.shell, "noise": 0.01},
        {"layout": layouts.layers},
        {"layout": layouts.clusters, "noise": 0.005},
        {"count": 15, "noise": 0.005},
        {"count": 5000},
    ],
)
def test_hard_clouds_are_solved(kind):
    solved(problem_in_space(**kind))


def test_pairs_noise_and_error_are_as_they_should_be():
    problem = problem_in_space(1)
    result = solved(problem)
    found, true = as_set(result.pairs), as_set(problem.pairs)
    assert len(found & true) >= 0.98 * max(len(found), len(true))
    assert (result.matrix.shape, result.linear.shape) == ((4, 4), (3, 3))
    assert result.noise == pytest.approx(problem.noise, rel=0.15)
    assert result.probabilities.mean() > 0.95
    stated = np.sqrt(np.mean(result.predicted_error(result.matched_a) ** 2))
    assert 0.4 < problem.error(result.matrix) / stated < 2
    assert np.allclose(result.transform.inverse(result.transform(problem.a)), problem.a)


@pytest.mark.parametrize(
    ("model", "linear"),
    [
        ("translation", np.eye(3)),
        ("rigid", TURN),
        ("rigid", -TURN),
        ("similarity", 3 * TURN),
        ("affine", TURN * [1, 1, 1.2]),
    ],
)
def test_the_simplest_model_is_chosen(model, linear):
    assert solved(problem_in_space(matrix=affine(linear, [5, 60, 700]))).model == model


def test_a_map_is_read_in_words():
    quarter = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    assert str(read_linear(2 * quarter)) == "turn 90° about (0 0 1), scale 2"
    assert str(read_linear(np.diag([-1.0, 1, 3]))) == "mirrored, turn 0°, scale 1 × 1 × 3"


def test_plain_levsort_is_exact_on_clean_sets_and_says_why_it_fails_on_others():
    clean, rough = problem_in_space(outliers=0, noise=0), problem_in_space()
    assert len(solved(clean, method="levsort").pairs) == 200
    assert "leverage scores" in tiepoint.match_points(rough.a, rough.b, method="levsort").reason


def test_a_deformation_is_followed_with_an_honest_error():
    problem = problem_in_space(count=400, matrix=np.eye(4), noise=0.01)

    def bent(points):
        return points + 25 * np.sin(points[:, [1, 2, 0]] / 220)

    result = tiepoint.match_points(problem.a, bent(problem.b))
    assert (result.verdict, result.model) == ("reliable", Model.ELASTIC)
    probes = np.random.default_rng(0).uniform(100, 900, (300, 3))
    error = np.sqrt(np.mean(np.sum((result.transform(probes) - bent(probes)) ** 2, 1)))
    assert error < 2 * problem.noise
    assert 0.4 < error / np.sqrt(np.mean(result.predicted_error(probes) ** 2)) < 2
    assert np.allclose(result.transform.inverse(result.transform(probes)), probes, atol=1e-3)


def test_a_steep_shear_in_one_part_keeps_its_pairs():
    problem = problem_in_space(count=300, matrix=np.eye(4), noise=0.01)
    b = problem.b + 20 * np.sin(problem.b[:, [1, 2, 0]] / 220)
    b[:, 1] += 50 * np.tanh((problem.b[:, 0] - 700) / 60)
    result = tiepoint.match_points(problem.a, b)
    assert (result.verdict, result.model) == ("reliable", Model.ELASTIC)
    found, true = as_set(result.pairs), as_set(problem.pairs)
    assert len(found & true) >= 0.95 * max(len(found), len(true))


def symmetric(flip):
    def layout(rng, count):
        half = rng.random((count // 2, 3)) - 0.5
        return 0.5 + np.vstack([half, half * flip])

    return layout


@pytest.mark.parametrize("outliers", [0.1, 0.4])
@pytest.mark.parametrize("layout", [layouts.lattice, symmetric([-1, 1, 1]), symmetric([-1, -1, 1])])
def test_lattices_and_symmetric_clouds_are_ambiguous(layout, outliers):
    problem = problem_in_space(count=150, layout=layout, outliers=outliers)
    result = tiepoint.match_points(problem.a, problem.b)
    assert result.verdict == "ambiguous"
    assert result.rivals


def test_a_known_pair_or_no_mirror_decides_a_symmetric_cloud():
    problem = problem_in_space(layout=symmetric([-1, 1, 1]), matrix=affine(TURN, 0))
    at = problem.a[problem.a[:, 0].argmax()]
    solved(problem, known_pairs=[[*at, *apply(problem.matrix, at)]])
    solved(problem, mirror=False)


def sheet(roughness):
    """A tilted plane of points, whose distances from it are noise of each set's own."""
    problem, rng = make_problem(3, 120, matrix=np.eye(3)), np.random.default_rng(0)
    a, b = (np.c_[each, rng.normal(0, roughness, len(each))] for each in (problem.a, problem.b))
    return a @ TURN.T, b @ TURN, problem.pairs


@pytest.mark.parametrize("roughness", [0, 3])
def test_coplanar_sets_are_paired_but_their_map_is_not_vouched_for(roughness):
    a, b, pairs = sheet(roughness)
    result = tiepoint.match_points(a, b)
    assert result.verdict == "unverified"
    assert "one plane" in result.reason
    assert len(as_set(result.pairs) & as_set(pairs)) > 0.95 * len(pairs)
    rigid = tiepoint.match_points(a, b, model="rigid", mirror=False)
    assert rigid.verdict == "reliable"
    assert np.allclose(rigid.linear, TURN.T @ TURN.T, atol=0.01)


def test_a_line_and_a_plane_against_a_volume_are_refused_with_the_reason():
    cloud = problem_in_space().a
    line = np.outer(cloud[:, 0], [1, 2, 3])
    assert "on one line" in tiepoint.match_points(line, line[::-1] + 1).reason
    assert "in one plane" in tiepoint.match_points(cloud, sheet(0)[1]).reason


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_a_few_points_get_a_guess(count):
    a = problem_in_space().a[: max(count, 2)]
    result = match_point_sets(a[:count], a[:count][::-1] + 7)
    assert result.verdict == "unverified"
    assert result.matrix.shape == (4, 4)


@pytest.mark.parametrize("layout", ["uniform", "slab", "layers", "shell", "clusters", "strings"])
def test_unrelated_sets_are_refused(layout):
    sets = unrelated_sets(1, getattr(layouts, layout), 80, 90)
    assert match_point_sets(*sets, effort=Effort.NORMAL).verdict == "no-match"


@pytest.mark.parametrize("seed", range(3))
def test_two_evenly_packed_shells_are_no_match_for_being_shells(seed):
    sets = unrelated_sets(seed, layouts.packed_shell, 150, 150)
    assert match_point_sets(*sets, effort=Effort.QUICK).verdict == "no-match"


def test_the_order_of_rows_duplicates_and_gaps_change_nothing():
    problem = problem_in_space(matrix=random_map(np.random.default_rng(1), dimensions=3))
    a = np.vstack([problem.a.round()[::-1], problem.a.round()[:20], [[1, np.nan, 2]]])
    plain, awkward = (tiepoint.match_points(each, problem.b) for each in (problem.a.round(), a))
    assert np.allclose(plain.matrix, awkward.matrix)


def test_without_depth_on_both_sides_the_match_is_in_the_plane_and_says_so():
    problem = make_problem(0, 80)
    deep, level = np.c_[problem.a, np.arange(80)], np.c_[problem.b, np.ones(80)]
    for b, why in ((problem.b, "only A has a z"), (level, "z is constant in B")):
        result = tiepoint.match_points(deep, b)
        assert (result.verdict, result.matrix.shape) == ("reliable", (3, 3))
        assert result.reason.endswith(f"Matched in 2-D, as {why}.")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"model": "homography"}, "no homography model in 3-D"),
        ({"method": "features"}, "for 2-D images"),
        ({"known_pairs": [[0, 0, 1, 1]]}, "need a z"),
    ],
)
def test_what_has_no_meaning_in_space_is_an_error(keywords, cause):
    problem = problem_in_space(count=20)
    with pytest.raises(tiepoint.InputError, match=cause):
        tiepoint.match_points(problem.a, problem.b, **keywords)


def test_given_pairs_are_screened():
    problem = problem_in_space(noise=0.003)
    a, b = problem.a[problem.pairs[:, 0]], problem.b[problem.pairs[:, 1]]
    b[:80] = np.roll(b[:80], 1, 0)
    result = tiepoint.judge_pairs(problem.a, problem.b, np.hstack([a, b]))
    assert result.verdict == "reliable"
    assert set(range(80)) <= set(result.outliers)
    assert problem.error(result.matrix) < problem.noise
