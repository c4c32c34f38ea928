"""Follow a verified flat map's deformation over the overlap, from coarse pixels to full size.

Each level warps B by the elastic map so far, measures what is left, and refits. Blocks of the
orientation field come first, as they reach far and need no like tones. Corner patches take over
where the tones allow, as they are ten times as exact.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic, reweighted
from tiepoint.algorithms.false_alarms import likelihood_evidence
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.blocks.comparison import BlockLevel
from tiepoint.vision.blocks.displacements import BlockSurfaces, block_surfaces
from tiepoint.vision.blocks.evidence import inlier_probabilities
from tiepoint.vision.blocks.flow import fine_field
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.corners import find_corners
from tiepoint.vision.patches.refinement import finer_steps, track

_STAGE = "Following the deformation"
_COARSE_LEVELS = [
    BlockLevel(side, block, reach, shading=True, perspective=False)
    for side, block, reach in ((128, 14, 7), (128, 14, 4), (200, 14, 4), (320, 18, 4))
]
_FINE_LEVEL = BlockLevel(520, 24, 4, shading=True, perspective=False)  # and then ever finer
_SHARED = 3.0  # evidence that the images share a level's detail
_BETTER = 1.35  # times the flat map's evidence
_SURE = 0.8  # the probability at which a block outlasts its level
_CLEAR = 0.95  # the probability at which a block is beyond doubt
_CORNERS = 1200
_ALIKE = 0.4  # share of the corners that must be found, for patches to serve
_AROUND = 16  # corners
_LEAST_ERROR = 0.01  # of a patch, in its own pixels
_PATCH_WINDOW = 5  # patch pixels across which a false pair lands


@dataclass(frozen=True, eq=False)
class _Measured:
    """Pairs from any levels, each with the variance of its B end per axis."""

    a: Floats
    b: Floats
    variances: Floats
    probabilities: Floats

    def take(self, rows: Mask | Indices) -> "_Measured":
        return _Measured(*(column[rows] for column in vars(self).values()))

    def over(self, coarser: "_Measured | None", reach: float) -> "_Measured":
        """These first, and then the coarser inliers that none of them lies within `reach` of."""
        if coarser is None:
            return self
        gaps = nearest_rows(self.a[self.probabilities > 0.5], coarser.a)[0]
        kept = coarser.take((gaps > reach) & (coarser.probabilities > _SURE))
        columns = zip(vars(self).values(), vars(kept).values(), strict=True)
        return _Measured(*map(np.concatenate, columns))


class Deformation(NamedTuple):
    fitted: ElasticFit | None
    """The elastic map and its pairs, if any were found."""
    bends: bool
    unshared: float = 0
    """The share of the overlap's corners that lie in parts where nothing matches."""


def follow_deformation(pair: ImagePair, hypothesis: Hypothesis, least: float) -> Deformation:
    """It bends if it does so by `least` pixels.

    Faint blocks are matched near the map so far, so they can lead each other astray. Their map
    must therefore predict the finer levels, before it has seen them, better than the flat map.
    """
    flat = Projective(hypothesis.matrix).facing(hypothesis.pairs[0, :2])
    # A homography that was fitted to one part of a bend can be far off on the rest.
    plain = Projective(fit_or_choose(Model.AFFINE, *np.hsplit(hypothesis.pairs, 2))[1])
    starts = (_DeformationTracker(pair, start) for start in (flat, plain))
    tracker = max(starts, key=lambda each: each.measure(_COARSE_LEVELS[0])[1])
    evidence = [tracker.by_blocks(level) for level in _COARSE_LEVELS]
    if tracker.by_patches(has_like_tones=not hypothesis.is_coarse):
        bends = bool(tracker.fitted and tracker.fitted.beats_flat(least))
        return Deformation(tracker.fitted, bends, tracker.unshared)
    unbent = _DeformationTracker(pair, flat)
    to_beat = sum(unbent.measure(level)[1] for level in _COARSE_LEVELS[2:])
    bends = sum(evidence[2:]) > _BETTER * to_beat
    if not (bends or pair.options.model == Model.ELASTIC):
        tracker = unbent
        tracker.by_blocks(_COARSE_LEVELS[-1])
    if evidence[-1] >= _SHARED:
        tracker = _at_full_size(tracker)
    if (fitted := tracker.fitted) is None:
        return Deformation(None, False)
    bends = bends and fitted.bend > least
    # A bend leans on faint blocks too. A flat map has no need of them.
    if len(rows := np.flatnonzero(fitted.probabilities > (0.5 if bends else _CLEAR))) > 3:
        fitted = fitted.refitted(rows, 1)
    if not bends:
        return Deformation(fitted, False)
    if pair.options.stiffness <= 1 and (detail := fine_field(pair, fitted.transform)):
        fitted = fitted.with_detail(detail)
    return Deformation(fitted, True)


def _at_full_size(tracker: "_DeformationTracker") -> "_DeformationTracker":
    """Ever finer blocks, for as long as they make the map more certain."""
    level = _FINE_LEVEL
    while tracker.step > 1:
        finer = copy(tracker)
        if finer.by_blocks(level) < _SHARED or finer.variance > tracker.variance:
            break
        tracker, level = finer, level._replace(side=3 * level.side)
    return tracker


