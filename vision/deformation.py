"""Follow a verified flat map's deformation over the overlap, from coarse pixels to full size.

Each level warps B by the elastic map so far, measures what is left, and refits. Blocks of the
orientation field come first, as they reach far and need no like tones. Corner patches take over
where the tones allow, as they are ten times as exact.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.elastic.fitting import ElasticFit, fit_elastic, reweighted
from tiepoint.algorithms.false_alarms import likelihood_evidence
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.blocks.comparison import BlockLevel
from tiepoint.vision.blocks.displacements import BlockSurfaces, block_surfaces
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
_FINE_LEVEL = BlockLevel(520, 24, 4, shading=True, perspective=False)  # and then twice as fine
_SHARED = 3.0  # evidence that the images share a level's detail
_BETTER = 1.15  # times the flat map's evidence
_CORNERS = 1200
_ALIKE = 0.4  # share of the corners that must be found, for patches to serve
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
        kept = coarser.take((gaps > reach) & (coarser.probabilities > 0.5))
        columns = zip(vars(self).values(), vars(kept).values(), strict=True)
        return _Measured(*map(np.concatenate, columns))


def follow_deformation(pair: ImagePair, hypothesis: Hypothesis) -> tuple[ElasticFit | None, bool]:
    """The elastic map and its pairs, if any were found; and whether the pixels bear its bend out.

    Faint blocks are matched near the map so far, so they can lead each other astray. Their map
    must therefore predict a finer level, which it has not seen, better than the flat map does.
    """
    flat = Projective(hypothesis.matrix).facing(hypothesis.pairs[0, :2])
    follower = _Follower(pair, flat)
    evidence = [follower.by_blocks(level) for level in _COARSE_LEVELS]
    if follower.by_patches():
        return follower.fitted, True
    telling = 1 + int(np.argmax(evidence[1:]))
    unbent = _Follower(pair, flat)
    flat_evidence = unbent.by_blocks(_COARSE_LEVELS[telling])
    bends = evidence[telling] > _BETTER * flat_evidence
    follower, level, shared = follower if bends else unbent, _FINE_LEVEL, evidence[-1]
    while shared >= _SHARED and follower.step > 1:
        shared, level = follower.by_blocks(level), level._replace(side=2 * level.side)
    return follower.fitted, bends


class _Follower:
    def __init__(self, pair: ImagePair, start: Transform) -> None:
        self._pair, self._transform = pair, start
        self._measured: _Measured | None = None
        self._overlap = self._find_overlap()
        self.fitted: ElasticFit | None = None
        self.step = 1.0
        """The size of the last level's pixels, in the finest that both images have."""

    def by_blocks(self, level: BlockLevel) -> float:
        """The evidence that one level's blocks match near the map so far. If they do, refit."""
        self._pair.progress(_STAGE)
        self._overlap = self._find_overlap()
        if not (blocks := block_surfaces(self._pair, self._transform, self._overlap, level)):
            return 0
        expected, spread = blocks.predicted, (level.reach / 3) ** 2 * blocks.pixel_areas
        coarser, scale = self._measured, 1.0
        if (evidence := _inlier_share(blocks.peaks_near(expected, spread)[2])[1]) < _SHARED:
            return evidence
        for _ in range(2):
            found, variances, support = blocks.peaks_near(expected, spread)
            share = _inlier_share(support)[0]
            probabilities = share * support / (1 + share * (support - 1))
            own = _Measured(blocks.centres, found, scale * variances, probabilities)
            fitted = self._refit(own, coarser, _spacing(blocks))
            scale *= fitted.noise**2
            expected = found - fitted.residuals[: len(found)]
            spread = fitted.held_out_variances[: len(found)] + scale * np.median(variances)
        self.step = blocks.step
        return evidence

    def by_patches(self) -> bool:
        """Refit to corner patches, down to full size. False if the tones are too unlike."""
        corners = find_corners(self._pair.a, self._overlap, _CORNERS)
        corners = corners[self._pair.b.shows(self._transform(corners))]
        before = self.fitted
        for step in finer_steps(self.step):
            self._pair.progress(_STAGE)
            at = self._transform(corners), self._transform.jacobian(corners)
            found, errors = track(self._pair, corners, *at, step)
            seen = np.isfinite(errors)
            if (count := int(seen.sum())) <= max(_ALIKE * len(corners), 3):
                break
            pixel = step * self._pixel_in_b()
            variances = errors[seen] ** 2 + (_LEAST_ERROR * pixel) ** 2
            own = _Measured(corners[seen], found[seen], variances, np.ones(count))
            coarser, reach = self._measured, 1.5 * math.sqrt(hull_area(self._overlap) / count)
            for _ in range(3):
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


def _spacing(blocks: BlockSurfaces) -> float:
    return math.sqrt(hull_area(blocks.centres) / len(blocks.centres))


def _inlier_share(support: Floats) -> tuple[float, float]:
    """The likeliest share of blocks that match, and the evidence that any do."""
    shares = np.linspace(0.05, 0.9, 18)
    evidence = likelihood_evidence(support, shares[:, None]).sum(1)
    return float(shares[evidence.argmax()]), float(evidence.max())
