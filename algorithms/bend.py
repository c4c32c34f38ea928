"""Smooth deformation, such as lens distortion, as a polynomial of the degree that pairs support."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, lengths_of, squared_lengths
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import advantage, rounding_error
from tiepoint.algorithms.transform import Projective, Transform

# Of the polynomials of degree 1 and up, in the plane and in space.
_TERMS = {2: (3, 6, 10, 15, 21), 3: (4, 10, 20, 35)}
_PAIRS_PER_TERM = 2.5  # with fewer, a polynomial follows the noise
_RIDGE = 1e-11  # keeps terms that the points cannot tell apart, as on a line, from blowing up
_WORTH_SAYING = 0.2  # share of the squared residuals that a pattern must hold
_CORRELATED = 3.0  # standard deviations
_SHARED_PIXELS = 0.4  # the correlation that overlapping patches alone hardly reach
_STANDS_OUT, _MUCH_OF_THE_BEND = 10, 0.15  # a torn pair's miss, over the typical one and the bend
_STRAYS, _BESIDE = 3, 6  # pairs
_ALIKE = 0.6  # share of a pair's miss, by which its neighbour's may differ
_MOSTLY_RADIAL = 0.85
_SAMPLE = 5000  # pairs that show any pattern worth saying


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A least-squares fit on the leading rows of `monomials`."""

    coefficients: Floats
    """terms×d"""
    whitener: Floats
    """Makes the fitted rows orthonormal: lower triangular, for these terms and those tried."""

    @property
    def terms(self) -> int:
        return len(self.coefficients)

    @property
    def is_curved(self) -> bool:
        return self.terms > len(self.linear) + 1

    @property
    def linear(self) -> Floats:
        """The Jacobian at the centre, transposed."""
        return self.coefficients[1 : 1 + self.coefficients.shape[1]]

    def at(self, basis: Floats) -> Floats:
        return basis[: self.terms].T @ self.coefficients

    def leverage(self, basis: Floats) -> Floats:
        return self._leverage(basis, 0, self.terms)

    def leverage_of_next_degree(self, basis: Floats) -> Floats:
        """What one more degree would add; roughly, if there were too few pairs to try it."""
        sizes = _TERMS[self.coefficients.shape[1]]
        if self.terms == sizes[-1]:
            return np.zeros(basis.shape[1])
        if self.terms == len(self.whitener):
            return self.leverage(basis) ** 2
        return self._leverage(basis, self.terms, sizes[sizes.index(self.terms) + 1])

    def _leverage(self, basis: Floats, first: int, last: int) -> Floats:
        white = self.whitener[first:last, :last] @ basis[:last]
        return np.asarray(np.einsum("ij,ij->j", white, white))


def monomials(offsets: Floats, terms: int) -> Floats:
    """Rows 1, x, y, x², xy, y², … (terms×n) for offsets (n×d) from any nearby centre."""
    dimensions = offsets.shape[1]
    basis = np.empty((terms, len(offsets)))
    basis[0] = 1
    basis[1 : 1 + dimensions] = offsets.T
    # For each axis, where the last degree's terms that hold no earlier axis begin.
    firsts, done = list(range(1, 1 + dimensions)), 1 + dimensions
    while done < terms:
        end = done
        for axis, first in enumerate(firsts):
            firsts[axis], done = done, done + end - first
            np.multiply(basis[first:end], basis[1 + axis], out=basis[firsts[axis] : done])
    return basis


def most_terms(pairs: float, dimensions: int) -> int:
    """The size of the richest polynomial that so many pairs could support."""
    flat, *curved = _TERMS[dimensions]
    return max((terms for terms in curved if terms * _PAIRS_PER_TERM <= pairs), default=flat)


def fit_polynomial(basis: Floats, targets: Floats, weights: Floats, floor: float) -> Polynomial:
    """The polynomial of the degree that the targets (n×d) support.

    Weights are probabilities. A mean squared residual below `floor` counts as none.
    """
    count, dimensions = float(weights.sum()), targets.shape[1]
    basis, sizes = basis[: most_terms(count, dimensions)], _TERMS[dimensions]
    weighted = basis * weights
    gram = weighted @ basis.T
    gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + _RIDGE) + 1e-300
    whitener = np.linalg.inv(np.linalg.cholesky(gram))
    # One factorisation serves every degree, as each whitened term explains its own share.
    parts = whitener @ (weighted @ targets)
    total = float(weights @ squared_lengths(targets))
    unexplained = np.maximum(total - squared_lengths(parts).cumsum(), 0)
    left = (unexplained + (100 * _RIDGE * total + count * floor + 1e-300)).tolist()
    flat = sizes[0]
    terms, best = flat, 0.0
    for size in sizes[1 : sizes.index(len(basis)) + 1]:
        ratio = left[flat - 1] / left[size - 1]
        if (
            gain := advantage(ratio, dimensions * (size - flat), dimensions * (count - size))
        ) > best:
            terms, best = size, gain
    return Polynomial(whitener[:terms, :terms].T @ parts[:terms], whitener)


def leftover_pattern(matrix: Floats, a: Floats, b: Floats) -> Floats | None:
    """The smooth part of a flat map's residuals at the pairs (n×d), if it is much of them."""
    if not _can_curve(a):
        return None
    step = 1 + len(a) // _SAMPLE
    a, b = a[::step], b[::step]
    residuals, floor = b - apply(matrix, a), rounding_error(a, b)
    basis = monomials(a - a.mean(0), most_terms(*a.shape))
    polynomial = fit_polynomial(basis, residuals, np.ones(len(a)), floor)
    pattern = polynomial.at(basis)
    is_much = squared_lengths(pattern).sum() >= _WORTH_SAYING * squared_lengths(residuals).sum()
    return pattern if polynomial.is_curved and is_much else None


