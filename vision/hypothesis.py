"""What routes propose, verifiers test, and the decision weighs."""

import math
from dataclasses import dataclass, field

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.matrices import apply, jacobian

SAME_MAP = 3.0  # canvas pixels
TWO_SENSORS, _ALIKE = 0.8, 0.9  # ZNCC that their patches seldom reach, and that of like tones
_STEEP = 4.0  # tilt


@dataclass(frozen=True, eq=False)
class Witnesses:
    """The pieces of A that a verifier looked for in B, on a canvas that shows both."""

    pairs: Floats
    """n×4 rows of (xa, ya, xb, yb) at full size: each piece, and its best match near the map."""
    scores: Floats
    """How well each agrees with the map, on the verifier's own scale; 0 for an outlier."""
    axes: Floats
    """2×2: the sides of a canvas pixel in A, as columns."""
    side: int
    """Of a piece, in canvas pixels."""

    @property
    def inliers(self) -> Floats:
        return self.pairs[self.scores > 0]

    @property
    def share(self) -> float:
        return float((self.scores > 0).mean())

    @property
    def typical_score(self) -> float:
        return float(np.median(self.scores[self.scores > 0]))

    @property
    def area(self) -> float:
        """The part of A that the inliers cover, in square pixels."""
        return len(self.inliers) * self.side**2 * abs(float(np.linalg.det(self.axes)))


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A flat map that may be the answer. A route fills in the first fields, a verifier the rest.

    The searches among spots and for depth verify as they go, and so fill in both.
    """

    route: str
    """The word for `Result.route`. Nothing here depends on it."""
    matrix: Floats
    """3×3, from A to B at full size."""
    pairs: Floats = field(default_factory=lambda: np.empty((0, 4)))
    """n×4 rows of (xa, ya, xb, yb) near which it holds: tentative at first, and then refined."""
    merit: float = 0.0
    """How it ranks among the same route's others."""
    tests: int = 1000
    """How many maps it was picked from, each with its own chance of a false alarm."""

    evidence: float = -math.inf
    """−log10 of the number of false alarms."""
    is_verified: bool = False
    is_on_marks: bool = False
    """Whether it beat chance, but only through marks at a fixed place in the frame."""
    is_coarse: bool = False
    """Whether blocks verified it, whose pairs are far less exact than those of patches."""
    may_be_symmetry: bool = False
    """Whether it needs a mirror or a negative, and explains no more than a symmetry might."""
    is_apart: bool = False
    """Whether, as a rival, it explains other detail than the best map does, in both images."""
    witnesses: Witnesses | None = None
    tolerance: float = math.inf
    """How large a true pair's residual may be, in B's pixels."""
    bends: bool | None = None
    """Whether the pairs show a deformation, if they already follow any, as those of spots do."""
    strays: Floats | None = None
    """Spots (n×4) that have moved together, off the map."""
    depth: EpipolarFit | None = None
    """For a scene with depth, of which `matrix` is only the main plane."""

    @property
    def seen(self) -> Witnesses:
        assert self.witnesses is not None
        return self.witnesses

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(jacobian(self.matrix, self.pairs[:, :2].mean(0))) < 0)

    @property
    def is_steep(self) -> bool:
        """Whether the views are so tilted that what it leaves is relief, and no bend."""
        return bool(np.linalg.cond(jacobian(self.matrix, self.pairs[:, :2].mean(0))) > _STEEP)

    @property
    def has_like_tones(self) -> bool:
        """Whether its inliers look so alike that its outliers show a real difference."""
        return bool(self.witnesses and not self.is_coarse and self.seen.typical_score > _ALIKE)

    def explains(self, pairs: Floats) -> Mask:
        """Whether each pair (n×4) follows this map, as far as its witnesses could tell."""
        to_canvas = np.linalg.inv(self.axes_in_b).T
        residuals = (pairs[:, 2:] - apply(self.matrix, pairs[:, :2])) @ to_canvas
        return squared_lengths(residuals) < SAME_MAP**2

    @property
    def axes_in_b(self) -> Floats:
        return jacobian(self.matrix, self.seen.inliers[:, :2].mean(0)) @ self.seen.axes
