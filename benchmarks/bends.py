"""Elastic maps of any fineness, for timing what uses them."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Elastic, Field, Smoothness
from tiepoint.algorithms.transform import Projective

FITTED = 25  # waves along each axis that pairs give; any more are the detail that pixels add


def tissue_like(matrix, side, counts):
    """A field as rough as tissue's, of about 1% of the side, on top of a flat map of a square."""
    basis = SineBasis(np.full(2, -0.3 * side), np.full(2, 1.6 * side), counts)
    smoothness = Smoothness(side / 8, side / 4, 1.5)
    amplitudes = (1 + (smoothness.length * basis.frequencies) ** 2 / 3) ** -1.25
    amplitudes *= 0.015 * side / np.linalg.norm(amplitudes)
    coefficients = amplitudes[:, None] * np.random.default_rng(0).normal(size=(len(amplitudes), 2))
    coefficients = coefficients.reshape(*counts, 2)
    fitted = replace(basis, counts=(FITTED, FITTED)), coefficients[:FITTED, :FITTED].copy()
    coefficients[:FITTED, :FITTED] = 0
    detail = Field(basis, coefficients) if coefficients.any() else None
    return Elastic(Projective(matrix), *fitted, smoothness, detail)
