import json
from dataclasses import replace

import numpy as np
import pytest
from image_scenes import view, waves

import tiepoint
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.fitting import fit_elastic, reweighted
from tiepoint.algorithms.elastic.transform import Field
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.formats.stored_result import result_fields, result_from

MAP = view(turn=50, scale=1.3, mirror=True)
GRID = np.mgrid[50:950:30j, 50:950:30j].reshape(2, -1).T


def bent_pairs(count=400, rms=12, noise=0.5, seed=0, matrix=MAP):
    rng, field = np.random.default_rng(seed), waves(seed, 1000, rms)
    a = rng.uniform(0, 1000, (count, 2))

    def truth(at):
        return apply(matrix, at + field(at))

    return a, truth(a) + rng.normal(0, noise, a.shape), truth


def result_of(fitted):
    return Result(
        verdict=Verdict.RELIABLE,
        reason="",
        route="hand",
        points_a=fitted.a,
        points_b=fitted.b,
        model=Model.ELASTIC,
        transform=fitted.transform,
        pairs=np.column_stack([np.arange(len(fitted.a))] * 2),
        leverages=fitted.leverages,
    )


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_fast_sums_equal_the_plain_ones(dimensions):
    rng = np.random.default_rng(0)
    points, targets = rng.random((2, 50, dimensions)) * np.arange(1, dimensions + 1)
    basis, weights = SineBasis.around(points, 60), rng.random(50)
    rows = basis.functions(points)
    gram, projection = basis.normal_equations(points, targets, weights)
    np.testing.assert_allclose(gram, rows.T * weights @ rows, atol=1e-10)
    np.testing.assert_allclose(projection, rows.T * weights @ targets, atol=1e-10)
    form = basis.cosine_values(basis.quadratic_form(gram), points)
    np.testing.assert_allclose(form, ((rows @ gram) * rows).sum(1))
    series = projection.reshape(*basis.counts, -1)
    np.testing.assert_allclose(basis.values(series, points), rows @ projection)


@pytest.mark.parametrize("noise", [0.05, 0.5, 3])
def test_the_data_set_the_stiffness_and_the_stated_error_is_true(noise):
    a, b, truth = bent_pairs(noise=noise)
    fitted = fit_elastic(a, b)
    errors = np.linalg.norm(fitted.transform(GRID) - truth(GRID), axis=1)
    assert fitted.noise == pytest.approx(noise, rel=0.2)
    assert np.median(errors) < noise
    assert 0.5 < np.median(errors / result_of(fitted).predicted_error(GRID)) < 1.5
    assert fitted.beats_flat(1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [15, 300])
def test_a_flat_scene_is_not_beaten(seed, count):
    steep = MAP @ [[1, 0, 0], [0, 1, 0], [3e-4 * (seed % 2), 0, 1]]
    assert not fit_elastic(*bent_pairs(count, 0, 1, seed, steep)[:2]).beats_flat(0.5)


def test_it_relaxes_to_the_flat_map_with_a_growing_error():
    result = result_of(fit_elastic(*bent_pairs()[:2]))
    at = np.array([[500, 500], [1100, 500], [1500, 500], [4000, 500]])
    np.testing.assert_allclose(result.transform(at[2:]), apply(result.matrix, at[2:]))
    assert (np.diff(result.predicted_error(at)) > 0).all()


def test_a_missing_or_infinite_position_spoils_no_other_error():
    result = result_of(fit_elastic(*bent_pairs()[:2]))
    with np.errstate(all="ignore"):
        errors = result.predicted_error([[np.nan, 1], [np.inf, 1], [500, 500]])
    assert np.isfinite(errors).tolist() == [False, False, True]


def test_residuals_are_those_of_a_fit_without_each_pair():
    a, b, _ = bent_pairs(60, noise=0.3)
    b[7] += [6, 0]
    fitted = fit_elastic(a, b)
    weights = np.where(np.arange(60) == 7, 1e-9, 1)
    without = fit_elastic(a, b, precisions=weights, start=fitted.transform.smoothness, search=False)
    expected = b[7] - without.transform(a[7])
    np.testing.assert_allclose(result_of(fitted).residuals[7], expected, atol=0.1)


