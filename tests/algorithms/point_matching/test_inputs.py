"""Awkward input, and changes to the input that must not change the answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matches import as_set

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching import Effort, match_point_sets
from tiepoint.algorithms.point_matching.point_set import MOST_POINTS
from tiepoint.algorithms.point_matching.problems import make_problem, random_map

seeds = st.integers(0, 2**32 - 1)
PROBLEM = make_problem(0, 100)
USUAL = match_point_sets(PROBLEM.a, PROBLEM.b)


@given(seeds)
def test_shuffling_the_rows_only_renumbers_the_pairs(seed):
    problem, rng = make_problem(seed, 80, outliers=0.3), np.random.default_rng(seed)
    order_a, order_b = rng.permutation(len(problem.a)), rng.permutation(len(problem.b))
    before = match_point_sets(problem.a, problem.b)
    after = match_point_sets(problem.a[order_a], problem.b[order_b])
    assert after.verdict == before.verdict == "reliable"
    assert after.matrix == pytest.approx(before.matrix)
    renumbered = np.column_stack([order_a[after.pairs[:, 0]], order_b[after.pairs[:, 1]]])
    assert as_set(renumbered) == as_set(before.pairs)


@given(seeds, st.booleans(), st.booleans())
def test_a_similarity_or_mirror_of_either_set_carries_over_to_the_map(seed, mirror, of_a):
    problem = make_problem(seed, 80)
    move = random_map(np.random.default_rng(seed + 1), mirror=mirror)
    move_a, move_b = (move, np.eye(3)) if of_a else (np.eye(3), move)
    before = match_point_sets(problem.a, problem.b)
    after = match_point_sets(apply(move_a, problem.a), apply(move_b, problem.b))
    assert (after.verdict, after.model) == ("reliable", before.model)
    assert after.reading.mirrored == (before.reading.mirrored != mirror)
    assert len(as_set(after.pairs) ^ as_set(before.pairs)) <= 1
    undone = np.linalg.inv(move_b) @ after.matrix @ move_a
    expected = apply(before.matrix, problem.a)
    assert apply(undone, problem.a) == pytest.approx(expected, abs=problem.noise / 2)


@pytest.mark.parametrize(("scale", "offset"), [(1, 5.4e6), (0.01, 5.4e6), (1e-12, 0), (1e12, 0)])
def test_units_and_origin_do_not_matter(scale, offset):
    result = match_point_sets(PROBLEM.a * scale + offset, PROBLEM.b * scale - offset)
    assert (result.verdict, result.model) == ("reliable", USUAL.model)
    assert as_set(result.pairs) == as_set(USUAL.pairs)
    assert result.rms == pytest.approx(USUAL.rms * scale, rel=1e-3)


@pytest.mark.parametrize("missing", [np.nan, np.inf, -9999999.0, 1e300])
def test_rows_with_missing_values_keep_their_place_and_are_never_paired(missing):
    a = np.vstack([[[missing, 1.0], [missing, missing]], PROBLEM.a])
    b = np.vstack([PROBLEM.b, [[3.0, missing]]])
    result = match_point_sets(a, b)
    np.testing.assert_array_equal(result.points_a, a)
    assert as_set(result.pairs - [2, 0]) == as_set(USUAL.pairs)


def test_duplicates_in_b_share_a_partner_and_in_a_yield_to_the_first():
    result = match_point_sets(np.tile(PROBLEM.a, (3, 1)), np.tile(PROBLEM.b, (2, 1)))
    assert result.verdict == "reliable"
    assert as_set(result.pairs) == as_set(USUAL.pairs) | as_set(USUAL.pairs + np.array([0, 100]))


def test_duplicates_are_no_evidence():
    result = match_point_sets(np.tile(PROBLEM.a[:3], (30, 1)), np.tile(PROBLEM.b[:3], (30, 1)))
    assert result.verdict == "unverified"


@pytest.mark.parametrize("decimals", [12, 3])
def test_a_line_of_points_is_refused_with_the_reason(decimals):
    line = np.outer(np.random.default_rng(0).uniform(0, 900, 40), [1, 0.37]).round(decimals)
    result = match_point_sets(line, line + 5)
    assert result.verdict == "no-match"
    assert "one line" in result.reason


def test_a_noisy_line_of_points_proves_no_map_of_the_plane():
    rng = np.random.default_rng(0)
    line = np.outer(rng.uniform(0, 900, 60), [1, 0.37])
    result = match_point_sets(rng.normal(line, 0.1), rng.normal(line + 5, 0.1))
    assert result.verdict != "reliable"


@pytest.mark.parametrize("empty", [np.empty((0, 2)), np.full((9, 2), np.nan)])
def test_an_empty_set_is_named(empty):
    result = match_point_sets(PROBLEM.a, empty)
    assert (result.verdict, result.reason) == ("no-match", "B has no usable points.")


def test_wrong_shapes_and_sizes_are_errors():
    with pytest.raises(InputError, match=r"A must be rows of \(x, y\)"):
        match_point_sets(np.zeros((5, 4)), PROBLEM.b)
    with pytest.raises(InputError, match="B has 100 points but 3 strengths"):
        match_point_sets(PROBLEM.a, PROBLEM.b, strength_b=np.ones(3))
    with pytest.raises(InputError, match="Rescale it"):
        match_point_sets(PROBLEM.a * 1e-200, PROBLEM.b)
    with pytest.raises(InputError, match="limit is 5,000,000"):
        match_point_sets(np.broadcast_to(0.0, (MOST_POINTS + 1, 2)), PROBLEM.b)


small_tables = arrays(float, st.tuples(st.integers(0, 14), st.just(2)), elements=st.integers(0, 5))


@given(small_tables, small_tables)
def test_degenerate_little_sets_never_crash(a, b):
    result = match_point_sets(a, b, effort=Effort.NORMAL)
    assert (result.matrix is None) == (result.verdict == "no-match")
    assert np.isfinite(result.residuals).all()


@pytest.mark.parametrize("both", [True, False])
def test_blinking_emitters_are_paired_once_each(both):
    problem, rng = make_problem(0, 120, noise=0), np.random.default_rng(0)
    a, b = (
        rng.normal(np.repeat(each, rng.geometric(1 / 12, len(each)), 0), 0.6)
        for each in (problem.a, problem.b)
    )
    result = match_point_sets(a if both else problem.a, b)
    assert result.verdict == "reliable"
    assert problem.error(result.matrix) < 0.4


def test_whole_pixels_do_not_hide_a_slight_turn():
    a = np.random.default_rng(0).uniform(0, 200, (1000, 2))
    b = a @ np.array([[1, 0.005], [-0.005, 1]]) + 2
    result = match_point_sets(a.round(), b.round())
    assert result.verdict == "reliable"
    assert result.transform(a) == pytest.approx(b, abs=0.1)


@pytest.mark.parametrize("pixel", [1, 0.65])
def test_whole_pixels_never_claim_less_noise_than_their_rounding(pixel):
    a = pixel * np.random.default_rng(0).integers(0, 500, (200, 2))
    result = match_point_sets(a, a + 3 * pixel)
    assert result.noise == pytest.approx(pixel / 12**0.5)
    assert result.predicted_error(a).min() > 0.01 * pixel
