"""One state of the work, which never changes: its inputs and pairs, and what follows from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.fitting import pairs_needed
from tiepoint.algorithms.options import Settings
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.review.coverage import expected_error
from tiepoint.algorithms.transform import Transform
from tiepoint.algorithms.voxels import Voxels
from tiepoint.formats.places.ground import doubting_slips
from tiepoint.formats.records import ControlPoints, Match, Source, has_depth, voxels_of
from tiepoint.project.depth import Relief
from tiepoint.project.ground import following
from tiepoint.project.inputs import Input
from tiepoint.project.pairs import Pairs
from tiepoint.project.regions import Region
from tiepoint.project.sides import SIDES, Side

if TYPE_CHECKING:
    from tiepoint.algorithms.review.judging import Review

_SQUASHED = 1e-8  # a map that narrows A this much puts it on a line


@dataclass(frozen=True, eq=False)
class Snapshot:
    a: Input | None = None
    b: Input | None = None
    settings: Settings = field(default_factory=Settings)
    regions: tuple[Region, ...] = ()
    pairs: Pairs = field(default_factory=Pairs)
    found: Result | None = None
    """The last automatic result."""
    rejected: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """Automatic pairs that a person deleted or moved, which a new run must not bring back."""
    edited: bool = False
    """Whether the enabled pairs, or the model asked for, differ from those of `found`."""
    rival: int = 0
    """How many steps the map on show is from the first of an ambiguous result's."""

    def __post_init__(self) -> None:
        if self.a and self.b and self.b.is_ground:  # it lies wherever the pairs put A
            object.__setattr__(self, "b", following(self.b, self.a, self.pairs))

    @property
    def is_on_ground(self) -> bool:
        """Whether A is being georeferenced, with typed coordinates in place of a B."""
        return bool(self.b and self.b.is_ground)

    @property
    def dimensions(self) -> int:
        return min((each.dimensions for each in (self.a, self.b) if each), default=2)

    @property
    def voxels(self) -> Voxels | None:
        return voxels_of(self.a.source, self.b.source) if self.a and self.b else None

    @property
    def offers_3d(self) -> bool:
        """Whether the inputs are z-stacks or tables with z. A table needs another input too."""
        inputs = [each for each in (self.a, self.b) if each]
        are_deep = all(each.is_stack or has_depth(each.as_read or each.source) for each in inputs)
        return are_deep and (len(inputs) == 2 or any(each.is_stack for each in inputs))

    @property
    def masks(self) -> list[Path]:
        return [opened.mask for opened in (self.a, self.b) if opened and opened.mask]

    def input(self, side: Side) -> Input | None:
        return self.a if side == "a" else self.b

    @property
    def sources(self) -> tuple[Source | None, Source | None]:
        return self.a.source if self.a else None, self.b.source if self.b else None

    def name(self, side: Side) -> str:
        """The file's name, with its folder if the other side's is the same."""
        if (opened := self.input(side)) is None:
            return ""
        alike = self.a and self.b and self.a.path.name == self.b.path.name
        return f"{opened.path.parent.name}/{opened.path.name}" if alike else opened.path.name

    @property
    def has_two_images(self) -> bool:
        return bool(self.a and self.a.image and self.b and self.b.image)

    @property
    def has_two_planes(self) -> bool:
        return self.has_two_images and self.dimensions == 2

    def opened(self, side: Side) -> Input:
        return self.both()[side == "b"]

    def both(self) -> tuple[Input, Input]:
        if self.a is None or self.b is None:
            raise InputError("Open both A and B first.")
        return self.a, self.b

    # What follows from the pairs

    @cached_property
    def enabled_rows(self) -> Indices:
        """The rows of `pairs` that `result.pairs` lists, in the same order."""
        return np.flatnonzero(self.pairs.enabled)

    @cached_property
    def review(self) -> "Review":
        """The enabled pairs' own fit, verdict, suspects and advice."""
        from tiepoint.algorithms.review.judging import review_pairs

        used = self.pairs.take(self.enabled_rows)
        review = review_pairs(
            used.a,
            used.b,
            self.settings.model,
            bounds=(self._bounds_in_use("a"), self._bounds_in_use("b")),
            resolution=self.opened("b").resolution,
            by_hand=used.by_hand,
            found=self.found,
            stiffness=self.settings.stiffness,
            imported=used.imported,
            outliers=used.outlier,
            voxels=self.voxels,
        )
        return replace(review, result=doubting_slips(review.result, self.opened("b").source))

    def _bounds_in_use(self, side: Side) -> Floats:
        kept = [r.outline for r in self.regions if r.side == side and not r.ignore]
        if not kept:
            return self.opened(side).bounds
        corners = np.vstack(kept)
        return np.hstack([[corners.min(0), corners.max(0)], self.opened(side).bounds[:, 2:]])

    @property
    def result(self) -> Result | None:
        """The automatic result or, once edited, the pairs' own fit with a fresh verdict."""
        return self.review.result if self.edited and self.a and self.b else self.found

    @cached_property
    def transform(self) -> Transform | None:
        """The map from A to B, or that of a scene's main plane, if it can be inverted."""
        linear = self.result.linear if self.result else None
        if self.result is None or linear is None or not np.isfinite(linear).all():
            return None
        widest, *_, narrowest = np.linalg.svd(linear, compute_uv=False)
        transform = self.epipolar.plane if self.epipolar else self.result.transform
        return transform if narrowest > _SQUASHED * widest else None

    @property
    def epipolar(self) -> EpipolarGeometry | None:
        return self.result.epipolar if self.result else None

    def relief_from(self, side: Side) -> Relief | None:
        """For a scene with depth."""
        return self._reliefs.get(side)

    @cached_property
    def _reliefs(self) -> dict[Side, Relief]:
        result = self.result
        if result is None or result.epipolar is None or not result.inliers.any():
            return {}
        return {"a": Relief.of(result), "b": Relief.of(result.inverted())}

    def map_near(self, side: Side, at: Floats) -> Transform | None:
        """The map from that side or, in a scene with depth, that of the surface at a position."""
        relief = self.relief_from(side)
        return relief.map_near(at) if relief else self.map_from(side)

    @property
    def can_predict_error(self) -> bool:
        """That takes a map of the whole scene, and more pairs than it uses up."""
        if self.transform is None or self.result is None or self.epipolar:
            return False
        return bool(np.isfinite(self.result.noise))

    def map_from(self, side: Side) -> Transform | None:
        return self.transform if side == "a" else self.transform and self.transform.inverse

    @property
    def map_is_usable(self) -> bool:
        """Whether the map holds away from the pairs: one or two clicks say little about it."""
        if self.transform is None or self.result is None:
            return False
        enough = len(self.result.pairs) >= pairs_needed(Model.AFFINE, self.dimensions)
        return enough or self.result.verdict == Verdict.RELIABLE

    @cached_property
    def residuals(self) -> Floats:
        """As `ControlPoints.residuals`, for every row of `pairs`; NaN with no map."""
        if self.result is None:
            return np.full(self.pairs.a.shape, np.nan)
        return self._listed.residuals(self.result)

    @property
    def _listed(self) -> ControlPoints:
        pairs = self.pairs
        return ControlPoints(pairs.a, pairs.b, pairs.enabled, tuple(pairs.names.tolist()))

    @cached_property
    def expected_error(self) -> float:
        """The RMS of the predicted error over the overlap; NaN if the pairs cannot tell it."""
        if self.transform is None or self.result is None or not self.can_predict_error:
            return np.nan
        return expected_error(self.result, *map(self._bounds_in_use, SIDES))

    @cached_property
    def suspects(self) -> Indices:
        """The rows of `pairs` that disagree with the rest."""
        return self.enabled_rows[self.review.suspects] if len(self.pairs) else self.enabled_rows

    def as_match(self) -> Match:
        a, b = self.both()
        if self.result is None:
            raise InputError("There is nothing to export yet. Match, or place some pairs, first.")
        listed = self._listed if self.pairs.touched.any() else None
        planes = a.choice, b.choice
        return Match(self.result, a.source, b.source, listed, planes)
