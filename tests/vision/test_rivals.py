"""Which of several verified maps contend for the answer."""

import numpy as np
import pytest

from tiepoint.algorithms.matrices import affine, apply
from tiepoint.vision.hypothesis import Hypothesis, Witnesses
from tiepoint.vision.rivals import contenders

PATCHES = np.indices((10, 10)).reshape(2, -1).T * 50.0


def explaining(rows, across, shift, may_be_symmetry=False):
    matrix = affine(np.diag([across, 1.0]), np.array([shift, 0.0]))
    pairs, scores = np.hstack([PATCHES, apply(matrix, PATCHES)]), np.zeros(len(PATCHES))
    scores[rows] = 0.85
    return Hypothesis(
        "features",
        matrix,
        pairs[rows],
        evidence=scores.sum(),
        is_verified=True,
        may_be_symmetry=may_be_symmetry,
        witnesses=Witnesses(pairs, scores, np.eye(2), 15),
    )


@pytest.mark.parametrize(("across", "count"), [(-1, 2), (1, 1)])
def test_a_weak_mirror_is_a_rival_to_another_mirror_but_not_to_a_plain_map(across, count):
    leader = explaining(np.s_[:37], across, 450)
    weak = explaining(np.s_[70:], -1, 570, may_be_symmetry=True)
    found = contenders([weak, leader])
    assert (found[0], len(found)) == (leader, count)
