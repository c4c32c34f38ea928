"""The edits of a project. Each returns a new one, so undo is keeping the old."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.choices import FLAT_ONLY, Method, Model, Verdict
from tiepoint.algorithms.fitting import PARAMETERS
from tiepoint.algorithms.options import Settings
from tiepoint.algorithms.result import IMPORTED, Result
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.formats.records import ControlPoints
from tiepoint.project.inputs import Input
from tiepoint.project.pairs import Pairs
from tiepoint.project.regions import Region
from tiepoint.project.sides import OTHER, Side
from tiepoint.project.snapshot import Snapshot

_SWEEPING = 0.1  # share of the imported inliers, whose loss may change which pairs are outliers


class Project(Snapshot):
    @classmethod
    def of(cls, a: Input | None, b: Input | None, settings: Settings) -> Self:
        """Each input as it is matched against the other, and no pairs yet."""
        inputs = cls(a and a.beside(b), b and b.beside(a), settings)
        none = np.empty((0, inputs.dimensions))
        return replace(inputs, pairs=Pairs(none, none), rejected=np.hstack([none, none]))

    # Inputs and settings

    def with_input(self, side: Side, opened: Input) -> Self:
        return self.with_inputs({side: opened})

    def with_inputs(self, opened: Mapping[Side, Input]) -> Self:
        """Other files. The pairs, and those sides' regions, went with the old ones."""
        a, b = opened.get("a", self.a), opened.get("b", self.b)
        fresh = self.of(a, b, self.settings)
        # A choice of 2-D or 3-D carries over to new stacks, and not to new tables.
        if any(each and each.volume for each in (a, b, self.a, self.b)):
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
        opened = self.input(side)
        return self.with_amended(side, replace(opened, choice=choice)) if opened else self

    def with_amended(self, side: Side, opened: Input) -> Self:
        """The same pixels in the same places, which therefore keep their pairs."""
        return replace(self, a=opened) if side == "a" else replace(self, b=opened)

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

    def without_pairs(self) -> Self:
        return replace(self, pairs=self.pairs.take(np.empty(0, np.intp)), found=None)

    def _with_edit(self, pairs: Pairs, replaced_rows: ArrayLike = ()) -> Self:
        gone = self.pairs.take(np.asarray(replaced_rows, np.intp))
        rejected = np.vstack([self.rejected, gone.positions[~gone.given]])
        edited = replace(self, pairs=pairs, rejected=rejected, edited=True)
        before, after = (int((p.imported & p.guides).sum()) for p in (self.pairs, pairs))
        return edited._screened() if abs(after - before) > _SWEEPING * before else edited

    def _screened(self) -> Self:
        """With the imported pairs' outliers told afresh. This is slow, so most edits do without."""
        rows = np.flatnonzero(self.pairs.imported & self.pairs.enabled)
        if not len(rows):
            return self
        from tiepoint.algorithms.review.screening import screen_pairs
        from tiepoint.known_pairs import adds_to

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

    # Automatic results

    def with_found(self, found: Result) -> Self:
        """A new automatic result in place of the last. Every hand edit is kept."""
        from tiepoint.known_pairs import adds_to, clear_of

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
        verdict, reason, attempts = self.found.verdict, self.found.reason, self.found.attempts
        found = replace(
            shown, verdict=verdict, reason=reason, attempts=attempts, rivals=tuple(others)
        )
        return replace(self.with_found(found), rival=(self.rival + step) % len(maps))

    def with_rival_chosen(self) -> Self:
        """Take the person's word that the map on show is the right one."""
        if self.found is None or not self.found.rivals:
            return self
        reason = f"You chose this map from {len(self.found.rivals) + 1} that fit about as well."
        chosen = replace(self.found, verdict=Verdict.RELIABLE, reason=reason, rivals=())
        return replace(self, found=chosen)