def test_false_pairs_are_set_aside():
    a, b, truth = bent_pairs()
    b[:20] += np.random.default_rng(1).choice([-30, -12, 12, 30], (20, 2))
    fitted = fit_elastic(a, b)
    for _ in range(4):
        fitted = fitted.with_weights(*reweighted(fitted, 1e-4))
    assert np.flatnonzero(fitted.probabilities < 0.5).tolist() == list(range(20))
    assert np.median(np.abs(fitted.transform(GRID) - truth(GRID))) < 0.3


@pytest.mark.parametrize("seed", range(4))
def test_it_never_folds_and_its_inverse_is_exact(seed):
    a, b, _ = bent_pairs(12 if seed % 2 else 300, rms=120, seed=seed)
    transform = fit_elastic(a, b, noise_range=(0, 0.5)).transform
    wide = np.mgrid[-500:1500:120j, -500:1500:120j].reshape(2, -1).T
    assert np.linalg.det(transform.jacobian(wide)).max() < 0  # the map holds a mirror
    np.testing.assert_allclose(transform.inverse(transform(wide)), wide, atol=1e-3)


def test_the_jacobian_is_the_derivative_both_ways():
    forward = fit_elastic(*bent_pairs()[:2]).transform
    for transform, at in ((forward, GRID), (forward.inverse, forward(GRID))):
        slopes = [(transform(at + step) - transform(at - step)) / 0.2 for step in np.eye(2) / 10]
        np.testing.assert_allclose(transform.jacobian(at), np.dstack(slopes), atol=1e-4)


def test_missing_positions_and_any_shape_pass_through():
    transform = fit_elastic(*bent_pairs()[:2]).transform
    for each in (transform, transform.inverse):
        assert each([3, 4]).shape == (2,)
        assert each([]).shape == (0, 2)
        assert np.isnan(each([[np.nan, 1], [1, 1]])).any(1).tolist() == [True, False]


def test_coordinates_in_the_millions_give_the_same_map():
    a, b, _ = bent_pairs()
    near, far = fit_elastic(a, b), fit_elastic(a / 1000 + 5e6, b * 30 - 7e6)
    moved = (far.transform(GRID / 1000 + 5e6) + 7e6) / 30
    np.testing.assert_allclose(moved, near.transform(GRID), atol=0.01)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_stored_map_comes_back_whole(swapped):
    fitted = fit_elastic(*bent_pairs()[:2])
    basis = SineBasis.around(GRID, 50)
    detail = Field(basis, np.random.default_rng(0).normal(0, 0.2, (*basis.counts, 2)))
    result = replace(result_of(fitted), transform=fitted.with_detail(detail).transform)
    result = result.inverted() if swapped else result
    stored = result_from(json.loads(json.dumps(result_fields(result))))
    np.testing.assert_allclose(stored.transform(GRID), result.transform(GRID), atol=1e-9)
    np.testing.assert_allclose(stored.residuals, result.residuals, atol=1e-6)


def test_a_flat_map_states_the_short_waves_that_it_misses():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1000, (1500, 2))
    truth = a + 3 * np.sin(a[:, ::-1] / 25)
    b = truth + rng.normal(0, 0.2, a.shape)
    result = tiepoint.judge_pairs(a, b, np.hstack([a, b]), model="affine")
    met = np.linalg.norm(result.transform(a) - truth, axis=1)
    assert np.median(met / result.predicted_error(a)) == pytest.approx(1, abs=0.3)


def test_bent_pairs_along_one_line_have_a_stated_error():
    a = np.column_stack([np.arange(200.0) * 3, np.zeros(200)])
    b = a + 3 * np.sin(a[:, :1] / 60) + np.random.default_rng(0).normal(0, 0.1, a.shape)
    result = tiepoint.judge_pairs(a, b, np.hstack([a, b]), model="translation")
    met = np.linalg.norm(result.transform(a) - b, axis=1)
    assert np.median(met / result.predicted_error(a)) == pytest.approx(1, abs=0.3)
