"""The two images of one match, and what was asked of it."""

import math
from dataclasses import dataclass
from functools import cached_property

from tiepoint.algorithms.arrays import Floats, median_length
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.overlap import Footprint
from tiepoint.vision.pyramid import Pyramid

_ROUGH_CLICK = 0.015  # share of B's longer side


@dataclass(frozen=True, eq=False)
class ImagePair:
    a: Pyramid
    b: Pyramid
    options: Options
    progress: Progress
    is_cleaned: bool = False
    """Whether either image was filtered or had marks taken out, which leaves traces."""
    screen: float = 0
    """The period of a halftone, if one was blurred away."""
    blur: float = 0
    """In A's pixels: that of an image out of focus, if the other was given the same."""
    unblurred: "ImagePair | None" = None
    """The pair before that."""
    grainy: "ImagePair | None" = None
    """The pair after it, but with the grain that the image out of focus had."""

    @property
    def as_taken(self) -> tuple[Pyramid, Pyramid]:
        """A and B, each in its own focus."""
        pair = self.unblurred or self
        return pair.a, pair.b

    @cached_property
    def footprints(self) -> tuple[Footprint, Footprint]:
        return Footprint(self.a), Footprint(self.b)

    @property
    def stated_scale(self) -> float | None:
        """By which A is enlarged in B, if both files are right about their pixels' sizes."""
        a, b = self.a.plane.pitch, self.b.plane.pitch
        return a / b if a and b and 0 < a / b < math.inf else None

    def overlap(self, matrix: Floats, near: Floats | None = None) -> Floats:
        """Points spread over the part of A that B shows too, on the horizon's side of `near`."""
        a, b = self.footprints
        return a.overlap(b, Projective(matrix).facing(a.centre if near is None else near))

    @property
    def click_tolerance(self) -> float:
        """How far off a rough click may be, in B's pixels."""
        return _ROUGH_CLICK * float(self.b.size.max())

    def click_residual(self, matrix: Floats) -> float:
        """The median distance in B between a map and the known pairs, of which there are some."""
        known = self.options.known_pairs
        return median_length(apply(matrix, known[:, :2]) - known[:, 2:])
