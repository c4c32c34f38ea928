"""The true pairs among another matcher's, of which most may be false."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import (
    BALL,
    Floats,
    Indices,
    Mask,
    first_of_each,
    lengths_of,
    squared_lengths,
)
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.fitting import find_geometry, refit_fundamental
from tiepoint.algorithms.epipolar.geometry import FREEDOM, EpipolarGeometry, sampson_distances
from tiepoint.algorithms.epipolar.judging import EpipolarFit, judge_epipolar
from tiepoint.algorithms.epipolar.planes import main_plane
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.false_alarms import SIGNIFICANT, binomial_evidence
from tiepoint.algorithms.fitting import flat_models
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.review.coherence import find_coherent
from tiepoint.algorithms.review.consensus import find_consensus
from tiepoint.algorithms.review.doubts import SLACK
from tiepoint.algorithms.robust import least_cost_residuals, truncated_squares

FEWEST = 20
"""Distinct pairs. Among fewer, a bend or a rough click cannot be told from a false pair."""

_SAMPLE = 3000  # pairs
_DRAWS = 1500
_REACHES = 2.0 ** np.arange(1, 8)  # pixels from a flat map, within which pairs may count for it
_FIRST_REACH = 6  # pixels
_ROUNDS = 5
_LINE_TOLERANCES = (1.0, 4.0)  # pixels: the least and the most
_DEVIATIONS = 4.5  # median distances from their lines, within which true pairs lie
_CLEAN = 0.85  # share of a list that lies near one flat map, if it has hardly any false pairs
_ROUGHEST = 1.5  # pixels per axis: a matcher's noise
_ODDS = 20  # that a pair near an elastic map is true, before it may bend that map


@dataclass(frozen=True, eq=False)
class MapInliers:
    inliers: Mask
    misses: Floats
    """Each pair's distance from the map."""


