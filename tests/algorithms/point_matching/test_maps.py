"""Sets that do match: the map, the model, the pairs and their uncertainty."""

import numpy as np
import pytest
from matches import as_set

from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import Effort, match_point_sets, problems
from tiepoint.algorithms.point_matching.problems import make_problem

SOLVABLE = {
    "usual": {},
    "a dozen points": {"count": 12, "noise": 0.005},
    "half without partners": {"outliers": 0.5},
    "70% without partners": {"outliers": 0.7},
    "noise of a fifth of the spacing": {"noise": 0.2, "outliers": 0.1},
    "a fifth in common": {"overlap": 0.2},
    "steep tilt": {"tilt": 5, "noise": 0.01},
    "perspective": {"perspective": 0.3},
    "strong perspective": {"perspective": 1},
    "perspective on few points": {"perspective": 0.3, "count": 30, "noise": 0.01},
    "clusters": {"layout": problems.clusters, "noise": 0.01},
    "clusters in perspective": {"layout": problems.clusters, "noise": 0.01, "perspective": 0.3},
    "a dense core": {"layout": problems.globular, "noise": 0.005},
    "packed cells": {"layout": problems.packed},
    "double detections": {"layout": problems.doubles},
    "along streets": {"layout": problems.streets, "noise": 0.003},
}
MAPS = {
    Model.TRANSLATION: [[1, 0, 50], [0, 1, -70], [0, 0, 1]],
    Model.RIGID: [[0.6, 0.8, 5], [0.8, -0.6, -7], [0, 0, 1]],
    Model.SIMILARITY: [[1.2, -1.6, 5], [1.6, 1.2, -7], [0, 0, 1]],
    Model.AFFINE: [[1.2, 0.3, 5], [-0.4, 0.9, -7], [0, 0, 1]],
    Model.HOMOGRAPHY: [[1.2, 0.3, 5], [-0.4, 0.9, -7], [2e-4, -1e-4, 1]],
}


def assert_solved(problem, result):
    assert result.verdict == "reliable", result.reason
    assert problem.error(result.matrix) < 2 * problem.noise


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SOLVABLE)
def test_hard_problems_are_solved(kind, seed):
    problem = make_problem(seed, **SOLVABLE[kind])
    assert_solved(problem, match_point_sets(problem.a, problem.b))


def test_most_problems_are_solved_with_80_percent_of_each_set_unpaired():
    solved = 0
    for seed in range(5):
        problem = make_problem(seed, outliers=0.8)
        result = match_point_sets(problem.a, problem.b)
        if result.verdict != "no-match":
            assert_solved(problem, result)
            solved += 1
    assert solved >= 4


def test_the_pairs_are_the_true_ones():
    problem = make_problem(0, outliers=0.3)
    found, true = as_set(match_point_sets(problem.a, problem.b).pairs), as_set(problem.pairs)
    assert len(found & true) > 0.98 * max(len(found), len(true))


def test_a_large_set_is_searched_by_sample_and_paired_in_full():
    problem = make_problem(0, 30_000, perspective=0.1)
    result = match_point_sets(problem.a, problem.b)
    assert_solved(problem, result)
    assert len(as_set(result.pairs) & as_set(problem.pairs)) > 0.99 * len(problem.pairs)


@pytest.mark.parametrize("small_is_a", [True, False])
def test_a_small_part_is_found_in_a_large_set(small_is_a):
    problem = make_problem(0, 3000, noise=0.01)
    part = np.flatnonzero((np.abs(problem.a - 300) < 70).all(1))
    sets = problem.a[part], problem.b
    result = match_point_sets(*(sets if small_is_a else sets[::-1]))
    assert result.verdict == "reliable"
    matrix = result.matrix if small_is_a else np.linalg.inv(result.matrix)
    assert apply(matrix, sets[0]) == pytest.approx(
        apply(problem.matrix, sets[0]), abs=3 * problem.noise
    )


def test_one_point_of_a_may_serve_several_of_b():
    problem = make_problem(0, outliers=0)
    again = problem.b[:100] + np.random.default_rng(0).normal(0, problem.noise / 2, (100, 2))
    result = match_point_sets(problem.a, np.vstack([problem.b, again]))
    assert np.count_nonzero(np.bincount(result.pairs[:, 0]) == 2) > 95


@pytest.mark.parametrize("model", MAPS)
def test_auto_reports_the_simplest_model(model):
    problem = make_problem(1, matrix=np.array(MAPS[model], float))
    result = match_point_sets(problem.a, problem.b)
    assert_solved(problem, result)
    assert result.model == model
    assert "pattern" not in result.reason


@pytest.mark.parametrize("forced", MAPS)
@pytest.mark.parametrize("true", MAPS)
def test_a_forced_model_is_reliable_only_if_it_fits(true, forced):
    problem = make_problem(2, 100, matrix=np.array(MAPS[true], float))
    result = match_point_sets(problem.a, problem.b, Options(model=forced))
    if list(MAPS).index(forced) >= list(MAPS).index(true):
        assert_solved(problem, result)
        assert result.model == forced
    else:
        assert result.verdict != "reliable"
        assert f"choose {true}" in result.reason


