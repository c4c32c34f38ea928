"""RANSAC, least median of squares and the a-contrario tests that every verifier shares."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.false_alarms import (
    aperture_evidence,
    binomial_evidence,
    likelihood_evidence,
)
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.robust import least_median_residuals, sample_consensus, truncated_squares

MAPS = {
    Model.AFFINE: np.array([[1.2, 0.3, 5], [-0.4, 0.9, -7], [0, 0, 1]]),
    Model.HOMOGRAPHY: np.array([[1.2, 0.3, 5], [-0.4, 0.9, -7], [4e-4, -1e-4, 1]]),
}


def line_design(x):
    return np.column_stack([x, np.ones(len(x))])[:, None]


@pytest.mark.parametrize("count", [12, 1000])
@pytest.mark.parametrize("model", MAPS)
def test_least_median_tells_a_third_of_outliers_from_the_rest(model, count):
    rng = np.random.default_rng(count)
    a = rng.uniform(0, 1000, (count, 2))
    b = rng.normal(apply(MAPS[model], a), 0.1)
    outliers = rng.permutation(count) < count // 3
    b[outliers] += rng.choice([-1, 1], (count // 3, 2)) * rng.uniform(30, 300, (count // 3, 2))
    squares = least_median_residuals(model, a + 5e6, b, 200)
    np.testing.assert_array_equal(squares > 5**2, outliers)


@pytest.mark.parametrize("model", MAPS)
@pytest.mark.parametrize("step", [[0, 0], [1, 0], [1, 2]])
def test_least_median_survives_pairs_on_one_line_or_at_one_point(model, step):
    a = np.outer(np.arange(8.0), step)
    assert least_median_residuals(model, a, 2 * a + 3, 50).max() < 1e-6


def test_msac_finds_a_minority_although_some_samples_are_degenerate():
    rng = np.random.default_rng(0)
    x = 1024.0 * rng.integers(1, 9, 100)
    y = np.where(np.arange(100) < 30, 0.5 * x + 7, rng.uniform(0, 5000, 100))
    found = sample_consensus(line_design(x), y[:, None], truncated_squares(1), 200, np.arange(100))
    assert found == pytest.approx([0.5, 7], abs=1e-3)


def test_samples_come_only_from_the_rows_given():
    x = np.arange(20.0)
    y = np.where(x < 5, -x, x)[:, None]
    found = sample_consensus(line_design(x), y, truncated_squares(1), 20, np.arange(5))
    assert found == pytest.approx([-1, 0], abs=1e-6)


@pytest.mark.parametrize("chance", [1e-4, 0.05, 0.6])
@pytest.mark.parametrize("trials", [1, 12, 60])
def test_binomial_evidence_never_overstates_and_is_tight_in_the_tail(trials, chance):
    for inliers in range(trials + 1):
        exact = -binom.logsf(inliers - 1, trials, chance) / math.log(10)
        found = binomial_evidence(trials, inliers, chance, 2) + 2
        assert found <= exact + 1e-9
        assert exact < 2 or found > exact - 0.05


def test_of_several_thresholds_the_best_counts():
    each = [binomial_evidence(50, *one, 1) for one in ((5, 0.001), (20, 0.01), (30, 0.5))]
    assert binomial_evidence(50, [5, 20, 30], [0.001, 0.01, 0.5], 1) == pytest.approx(max(each))


def test_a_certainty_is_no_evidence_and_an_impossibility_is_finite():
    assert binomial_evidence(9, 5, 1.0, 0) == pytest.approx(0)
    assert 50 < binomial_evidence(9, 5, 0.0, 0) < math.inf


def test_likelihood_evidence_keeps_to_markovs_bound():
    odds = np.random.default_rng(0).exponential(size=(20_000, 10))
    assert np.mean(likelihood_evidence(odds, 0.5).sum(1) > 1) < 0.1


@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 2])
def test_the_aperture_test_passes_peaks_but_not_ridges(angle):
    def evidence(length):
        def odds_at(offsets):
            z = offsets @ [1, 1j] * np.exp(-1j * angle)
            odds = np.tile(np.exp(-((z.real / length) ** 2) - z.imag**2)[:, None], 20)
            return odds, np.ones_like(odds)

        return aperture_evidence(odds_at, 4, 0.8)

    assert evidence(1) > 10
    assert evidence(100) < 1
