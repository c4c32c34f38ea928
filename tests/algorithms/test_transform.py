import numpy as np
import pytest

from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit, flat_models
from tiepoint.algorithms.matrices import apply, jacobian, with_z
from tiepoint.algorithms.reading import read_linear
from tiepoint.algorithms.uncertainty import map_leverage

MAPS = {
    Model.TRANSLATION: [[1, 0, 5], [0, 1, -7], [0, 0, 1]],
    Model.RIGID: [[0.6, 0.8, 5], [0.8, -0.6, -7], [0, 0, 1]],
    Model.SIMILARITY: [[1.2, -1.6, 5], [1.6, 1.2, -7], [0, 0, 1]],
    Model.AFFINE: [[1.2, 0.3, 5], [-0.4, 0.7, -7], [0, 0, 1]],
    Model.HOMOGRAPHY: [[1.2, 0.3, 5], [-0.4, 0.7, -7], [3e-4, -2e-4, 1]],
}
POINTS = np.random.default_rng(0).uniform(0, 1000, (30, 2))


@pytest.mark.parametrize("model", MAPS)
@pytest.mark.parametrize("offset", [0, 5e6])
def test_each_model_is_recovered_far_from_the_origin_too(model, offset):
    b = apply(np.array(MAPS[model], float), POINTS) + offset
    assert apply(fit(model, POINTS + offset, b), POINTS + offset) == pytest.approx(b, abs=1e-4)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_leverages_sum_to_the_parameters_per_axis(dimensions):
    points = np.random.default_rng(0).uniform(0, 1000, (30, dimensions))
    for model, parameters in flat_models(dimensions).items():
        matrix = (
            np.array(MAPS[model], float) if dimensions == 2 else with_z(np.array(MAPS["rigid"]))
        )
        leverage = map_leverage(model, matrix, points, points)
        assert leverage.sum() == pytest.approx(parameters / dimensions)


def test_pairs_on_a_line_fix_a_similarity_but_no_affine_map():
    line = np.outer(np.arange(5.0), [1, 2])
    assert fit(Model.SIMILARITY, line, 2 * line) == pytest.approx(np.diag([2, 2, 1]))
    with pytest.raises(FitError, match="one line"):
        fit(Model.AFFINE, line, 2 * line)


def test_the_jacobian_is_the_local_linear_map():
    matrix, at = np.array(MAPS[Model.HOMOGRAPHY]), POINTS[0]
    slope = (apply(matrix, at + 1e-4 * np.eye(2)) - apply(matrix, at)).T / 1e-4
    assert jacobian(matrix, at) == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize(
    ("linear", "words"),
    [
        ([[-1, 0], [0, -1]], "turn 180°, scale 1"),
        ([[-0.65, 0], [0, 0.65]], "mirrored, turn 0°, scale 0.65"),
        ([[0, -3], [2, 0]], "turn 90° clockwise, scale 2 × 3"),
        ([[1, 1], [0, 1]], "turn 0°, scale 1, shear 45°"),
    ],
)
def test_plain_reading(linear, words):
    assert str(read_linear(np.array(linear, float))) == words
