"""What every method returns."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import (
    Floats,
    Indices,
    Mask,
    as_positions,
    rms_length,
    squared_lengths,
)
from tiepoint.algorithms.bend import misses_a_bend
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.geometry import FREEDOM, EpipolarGeometry
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.fitting import flat_models
from tiepoint.algorithms.matrices import jacobian
from tiepoint.algorithms.reading import Reading, read_linear
from tiepoint.algorithms.rounding import pixel_area
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.algorithms.uncertainty import map_leverage
from tiepoint.algorithms.voxels import Voxels, mean_factor, rescaled

if TYPE_CHECKING:
    from tiepoint.algorithms.elastic.error import DeformationError

IMPORTED = "imported"
"""The route of pairs that came from a file, or from another program."""
NO_MAP_OF_DEPTH = (
    "The scene has depth, so no one map takes A to B. To align its main plane, match with the "
    "homography model (--model homography)."
)
_AROUND = 5  # pairs


@dataclass(frozen=True)
class Attempt:
    """One stage of a search, and why it ended, in words for a person."""

    stage: str
    outcome: str

    def __str__(self) -> str:
        return f"{self.stage}: {self.outcome}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A map from A to B, the pairs behind it, and whether to trust it."""

    verdict: Verdict
    reason: str
    """One sentence for a person."""
    route: str
    """One of "positions", "levsort", "spots", "features", "structure", "hand", "imported"."""
    points_a: Floats = field(repr=False)
    points_b: Floats = field(repr=False)
    model: Model | None = None
    transform: Transform | None = None
    """From A to B; None when there is no map, as for a scene with depth."""
    epipolar: EpipolarGeometry | None = field(default=None, repr=False)
    """What a scene with depth has in place of a map."""
    prior: Transform | None = field(default=None, repr=False)
    """The map that the inputs' coordinates state, if `transform` includes it. `model` is then
    that of the correction alone."""
    evidence: float = math.nan
    """−log10 of the number of false alarms: of maps this well supported that chance would give."""
    pairs: Indices = field(default_factory=lambda: np.empty((0, 2), np.intp), repr=False)
    """k×2 rows of `points_a` and `points_b`. One A point may serve several B points."""
    probabilities: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    """For each pair, the probability that it is a true one if the map is right."""
    leverages: Floats | None = field(default=None, repr=False)
    """For an elastic map, the share of each pair's own error that it follows."""
    outliers: Indices = field(default_factory=lambda: np.empty(0, np.intp), repr=False)
    """The rows of `pairs` that were given, but had no say in the fit. `rms` leaves them out."""
    hidden_bend: float = field(default=0.0, repr=False)
    """The RMS length of an error that the pairs cannot trace: a deformation that a few or bunched
    ones hint at, shading that has moved, or a wobble that is finer than they are apart."""
    strays: Floats | None = field(default=None, repr=False)
    """m×4 rows of (xa, ya, xb, yb): true pairs that are not listed, as a flat map does not follow
    them. They lie on something that moved, or on a wrinkle, and tell the map's error there."""
    rivals: tuple["Result", ...] = field(default=(), repr=False)
    """For an ambiguous result, the other maps that fit about as well."""
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    """What was tried, in order."""
    voxels: Voxels | None = field(default=None, repr=False)
    """For stacks that state their size. `model` and `reading` are then those in physical units."""

    @property
    def dimensions(self) -> int:
        return int(self.points_a.shape[1])

    @property
    def matrix(self) -> Floats | None:
        """3×3, or 4×4 in 3-D: the map, the nearest such to an elastic one, or the main plane's."""
        transform = self.epipolar.plane if self.epipolar else self.transform
        return transform.flat.matrix if transform else None

    @property
    def fundamental(self) -> Floats | None:
        """For the epipolar model: 3×3, with (xb, yb, 1) · F · (xa, ya, 1) = 0."""
        return self.epipolar.fundamental if self.epipolar else None

    @property
    def is_reprojected(self) -> bool:
        """Whether the map has a curve between the inputs' projections, which `matrix` lacks."""
        return not isinstance(self.prior, Projective | None)

    @property
    def why_no_map(self) -> str:
        """For a refusal, when `transform` is None."""
        return NO_MAP_OF_DEPTH if self.epipolar else self.reason

    @cached_property
    def matched_a(self) -> Floats:
        return self.points_a[self.pairs[:, 0]]

    @cached_property
    def matched_b(self) -> Floats:
        return self.points_b[self.pairs[:, 1]]

    @cached_property
    def inliers(self) -> Mask:
        """For each pair, whether it is none of the `outliers`."""
        inliers = np.ones(len(self.pairs), bool)
        inliers[self.outliers] = False
        return inliers

    @cached_property
    def linear(self) -> Floats | None:
        """The d×d transformation; for a homography, at the centre of the matched A points."""
        if self.matrix is None:
            return None
        fitted = self.matched_a[self.inliers]
        return jacobian(self.matrix, fitted.mean(0) if len(fitted) else np.zeros(self.dimensions))

    @property
    def reading(self) -> Reading | None:
        linear = self.in_physical_units().linear
        return None if linear is None else read_linear(linear)

    @cached_property
    def residuals(self) -> Floats:
        """k×d, B minus mapped A, or the step from the epipolar line to B; NaN with neither.

        An elastic map follows each pair, so its residuals are against the map through the others.
        """
        residuals = self.residuals_of(self.matched_a, self.matched_b)
        return residuals if self.leverages is None else residuals / (1 - self.leverages[:, None])

    def residuals_of(self, a: Floats, b: Floats) -> Floats:
        """The same for any pairs (a[i], b[i]), such as those that are switched off."""
        if self.epipolar:
            return self.epipolar.residuals(a, b)
        return b - self.transform(a) if self.transform else np.full_like(b, np.nan)

    @cached_property
    def rms(self) -> float:
        """The root mean square length of the residuals; NaN when there are none."""
        return rms_length(self.residuals[self.inliers]) if self.inliers.any() else np.nan

    @cached_property
    def noise(self) -> float:
        """One pair's standard deviation per axis in B's units; NaN if the fit uses up the pairs."""
        residuals = self.residuals[self.inliers]
        freedom = (
            residuals.size - flat_models(self.dimensions).get(self.model, 0) if self.model else 0
        )
        if self.epipolar:  # only the error across its line shows
            freedom = len(residuals) - FREEDOM
        # Between two tables of whole pixels, the residuals can hide the rounding.
        is_rounded = self._is_of_tables and pixel_area(self.matched_a)
        least = pixel_area(self.matched_b) / 12 if is_rounded else 0
        return math.sqrt(max(np.sum(residuals**2) / freedom, least)) if freedom > 0 else np.nan

    def predicted_error(self, positions: ArrayLike) -> Floats:
        """The map's expected RMS error in B's units at positions (n×d) of A.

        It includes any deformation that the pairs show and the map does not follow.
        """
        if self.transform is None or self.matrix is None or self.model is None:
            raise InputError(f"There is no map to predict errors for. {self.why_no_map}")
        if self.prior and self._correction:
            scale = self.prior.flat.scale_at(np.zeros(2))
            return self._correction.predicted_error(positions) * scale
        at = as_positions(positions, self.dimensions).reshape(-1, self.dimensions)
        model = self.model if self.model in flat_models(self.dimensions) else Model.AFFINE
        leverage = map_leverage(model, self.matrix, self.matched_a[self.inliers], at)
        bend = np.maximum(
            self.hidden_bend**2, self._deformation.squared(at) if self._deformation else 0
        )
        bend = np.maximum(bend, self._miss_of_strays(at))
        return np.asarray(np.sqrt(self.dimensions * self.noise**2 * leverage + bend))

    def _miss_of_strays(self, at: Floats) -> Floats | float:
        """The mean squared miss of the nearest pairs, listed or not. Listed ones count as none."""
        if self.strays is None:
            return 0
        from tiepoint.algorithms.assignment import nearest_rows

        a, b = np.hsplit(self.strays, 2)
        places = np.vstack([a, self.matched_a[self.inliers]])
        misses = np.zeros(len(places))
        misses[: len(a)] = squared_lengths(self.residuals_of(a, b))
        near = nearest_rows(places, np.nan_to_num(at), min(_AROUND, len(places)))[1]
        return np.asarray(misses[near].reshape(len(at), -1).mean(1))

    @property
    def _is_of_tables(self) -> bool:
        return self.route in ("positions", "levsort")

    @cached_property
    def _correction(self) -> "Result | None":
        from tiepoint.algorithms.reframing import is_swapped, without_prior

        return None if is_swapped(self) else without_prior(self)

    @cached_property
    def _deformation(self) -> "DeformationError | None":
        assert self.transform
        a, b = self.matched_a[self.inliers], self.matched_b[self.inliers]
        if isinstance(self.transform, Projective) and not misses_a_bend(
            self.transform.matrix, a, b, overlap=not self._is_of_tables
        ):
            return None
        from tiepoint.algorithms.elastic.error import DeformationError

        return DeformationError(self.transform, a, b)

    def in_physical_units(self) -> "Result":
        if not self.voxels:
            return self
        return self._rescaled(np.array(self.voxels.a), np.array(self.voxels.b), None)

    def in_voxels(self, voxels: Voxels) -> "Result":
        """From physical units."""
        return self._rescaled(1 / np.array(voxels.a), 1 / np.array(voxels.b), voxels)

    def _rescaled(self, by_a: Floats, by_b: Floats, voxels: Voxels | None) -> "Result":
        return replace(
            self,
            points_a=self.points_a * by_a,
            points_b=self.points_b * by_b,
            transform=self.transform and rescaled(self.transform, by_a, by_b),
            hidden_bend=self.hidden_bend * mean_factor(by_b),
            rivals=tuple(rival._rescaled(by_a, by_b, voxels) for rival in self.rivals),
            voxels=voxels,
        )

    def inverted(self) -> "Result":
        """The same match from B to A."""
        linear = self.linear
        scale = 1 if linear is None else float(abs(np.linalg.det(linear))) ** (1 / len(linear))
        return replace(
            self,
            hidden_bend=self.hidden_bend / (scale or 1),
            strays=None if self.strays is None else np.roll(self.strays, 2, axis=1),
            points_a=self.points_b,
            points_b=self.points_a,
            transform=self.transform and self.transform.inverse,
            prior=self.prior and self.prior.inverse,
            epipolar=self.epipolar and self.epipolar.inverse,
            pairs=self.pairs[:, ::-1],
            voxels=self.voxels and Voxels(*self.voxels[::-1]),
            rivals=tuple(rival.inverted() for rival in self.rivals),
        )
