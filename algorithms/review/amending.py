"""An elastic map that a search found, changed by as much as a person's edits call for.

The search weighed its pairs by what the images showed, and may have followed finer waves than a
refit can. So the pairs are fitted as they were and as they are, and the difference is added to it.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.fft import dstn

from tiepoint.algorithms.arrays import Floats, Mask, lengths_of, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.bend import miss_together
from tiepoint.algorithms.clustering_matrix import irls_weights
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.fitting import may_fold
from tiepoint.algorithms.elastic.regression import FieldRegression, Posterior
from tiepoint.algorithms.elastic.transform import Elastic
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.bending import Bend, distorts, stand_out
from tiepoint.algorithms.review.doubts import CLICK_NOISE, SLACK

_FUNCTIONS = 400  # in which an edit is written
_RIM = 0.12  # of the box, on each side: the field is held too near zero there to follow a pair
_MOST_WEIGHT = 4  # of a pair placed by hand, against one of the search's
_SLOPE = 0.5  # a pull's height over its width, which strains the map by 0.3
_WIDEST_PULL = 0.1  # of the box
_YIELDS = 0.4 ** np.arange(24)  # of the longest pull, tried in turn until the map does not fold
_HARMLESS = 0.07  # strain; a found map keeps twice this much in hand against folding
_LEAST_SHARE = 1e-4
_MOST_WAVES = 256  # along an axis of a widened box


def amend(
    found: Result, a: Floats, b: Floats, by_hand: Mask, resolution: float, stiffness: float
) -> Bend:
    """The pairs (a[i], b[i]) that are not `by_hand` are among those of `found`."""
    assert found.transform
    if not isinstance(found.transform, Elastic):  # A and B were swapped: the field starts from B
        step = resolution / found.transform.flat.scale_at(found.matched_a.mean(0))
        back = amend(_inverted(found), b, a, by_hand, step, stiffness)
        return replace(back, transform=back.transform.inverse)

    start, click = _reaching(found.transform, a[by_hand]), CLICK_NOISE * resolution
    before, weights = _fit_as_found(found, start, stiffness)
    rows = nearest_rows(np.hstack([found.matched_a, found.matched_b]), np.hstack([a, b]))[1]
    misses = b - start(a)
    weights = np.where(by_hand, min(before.variance / click**2, _MOST_WEIGHT), weights[rows])
    targets = _displacements(start, a, b)
    targets[by_hand] = misses[by_hand] + before.basis.values(before.coefficients, a[by_hand])
    lengths = lengths_of(misses).clip(resolution)
    slack = max(SLACK * resolution, 3 * math.sqrt(before.variance))
    for reach in lengths.max() * _YIELDS:
        says = np.where(by_hand, np.minimum(reach / lengths, 1), 1)
        after = _regression(before.basis, a, targets, says * weights).posterior(before.smoothness)
        refitted = _plus(start, after.coefficients - before.coefficients)
        left = b[by_hand] - refitted(a[by_hand])
        pulls = _pulled(before.basis, a[by_hand], left, slack, np.sqrt(says[by_hand]))
        amended, change = _plus(refitted, pulls), after.coefficients - before.coefficients + pulls
        if _most_strain(start, before.basis, change) < _HARMLESS or not may_fold(amended):
            break
    else:
        amended = start

    # Each pair's residual is this share of its leave-one-out residual.
    spreads = after.leverage(a)
    shares = unfitted = (1 - says * weights * spreads).clip(_LEAST_SHARE)
    if found.leverages is not None:
        as_found = (1 - found.leverages[rows]) / (1 - weights * before.leverage(a)).clip(
            _LEAST_SHARE
        )
        shares = (shares * np.where(by_hand, 1, as_found)).clip(_LEAST_SHARE, 1)
    # The search's pairs answer to its own map, so a slip casts no doubt on its neighbours.
    misses[by_hand] = left
    held_out = misses / shares[:, None]
    variances = before.variance * (1 + spreads / unfitted) + by_hand * click**2
    suspects = stand_out(held_out, variances, resolution)
    suspects &= ~miss_together(a, held_out, suspects & ~by_hand)  # as at a tear
    # A pull is its own pair's doing, and owes nothing to the others.
    moved = before.basis.values(pulls, a)
    shown = np.where(by_hand, lengths_of(misses - moved), lengths_of(misses) + lengths_of(moved))
    whole = lengths_of(held_out) + ~by_hand * lengths_of(moved)
    shares = np.divide(shown, whole, out=shares, where=whole > 0).clip(_LEAST_SHARE, 1)
    slips = (held_out * (1 - shares[:, None]))[suspects & by_hand]
    is_distorted = distorts(slips, math.sqrt(before.variance), resolution)
    return Bend(amended, 1 - shares, ~suspects, is_distorted)


def _pulled(basis: SineBasis, at: Floats, misses: Floats, slack: float, says: Floats) -> Floats:
    """Gaussian bumps that meet halfway each pair that plainly disagrees, as it is meant to.

    Among many precise pairs, one would have no say in a fit, and the map would ignore a drag.
    """
    lengths = lengths_of(misses)
    if not (meant := lengths > slack).any():
        return np.zeros((*basis.counts, at.shape[1]))
    heights = ((lengths - slack) / 2)[meant].clip(max=_WIDEST_PULL * _SLOPE * basis.size.min())
    widths = np.maximum(heights / _SLOPE, (basis.size / basis.counts).max())
    functions = basis.functions(at[meant])
    bumps = functions * np.exp(-np.square(widths[:, None] * basis.frequencies) / 2)
    bumps *= (math.sqrt(8 * np.pi) * widths[:, None]) ** at.shape[1] / basis.size.prod()
    crowding = np.maximum(functions @ bumps.sum(0), 1)
    steps = misses[meant] * (says[meant] * heights / lengths[meant] / crowding)[:, None]
    return np.asarray((bumps.T @ steps).reshape(*basis.counts, -1))


def _most_strain(start: Elastic, basis: SineBasis, change: Floats) -> float:
    """A bound that spares most edits the search for a fold, which is slow in a fine field."""
    linear = start.base.jacobian(basis.origin + basis.size / 2)
    return float(lengths_of(change).ravel() @ basis.frequencies / np.linalg.norm(linear, -2))


@lru_cache(maxsize=1)
def _inverted(found: Result) -> Result:
    return found.inverted()


@lru_cache(maxsize=2)
def _fit_as_found(found: Result, start: Elastic, stiffness: float) -> tuple[Posterior, Floats]:
    """With its pairs' weights. Kept from one step of a drag to the next."""
    a, b, basis = found.matched_a, found.matched_b, start.basis
    share = min(1, math.sqrt(_FUNCTIONS / math.prod(basis.counts)))
    coarse = replace(basis, counts=tuple(math.ceil(share * count) for count in basis.counts))
    smoothness = replace(start.smoothness, resolution=stiffness * start.smoothness.resolution)
    squares = squared_lengths(found.residuals)
    weights = irls_weights(squares, float(np.median(squares)) + 1e-200, a.shape[1])
    regression = _regression(coarse, a, _displacements(start, a, b), weights)
    return regression.posterior(smoothness), weights


