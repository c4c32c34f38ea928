"""What a survey's pairs say about the scene."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.epipolar.planes import plane_distances
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import PatchScale
from tiepoint.vision.neighbours import nearest

_PROOF = 20.0  # evidence; well above a bare list's, as neighbours share their errors
_ON_LINES = 0.45  # share of the pairs off the plane
_LEAST_RELIEF = 12  # pairs
_FEW, _FAR = 0.03, 8  # share of the pairs that must lie so many tolerances off the plane
_AROUND = 5  # corners
_GAP = 0.05  # share of the corners


@dataclass(frozen=True, eq=False)
class Findings:
    pairs: LocalMaps
    fit: EpipolarFit
    """Of those pairs."""
    scale: PatchScale
    """Of the patches that found them."""
    corners: Floats
    """The points of A that were to be paired, the strongest first."""
    is_paired: Mask
    is_shown: Mask
    """Whether the main plane puts each corner in B."""

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some of the stronger corners in the overlap lie far from any pair."""
        strong = np.flatnonzero(self.is_shown[: len(self.corners) // 3])
        if len(strong) < _AROUND:
            return True
        near = nearest(self.corners[strong], self.corners[strong], _AROUND)[1]
        return bool(self.is_paired[strong][near].any(1).mean() <= 1 - _GAP)

    @cached_property
    def relief(self) -> float:
        """How far the farthest few pairs are from the main plane, in tolerances."""
        fit = self.fit
        distances = plane_distances(fit.geometry.plane, fit.a, fit.b) * fit.in_relief
        return float(np.quantile(distances, 1 - _FEW)) / fit.tolerance

    @property
    def shows_depth(self) -> bool:
        """Whether a good part of the pairs is off the main plane, and along the lines."""
        fit = self.fit
        needed = max(_LEAST_RELIEF, _ON_LINES * fit.off_plane.sum())
        return bool(fit.proof >= _PROOF and fit.in_relief.sum() >= needed and self.relief > _FAR)
