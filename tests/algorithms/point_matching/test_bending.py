"""Deformed scenes: the elastic map, its pairs, and when it is not to be trusted."""

import numpy as np
import pytest
from matches import as_set

from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import match_point_sets, problems
from tiepoint.algorithms.point_matching.problems import make_problem
from tiepoint.algorithms.point_matching.spatial import layouts


def waved(points, size=20):
    return points + size * np.sin(points[:, ::-1] / [110, 90] + points / 300)


def unmoved(seed=0, count=400, **keywords):
    return make_problem(seed, count, **{"noise": 0.01, **keywords}, matrix=np.eye(3))


def errors(problem, result, bend=waved):
    at = problem.a[problem.pairs[:, 0]]
    return np.linalg.norm(result.transform(at) - bend(at), axis=1), result.predicted_error(at)


@pytest.mark.parametrize(
    "kind",
    [{}, {"outliers": 0.5}, {"layout": problems.packed}, {"count": 8000}],
    ids=["usual", "clutter", "packed", "many"],
)
def test_pairs_and_map_follow_a_strong_bend(kind):
    problem = unmoved(**kind)
    result = match_point_sets(problem.a, waved(problem.b))
    assert (result.verdict, result.model) == ("reliable", "elastic")
    assert "bends by up to" in result.reason
    found, true = as_set(result.pairs), as_set(problem.pairs)
    assert len(found & true) > 0.96 * max(len(found), len(true))
    real, stated = errors(problem, result)
    assert np.median(real) < 1.2 * problem.noise
    assert 0.4 < np.median(real / stated) < 2


def test_repeats_duplicates_and_missing_rows_keep_their_meaning():
    problem = unmoved(outliers=0)
    b, gap = waved(problem.b), np.full((1, 2), np.nan)
    again = np.random.default_rng(0).normal(b[:50], problem.noise / 2)
    a, b = np.vstack([gap, problem.a, problem.a[:9]]), np.vstack([gap, b, again, b[50:100]])
    result = match_point_sets(a, b)
    assert result.model == "elastic"
    assert np.count_nonzero(np.bincount(result.pairs[:, 0]) == 2) > 95
    assert result.pairs.min() > 0
    assert result.pairs[:, 0].max() <= len(problem.a)
    assert result.noise == pytest.approx(problem.noise, rel=0.5)


def test_a_forced_flat_model_keeps_the_pairs_and_states_its_error():
    problem = unmoved()
    result = match_point_sets(problem.a, waved(problem.b), Options(model=Model.AFFINE))
    assert result.model == "affine"
    assert len(result.pairs) > 0.97 * len(problem.pairs)
    real, stated = errors(problem, result)
    assert np.median(real / stated) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("count", [6, 300])
def test_a_forced_elastic_model_fits_a_flat_scene(count):
    problem = make_problem(0, count, outliers=0, noise=0.001)
    result = match_point_sets(problem.a, problem.b, Options(model=Model.ELASTIC))
    assert (result.verdict, result.model) == ("reliable", "elastic")
    assert problem.error(result.matrix) < 2 * problem.noise


def test_a_stiffer_map_follows_less():
    problem = unmoved()
    usual, stiff = (
        match_point_sets(problem.a, waved(problem.b), Options(stiffness=each)) for each in (1, 4)
    )
    assert stiff.rms > 2 * usual.rms


@pytest.mark.parametrize("perspective", [0, 0.02, 0.3, 1])
def test_a_flat_scene_never_bends(perspective):
    for seed in range(5):
        problem = make_problem(seed, perspective=perspective)
        assert match_point_sets(problem.a, problem.b).model in ("affine", "homography")


@pytest.mark.parametrize("seed", range(2))
def test_a_map_that_stops_at_a_tear_is_not_reliable(seed):
    problem = unmoved(seed)
    torn = waved(problem.b) + 30 * (problem.b[:, :1] > 700)
    assert match_point_sets(problem.a, torn).verdict in ("unverified", "ambiguous")


@pytest.mark.parametrize("seed", range(3))
def test_a_map_that_bridges_a_tear_is_not_reliable(seed):
    problem = unmoved(seed, count=600)
    torn = waved(problem.b, 6) + 10 * (problem.b[:, :1] > 650)
    assert match_point_sets(problem.a, torn).verdict != "reliable"


@pytest.mark.parametrize(
    ("layout", "wave", "step"),
    [(problems.uniform, 0, 3), (problems.uniform, 6, 6), (layouts.uniform, 20, 40)],
    ids=["flat", "bent", "in space"],
)
def test_the_stated_error_grows_beside_a_slight_tear(layout, wave, step):
    def torn(points):
        return points + wave * np.sin(points[:, ::-1] / 200) + step * (points[:, :1] > 600)

    scene = 1000 * layout(np.random.default_rng(0), 2400)
    a, at = scene[:400], scene[400:]
    result = match_point_sets(a, np.random.default_rng(1).normal(torn(a), 1))
    assert result.verdict == "reliable"
    real, stated = (
        np.linalg.norm(result.transform(at) - torn(at), axis=1),
        result.predicted_error(at),
    )
    beside = np.abs(at[:, 0] - 600) < 500 / len(a) ** (1 / a.shape[1])
    assert np.mean((real / stated)[beside] ** 2) < 2.2**2
    assert 0.4 < np.median((real / stated)[~beside]) < 1.5


def test_a_bent_scene_held_twice_is_ambiguous():
    problem = unmoved(count=250)
    b = np.vstack([waved(problem.b), waved(problem.b, -12) + 3000])
    assert match_point_sets(problem.a, b).verdict == "ambiguous"


def test_a_sparse_limb_that_has_moved_is_paired_too():
    rng = np.random.default_rng(1)
    body = np.indices((10, 6)).reshape(2, -1).T + rng.uniform(-0.35, 0.35, (60, 2))
    limb = 1.8 * np.indices((2, 3)).reshape(2, -1).T + rng.uniform(-0.5, 0.5, (6, 2)) + [11.5, 0]
    a = np.vstack([body, limb])
    b = a + 0.08 * np.sin(a[:, ::-1] / 2) + rng.normal(0, 0.02, a.shape)
    b[60:, 1] += 0.6
    result = match_point_sets(100 * a, 100 * b)
    assert result.verdict == "reliable"
    assert as_set(result.pairs) == {(row, row) for row in range(66)}