def _displacements(transform: Elastic, a: Floats, b: Floats) -> Floats:
    """What is left to the field, by the flat map and any detail."""
    return b - transform(a) + transform.basis.values(transform.coefficients, a)


def _regression(basis: SineBasis, a: Floats, targets: Floats, weights: Floats) -> FieldRegression:
    least = 1e-9 * float(np.abs(targets).max()) + 1e-100
    return FieldRegression(basis, a, targets, weights, len(a) - a.shape[1] - 1, (least, math.inf))


def _plus(transform: Elastic, longest_waves: Floats) -> Elastic:
    coefficients = transform.coefficients.copy()
    coefficients[tuple(map(slice, longest_waves.shape))] += longest_waves
    return replace(transform, coefficients=coefficients)


def _reaching(transform: Elastic, points: Floats) -> Elastic:
    """The same map, on a wider box if its field could not bend at these points."""
    basis = transform.basis
    shares = (points - basis.origin) / basis.size
    low = np.minimum(0, shares.min(0, initial=1) - _RIM)
    high = np.maximum(1, shares.max(0, initial=0) + _RIM)
    if (high - low == 1).all():
        return transform
    # The field ends in a kink at the old rim, which takes more waves than the rest of it.
    counts = np.minimum(np.ceil(2 * (high - low) * basis.counts), _MOST_WAVES).astype(int)
    origin, size = basis.origin + basis.size * low, basis.size * (high - low)
    grid = origin + size * (np.indices(counts).reshape(len(counts), -1).T + 1) / (counts + 1)
    field = basis.values(transform.coefficients, grid).reshape(*counts, -1)
    coefficients = dstn(field, 1, axes=range(len(counts))) / np.prod(counts + 1)
    wider = SineBasis(origin, size, tuple(counts.tolist()))
    return replace(transform, basis=wider, coefficients=coefficients)
