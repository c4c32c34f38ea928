"""Denoising with no σ given: find where a table's spectrum becomes that of noise, and cut there.

Cutting signal does more harm than keeping noise. So a cut needs both a step down in the spectrum
and, after it, the shape that noise has; without that proof the table is refused.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.denoising import (
    Denoised,
    as_wide_table,
    bulk_levels,
    noise_threshold,
)
from tiepoint.algorithms.tables import EPSILON, numerical_rank

_STEP_TO_TWO_VALUES = 100  # a bulk of b values, being better evidence, needs the (b−1)th root
_SMALL_BULK = 1000  # cells; a smooth spectrum can pass for noise in fewer, so the step must grow
_CLIFF = 10  # no smooth spectrum has such a step, so the noise below it may be uneven
_CHANCE_STRAY = 1.5  # times √(log b / b); pure noise strays from its law by about 0.6 of that
_UNEVENNESS = 0.08  # a bulk within this share of the law's values is still mostly noise
_OWN_COMPONENT = 0.99  # a column with this leverage is a component to itself: nothing shared
_MAX_NOISE_SHARE = 0.5  # of a column's deviation; with more, it may be a quantity of its own
_MIN_LEVELLED_CELLS = 500
_LEVELLING_ROUNDS = 5
_QUADRATURE_STEPS = 2048


def denoise(y: ArrayLike) -> Denoised:
    """Remove the noise from a table of low rank, and find its level. Columns may have offsets.

    Raises InputError where signal and noise cannot be told apart.
    """
    table = as_wide_table(y)
    varying = np.ptp(table, axis=0) > 0
    columns = table[:, varying]
    means = columns.mean(axis=0)
    u, singular, vt = np.linalg.svd(columns - means, full_matrices=False)
    shape = len(table) - 1, len(means)  # centring uses up one row
    u, singular, vt = u[:, : min(shape)], singular[: min(shape)], vt[: min(shape)]
    exact_rank = numerical_rank(singular, shape)
    if 2 * exact_rank <= len(singular):
        return Denoised(table.copy(), 0.0, exact_rank, singular, 0.0)
    if exact_rank < len(singular):
        raise InputError(
            "Some rows or columns of Y are exact copies or combinations of others, which hides "
            "its noise level. Remove them, or give the noise level."
        )
    rank = _signal_rank(_Spectrum(singular / singular[0], shape), u, vt)
    sigma = float(bulk_levels(singular, shape)[rank])
    denoised = table.copy()
    offsets = _denoised_means(means, vt[:rank], sigma / np.sqrt(len(table)))
    denoised[:, varying] = u[:, :rank] * singular[:rank] @ vt[:rank] + offsets
    threshold = max(noise_threshold(sigma, shape), float(np.nextafter(singular[rank], np.inf)))
    return Denoised(denoised, sigma, rank, singular, threshold)


@dataclass(frozen=True, eq=False)
class _Spectrum:
    """Singular values, and the tests of their bulk: all those after a given rank."""

    values: Floats
    shape: tuple[int, int]

    def steps_down(self, rank: int) -> bool:
        long, short = self._bulk_shape(rank)
        step = max(_STEP_TO_TWO_VALUES ** (1 / (short - 1)), 1 + _SMALL_BULK / (long * short))
        threshold = noise_threshold(self._levels[rank], self.shape)
        return bool(self.values[rank - 1] >= max(step * self.values[rank], threshold))

    def is_cliff(self, rank: int) -> bool:
        return bool(self.values[rank - 1] >= _CLIFF * self.values[rank])

    def ends_in_even_noise(self, rank: int) -> bool:
        short = self._bulk_shape(rank)[1]
        return bool(self._stray(rank) <= _CHANCE_STRAY * np.sqrt(np.log(short) / short))

    def ends_in_uneven_noise(self, rank: int) -> bool:
        return bool(self._stray(rank) <= _UNEVENNESS * np.sqrt(self._bulk_shape(rank)[0]))

    def _stray(self, rank: int) -> float:
        """The RMS distance of the bulk from the law of noise, in units of the noise level."""
        law = _noise_law(*self._bulk_shape(rank))
        return float(np.sqrt(np.mean(np.square(self.values[rank:] / self._levels[rank] - law))))

    def _bulk_shape(self, rank: int) -> tuple[int, int]:
        return max(self.shape) - rank, min(self.shape) - rank

    @cached_property
    def _levels(self) -> Floats:
        return bulk_levels(self.values, self.shape)


def _signal_rank(spectrum: _Spectrum, u: Floats, vt: Floats) -> int:
    """The lowest rank that stands clear of even noise or, failing that, far above uneven noise."""
    ranks = [
        rank
        for rank in range(1, len(vt) - 1)
        if spectrum.steps_down(rank) and _is_shared_by_columns(vt[:rank])
    ]
    for rank in ranks:
        if spectrum.ends_in_even_noise(rank):
            return rank
    for rank in filter(spectrum.is_cliff, ranks):
        if spectrum.ends_in_uneven_noise(rank) or _is_levelled_noise(spectrum, u, vt, rank):
            return rank
    raise InputError(
        "Signal and noise cannot be told apart in Y: its singular values do not step down to a "
        "floor of noise. Add more rows or columns of the same kind, or give the noise level."
    )


def _is_shared_by_columns(components: Floats) -> bool:
    """False if the components are only the columns with the largest units, or with an outlier."""
    own = np.square(components).sum(axis=0) > _OWN_COMPONENT
    return int(np.count_nonzero(own)) < len(components)


def _is_levelled_noise(spectrum: _Spectrum, u: Floats, vt: Floats, rank: int) -> bool:
    """Test what a cut would remove with each row and column in units of its own noise.

    Faint points are noisier than bright ones, and some frames than others.
    """
    count = len(vt) - rank
    if count * (count + 1) / 2 < 2 * len(vt) or np.prod(spectrum.shape) < _MIN_LEVELLED_CELLS:
        return False  # so little evidence that the scales could flatten signal too
    removed = u[:, rank:] * spectrum.values[rank:] @ vt[rank:]
    deviations = np.linalg.norm(spectrum.values[:, None] * vt, axis=0)
    if (np.linalg.norm(removed, axis=0) > _MAX_NOISE_SHARE * deviations).any():
        return False
    for axis in (0, 1) * _LEVELLING_ROUNDS:
        removed /= np.linalg.norm(removed, axis=axis, keepdims=True) + EPSILON
    bulk = np.linalg.svdvals(removed)[:count]
    rows, columns = spectrum.shape
    return _Spectrum(bulk, (rows - rank, columns - rank)).ends_in_uneven_noise(0)


def _denoised_means(means: Floats, components: Floats, deviation: float) -> Floats:
    """James–Stein shrinkage of what the components miss: it keeps offsets, not noise."""
    rest = means - means @ components.T @ components
    noise = np.sqrt(len(means) - len(components) - 2) * deviation
    shrinkage = (noise / max(np.hypot.reduce(rest), noise, EPSILON * deviation)) ** 2
    shrunk: Floats = means - shrinkage * rest
    return shrunk


def _noise_law(long: int, short: int) -> Floats:
    """The singular values of a long×short table of unit noise, by the Marchenko–Pastur law."""
    angles = (np.arange(_QUADRATURE_STEPS) + 0.5) * np.pi / _QUADRATURE_STEPS
    squares = long + short + 2 * np.sqrt(long * short) * np.cos(angles)
    mass = np.cumsum(np.sin(angles) ** 2 / squares)
    values: Floats = np.interp((np.arange(short) + 0.5) / short, mass / mass[-1], np.sqrt(squares))
    return values
