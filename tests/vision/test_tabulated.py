from dataclasses import replace

import numpy as np
import pytest
from matches import bent_result

from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Field
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.tabulated import tabulated

POINTS = np.random.default_rng(0).uniform(0, 1000, (40_000, 2))
LENS = Projective(np.diag([3.0, 3, 1]))


@pytest.fixture(scope="module", params=[1, 6], ids=["gentle", "near a fold"])
def transform(request):
    basis = SineBasis(np.array([-250.0, -200]), np.array([1500.0, 1450]), (40, 30))
    detail = Field(basis, np.random.default_rng(1).normal(0, 0.01, (40, 30, 2)))
    return replace(bent_result(strength=request.param).transform, detail=detail)


@pytest.mark.parametrize("tolerance", [0.02, 1])
def test_a_table_gives_the_map_both_ways_within_its_tolerance(transform, tolerance):
    for exact, at in (transform.then(LENS), POINTS), (transform.inverse, transform(POINTS[:2000])):
        quick = tabulated(exact, tolerance)
        assert quick != exact
        misses = np.linalg.norm(quick(at) - exact(at), axis=1)
        # Going back, the error grows as much as the map squeezes.
        assert misses.max() < tolerance * max(
            1, np.linalg.norm(exact.jacobian(at[:2000]), 2, (1, 2)).max() / 3
        )


def test_a_map_stays_exact_where_a_table_would_be_too_large(transform):
    assert tabulated(transform, 1e-7) is transform


def test_missing_and_far_points_pass_through(transform):
    points = np.array([[np.nan, 3], [1e9, -1e9]])
    for exact in transform, transform.inverse:
        np.testing.assert_allclose(tabulated(exact, 0.1)(points), exact.flat(points))
