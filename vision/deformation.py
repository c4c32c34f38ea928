"""Follow a verified flat map's deformation over the overlap, from coarse pixels to full size.

Each level warps B by the elastic map so far, measures what is left, and refits. Blocks of the
orientation field come first, as they reach far and need no like tones. Corner patches take over
where the tones allow, as they are ten times as exact.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic, reweighted
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.blocks.comparison import BlockLevel
from tiepoint.vision.blocks.displacements import BlockSurfaces, block_surfaces
from tiepoint.vision.blocks.evidence import inlier_probabilities
from tiepoint.vision.blocks.flow import fine_field
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.corners import both_show_detail, find_corners
from tiepoint.vision.patches.guided_matching import CANVAS
from tiepoint.vision.patches.refinement import finer_steps, track
from tiepoint.vision.rows import Rows
from tiepoint.vision.tears import left_behind

_STAGE = "Following the deformation"
_FIRST_LEVEL, *_LATER_LEVELS = (
    BlockLevel(side, block, reach, shading=True)
    for side, block, reach in ((128, 14, 7), (128, 14, 4), (200, 14, 4), (320, 18, 4))
)
_RESTARTS, _FAR = 2, _FIRST_LEVEL.reach / 2  # canvas pixels
_DECIDING = 2  # the last of those levels, on which a bend must beat the flat map
_FINE_LEVEL = BlockLevel(520, 24, 4, shading=True)  # and then ever finer
_SHARED = 3.0  # evidence that the images share a level's detail
_BETTER = 1.35  # times the flat map's evidence
_ECHO = 20.0  # evidence that a level can gain by meeting the last one's chance matches again
_SURE = 0.8  # the probability at which a block outlasts its level
_CLEAR = 0.95  # the probability at which a block is beyond doubt
_UNSEEN = 0.25  # canvas pixels by which a scene may bend, and blocks not show it
_CORNERS, _PATCH_SIDE = (400, 1200), 21
_GLANCE = 4  # one corner in so many is tried straight after the first blocks
_PLAINLY_ALIKE = 0.8  # share of those that must be found
_ALIKE = 0.4  # share of the corners that must be found, for patches to serve
_AROUND = 16  # corners
_LEAST_ERROR = 0.01  # of a patch, in its own pixels
_PATCH_WINDOW = 5  # patch pixels across which a false pair lands


@dataclass(frozen=True, eq=False)
class _Measured(Rows):
    """Pairs from any levels, each with the variance of its B end per axis."""

    a: Floats
    b: Floats
    variances: Floats
    probabilities: Floats
    is_block: Mask

    def over(self, coarser: "_Measured | None", reach: float) -> "_Measured":
        """These first, and then the coarser inliers that none of them lies within `reach` of."""
        if coarser is None:
            return self
        gaps = nearest_rows(self.a[self.probabilities > 0.5], coarser.a)[0]
        return self.joined(coarser.take((gaps > reach) & (coarser.probabilities > _SURE)))


class Deformation(NamedTuple):
    fitted: ElasticFit
    """The elastic map and its pairs."""
    bends: bool
    unshared: float = 0
    """The share of the overlap's detail that lies in parts where nothing matches."""
    is_on_patches: bool = False
    may_be_chance: bool = False
    """Whether blocks could have found such a bend in detail that the images do not share."""