class _DeformationTracker:
    def __init__(self, pair: ImagePair, start: Transform) -> None:
        self._pair, self._transform = pair, start
        self._measured: _Measured | None = None
        self._overlap = self._find_overlap()
        self.fitted: ElasticFit | None = None
        self.unshared = 0.0
        self.step = 1.0
        """The size of the last level's pixels, in the finest that both images have."""

    @property
    def variance(self) -> float:
        """Of the map so far, at a typical place."""
        return float(np.median(self.fitted.variance(self._overlap))) if self.fitted else math.inf

    def measure(self, level: BlockLevel) -> tuple[BlockSurfaces | None, float]:
        """One level's blocks, and the evidence that they match near the map so far."""
        self._pair.progress(_STAGE)
        self._overlap = self._find_overlap()
        if not (blocks := block_surfaces(self._pair, self._transform, self._overlap, level)):
            return None, 0
        support = blocks.peaks_near(blocks.predicted, _first_spread(blocks))[2]
        shares = np.linspace(0.1, 0.9, 9)[:, None]  # of the blocks that match at all
        return blocks, float(likelihood_evidence(support, shares).sum(1).max())

    def by_blocks(self, level: BlockLevel) -> float:
        """Refit to one level's blocks, if they match. Returns the evidence that they do."""
        blocks, evidence = self.measure(level)
        if blocks is None or evidence < _SHARED:
            return evidence
        expected, spread = blocks.predicted, _first_spread(blocks)
        coarser, scale = self._measured, 1.0
        spacing = math.sqrt(hull_area(blocks.centres) / len(blocks.centres))
        for _ in range(2):
            found, variances, support = blocks.peaks_near(expected, spread)
            probabilities = inlier_probabilities(blocks.centres / (2 * spacing), support, 0.9)
            own = _Measured(blocks.centres, found, scale * variances, probabilities)
            fitted = self._refit(own, coarser, spacing)
            if coarser and probabilities.mean() > _CLEAR:
                break
            scale *= fitted.noise**2
            expected = found - fitted.residuals[: len(found)]
            spread = fitted.held_out_variances[: len(found)] + scale * np.median(variances)
        self.step = blocks.step
        return evidence

    def by_patches(self, has_like_tones: bool) -> bool:
        """Refit to corner patches, down to full size. False if the tones are too unlike."""
        corners = find_corners(self._pair.a, self._overlap, _CORNERS)
        corners = corners[self._pair.b.shows(self._transform(corners))]
        before = self.fitted
        for step in finer_steps(self.step):
            self._pair.progress(_STAGE)
            at = self._transform(corners), self._transform.jacobian(corners)
            found, errors = track(self._pair, corners, *at, step)
            seen = np.isfinite(errors)
            if seen.sum() <= max(_ALIKE * len(corners), _AROUND):
                break
            # Among failures, as on people in front of a wall, a lone success is chance.
            is_shared = seen[nearest_rows(corners, corners, _AROUND)[1]].mean(1) >= _ALIKE
            seen &= is_shared
            if (count := int(seen.sum())) <= 3:
                break
            pixel = step * self._pixel_in_b()
            variances = errors[seen] ** 2 + (_LEAST_ERROR * pixel) ** 2
            own = _Measured(corners[seen], found[seen], variances, np.ones(count))
            coarser, reach = self._measured, 1.5 * math.sqrt(hull_area(self._overlap) / count)
            if coarser and self.fitted is before and has_like_tones:
                # Blocks where every patch failed then lie on something unshared.
                self.unshared = float(1 - is_shared.mean())
                coarser = coarser.take(nearest_rows(corners, coarser.a)[0] > reach)
            for _ in range(2):
                fitted = self._refit(own, coarser, reach)
                probabilities = reweighted(fitted, (_PATCH_WINDOW * pixel) ** -2)[1][:count]
                own = replace(
                    own, variances=own.variances * fitted.noise**2, probabilities=probabilities
                )
        return self.fitted is not before

    def _refit(self, own: _Measured, coarser: _Measured | None, reach: float) -> ElasticFit:
        pairs = own.over(coarser, reach)
        self.fitted = fit_elastic(
            pairs.a,
            pairs.b,
            precisions=1 / pairs.variances,
            probabilities=pairs.probabilities,
            over=self._overlap,
            start=self.fitted.transform.smoothness if self.fitted else None,
        )
        self._transform = self.fitted.transform
        self._measured = replace(pairs, variances=pairs.variances * self.fitted.noise**2)
        return self.fitted

    def _find_overlap(self) -> Floats:
        a, b = self._pair.footprints
        return a.overlap(b, self._transform)

    def _pixel_in_b(self) -> float:
        return max(1, self._transform.flat.scale_at(self._overlap.mean(0)))


def _first_spread(blocks: BlockSurfaces) -> Floats:
    """The variance of a prior that just fits into each block's window."""
    return np.asarray((blocks.scores.shape[1] // 2 / 3) ** 2 * blocks.pixel_areas)
