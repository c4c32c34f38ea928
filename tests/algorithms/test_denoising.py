import contextlib

import numpy as np
import pytest

from tiepoint import InputError
from tiepoint.algorithms import denoise, sqrt_lasso, svt
from tiepoint.resources.simulations import affine_tracks


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def low_rank(rng, n, m, rank=2):
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, m))


def with_spectrum(rng, n, m, law):
    u, _, vt = np.linalg.svd(rng.normal(size=(n, m)), full_matrices=False)
    return u * law(np.arange(1.0, min(n, m) + 1)) @ vt


def error(estimate, truth):
    return np.mean((estimate - truth) ** 2)


def unit(sigma, n, m, rank=2):
    return sigma**2 * rank * (1 / n + 1 / m)


@pytest.mark.parametrize("repeats", [False, True], ids=["permutation", "clustering"])
@pytest.mark.parametrize("n", [128, 256, 512])
def test_thresholding_attains_its_rate(rng, n, repeats):
    truth = low_rank(rng, n, n)[rng.choice(n, n, replace=repeats)]
    assert error(svt(rng.normal(truth, 0.7), 0.7), truth) <= 1.3 * unit(0.7, n, n)


def test_thresholding_keeps_the_values_above_the_papers_threshold():
    threshold = 1.1 * 2 * (5 + 3)
    y = np.eye(25, 9) * threshold * np.array([3, 1.001, 0.999, *[0.1] * 6])
    assert np.diag(svt(y, 2)) == pytest.approx([*np.diag(y)[:2], *[0] * 7])


@pytest.mark.parametrize(("n", "m"), [(80, 80), (128, 128), (512, 512), (400, 60)])
def test_square_root_lasso_attains_its_rate(rng, n, m):
    truth = low_rank(rng, n, m)
    assert error(sqrt_lasso(rng.normal(truth, 0.7)), truth) <= 16 * unit(0.7, n, m)


def test_square_root_lasso_meets_the_optimality_conditions(rng):
    y = rng.normal(low_rank(rng, 90, 70, 3), 0.5)
    found = sqrt_lasso(y)
    gradient = (y - found) / np.linalg.norm(y - found) / (2.1 * (90**-0.5 + 70**-0.5))
    assert np.linalg.norm(gradient, 2) == pytest.approx(1)
    assert np.sum(gradient * found) == pytest.approx(np.linalg.norm(found, "nuc"))


def test_square_root_lasso_leaves_an_exact_table_alone(rng):
    y = low_rank(rng, 100, 100)
    assert sqrt_lasso(y) == pytest.approx(y)


@pytest.mark.parametrize("m", [3, 4])
def test_square_root_lasso_refuses_rather_than_return_zeros(rng, m):
    with pytest.raises(InputError, match="into zeros"):
        sqrt_lasso(low_rank(rng, 5000, m))


@pytest.mark.parametrize("denoiser", [sqrt_lasso, denoise, lambda y: svt(y, 1)])
@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.arange(200.0).reshape(100, 2), "100×2, and a denoiser needs at least 3"),
        (np.full((50, 50), 7), "constant"),
        (np.where(np.eye(50), np.nan, 1), "missing"),
        (np.broadcast_to(1.0, (10**5, 10**5)), "too large"),
    ],
)
def test_tables_that_cannot_be_served_get_the_reason(denoiser, y, cause):
    with pytest.raises(InputError, match=cause):
        denoiser(y)


@pytest.mark.parametrize("sigma", [-1, np.nan, np.inf])
def test_an_impossible_sigma_is_refused(rng, sigma):
    with pytest.raises(InputError, match="sigma"):
        svt(low_rank(rng, 9, 9), sigma)


@pytest.mark.parametrize(("frames", "left"), [(2, 0.23), (3, 0.19), (5, 0.145), (8, 0.12)])
def test_tracks_give_their_own_noise_level(rng, frames, left):
    truth = affine_tracks(200, frames)
    found = denoise(rng.normal(truth, 0.3))
    assert found.rank == 2
    assert found.sigma == pytest.approx(0.3, rel=0.1)
    assert error(found.table, truth) ** 0.5 <= left
    assert np.count_nonzero(found.singular_values >= found.threshold) == 2


@pytest.mark.parametrize(("n", "m", "rank"), [(256, 256, 2), (300, 40, 28), (15, 200, 3)])
def test_rank_and_noise_level_are_found_in_any_shape(rng, n, m, rank):
    truth = low_rank(rng, n, m, rank)
    found = denoise(rng.normal(truth, 0.1))
    assert found.rank == rank
    assert found.sigma == pytest.approx(0.1, rel=0.05)
    assert error(found.table, truth) <= 1.3 * unit(0.1, n, m, rank)


def test_noise_may_differ_between_points_and_between_frames(rng):
    truth = affine_tracks(300, 10)
    y = rng.normal(truth, rng.lognormal(-2, 0.6, (300, 1)) * rng.uniform(1, 3, 20))
    assert error(denoise(y).table, truth) < 0.2 * error(y, truth)


def test_a_constant_column_is_kept_and_hides_nothing(rng):
    y = np.column_stack([rng.normal(affine_tracks(100, 4), 0.3), np.full(100, 0.1)])
    found = denoise(y)
    assert found.rank == 2
    assert np.array_equal(found.table[:, -1], y[:, -1])


def test_an_exact_table_is_left_alone(rng):
    y = affine_tracks(50, 4)
    found = denoise(y)
    assert (found.sigma, found.rank) == (0, 2)
    assert np.array_equal(found.table, y)


def test_a_repeated_column_is_named(rng):
    y = rng.normal(affine_tracks(100, 4), 0.3)
    with pytest.raises(InputError, match="exact copies"):
        denoise(np.hstack([y, y[:, :1]]))


def test_independent_columns_are_refused(rng):
    with pytest.raises(InputError, match="cannot be told apart"):
        denoise(rng.normal(size=(200, 6)) * [1000, 1, 1, 1, 1, 1])


SIGNALS = {
    "independent": lambda rng, n, m: rng.normal(5, 10, (n, m)),
    "correlated": lambda rng, n, m: low_rank(rng, n, m, m),
    "nearly full rank": lambda rng, n, m: low_rank(rng, n, m, min(n, m) - 2),
    "mixed units": lambda rng, n, m: rng.normal(size=(n, m)) * rng.lognormal(0, 2, m),
    "random walks": lambda rng, n, m: rng.normal(size=(n, m)).cumsum(axis=1),
    "power law": lambda rng, n, m: with_spectrum(rng, n, m, lambda i: 100 / i),
    "exponential": lambda rng, n, m: with_spectrum(rng, n, m, lambda i: 100 * 0.6**i),
    "strong and weak": lambda rng, n, m: 1000 * low_rank(rng, n, m, 1) + low_rank(rng, n, m, 2),
}


@pytest.mark.parametrize("signal", SIGNALS)
def test_never_worse_than_leaving_the_table_alone(rng, signal):
    for n, m in [(40, 8), (500, 10), (20, 16), (15, 60), (300, 40), (80, 80)]:
        for sigma in (0.001, 0.1, 1):
            truth = SIGNALS[signal](rng, n, m)
            y = result = rng.normal(truth, sigma)
            with contextlib.suppress(InputError):
                result = denoise(y).table
            assert error(result, truth) <= error(y, truth), (n, m, sigma)