def follow_deformation(
    pair: ImagePair, hypothesis: Hypothesis, least: float, has_like_tones: bool
) -> Deformation | None:
    """It bends if it does so by `least` pixels. None if it has nothing to add to the flat map."""
    flat = Projective(hypothesis.matrix).facing(hypothesis.pairs[0, :2])
    tracker, evidence = _first_level(pair, hypothesis, flat, has_like_tones), []
    insists = pair.options.model == Model.ELASTIC
    needs_pairs = insists or hypothesis.is_coarse
    if hypothesis.is_coarse or tracker.is_flat_to(least) or not tracker.glance_at_patches():
        for level in takewhile(lambda _: not tracker.is_flat_to(least), _LATER_LEVELS):
            evidence.append(tracker.look(level, judges_sharing=level is _LATER_LEVELS[-_DECIDING]))
            tracker.follow_blocks()
    if tracker.is_flat_to(least) and not needs_pairs:
        return None
    bends = tracker.patches_beat_flat(least)  # which is far quicker to tell from the few
    if tracker.follow_patches():
        return tracker.on_patches(bends or tracker.patches_beat_flat(least))
    may_be_chance = False
    if not tracker.is_flat_to(least):
        # Faint blocks are matched near the map so far, so they can lead each other astray. Their
        # map must have predicted the last levels, before it saw them, better than the flat map.
        unbent = _DeformationTracker(pair, flat)
        to_beat = sum(map(unbent.look, _LATER_LEVELS[-_DECIDING:]))
        bends = sum(evidence[-_DECIDING:]) > _BETTER * to_beat
        may_be_chance = sum(evidence[-_DECIDING:]) < to_beat + _ECHO
        if not (bends or insists):
            (tracker := unbent).follow_blocks()
    if not (bends or needs_pairs) or (fitted := (tracker := _at_full_size(tracker)).fitted) is None:
        return None
    if not (bends and fitted.bend > least):
        return Deformation(_through(fitted, _CLEAR), False)  # a flat map needs no faint blocks
    final = _as_sections(pair, fitted) or tracker.where_shared()
    return Deformation(final, True, tracker.unshared, may_be_chance=may_be_chance)


def _as_sections(pair: ImagePair, fitted: ElasticFit) -> ElasticFit | None:
    """They match all over, however faintly. None if the images are no sections."""
    if pair.options.stiffness > 1:
        return None
    whole = _through(fitted, 0.5)
    detail = fine_field(pair, whole.transform)
    return whole.with_detail(detail) if detail else None


def sharpened(pair: ImagePair, rough: ElasticFit) -> Deformation | None:
    """A bend that spots have shown, followed on the detail between them. None if that is unlike."""
    tracker = _DeformationTracker(pair, rough.transform, has_like_tones=True)
    tracker.look(_LATER_LEVELS[0])
    tracker.follow_blocks()
    return tracker.on_patches(bends=True) if tracker.follow_patches() else None


def _through(fitted: ElasticFit, probability: float) -> ElasticFit:
    rows = np.flatnonzero(fitted.probabilities > probability)
    return fitted.refitted(rows, 1) if len(rows) > 3 else fitted


def _first_level(
    pair: ImagePair, hypothesis: Hypothesis, flat: Projective, has_like_tones: bool
) -> "_DeformationTracker":
    starts = [flat]
    if not flat.is_affine:  # fitted to one part of a bend, it can be far off on the rest
        starts.append(Projective(fit_or_choose(Model.AFFINE, *np.hsplit(hypothesis.pairs, 2))[1]))
    trackers = (_DeformationTracker(pair, start, has_like_tones) for start in starts)
    tracker = max(trackers, key=lambda each: each.look(_FIRST_LEVEL))
    tracker.follow_blocks()
    # The far side of the overlap may have been out of reach. All blocks give a better start.
    for _ in range(_RESTARTS):
        if not (tracker.fitted and tracker.start_was_far):
            break
        tracker = _DeformationTracker(pair, tracker.fitted.transform.flat, has_like_tones)
        tracker.look(_FIRST_LEVEL)
        tracker.follow_blocks()
    return tracker


def _at_full_size(tracker: "_DeformationTracker") -> "_DeformationTracker":
    """Ever finer blocks, for as long as they make the map more certain."""
    level = _FINE_LEVEL
    while tracker.step > 1 and tracker.evidence >= _SHARED:
        finer = copy(tracker)
        finer.look(level)
        finer.follow_blocks()
        if finer.evidence < _SHARED or finer.variance > tracker.variance:
            break
        tracker, level = finer, level._replace(side=3 * level.side)
    return tracker