def test_lens_distortion_is_matched_to_the_corners_and_named():
    problem = make_problem(0, noise=0.003, matrix=np.eye(3))
    offsets = (problem.b - 500) / 707
    result = match_point_sets(problem.a, problem.b + 8 * offsets * (offsets**2).sum(1)[:, None])
    assert result.verdict == "reliable"
    assert "lens distortion" in result.reason
    assert len(as_set(problem.pairs) - as_set(result.pairs)) <= 1


def test_noise_and_predicted_error_are_as_large_as_the_real_ones():
    predicted, real = [], []
    for seed in range(20):
        problem = make_problem(seed, 100)
        result = match_point_sets(problem.a, problem.b)
        assert result.noise == pytest.approx(problem.noise, rel=0.25)
        far = np.array([[2000.0, 2000.0]])
        predicted.append(result.predicted_error(far)[0] / problem.noise)
        real.append(
            np.linalg.norm(apply(result.matrix, far) - apply(problem.matrix, far)) / problem.noise
        )
    assert np.linalg.norm(real) == pytest.approx(np.linalg.norm(predicted), rel=0.35)


def test_probabilities_say_how_many_pairs_are_true():
    problem = make_problem(0, 2000, noise=0.08, outliers=0.5)
    result = match_point_sets(problem.a, problem.b)
    true = as_set(problem.pairs)
    right = np.array([pair in true for pair in map(tuple, result.pairs.tolist())])
    for band in (result.probabilities < 0.9, result.probabilities >= 0.9):
        assert right[band].mean() == pytest.approx(result.probabilities[band].mean(), abs=0.08)


def test_strength_finds_a_few_bright_points_among_many_faint_ones():
    problem, rng = make_problem(0, 40, outliers=0.1, noise=0.005), np.random.default_rng(1)
    a = np.vstack([problem.a, rng.uniform(0, 1000, (1000, 2))])
    b = np.vstack([problem.b, apply(problem.matrix, rng.uniform(0, 1000, (1000, 2)))])
    strength = np.r_[rng.uniform(2, 3, 40), rng.random(1000)]
    assert match_point_sets(a, b, effort=Effort.QUICK).verdict == "no-match"
    result = match_point_sets(a, b, strength_a=strength, strength_b=strength, effort=Effort.QUICK)
    assert_solved(problem, result)


def test_a_plain_shift_is_found_with_nine_in_ten_points_unpaired():
    problem = make_problem(0, outliers=0.9, noise=0.005, matrix=np.array(MAPS[Model.TRANSLATION]))
    assert_solved(problem, match_point_sets(problem.a, problem.b))


def test_levsort_is_exact_on_the_same_points_without_noise():
    problem = make_problem(0, outliers=0, noise=0)
    result = match_point_sets(problem.a, problem.b, Options(method=Method.LEVSORT))
    assert (result.verdict, result.route) == ("reliable", "levsort")
    assert as_set(result.pairs) == as_set(problem.pairs)


def test_levsort_takes_equally_many_of_the_strongest():
    problem = make_problem(0, outliers=0, noise=0)
    b, strength = np.vstack([problem.b[:50] + 9, problem.b]), np.arange(350.0)
    result = match_point_sets(problem.a, b, Options(method=Method.LEVSORT), strength_b=strength)
    assert result.verdict == "reliable"
    assert problem.error(result.matrix) < 1e-6


def test_levsort_says_why_it_fails_on_real_data():
    problem = make_problem(0)
    result = match_point_sets(problem.a, problem.b, Options(method=Method.LEVSORT))
    assert result.verdict == "no-match"
    assert "same points" in result.reason


def test_attempts_say_which_stages_ran_and_why_each_ended():
    problem = make_problem(0)
    result = match_point_sets(problem.a, problem.b)
    first, last = result.attempts
    assert first.stage == "Groups among 5 neighbours"
    assert "a rival would have shown" in first.outcome
    assert "new maps: 1" in first.outcome
    assert "mirrored" in last.stage
    assert result.evidence > 100


def test_more_effort_runs_more_stages_to_their_end():
    sets = problems.unrelated_sets(0, problems.uniform, 20, 20)
    quick, normal, full = (match_point_sets(*sets, effort=effort).attempts for effort in Effort)
    assert 0 < len(quick) < len(normal) < len(full)
    assert all("ran to its end" in attempt.outcome for attempt in full)


def test_progress_can_stop_the_search():
    stages = []

    def stop_soon(stage):
        stages.append(stage)
        if len(stages) == 5:
            raise Cancelled

    with pytest.raises(Cancelled):
        match_point_sets(
            *problems.unrelated_sets(0, problems.uniform, 300, 300), progress=stop_soon
        )


@pytest.mark.parametrize("swapped", [False, True])
def test_a_deep_list_of_a_small_field_is_found_in_a_wide_one(swapped):
    rng = np.random.default_rng(0)
    sky = rng.uniform(0, 1000, (40_000, 2))  # brightest first
    wide, deep = sky[:2500], rng.normal(5 * sky[(np.abs(sky - 400) < 125).all(1)], 0.2)
    a, b = (wide, deep) if swapped else (deep, wide)
    strengths = {"strength_a": -np.arange(len(a)), "strength_b": -np.arange(len(b))}
    result = match_point_sets(a, b, effort=Effort.NORMAL, **strengths)
    assert result.verdict == "reliable"
    assert result.linear == pytest.approx(np.eye(2) * (5 if swapped else 0.2), abs=0.002)
