"""Spots that a deformation has moved: two images, or an image and a table."""

import numpy as np
import pytest
from image_scenes import SIZE, dots, view

import tiepoint
from tiepoint.algorithms.matrices import apply

CELLS = np.random.default_rng(0).uniform(0, SIZE, (350, 2))
PROBES = np.random.default_rng(1).uniform(0.25, 0.75, (200, 2)) * SIZE


def moved(points):
    return apply(view(turn=25), points + 7 * np.sin(points[:, ::-1] / 70))


def imaged(points, seed):
    return dots(points, np.full(len(points), 2000), 1.5, seed)


def errors(result, unit=1):
    assert result.verdict == "reliable", result.reason
    return np.linalg.norm(result.transform(PROBES) / unit - moved(PROBES), axis=1)


def test_two_images_of_moved_cells_get_an_elastic_map():
    result = tiepoint.match_images(imaged(CELLS, 0), imaged(moved(CELLS), 1))
    assert (result.route, result.model) == ("spots", "elastic")
    assert np.quantile(errors(result), 0.95) < 0.25


def test_a_forced_flat_model_states_what_it_misses():
    result = tiepoint.match_images(imaged(CELLS, 0), imaged(moved(CELLS), 1), model="affine")
    assert result.model == "affine"
    assert np.median(errors(result) / result.predicted_error(PROBES)) == pytest.approx(1, abs=0.1)


def test_an_image_bends_onto_a_table_in_another_unit():
    result = tiepoint.match(imaged(CELLS, 0), moved(CELLS) / 1000)
    assert result.model == "elastic"
    assert np.quantile(errors(result, 1e-3), 0.95) < 0.25
