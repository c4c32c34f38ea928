"""Pair two point sets all over a deformation, outwards from the pairs that are surely right."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tiepoint.algorithms.arrays import Floats, Indices, first_of_each, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows, quick_tree
from tiepoint.algorithms.clustering_matrix import expectation, irls_weights
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic, reweighted
from tiepoint.algorithms.progress import Progress

_NEIGHBOURS = 8
_AROUND = 6  # pairs
_CORE = 4  # times the scatter of the most consistent tenth of the first pairs
_SAFE = 0.06  # the map's variance at a point, in squared spacings, up to which it is paired
_WIDE, _NARROW = 8, 5  # true pairs that a neighbourhood should hold; a tear shows in a narrow one
_DOUBT = 2.0  # log odds against the map being right in a neighbourhood
_ROUNDS, _PATIENCE, _RETREATS = 60, 2, 3
_LEAPS, _LONGEST_LEAP = 6, 0.7  # spacings
_MOST = 0.6  # share of the failures
_NEGLIGIBLE = 0.02  # share of the overlap
_MOST_GROWN = 3000  # points of A; the map through them pairs the rest
_FEWEST = 8  # pairs


@dataclass(frozen=True, eq=False)
class ElasticGrowth:
    fit: ElasticFit
    pairs: Indices
    """k×2: the rows of A and B that `fit` went through, one to one."""
    share: float
    """Of the points that land where the map holds, the share that have partners."""
    failures: Floats
    """The points of the overlap at which the map is a guess, or finds no more than chance would."""
    unexplained: float
    """Their share of it."""

    @property
    def count(self) -> float:
        return float(self.fit.probabilities.sum())


class ElasticGrower:
    """EM between distinct points `a` and `b`, with B's density around each of its."""

    def __init__(self, a: Floats, b: Floats, densities: Floats, progress: Progress) -> None:
        self._a, self._b, self._densities, self._progress = a, b, densities, progress
        self._tree, self._spacings = quick_tree(b), densities ** (-1 / b.shape[1])

    def grow(self, pairs: Indices, share: float) -> ElasticGrowth | None:
        """From first pairs (k×2), of which whole patches may be false. None if too few are left."""
        pairs = pairs[_locally_consistent(self._a[pairs[:, 0]], self._b[pairs[:, 1]])]
        now = self._start(pairs, share)
        sample = np.random.default_rng(0).permutation(self._within_reach(now.fit))[:_MOST_GROWN]
        pool = np.union1d(sample, pairs[:, 0])
        best = self._converged(now, pool)
        # False pairs at the front can turn the map away. Step back from where it failed.
        for _ in range(_RETREATS):
            if best is None or best.unexplained < _NEGLIGIBLE:
                break
            front = nearest_rows(best.fit.a, best.failures, _NEIGHBOURS)[1]
            pairs = np.delete(best.pairs, front, 0)
            if len(pairs) < _FEWEST:
                break
            again = self._converged(self._start(pairs, best.share), pool)
            if again is None or again.count < best.count + 1:
                break
            best = again
        # In the plane so many points meet by chance that a leap must pair most of its failures.
        gain = _MOST if self._a.shape[1] == 2 else 0
        for _ in range(_LEAPS):
            if best is None or best.unexplained < _NEGLIGIBLE:
                break
            again = self._converged(self._leap(best, pool), pool)
            if again is None or again.count < best.count + max(1, gain * len(best.failures)):
                break
            best = again
        return best and self._step(best, np.arange(len(self._a)))

    def _leap(self, last: ElasticGrowth, pool: Indices) -> ElasticGrowth:
        """Where a field is steeper than elsewhere, its standard error is too small to follow it.

        So the failures there take the nearest points of B that are left, all at once.
        """
        rows = np.setdiff1d(pool[nearest_rows(self._a[pool], last.failures)[1]], last.pairs[:, 0])
        left = np.setdiff1d(np.arange(len(self._b)), last.pairs[:, 1])
        if not len(rows) or not len(left):
            return last
        distances, partners = nearest_rows(self._b[left], last.fit.transform(self._a[rows]))
        order = np.argsort(distances)
        order = order[first_of_each(partners[order])]
        order = order[distances[order] < _LONGEST_LEAP * self._spacings[left[partners[order]]]]
        pairs = np.vstack([last.pairs, np.column_stack([rows, left[partners]])[order]])
        fit = fit_elastic(self._a[pairs[:, 0]], self._b[pairs[:, 1]], over=last.fit.span)
        return replace(last, fit=fit, pairs=pairs)

    def _start(self, pairs: Indices, share: float) -> ElasticGrowth:
        density = float(np.median(self._densities[pairs[:, 1]]))
        fit = fit_robustly(self._a[pairs[:, 0]], self._b[pairs[:, 1]], density)
        return ElasticGrowth(fit, pairs, share, self._a[:0], 0.0)

    def _converged(self, now: ElasticGrowth, pool: Indices) -> ElasticGrowth | None:
        most, stalled = 0.0, 0
        for _ in range(_ROUNDS):
            if (later := self._step(now, pool)) is None:
                return None
            now = later
            most, stalled = (
                (now.count, 0) if now.count > 1.002 * most + 0.5 else (most, stalled + 1)
            )
            if stalled == _PATIENCE:
                break
        return now

    def _within_reach(self, fit: ElasticFit) -> Indices:
        """The points of A that land in B's bounding box, or near enough to be bent into it."""
        low, high = self._tree.mins, self._tree.maxes
        return np.flatnonzero(
            (np.abs(fit.transform(self._a) - (low + high) / 2) <= 0.75 * (high - low)).all(1)
        )

    def _step(self, last: ElasticGrowth, rows: Indices) -> ElasticGrowth | None:
        """A point joins once the map's standard error there makes its partner safe to guess."""
        self._progress("Following the deformation")
        at, fit = self._a[rows], last.fit
        positions, variances = fit.transform(at), fit.variance(at)
        # Each point is predicted without its own pair, so that none vouches for itself.
        own = np.searchsorted(rows, last.pairs[:, 0])
        positions[own], variances[own] = fit.b - fit.residuals, fit.held_out_variances
        distances, partners = map(np.asarray, self._tree.query(positions))
        spacings = self._spacings[partners]
        is_inside = distances < spacings
        safe = np.flatnonzero(
            is_inside & (variances < np.maximum(_SAFE * spacings**2, fit.noise**2))
        )
        if len(safe) < _FEWEST:
            return None
        squares, variances = distances[safe] ** 2, variances[safe] + fit.noise**2
        if at.shape[1] == 3:  # in the plane, false pairs lie too close to be told from roughness
            variances *= _roughness(fit, at[safe])
        chances, ratios = expectation(
            squares[:, None],
            variances[:, None],
            last.share,
            self._densities[partners[safe], None],
            at.shape[1],
        )
        # Where the map is wrong some points still meet by chance, but their neighbours do not.
        wide, narrow = _local_log_odds(at[safe], ratios[:, 0], last.share)
        trust = expit(wide - _DOUBT)
        chances = chances[:, 0] * trust
        claims = np.argsort(-chances, kind="stable")
        claims = claims[first_of_each(partners[safe][claims])]
        claims = np.sort(claims[chances[claims] > 0.1])
        if len(claims) < _FEWEST:
            return None
        pairs = np.column_stack([rows, partners])[safe[claims]]
        again = fit_elastic(
            self._a[pairs[:, 0]],
            self._b[pairs[:, 1]],
            probabilities=chances[claims],
            irls=irls_weights(squares, variances, at.shape[1])[claims],
            over=at[is_inside],
            start=fit.transform.smoothness,
        )
        share = float((chances.sum() + 1) / (trust.sum() + 2))
        failures = at[np.setdiff1d(np.flatnonzero(is_inside), safe[narrow > 0])]
        return ElasticGrowth(again, pairs, share, failures, len(failures) / int(is_inside.sum()))