class OutlierSearch:
    """Over pairs (a[i], b[i]). `pixel` is how precise a good one is, in B's units."""

    def __init__(self, a: Floats, b: Floats, pixel: float) -> None:
        self._a, self._b, self._pixel = a, b, pixel
        # One point paired again and again is one witness.
        rows = np.random.default_rng(0).permutation(len(a))
        for points in a, b:
            rows = rows[first_of_each(points[rows] @ [1, 1j, math.pi][: a.shape[1]])]
        self._rows = rows[:_SAMPLE]
        self.coherent: Indices = rows[:0]
        """Pairs that move as their neighbours do, and so are nearly all true."""
        self._pools: list[Indices] = []
        if len(rows) >= FEWEST:
            is_coherent, densest = find_coherent(a[self._rows], b[self._rows])
            self.coherent = self._rows[is_coherent]
            pools = self.coherent, self._rows[densest], self._rows
            self._pools = [pool for pool in pools if len(pool) >= FEWEST // 2]

    def on_a_map(self) -> MapInliers | None:
        """Flat or elastic; None if chance would put as many near one."""
        from tiepoint.algorithms.review.bending import may_bend

        a, b, slack = self._a, self._b, SLACK * self._pixel
        if (near := self._near_a_flat_map()) is None:
            return None
        flat = find_consensus(a[near], b[near], slack)
        misses = lengths_of(b - apply(flat.matrix, a))
        # Landmarks may be rough. Among many false pairs, only precision tells the true ones.
        roughest = math.inf if len(near) > _CLEAN * len(self._rows) else _ROUGHEST * self._pixel
        reach = max(slack, misses[near][flat.inliers].max(), 4 * flat.noise)
        inliers = misses <= min(reach, 4 * roughest)
        strays = ~inliers[self.coherent]
        if may_bend(flat, a[near], b[near], self._pixel) or strays.sum() > FEWEST / 2:
            is_ample = 2 * len(self.coherent) > max(len(near), 2 * FEWEST)
            start = self.coherent if is_ample else np.union1d(near, self.coherent)
            bent = self._on_a_bend(start, roughest)
            if bent.inliers.sum() > (misses <= 2 * slack).sum():
                return bent
        return MapInliers(inliers, misses)

    def on_lines(self, on_map: MapInliers | None) -> EpipolarFit | None:
        """None if there are too few pairs to tell. Those near a map are one place to start."""
        a, b, rows = self._a, self._b, self._rows
        least, most = self._pixel * np.array(_LINE_TOLERANCES)
        tolerance = 1.5 * least

        def cost(fundamental: Floats) -> float:
            distances = sampson_distances(fundamental, a[rows], b[rows])
            return float((np.minimum(distances, tolerance) ** 2).sum())

        mapped = rows[on_map.inliers[rows]] if on_map else rows[:0]
        pools = [pool for pool in (*self._pools, mapped) if len(pool) >= FEWEST // 2]
        starts = [find_geometry(a[pool], b[pool], tolerance).fundamental for pool in pools]
        if not starts:
            return None
        best = min((refit_fundamental(f, a[rows], b[rows], tolerance) for f in starts), key=cost)
        for _ in range(_ROUNDS):
            distances = sampson_distances(best, a, b)
            typical = np.median(np.append(distances[distances < 2 * tolerance], 0))
            tolerance = float(np.clip(_DEVIATIONS * typical, least, most))
            best = refit_fundamental(best, a, b, tolerance)
        on = sampson_distances(best, a, b) < tolerance
        if on.sum() <= FREEDOM:
            return None
        with suppress(FitError):
            plane = main_plane(best, a[on], b[on], tolerance)
            lines = judge_epipolar(a, b, tolerance, EpipolarGeometry(best, plane))
            if 0 < (levers := lines.lone_levers).sum() < (~on).sum():  # a clean list's are true
                best = refit_fundamental(best, a[on & ~levers], b[on & ~levers], tolerance)
                lines = judge_epipolar(a, b, tolerance, EpipolarGeometry(best, plane))
                return replace(lines, inliers=lines.inliers & ~lines.lone_levers)
            return lines
        return None

    def _near_a_flat_map(self) -> Indices | None:
        """Within the reach that chance explains least, which is a wide one if the scene is bent."""
        a, b, most, near = self._a[self._rows], self._b[self._rows], SIGNIFICANT, None
        cost = truncated_squares(_FIRST_REACH * self._pixel)
        for pool in self._pools:
            ends = self._a[pool], self._b[pool]
            for model in sorted({Model.AFFINE, Model.HOMOGRAPHY} & flat_models(a.shape[1]).keys()):
                squares = least_cost_residuals(model, *ends, cost, _DRAWS)
                on = squares <= max((_FIRST_REACH * self._pixel) ** 2, np.sort(squares)[4])
                matrix = fit_or_choose(model, ends[0][on], ends[1][on])[1]
                for _ in range(_ROUNDS):
                    evidence, reach = self._evidence(apply(matrix, a), b)
                    on = squared_lengths(b - apply(matrix, a)) < reach**2
                    if evidence > most:
                        most, near = evidence, self._rows[on]
                    if on.sum() < 5:
                        break
                    matrix = fit_or_choose(model, a[on], b[on])[1]
        return near

    def _evidence(self, mapped: Floats, b: Floats) -> tuple[float, float]:
        """With the best reach. Chance pairs the same points anyhow, so clusters prove nothing."""
        reaches, count = _REACHES * self._pixel, len(b)

        def within(ends: Floats) -> Indices:
            return np.searchsorted(np.sort(squared_lengths(ends - mapped)), reaches**2)

        shuffled = np.mean([within(np.roll(b, step, 0)) for step in range(1, 5)], 0) / count
        chances = np.maximum(shuffled, BALL[b.shape[1]] * reaches ** b.shape[1] / area_of(b))
        log_tests = math.log10(len(reaches) * math.comb(count, 4))
        return max(
            (binomial_evidence(count - 4, max(hits - 4, 0), chance, log_tests), float(reach))
            for hits, chance, reach in zip(within(b), chances, reaches, strict=True)
        )

    def _on_a_bend(self, rows: Indices, roughest: float) -> MapInliers:
        """Grow an elastic map from some pairs, each of which must be predicted by the others."""
        from tiepoint.algorithms.elastic.fitting import fit_elastic
        from tiepoint.algorithms.review.bending import MEDIAN_SQUARE, stand_out

        a, b, start = self._a, self._b, None
        for _ in range(_ROUNDS):
            fitted = fit_elastic(a[rows], b[rows], start=start)
            misses, variances = b - fitted.transform(a), fitted.variance(a)
            misses[rows], variances[rows] = fitted.residuals, fitted.held_out_variances
            squares, variances = squared_lengths(misses), variances + fitted.noise**2
            # False pairs swell the fit's own idea of the noise, but not the median.
            variances *= (
                np.median(squares[rows] / variances[rows]) / MEDIAN_SQUARE[a.shape[1]] + 1e-12
            )
            variances *= min(1, 2 * roughest**2 / float(np.median(variances[rows])))
            inliers = ~stand_out(misses, variances, self._pixel)
            clutter = (1 - inliers.mean()) / area_of(b)
            inliers &= (
                inliers.mean() / (2 * np.pi * variances) ** (a.shape[1] / 2) > _ODDS * clutter
            )
            kept, start = self._rows[inliers[self._rows]], fitted.transform.smoothness
            if len(kept) < FEWEST // 2 or len(np.setxor1d(kept, rows)) <= len(rows) // 200:
                break
            rows = kept
        return MapInliers(inliers, np.sqrt(squares))


def area_of(points: Floats) -> float:
    """Or the volume, of an even spread with the same variances."""
    return float((math.sqrt(12) * points.std(0)).prod()) + 1e-300