class _DeformationTracker:
    def __init__(self, pair: ImagePair, start: Transform, has_like_tones: bool = False) -> None:
        self._pair, self._transform, self._has_like_tones = pair, start, has_like_tones
        self._start, self._is_on_patches = start, False
        self._measured: _Measured | None = None
        self._blocks: BlockSurfaces | None = None
        self._followed: BlockSurfaces | None = None
        self._overlap: Floats = np.empty((0, 2))
        self.fitted: ElasticFit | None = None
        self.unshared = 0.0
        self.step = 1.0
        """The size of the last level's pixels, in the finest that both images have."""

    @property
    def variance(self) -> float:
        """Of the map so far, at a typical place: the field's, and that of the flat map below it."""
        if (fitted := self.fitted) is None:
            return math.inf
        flat = 3 * fitted.noise**2 / fitted.weights.sum()
        return float(np.median(fitted.variance(self._overlap)) + flat)

    @property
    def evidence(self) -> float:
        """That the last blocks matched near the map that was known before them."""
        return self._blocks.evidence if self._blocks else 0

    @property
    def start_was_far(self) -> bool:
        """Whether it was farther from the flat part of the map so far than blocks are sought."""
        moves = self._transform.flat(self._overlap) - self._start(self._overlap)
        return bool(squared_lengths(moves).max() > (_FAR * self.step * self._pixel_in_b()) ** 2)

    def is_flat_to(self, distance: float) -> bool:
        """Whether the scene is that near to a flat map, even if it bends too little to show yet."""
        if self.fitted is None:
            return False
        return self.fitted.bend + _UNSEEN * self.step * self._pixel_in_b() < distance

    def look(self, level: BlockLevel, judges_sharing: bool = False) -> float:
        """Measure one level's blocks. Returns their `evidence`."""
        self._pair.progress(_STAGE)
        self._overlap = self._find_overlap()
        self._blocks = block_surfaces(self._pair, self._transform, self._overlap, level)
        if judges_sharing and self._blocks:
            self.unshared = float((self._blocks.local_evidence < 0).mean())
        return self.evidence

    def follow_blocks(self) -> None:
        """Refit to the last blocks, if they matched."""
        if (blocks := self._blocks) is None or blocks.evidence < _SHARED:
            return
        found, variances, support = blocks.first_peaks
        coarser, scale, is_block = self._measured, 1.0, np.ones(len(found), bool)
        count, length = len(found), np.ptp(blocks.centres, axis=0).max()
        spacing = max(math.sqrt(hull_area(blocks.centres) / count), length / count)  # or in one row
        for is_last in False, True:
            probabilities = inlier_probabilities(blocks.centres / (2 * spacing), support, 0.9)
            own = _Measured(blocks.centres, found, scale * variances, probabilities, is_block)
            fitted = self._refit(own, coarser, spacing)
            if is_last or (coarser and probabilities.mean() > _CLEAR):
                break
            scale *= fitted.noise**2
            expected = found - fitted.residuals[: len(found)]
            spread = fitted.held_out_variances[: len(found)] + scale * np.median(variances)
            found, variances, support = blocks.peaks_near(expected, spread)
        self.step, self._followed = blocks.step, blocks

    def where_shared(self) -> ElasticFit:
        """Each block counts as far as the last ones match around it.

        Elsewhere, as in two skies, a block's peak is chance, and merely echoes the map so far.
        """
        fitted, blocks, measured = self.fitted, self._followed, self._measured
        assert fitted
        assert measured
        if blocks is None or not measured.is_block.any():
            return fitted
        shared = np.where(measured.is_block, blocks.sharing(fitted.a), 1)
        return fitted.with_weights(np.ones(len(shared)), fitted.probabilities * shared + 1e-9)

    def patches_beat_flat(self, least: float) -> bool:
        return bool(self._is_on_patches and self.fitted and self.fitted.beats_flat(least))

    def glance_at_patches(self) -> bool:
        """Where the tones are plainly alike, a few patches do the work of all finer blocks."""
        return self._by_patches(self._corners[::_GLANCE], max(self.step / 2, 1), _PLAINLY_ALIKE)

    def follow_patches(self) -> bool:
        """Down to full size. False if the tones are too unlike."""
        for step in finer_steps(self.step):
            if not self._by_patches(self._corners, step, _ALIKE):
                break
        return self._is_on_patches

    def on_patches(self, bends: bool) -> Deformation:
        self._add_left_behind()
        return Deformation(self.where_shared(), bends, self.unshared, is_on_patches=True)

    def _add_left_behind(self) -> None:
        """Each is as uncertain as it is far from the map, and so hardly pulls it."""
        measured, corners = self._measured, self._corners
        assert measured
        found = measured.take(~measured.is_block & (measured.probabilities > 0.5))
        if len(found.a) <= _AROUND:
            return
        is_lost = nearest_rows(found.a, corners)[0] > 0
        lost = corners[is_lost & self._pair.b.shows(self._transform(corners))]
        a, b = (
            left_behind(self._pair, self._transform, found.a, found.b, lost)
            if len(lost)
            else (lost, lost)
        )
        if len(a):
            misses = squared_lengths(b - self._transform(a))
            own = _Measured(a, b, misses, np.ones(len(a)), np.zeros(len(a), bool))
            self._refit(own.joined(measured), None, 0, search=False)

    @cached_property
    def _corners(self) -> Floats:
        """Patches that overlap would say the same, and pass their noise off as a bend."""
        in_a = self._pixel_in_b() / self._transform.flat.scale_at(self._overlap.mean(0))
        room = hull_area(self._overlap) / (_PATCH_SIDE * in_a) ** 2
        corners = find_corners(self._pair.a, self._overlap, int(np.clip(room, *_CORNERS)))
        pixel = max(self._pair.a.step_for(CANVAS), 2 * in_a)
        pixels = pixel, pixel * self._pixel_in_b() / in_a
        return corners[both_show_detail(self._pair, corners, self._transform(corners), *pixels)]

    def _by_patches(self, corners: Floats, step: float, needed: float) -> bool:
        """Refit to the corners, if this share of them is found."""
        self._pair.progress(_STAGE)
        corners = corners[self._pair.b.shows(self._transform(corners))]
        at = self._transform(corners), self._transform.jacobian(corners)
        found, errors = track(self._pair, corners, *at, step)
        seen = np.isfinite(errors)
        if seen.sum() <= max(needed * len(corners), _AROUND):
            return False
        # Among failures, as on people in front of a wall, a lone success is chance.
        is_shared = seen[nearest_rows(corners, corners, _AROUND)[1]].mean(1) >= _ALIKE
        seen &= is_shared
        if (count := int(seen.sum())) <= 3:
            return False
        pixel = step * self._pixel_in_b()
        variances = errors[seen] ** 2 + (_LEAST_ERROR * pixel) ** 2
        own = _Measured(
            corners[seen], found[seen], variances, np.ones(count), np.zeros(count, bool)
        )
        coarser, reach = self._measured, 1.5 * math.sqrt(hull_area(self._overlap) / count)
        if count > _PLAINLY_ALIKE * len(corners):
            coarser = None
        elif coarser and self._has_like_tones and not self._is_on_patches:
            # Blocks where every patch failed then lie on something unshared.
            self.unshared = float(1 - is_shared.mean())
            coarser = coarser.take(nearest_rows(corners, coarser.a)[0] > reach)
        fitted = self._refit(own, coarser, reach)
        probabilities = reweighted(fitted, (_PATCH_WINDOW * pixel) ** -2)[1][:count]
        own = replace(own, variances=own.variances * fitted.noise**2, probabilities=probabilities)
        self._refit(own, coarser, reach, search=False)
        self.step, self._is_on_patches = step, True
        return True

    def _refit(
        self, own: _Measured, coarser: _Measured | None, reach: float, search: bool = True
    ) -> ElasticFit:
        pairs = own.over(coarser, reach)
        self.fitted = fit_elastic(
            pairs.a,
            pairs.b,
            precisions=1 / pairs.variances,
            probabilities=pairs.probabilities,
            over=self._overlap,
            start=self.fitted.transform.smoothness if self.fitted else None,
            search=search,
        )
        self._transform = self.fitted.transform
        self._measured = replace(pairs, variances=pairs.variances * self.fitted.noise**2)
        return self.fitted

    def _find_overlap(self) -> Floats:
        a, b = self._pair.footprints
        return a.overlap(b, self._transform)

    def _pixel_in_b(self) -> float:
        return max(1, self._transform.flat.scale_at(self._overlap.mean(0)))
