"""The back end that every route shares: model choice, leftover patterns and EM on given pairs."""

import subprocess
import sys

import numpy as np
import pytest

from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.bend import describe_bend
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.clustering_matrix import fit_clustering
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import choose_model, fit_or_choose
from tiepoint.algorithms.transform import Projective

MAPS = {
    Model.TRANSLATION: [[1, 0, 5], [0, 1, -7], [0, 0, 1]],
    Model.RIGID: [[0.6, 0.8, 5], [0.8, -0.6, -7], [0, 0, 1]],
    Model.SIMILARITY: [[1.2, -1.6, 5], [1.6, 1.2, -7], [0, 0, 1]],
    Model.AFFINE: [[1.02, 0.01, 5], [0, 0.99, -7], [0, 0, 1]],
    Model.HOMOGRAPHY: [[1.2, 0.3, 5], [-0.4, 0.7, -7], [3e-5, -2e-5, 1]],
}


def noisy_pairs(model, count, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    a = rng.uniform(0, 1000, (count, 2))
    return a, rng.normal(apply(np.array(MAPS[model], float), a), noise)


@pytest.mark.parametrize("model", MAPS)
@pytest.mark.parametrize(("count", "noise"), [(12, 0.3), (500, 0.3), (12, 0)])
def test_the_true_model_is_nearly_always_chosen(model, count, noise):
    chosen = [choose_model(*noisy_pairs(model, count, seed, noise))[0] for seed in range(30)]
    assert chosen.count(model) >= 29


def test_few_pairs_get_the_richest_model_that_they_fix():
    a, b = np.random.default_rng(0).uniform(0, 1000, (2, 3, 2))
    chosen = [choose_model(a[:count], b[:count])[0] for count in (1, 2, 3)]
    assert chosen == [Model.TRANSLATION, Model.SIMILARITY, Model.AFFINE]
    assert fit_or_choose(Model.HOMOGRAPHY, a, b)[0] == Model.AFFINE


def test_a_pair_without_weight_has_no_say():
    a, b = noisy_pairs(Model.RIGID, 20)
    b[0] += 300
    model, matrix = choose_model(a, b, np.r_[0, np.ones(19)])
    assert model == Model.RIGID
    assert matrix == pytest.approx(fit(Model.RIGID, a[1:], b[1:]))


@pytest.mark.parametrize("count", [5, 20, 400])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_noise_is_no_pattern(count, noise):
    for seed in range(10):
        a, b = noisy_pairs(Model.AFFINE, count, seed, noise)
        assert describe_bend(Projective(fit(Model.AFFINE, a, b)), a, b) is None


def test_em_tells_true_candidates_from_clutter():
    a, b = noisy_pairs(Model.HOMOGRAPHY, 400)
    b[100:] = np.random.default_rng(1).permutation(b[100:])
    rough = apply(np.array(MAPS[Model.HOMOGRAPHY]), a) + 2
    found = fit_clustering(a, b, rough, noise=3, clutter=1e-6)
    assert found.model == Model.HOMOGRAPHY
    assert found.noise == pytest.approx(0.3, rel=0.2)
    assert (found.probabilities[:100] > 0.5).all()
    assert (found.probabilities[100:] > 0.5).sum() <= 3


def test_em_refuses_a_map_that_no_candidate_is_near():
    a, b = noisy_pairs(Model.TRANSLATION, 50)
    with pytest.raises(FitError):
        fit_clustering(a, b, a + 500, noise=1, clutter=1e-6)


def test_assignment_works_in_any_dimension():
    rows = np.random.default_rng(0).normal(size=(20, 5))
    assert nearest_rows(rows, rows[[3, 3, 7]] + 0.01)[1].tolist() == [3, 3, 7]


def test_the_back_end_loads_no_scipy():
    code = "import sys, tiepoint.algorithms.clustering_matrix; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