def _can_curve(points: Floats) -> bool:
    return most_terms(*points.shape) > len(points.T) + 1


def shared_by_neighbours(a: Floats, residuals: Floats) -> float:
    """The part of the mean squared residual that is deformation, however fine, and not noise."""
    from tiepoint.algorithms.assignment import nearest_rows

    step = 1 + len(a) // _SAMPLE
    distances, near = nearest_rows(a, a[::step], 2)
    shared = (residuals[::step] * residuals[near[:, 1]]).sum(1)[distances[:, 1] > 0]
    return max(float(shared.mean()), 0) if len(shared) else 0.0


def misses_a_bend(matrix: Floats, a: Floats, b: Floats, *, overlap: bool = True) -> bool:
    """Whether a flat map's residuals are smooth, or else in waves too short for a polynomial.

    Pairs whose patches `overlap` share some of their errors in any case.
    """
    if not _can_curve(a):
        return False
    step = 1 + len(a) // _SAMPLE
    residuals = b[::step] - apply(matrix, a[::step])
    if squared_lengths(residuals).mean() <= rounding_error(a, b):
        return False
    is_smooth = leftover_pattern(matrix, a, b) is not None
    return is_smooth or are_correlated(a[::step], residuals, _SHARED_PIXELS * overlap)


def are_correlated(points: Floats, residuals: Floats, least: float = 0) -> bool:
    """Moran's test: whether neighbours' residuals point the same way, by `least` correlation."""
    from tiepoint.algorithms.assignment import nearest_rows

    distances, near = nearest_rows(points, points, 3)
    rows, near = np.arange(len(points))[:, None], near[:, 1:]
    is_first = (rows < near) | (near[near] != rows[..., None]).all(2)  # mutual ones count once
    products = np.einsum("ik,ijk->ij", residuals, residuals[near])[
        is_first & (distances[:, 1:] > 0)
    ]
    is_clear = products.sum() > _CORRELATED * np.sqrt(products @ products)
    return bool(is_clear and products.mean() > least * squared_lengths(residuals).mean())


def describe_bend(transform: Transform, a: Floats, b: Floats, unit: str = "") -> str | None:
    """A clause for `reason` on how the pairs depart from a flat map, or None if they do not.

    It starts in lower case and has no full stop: "the model leaves a radial pattern of …".
    """
    step, is_flat = 1 + len(a) // _SAMPLE, isinstance(transform, Projective)
    if is_flat:
        pattern = leftover_pattern(transform.flat.matrix, a, b)
    else:
        pattern = transform(a[::step]) - transform.flat(a[::step])
    if pattern is None:
        return None
    size = float(f"{np.sqrt(squared_lengths(pattern).max()):.2g}")
    is_radial = (
        a.shape[1] == 2 and _can_curve(a) and _radial_share(b[::step], pattern) > _MOSTLY_RADIAL
    )
    if not is_flat:
        bend = f"it bends by up to {size:g}{unit}{', like lens distortion' if is_radial else ''}"
        tear = describe_tear(transform, a, b, unit)
        return f"{bend}; {tear}" if tear else bend
    kind, cause = ("radial", "lens distortion") if is_radial else ("smooth", "deformation")
    return f"the model leaves a {kind} pattern of up to {size:g}{unit}, like {cause}"


def describe_tear(transform: Transform, a: Floats, b: Floats, unit: str = "") -> str | None:
    """A clause like `describe_bend`'s, on the pairs that an elastic map misses by far, together."""
    step = 1 + len(a) // _SAMPLE
    a, b = a[::step], b[::step]
    misses, bend = b - transform(a), lengths_of(transform(a) - transform.flat(a)).max()
    lengths = lengths_of(misses)
    is_far = lengths > max(_STANDS_OUT * float(np.median(lengths)), _MUCH_OF_THE_BEND * bend)
    if len(torn := lengths[miss_together(a, misses, is_far)]) <= _STRAYS:
        return None
    size = float(f"{torn.max():.2g}")
    return f"{step * len(torn)} pairs lie up to {size:g}{unit} off it, as along a tear or a fold"


def miss_together(a: Floats, misses: Floats, among: Mask) -> Mask:
    """Which of some pairs have a neighbour that misses alike, as false ones do not."""
    from tiepoint.algorithms.assignment import nearest_rows

    together = among.copy()
    if among.any() and len(a) > 1:
        near = nearest_rows(a, a[among], min(_BESIDE + 1, len(a)))[1][:, 1:]
        gaps = squared_lengths(misses[near] - misses[among, None]).min(1)
        together[among] = gaps < _ALIKE**2 * squared_lengths(misses[among])
    return together


def _radial_share(b: Floats, pattern: Floats) -> float:
    """How much of the pattern is r²·(x, y) about some centre, beyond what a map could absorb."""
    z = (b - b.mean(0)) @ np.array([1, 1j])
    z /= np.abs(z).max()
    target = pattern @ np.array([1, 1j])
    absorbed = [np.ones_like(z), z, z.conj(), z * z, z * z.conj()]
    columns = np.column_stack([*absorbed, z * z * z.conj()])

    def left(count: int) -> float:
        fitted = columns[:, :count] @ np.linalg.lstsq(columns[:, :count], target, rcond=None)[0]
        return float(np.sum(np.abs(target - fitted) ** 2))

    without, within = left(len(absorbed)), left(len(absorbed) + 1)
    whole = float(np.sum(np.abs(target) ** 2))
    return 1 - within / without if without > _WORTH_SAYING * whole else 0.0
