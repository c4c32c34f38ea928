"""Elastic maps of any fineness, for timing what uses them."""

import numpy as np

from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Elastic, Smoothness
from tiepoint.algorithms.transform import Projective


def tissue_like(matrix, side, counts):
    """A field as rough as tissue's, of about 1% of the side, on top of a flat map of a square."""
    basis = SineBasis(np.full(2, -0.3 * side), np.full(2, 1.6 * side), counts)
    smoothness = Smoothness(side / 8, side / 4, 1.5)
    amplitudes = (1 + (smoothness.length * basis.frequencies) ** 2 / 3) ** -1.25
    amplitudes *= 0.015 * side / np.linalg.norm(amplitudes)
    coefficients = amplitudes[:, None] * np.random.default_rng(0).normal(size=(len(amplitudes), 2))
    return Elastic(Projective(matrix), basis, coefficients.reshape(*counts, 2), smoothness)
