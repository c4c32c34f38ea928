import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiepoint import InputError
from tiepoint.algorithms import leverage_scores, levsort

seeds = st.integers(0, 2**32 - 1)


def shuffled(a, m=None, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(a))
    coefficients = rng.normal(size=(a.shape[1], m or a.shape[1]))
    return a[rows] @ coefficients, rows, coefficients


def cloud(n, d=2, seed=1):
    return np.random.default_rng(seed).normal(size=(n, d))


def polygon(corners):
    angles = 2 * np.pi * np.arange(corners) / corners + 0.3
    return np.column_stack([np.cos(angles), np.sin(angles)])


@given(seeds, st.integers(1, 5), st.integers(0, 3))
def test_scores_sum_to_the_rank(seed, rank, spare_columns):
    table, _, _ = shuffled(cloud(30, rank, seed), rank + spare_columns)
    assert leverage_scores(table).sum() == pytest.approx(rank)


@given(seeds, st.integers(1, 5))
def test_scores_are_unchanged_by_an_invertible_map(seed, d):
    a = cloud(30, d, seed)
    y, rows, _ = shuffled(a)
    assert leverage_scores(y) == pytest.approx(leverage_scores(a)[rows])


def test_scores_are_the_diagonal_of_the_hat_matrix():
    a = cloud(12, 3)
    assert leverage_scores(a) == pytest.approx(np.diag(a @ np.linalg.pinv(a)))
    assert leverage_scores(np.zeros((3, 2))).tolist() == [0, 0, 0]


@given(seeds, st.integers(1, 6), st.integers(0, 4), st.integers(2, 200))
def test_exact_in_any_dimension(seed, d, spare_columns, spare_rows):
    a = cloud(d + spare_rows, d, seed)
    y, rows, coefficients = shuffled(a, d + spare_columns, seed + 1)
    found = levsort(a, y)
    assert np.array_equal(found.rows, rows)
    assert found.coefficients == pytest.approx(coefficients)
    assert found.certified


def test_exact_when_a_has_dependent_columns():
    a = cloud(40) @ [[1, 0, 1], [0, 1, 1]]
    y, rows, _ = shuffled(a)
    found = levsort(a, y)
    assert np.array_equal(found.rows, rows)
    assert a[rows] @ found.coefficients == pytest.approx(y)


@pytest.mark.parametrize("units", [[1e-9, 1, 1e9], [1e-200, 1, 1e200]])
def test_the_units_of_the_columns_do_not_matter(units):
    a = cloud(500, 3)
    y, rows, _ = shuffled(a)
    assert np.array_equal(levsort(a * units, y).rows, rows)
    assert np.array_equal(levsort(a, y * units).rows, rows)


def test_exact_on_map_coordinates_with_a_column_of_ones():
    a = np.column_stack([cloud(5000) * 100 + [5.4e6, 4.1e5], np.ones(5000)])
    y, rows, _ = shuffled(a)
    assert np.array_equal(levsort(a, y).rows, rows)


def test_a_column_that_few_rows_use_is_fitted():
    a = cloud(50_000, 3)
    a[2:, 2] = 0
    y, _, coefficients = shuffled(a)
    assert levsort(a, y).coefficients == pytest.approx(coefficients)


def test_single_precision_is_not_noise():
    a = cloud(20_000)
    y, rows, _ = shuffled(a, 3)
    assert np.array_equal(levsort(a.astype(np.float32), y.astype(np.float32)).rows, rows)


def test_exact_on_a_million_rows_although_rounding_reorders_scores():
    a = cloud(1_000_000)
    rows = np.random.default_rng(2).permutation(len(a))
    y = a[rows] @ [[1, 1], [1, 1 + 1e-6]]
    assert (np.argsort(leverage_scores(a)) != rows[np.argsort(leverage_scores(y))]).any()
    assert np.array_equal(levsort(a, y).rows, rows)


@pytest.mark.parametrize(
    "a",
    [
        polygon(3),
        polygon(12),
        polygon(3).astype(np.float32),
        np.mgrid[-2:3, -3:4].reshape(2, -1).T,
        np.vstack([cloud(20), -cloud(20)[3]]),
        np.vstack([cloud(20), cloud(20)[3]]),
        np.vstack([cloud(50_000), cloud(50_000)[3]]),
        np.vstack([cloud(20_000), -cloud(20_000)]),
    ],
)
def test_ties_are_named(a):
    y = shuffled(a)[0].astype(np.result_type(a, np.float32))
    with pytest.raises(InputError, match="distinct leverage scores"):
        levsort(a, y)


def test_the_tied_rows_are_named():
    a = np.vstack([cloud(20), cloud(20)[3]])
    with pytest.raises(InputError, match="rows 4 and 21 of A"):
        levsort(a, shuffled(a)[0])


@pytest.mark.parametrize("coefficients", [[[1, 2], [2, 4]], [[1], [3]], [[0, 0], [0, 0]]])
def test_lost_rank_is_named(coefficients):
    with pytest.raises(InputError, match=r"A has rank 2 and Y has rank [01]"):
        levsort(cloud(20), cloud(20) @ coefficients)


def test_unequal_sizes_are_named():
    with pytest.raises(InputError, match="equal sizes, but A has 20 rows and Y has 19"):
        levsort(cloud(20), cloud(19))


@pytest.mark.parametrize("m", [2, 5])
@pytest.mark.parametrize("n", [6, 1000])
@pytest.mark.parametrize("sigma", [1e-5, 1e-2, 10])
def test_noise_is_named(sigma, n, m):
    y = shuffled(cloud(n), m)[0] + sigma * cloud(n, m, seed=5)
    with pytest.raises(InputError, match="without noise"):
        levsort(cloud(n), y)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([[1, 2], [3, np.nan], [5, 6]], "row 2, column 2"),
        (np.ma.masked_equal([[1, 2], [3, 4], [5, 6]], 3), "row 2, column 1"),
        ([[1, 2], [3]], "unequal length"),
        ([["a", "b"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
        (np.empty((0, 2)), "rows and columns"),
        (np.broadcast_to(1, (10**6, 10**4)), "too large for memory"),
        (np.broadcast_to(1.0, (5001, 5001)), "both sides are past the limit"),
    ],
)
def test_unusable_tables_get_the_reason(y, cause):
    with pytest.raises(InputError, match=f"^Y .*{cause}"):
        levsort(cloud(3), y)


def test_importing_levsort_does_not_load_scipy():
    code = "import sys, tiepoint.algorithms.leverage_sort; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("seed", range(6))
def test_close_neighbours_in_map_coordinates_are_not_swapped(seed):
    rng = np.random.default_rng(seed)
    places = rng.normal(0, 1000, (950, 2))
    places = np.vstack([places, rng.normal(places[:50], 0.01)])
    a = np.column_stack([places + np.array([5.4e6, 4.1e5]), np.ones(1000)])
    y, rows, _ = shuffled(a)
    assert np.array_equal(levsort(a, y).rows, rows)
