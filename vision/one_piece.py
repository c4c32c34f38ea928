"""Whether a map lays one thing on itself, and leaves all around it no more alike than by chance.

The pixels decide, since pairs by chance lie anywhere and a loose map takes them in.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.detail import widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_mask
from tiepoint.vision.patches.guided_matching import CANVAS, band_pass
from tiepoint.vision.pyramid import framing
from tiepoint.vision.working_image import WorkingImage

_SIDE = 17  # canvas pixels over which the images are compared, and by which the decoys are shifted
_ALIKE = 0.75  # correlation
_SAME, _SAME_INK = 0.95, 0.88  # likewise; two sensors' views of a thing stay below these
_BOLDEST = 0.3  # share of its pixels, as the ground shows between a caption's letters
_FEW = 4  # parts
_SPECK = 0.15  # share of the largest alike part, below which one is taken for chance


@dataclass(frozen=True, eq=False)
class Piece:
    """The one part of the overlap where the images are alike."""

    views: tuple[WorkingImage, WorkingImage]
    rest: Mask
    is_copy: bool
    """Whether it is the same in both: all over, or in its boldest pixels, as lettering is."""

    @cached_property
    def evidence_around(self) -> float:
        """By how many standard deviations the rest's edges agree better in place than shifted."""
        if not self.rest.any():
            return np.inf
        a, b = (_edges(view, self.rest) for view in self.views)
        scores = cv2.matchTemplate(np.pad(b, [(_SIDE,), (_SIDE,), (0,)]), a, cv2.TM_CCORR)
        shifts = np.abs(np.indices(scores.shape) - _SIDE).max(0)
        decoys = scores[shifts > _SIDE / 4]
        return float((scores[shifts <= 1].max() - decoys.mean()) / (decoys.std() + 1e-9))


def only_piece(pair: ImagePair, transform: Transform, overlap: Floats, most: float) -> Piece | None:
    """None if what is alike spans more than the share `most`."""
    to_a, size = framing(pair.a.step_for(CANVAS) * np.eye(2), overlap)
    a, b = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    usable = a.usable & b.usable
    first, second = band_pass(a) * usable, band_pass(b) * usable
    likeness = _correlations(first, second)
    inside = _outline(likeness > _ALIKE) & usable
    # A thing at the edge of each frame fills much of the little overlap that it gives them.
    frame = min(pair.a.size.prod(), pair.b.size.prod() / transform.flat.scale_at(overlap[0]) ** 2)
    if not 0 < inside.sum() <= most * (usable.sum() + frame / np.linalg.det(to_a)) / 2:
        return None
    rest = usable & ~widened(inside, 2 * _SIDE - 1)
    shared = np.abs(first * second)
    boldest = inside & (shared >= np.quantile(shared[inside], 1 - _BOLDEST))
    x, y = (each.grey[boldest] - each.grey[boldest].mean() for each in (a, b))
    is_ink = x @ y > _SAME_INK * np.linalg.norm(x) * np.linalg.norm(y)
    return Piece((a, b), rest, bool(is_ink or np.quantile(likeness[inside], 0.75) > _SAME))


def _correlations(a: Floats, b: Floats) -> Floats:
    """Around each pixel, with the sign that prevails."""
    aa, ab, bb = (cv2.blur(x * y, (_SIDE, _SIDE)) for x, y in ((a, a), (a, b), (b, b)))
    return np.asarray(ab * np.sign(ab.sum()) / (np.sqrt(np.abs(aa * bb)) + 1e-8))


def _outline(is_alike: Mask) -> Mask:
    """Of each part if they are few, as the lines of a caption are, and else of all together."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(is_alike.view(np.uint8))
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    inside = widened((areas > _SPECK * areas.max())[parts], _SIDE).view(np.uint8)
    rims = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = np.zeros(inside.shape, bool)
    for rim in [np.vstack(rims)] if len(rims) > _FEW else rims:
        outline |= hull_mask(rim.astype(float), inside.shape)
    return ~widened(~outline, _SIDE)


def _edges(view: WorkingImage, among: Mask) -> Floats:
    """Their directions as doubled angles (h×w×2), which no change of tones affects."""
    smooth = cv2.GaussianBlur(view.grey, (0, 0), 0.8)
    x, y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    energy = x * x + y * y
    field = np.dstack([x * x - y * y, 2 * x * y])
    field /= (energy + np.median(energy[among]) + 1e-9)[..., None]
    return np.asarray((field - cv2.blur(field, (_SIDE, _SIDE))) * among[..., None])
