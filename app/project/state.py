"""A project as an immutable snapshot. Each edit returns a new one, so undo is keeping the old."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.choices import FLAT_ONLY, Method, Model, Verdict
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.fitting import PARAMETERS, pairs_needed
from tiepoint.algorithms.options import Settings
from tiepoint.algorithms.result import IMPORTED, Result
from tiepoint.algorithms.review.coverage import overlap_grid
from tiepoint.algorithms.review.judging import Review, review_pairs
from tiepoint.algorithms.transform import Transform
from tiepoint.algorithms.voxels import Voxels
from tiepoint.formats.places.ground import doubting_slips
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.formats.records import ControlPoints, Match, has_depth, voxels_of
from tiepoint.known_pairs import adds_to, clear_of
from tiepoint.project.depth import Relief
from tiepoint.project.ground import following
from tiepoint.project.inputs import Input
from tiepoint.project.pairs import Pairs
from tiepoint.project.regions import OTHER, SIDES, Region, Side

_SQUASHED = 1e-8  # a map that narrows A this much puts it on a line
_SWEEPING = 0.1  # share of the imported inliers, whose loss may change which pairs are outliers


@dataclass(frozen=True, eq=False)
class Project:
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

    @classmethod
    def of(cls, a: Input | None, b: Input | None, settings: Settings) -> Self:
        """Each input as it is matched against the other, and no pairs yet."""
        inputs = cls(a and a.beside(b), b and b.beside(a), settings)
        none = np.empty((0, inputs.dimensions))
        return replace(inputs, pairs=Pairs(none, none), rejected=np.hstack([none, none]))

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

    def input(self, side: Side) -> Input | None:
        return self.a if side == "a" else self.b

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
    def review(self) -> Review:
        """The enabled pairs' own fit, verdict, suspects and advice."""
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

    def _screened(self) -> Self:
        """With the imported pairs' outliers told afresh. This is slow, so most edits do without."""
        rows = np.flatnonzero(self.pairs.imported & self.pairs.enabled)
        if not len(rows):
            return self
        from tiepoint.algorithms.review.screening import screen_pairs

        screening = screen_pairs(
            *(self.pairs.a[rows], self.pairs.b[rows], self.settings.model),
            bounds=(self._bounds_in_use("a"), self._bounds_in_use("b")),
            resolution=self.opened("b").resolution,
            stiffness=self.settings.stiffness,
            voxels=self.voxels,
        )
        found, searched = screening.found, self.found if self._has_found_pairs else None
        if searched and searched.route != IMPORTED and (not found or adds_to(found, searched)):
            found = searched
        return replace(
            self, pairs=self.pairs.changed(rows, outlier=screening.outliers), found=found
        )

    @property
    def _has_found_pairs(self) -> bool:
        return self.found is not None and not self.pairs.given.all()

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
        places = overlap_grid(self.transform.flat.matrix, *map(self._bounds_in_use, SIDES))
        return float(np.sqrt(np.mean(self.result.predicted_error(places) ** 2)))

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

    # Inputs and settings

    def with_input(self, side: Side, opened: Input) -> Self:
        """Another file on one side. The pairs, and that side's regions, went with the old one."""
        a, b = (opened, self.b) if side == "a" else (self.a, opened)
        fresh = self.of(a, b, self.settings)
        # A choice of 2-D or 3-D carries over to new stacks, and not to new tables.
        if any(each and each.volume for each in (a, b, self.input(side))):
            fresh = fresh.in_3d(fresh.offers_3d)
        regions = tuple(r for r in self.regions if fresh.input(r.side) is self.input(r.side))
        return fresh._with_fit_settings().with_regions(regions)

    def in_3d(self, is_wanted: bool) -> Self:
        """With z in use, or not. Pairs cannot come along, but regions do."""
        a, b = (each and each.in_3d(is_wanted) for each in (self.a, self.b))
        return self.of(a, b, self.settings)._with_fit_settings().with_regions(self.regions)

    def _with_fit_settings(self) -> Self:
        """Without a method or a model that has no meaning for the inputs."""
        settings, unfit = self.settings, FLAT_ONLY if self.dimensions == 3 else ()
        method = Method.AUTO if settings.method in unfit else settings.method
        model = Model.AUTO if settings.model in unfit else settings.model
        return replace(self, settings=replace(settings, method=method, model=model))

    def with_plane(self, side: Side, choice: PlaneChoice) -> Self:
        a, b = (
            replace(opened, choice=choice) if opened and name == side else opened
            for name, opened in (("a", self.a), ("b", self.b))
        )
        return replace(self, a=a, b=b)

    def with_settings(self, **changes: Any) -> Self:
        settings = replace(self.settings, **changes)
        refit = settings.model != self.settings.model and len(self.pairs) > 0
        changed = replace(self, settings=settings, edited=self.edited or refit)
        is_stiffer = settings.stiffness != self.settings.stiffness
        return changed._screened() if refit or is_stiffer else changed

    def calls_for_search(self, setting: str) -> bool:
        """Whether a new value of that setting needs more than a refit of the pairs."""
        if setting == "stiffness":
            return self._has_found_pairs
        if setting != "model" or not len(self.pairs):
            return True
        if self.found is None or not self._has_found_pairs:
            return False
        was, asked = self.found.model, self.settings.model
        if asked == Model.AUTO:  # a homography may have been one plane of a scene with depth
            return was == Model.HOMOGRAPHY and self.has_two_images
        # A flat map's pairs may stop short of a bend, and those of a scene with depth suit no map.
        return was != asked and (was == Model.EPIPOLAR or asked not in PARAMETERS)

    def with_regions(self, regions: tuple[Region, ...]) -> Self:
        return replace(self, regions=regions)

    @property
    def masks(self) -> list[Path]:
        return [opened.mask for opened in (self.a, self.b) if opened and opened.mask]

    def unrestricted(self) -> Self:
        """Without regions and masks."""
        a, b = (replace(x, mask=None) if x and x.mask else x for x in (self.a, self.b))
        return replace(self, a=a, b=b, regions=())

    def swapped(self) -> Self:
        return replace(
            self,
            a=self.b,
            b=self.a,
            regions=tuple(replace(r, side=OTHER[r.side]) for r in self.regions),
            pairs=replace(self.pairs, a=self.pairs.b, b=self.pairs.a),
            found=self.found.inverted() if self.found else None,
            rejected=np.roll(self.rejected, self.dimensions, axis=1),
        )

    # Hand edits

    def with_pair(self, at_a: ArrayLike, at_b: ArrayLike) -> Self:
        """A new pair, as the last row."""
        a, b = (np.array([at], float) for at in (at_a, at_b))
        return self._with_edit(self.pairs.extended(a, b, by_hand=True))

    def with_imported(self, listed: ControlPoints) -> Self:
        pairs = self.pairs.extended(listed.a, listed.b, by_hand=False, imported=True)
        rows = np.arange(len(self.pairs), len(pairs))
        pairs = pairs.changed(rows, enabled=listed.enabled, names=listed.names)
        return replace(self, pairs=pairs, edited=True)._screened()

    def with_moved(self, row: int, side: Side, to: ArrayLike) -> Self:
        own = {"by_hand": True, "imported": False, "outlier": False}
        return self._with_edit(self.pairs.changed([row], **own, **{side: to}), [row])

    def with_enabled(self, rows: ArrayLike, enabled: bool) -> Self:
        return self._with_edit(self.pairs.changed(rows, enabled=enabled))

    def with_name(self, row: int, name: str) -> Self:
        return replace(self, pairs=self.pairs.changed([row], names=name))

    def without(self, rows: ArrayLike) -> Self:
        rows = np.asarray(rows, np.intp)
        return self._with_edit(self.pairs.take(np.delete(np.arange(len(self.pairs)), rows)), rows)

    def _with_edit(self, pairs: Pairs, replaced_rows: ArrayLike = ()) -> Self:
        gone = self.pairs.take(np.asarray(replaced_rows, np.intp))
        rejected = np.vstack([self.rejected, gone.positions[~gone.given]])
        edited = replace(self, pairs=pairs, rejected=rejected, edited=True)
        before, after = (int((p.imported & p.guides).sum()) for p in (self.pairs, pairs))
        return edited._screened() if abs(after - before) > _SWEEPING * before else edited

    # Automatic results

    def with_found(self, found: Result) -> Self:
        """A new automatic result in place of the last. Every hand edit is kept."""
        kept = self.pairs.take(self.pairs.touched)
        taken = np.vstack([kept.positions, self.rejected])
        fresh = clear_of(found, taken, *(opened.source for opened in self.both()))
        pairs = kept.extended(found.matched_a[fresh], found.matched_b[fresh], by_hand=False)
        edited = bool(kept.enabled.any() or not fresh.all())
        if self.found and self.found.route == IMPORTED and not adds_to(self.found, found):
            return replace(self, pairs=kept, found=replace(self.found, attempts=found.attempts))
        return replace(self, pairs=pairs, found=found, edited=edited, rival=0)

    def with_next_rival(self, step: int = 1) -> Self:
        """Show another map of an ambiguous result."""
        if self.found is None or not self.found.rivals:
            return self
        maps = [replace(self.found, rivals=()), *self.found.rivals]
        step %= len(maps)
        shown, *others = maps[step:] + maps[:step]
        verdict, reason = self.found.verdict, self.found.reason
        found = replace(shown, verdict=verdict, reason=reason, rivals=tuple(others))
        return replace(self.with_found(found), rival=(self.rival + step) % len(maps))

    def with_rival_chosen(self) -> Self:
        """Take the person's word that the map on show is the right one."""
        if self.found is None or not self.found.rivals:
            return self
        reason = f"You chose this map from {len(self.found.rivals) + 1} that fit about as well."
        chosen = replace(self.found, verdict=Verdict.RELIABLE, reason=reason, rivals=())
        return replace(self, found=chosen)
