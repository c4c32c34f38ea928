from itertools import permutations, product

import numpy as np
import pytest

from tiepoint import InputError
from tiepoint.algorithms import clustering_mle, permutation_mle
from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.estimators.alternation import clear_rows
from tiepoint.resources.simulations import shuffled_model

ESTIMATORS = [permutation_mle, clustering_mle]


def cost(a, y, found):
    return np.sum((y - a[found.rows] @ found.coefficients) ** 2)


def least_cost(a, y, choices):
    chosen = a[np.array(list(choices))]
    return np.sum((y - chosen @ np.linalg.pinv(chosen) @ y) ** 2, axis=(1, 2)).min()


@pytest.mark.parametrize(("d", "m"), [(1, 1), (1, 3), (2, 1), (2, 2), (3, 9)])
@pytest.mark.parametrize("n", [2, 4, 7])
def test_permutation_agrees_with_brute_force(n, d, m):
    a, y, *_ = shuffled_model(n, d, m, sigma=1)
    found = permutation_mle(a, y)
    assert sorted(found.rows) == list(range(n))
    assert cost(a, y, found) == pytest.approx(least_cost(a, y, permutations(range(n))), abs=1e-12)
    assert found.certified


@pytest.mark.parametrize(("n", "drawn", "d"), [(5, 5, 2), (3, 7, 2), (7, 4, 1), (6, 2, 3)])
def test_clustering_agrees_with_brute_force(n, drawn, d):
    a, y, *_ = shuffled_model(n, d, 2, sigma=1, drawn=drawn)
    found = clustering_mle(a, y)
    least = least_cost(a, y, product(range(n), repeat=drawn))
    assert cost(a, y, found) == pytest.approx(least, abs=1e-12)
    assert found.certified


@pytest.mark.parametrize("slope", [2, -2])
def test_one_column_is_sorted_with_either_sign(slope):
    rng = np.random.default_rng(0)
    a = rng.exponential(size=5000)
    y = rng.normal(slope * rng.permutation(a), 0.1)
    found = permutation_mle(a, y)
    assert found.certified
    assert found.coefficients[0, 0] == pytest.approx(slope, rel=0.01)
    assert (np.diff(slope * a[found.rows][np.argsort(y)]) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "d", "m", "sigma"),
    [(40, 2, 2, 0.02), (100, 3, 3, 0.05), (100, 5, 20, 0.5), (200, 30, 40, 0.1), (50, 3, 2, 0.01)],
)
def test_permutation_fits_at_least_as_well_as_the_truth(n, d, m, sigma, seed):
    a, y, rows, _ = shuffled_model(n, d, m, sigma, seed)
    found = permutation_mle(a, y)
    assert sorted(found.rows) == list(range(n))
    assert cost(a, y, found) <= least_cost(a, y, [rows]) * (1 + 1e-9)
    assert not found.certified


def test_permutation_on_a_long_table():
    a, y, rows, _ = shuffled_model(10_000, 2, 2, sigma=0.001)
    found = permutation_mle(a, y)
    assert np.array_equal(np.sort(found.rows), np.arange(len(a)))
    assert cost(a, y, found) <= least_cost(a, y, [rows])


@pytest.mark.parametrize(("n", "m"), [(16, 2), (128, 2), (16, 64), (128, 16), (128, 64)])
@pytest.mark.parametrize("sigma", [0.1, 1])
def test_permutation_error_is_of_the_stated_order(n, m, sigma):
    a, y, _, truth = shuffled_model(n, 2, m, sigma)
    found = permutation_mle(a, y)
    error = np.mean((a[found.rows] @ found.coefficients - truth) ** 2)
    assert error <= 1.5 * sigma**2 * (2 / n + min(np.log(n), m) / m)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "drawn", "d", "m"),
    [(50, 70, 1, 1), (30, 40, 2, 1), (100, 60, 2, 2), (60, 90, 3, 5), (60, 100, 5, 5)],
)
def test_clustering_recovers_repeated_and_unused_rows(n, drawn, d, m, seed):
    a, y, rows, _ = shuffled_model(n, d, m, sigma=1e-7, seed=seed, drawn=drawn)
    assert np.array_equal(clustering_mle(a, y).rows, rows)


def test_clustering_finds_a_small_part_of_a_plane():
    rng = np.random.default_rng(0)
    a = np.column_stack([rng.uniform(0, 1000, (1500, 2)), np.ones(1500)])
    rows = rng.permutation(np.flatnonzero((a[:, 0] < 300) & (a[:, 1] > 600)))
    y = rng.normal(a[rows] @ [[0.8, 0.5], [0.6, -0.9], [40, 70]], 0.05)
    assert np.mean(clustering_mle(a, y).rows == rows) > 0.99


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_column_of_ones_gives_a_shift_whatever_the_units(estimator):
    a, y, rows, _ = shuffled_model(80, 3, 3, sigma=0.001)
    a = np.column_stack([a * [1e-8, 1, 1e8], np.ones(80)])
    found = estimator(a, y + 5e6)
    assert np.array_equal(found.rows, rows)
    assert found.coefficients[-1] == pytest.approx([5e6] * 3, abs=0.01)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_exact_fit_is_certified_even_with_tied_scores(estimator):
    a = shuffled_model(40, 2, 2, sigma=0).a
    a = np.vstack([a, -a[:5]])
    found = estimator(a, a[::-1] @ [[1, 2], [0, 1]])
    assert found.rows.tolist() == list(range(45))[::-1]
    assert found.certified


@pytest.mark.parametrize("d", [2, 6])
def test_rows_are_clear_for_a_true_fit_and_not_for_unrelated_tables(d):
    a, y, *_ = shuffled_model(100, d, d, sigma=0.002)
    unrelated = shuffled_model(100, d, d, sigma=0, seed=1).y
    shares = []
    for table in (y, unrelated):
        found = permutation_mle(a, table)
        shares.append(clear_rows(a, table, found.rows, found.coefficients).mean())
    assert shares[0] > 0.95
    assert shares[1] < 0.3


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_constant_and_oversized_tables_get_the_reason(estimator):
    a, y, *_ = shuffled_model(150, 101, 2, sigma=0)
    with pytest.raises(InputError, match="A is constant"):
        estimator(np.ones_like(y), y)
    with pytest.raises(InputError, match="Y is constant"):
        estimator(y, np.ones_like(y))
    with pytest.raises(InputError, match="too large"):
        estimator(a, y)


def test_permutation_needs_equal_sizes():
    with pytest.raises(InputError, match="A has 20 rows and Y has 30"):
        permutation_mle(*shuffled_model(20, 2, 2, sigma=0, drawn=30)[:2])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_search_can_be_cancelled(estimator):
    def cancel(stage):
        raise Cancelled

    with pytest.raises(Cancelled):
        estimator(*shuffled_model(50, 2, 2, sigma=0.1)[:2], progress=cancel)
