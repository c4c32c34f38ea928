"""The values that the views, the table and the plots show for one snapshot of a project."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, lengths_of
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.algorithms.uncertainty import map_leverage
from tiepoint.display.keypoints import ScoredPoints, keypoints_of
from tiepoint.display.sampling import inside, spread_order
from tiepoint.formats.places.location import unit_of
from tiepoint.formats.records import PointTable
from tiepoint.project.sides import Side
from tiepoint.project.state import Project

_UNSEEN = 0.2  # screen pixels
_MOST_CELLS = 700  # across a table of the field; a view that needs more shows little of it
_VIEWS = 3  # that draw through the map at once, each at its own zoom
_ERROR_GRID = {2: 64, 3: 20}  # cells along each side
_RIM = 0.05  # of an image's sides: too near its edge to place a pair well
_LAYOUT_SAMPLE = 2000  # pairs that are enough to know how they are laid out


class Kind(IntEnum):
    """What sort of pair a row is, those that most need to be seen first."""

    SUSPECT = 0
    BY_HAND = 1
    DISABLED = 2
    IMPORTED = 3
    AUTOMATIC = 4
    OUTLIER = 5


@dataclass(frozen=True, eq=False)
class ErrorMap:
    values: Floats
    """The map's predicted RMS error in B's units, on a grid over A whose last axis is x."""
    grid_to_a: Transform
    worst: Floats
    """Where in A, within what B shows too, another pair would help most."""

    def shares(self, on_grid: Floats) -> Floats:
        """From 0 to 1, averaged over the first axis of some positions; NaN if all are outside."""
        cells = np.rint(np.moveaxis(on_grid, -1, 0)[::-1])
        within = ((cells >= 0) & (cells < len(self.values))).all(0)
        values = self.values[tuple(np.where(within, cells, 0).astype(int))]
        with np.errstate(invalid="ignore"):
            means = (values * within).sum(0) / within.sum(0)
        return np.asarray((means - self.values.min()) / (np.ptp(self.values) or 1))


@dataclass(frozen=True, eq=False)
class Parallax:
    values: Floats
    """For each pair, how far along its epipolar line it lies from the main plane."""
    low: float
    high: float
    """All but a few pairs lie between these."""

    def shares(self, rows: Indices) -> Floats:
        return (self.values[rows] - self.low) / ((self.high - self.low) or 1)


class Measures:
    """Each value is worked out when first asked for. Arrays have one row for each listed pair."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._screen_maps: dict[int, Transform] = {}

    def complete(self, last: "Measures") -> None:
        """Work the slow values out now, on the caller's thread, if `last` showed them."""
        _ = self.drawing_order, self.lengths, self.leverage
        if "error_map" in vars(last):
            _ = self.error_map
        for level in list(last._screen_maps)[-_VIEWS:]:
            self.map_at(2.0**level)

    def assess(self) -> None:
        """Work out now, on the caller's thread, what the images can be drawn without."""
        _ = self.project.expected_error, self.leverage

    @property
    def knows_error(self) -> bool:
        """Whether the project's expected error can be had without waiting."""
        return "expected_error" in vars(self.project) or not self.project.can_predict_error

    def points(self, side: Side) -> Floats:
        return self.project.pairs.a if side == "a" else self.project.pairs.b

    @property
    def unit(self) -> str:
        """Of B, and so of residuals. Empty for a table that names none."""
        source = self.project.b.source if self.project.b else None
        return unit_of(source).strip() or source.unit if isinstance(source, PointTable) else "px"

    @property
    def negligible(self) -> float:
        """A residual that might as well be zero: magnifying it would show rounding error."""
        return 0.01 * (self.project.b.resolution if self.project.b else 1)

    @cached_property
    def kinds(self) -> Indices:
        pairs = self.project.pairs
        kinds = np.where(pairs.by_hand, Kind.BY_HAND, Kind.AUTOMATIC).astype(np.uint8)
        kinds[pairs.imported] = Kind.IMPORTED
        kinds[self.project.suspects] = Kind.SUSPECT
        kinds[pairs.outlier] = Kind.OUTLIER
        kinds[~pairs.enabled] = Kind.DISABLED
        return kinds

    @cached_property
    def drawing_order(self) -> Indices:
        """The rows, such that those drawn first are the notable ones and then an even spread."""
        rows = spread_order(self.points("a"), self.project.pairs.numbers)
        # Outliers take their turn with the other pairs, so that a sample shows their share.
        return rows[np.argsort(np.minimum(self.kinds[rows], Kind.IMPORTED), kind="stable")]

    @cached_property
    def fitted(self) -> Mask:
        """The pairs that are neither disabled nor outliers."""
        return self.project.pairs.enabled & ~self.project.pairs.outlier

    @cached_property
    def fitted_in_order(self) -> Indices:
        return self.drawing_order[self.fitted[self.drawing_order]]

    @cached_property
    def lengths(self) -> Floats:
        return lengths_of(self.project.residuals)

    @cached_property
    def typical_limit(self) -> float:
        """A residual length that all but a few enabled pairs stay under; 0 if there is none."""
        lengths = self.lengths[self.fitted]
        lengths = lengths[np.isfinite(lengths)]
        return max(float(np.percentile(lengths, 95)), self.negligible) if len(lengths) else 0.0

    @cached_property
    def worst_first(self) -> Indices:
        """Suspects, then by falling residual; outliers and disabled pairs last."""
        return np.lexsort((-self.lengths, self.kinds != Kind.SUSPECT, ~self.fitted))

    @cached_property
    def parallax(self) -> Parallax | None:
        """For a scene with depth."""
        pairs, geometry = self.project.pairs, self.project.epipolar
        if geometry is None or not self.fitted.any():
            return None
        values = geometry.parallax(pairs.a, pairs.b)
        low, high = np.percentile(values[self.fitted], (2, 98))
        return Parallax(values, float(low), float(high))

    @cached_property
    def line_distances(self) -> Floats:
        """Each B point's from its epipolar line, with a sign for the side."""
        assert self.project.epipolar
        normals = self.project.epipolar.lines(self.points("a"))[:, :2]
        return np.asarray((normals * self.project.residuals).sum(1))

    @cached_property
    def leverage(self) -> Floats:
        """Each pair's pull on the map, from 0 to 1; NaN with no map."""
        result = self.project.result
        if result and result.epipolar:
            return np.full(len(self.project.pairs), np.nan)
        if result is None or result.leverages is None:
            return self._flat_leverage(self.points("a"))
        leverage = np.zeros(len(self.project.pairs))
        leverage[self.project.enabled_rows] = result.leverages
        return leverage

    def map_at(self, zoom: float) -> Transform | None:
        """The map, as exact as a screen needs that has so many pixels to each unit of B."""
        transform, level = self.project.transform, math.ceil(math.log2(zoom))
        if transform and level not in self._screen_maps:
            from tiepoint.vision.tabulated import tabulated

            self._screen_maps[level] = tabulated(transform, _UNSEEN / 2.0**level, _MOST_CELLS)
        return self._screen_maps.get(level)

    def cloud(self, side: Side) -> ScoredPoints:
        """All of a side's keypoints or, if none were detected, its paired points."""
        keypoints = keypoints_of(self.project, side)
        return keypoints.all if keypoints and len(keypoints.all.points) else self._paired[side]

    def scores_among_pairs(self, side: Side) -> Floats:
        return self._paired[side].scores(self.points(side))

    def on_curve(self, side: Side) -> Floats:
        """Where each pair lies on that side's curve of sorted scores."""
        cloud = self.cloud(side)
        scores = cloud.scores(self.points(side))
        if not len(cloud.curve):
            return np.full((len(scores), 2), np.nan)
        return np.column_stack([np.interp(scores, cloud.curve[:, 1], cloud.curve[:, 0]), scores])

    @cached_property
    def error_map(self) -> ErrorMap | None:
        """None until there are more pairs than the map uses up."""
        result = self.project.result
        if self.project.transform is None or result is None or not self.project.can_predict_error:
            return None
        a, b = self.project.both()
        shape = (_ERROR_GRID[a.dimensions],) * a.dimensions
        cell = np.maximum(np.ptp(a.bounds, axis=0), a.resolution) / shape
        grid_to_a = Projective(affine(np.diag(cell), a.bounds[0] + cell / 2))
        places = grid_to_a(np.indices(shape, float)[::-1].reshape(len(shape), -1).T)
        errors = result.predicted_error(places)
        shared = inside(places, _inner(a.bounds))
        shared &= inside(self.project.transform(places), _inner(b.bounds))
        return ErrorMap(errors.reshape(shape), grid_to_a, places[(errors * shared).argmax()])

    @cached_property
    def _paired(self) -> dict[Side, ScoredPoints]:
        pairs, rows = self.project.pairs, np.flatnonzero(self.fitted)
        return {
            "a": ScoredPoints(pairs.a.take(rows, axis=0)),
            "b": ScoredPoints(pairs.b.take(rows, axis=0)),
        }

    def _flat_leverage(self, at: Floats) -> Floats:
        result = self.project.result
        if (
            self.project.transform is None
            or result is None
            or not result.model
            or not len(result.pairs)
        ):
            return np.full(len(at), np.nan)
        fitted = result.matched_a[result.inliers]
        sample = fitted[:: 1 + len(fitted) // _LAYOUT_SAMPLE]
        share = len(sample) / len(fitted)
        return share * map_leverage(result.model, self.project.transform.flat.matrix, sample, at)


def refitted(project: Project) -> Project:
    """Work out now what every frame needs."""
    _ = project.suspects, project.residuals, keypoints_of(project, "a")
    return project


def prepared(project: Project) -> Project:
    """Work out now, on the caller's thread, what is slow about first showing a project."""
    _ = project.expected_error
    return refitted(project)


def _inner(bounds: Floats) -> Floats:
    return bounds + np.outer([_RIM, -_RIM], np.ptp(bounds, axis=0))