def fit_robustly(a: Floats, b: Floats, clutter: float) -> ElasticFit:
    """Through pairs of which a few may be false, and fall with this density near the map."""
    fit = fit_elastic(a, b)
    return fit.with_weights(*reweighted(fit, clutter))


def _roughness(fit: ElasticFit, at: Floats) -> Floats:
    """How many times their variance the other pairs around each point miss by, and at least 1.

    One prior serves the whole field, but an organ shears in one place and is stiff in another.
    """
    distances, near = nearest_rows(fit.a, at, min(_AROUND, len(fit.a)))
    weights = fit.probabilities[near] * (distances > 0) + 1e-12
    return np.asarray(np.maximum((weights * fit.scores[near]).sum(1) / weights.sum(1), 1))


def _local_log_odds(points: Floats, ratios: Floats, share: float) -> tuple[Floats, Floats]:
    """That a map holds around each point, from its neighbours' likelihood ratios against chance."""
    count = min(round(_WIDE / max(share, 0.2)), len(points) - 1)
    logs = np.log(ratios)[nearest_rows(points, points, count + 1)[1][:, 1:]]
    return logs.sum(1), logs[:, : count * _NARROW // _WIDE].sum(1)


def _locally_consistent(a: Floats, b: Floats) -> Indices:
    """The pairs that an affine map through their neighbours predicts best."""
    if len(a) < 4 * _NEIGHBOURS:
        return np.arange(len(a))
    rows = np.arange(0, len(a), 1 + len(a) // _MOST_GROWN)
    near = nearest_rows(a, a[rows], _NEIGHBOURS + 1)[1]
    design = np.concatenate([a[near] - a[rows, None], np.ones((*near.shape, 1))], axis=2)
    residuals = b[near] - design @ (np.linalg.pinv(design) @ b[near])
    scatter = squared_lengths(residuals).sum(1)
    return np.unique(near[scatter <= _CORE * np.quantile(scatter, 0.1)])
