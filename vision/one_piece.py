"""Whether a map lays one thing on itself, and leaves all around it no more alike than by chance."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.detail import widened
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import CANVAS, band_pass
from tiepoint.vision.pyramid import framing
from tiepoint.vision.working_image import WorkingImage

_SIDE = 17  # canvas pixels over which the images are compared, and by which the decoys are shifted
_ALIKE = 0.75  # correlation
_SPECK = 0.15  # share of the largest alike part, below which one is taken for chance
_SIGNIFICANT = 9.0  # standard deviations; so many, as the map was fitted to chance too


def is_one_piece(pair: ImagePair, transform: Transform, overlap: Floats, most: float) -> bool:
    """`most` is the largest share of the overlap that counts as a piece.

    The pixels decide, since pairs by chance lie anywhere and a loose map takes them in.
    """
    to_a, size = framing(pair.a.step_for(CANVAS) * np.eye(2), overlap)
    a, b = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    usable = a.usable & b.usable
    piece = _alike_part(band_pass(a) * usable, band_pass(b) * usable) & usable
    if not 0 < piece.sum() <= most * usable.sum():
        return False
    rest = usable & ~widened(piece, 2 * _SIDE - 1)
    return bool(rest.any()) and not _line_up(_edges(a, rest), _edges(b, rest))


def _alike_part(a: Floats, b: Floats) -> Mask:
    """The convex hull of where they correlate."""
    aa, ab, bb = (cv2.blur(x * y, (_SIDE, _SIDE)) for x, y in ((a, a), (a, b), (b, b)))
    is_alike = ab * np.sign(ab.sum()) > _ALIKE * np.sqrt(np.abs(aa * bb)) + 1e-8
    _, parts, stats, _ = cv2.connectedComponentsWithStats(is_alike.view(np.uint8))
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    inside, hull = (areas > _SPECK * areas.max())[parts], np.zeros(a.shape, np.uint8)
    if inside.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(inside.view(np.uint8))), (1,))
    return hull.view(bool)


def _edges(view: WorkingImage, among: Mask) -> Floats:
    """Their directions as doubled angles (h×w×2), which no change of tones affects."""
    smooth = cv2.GaussianBlur(view.grey, (0, 0), 0.8)
    x, y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    energy = x * x + y * y
    field = np.dstack([x * x - y * y, 2 * x * y])
    field /= (energy + np.median(energy[among]) + 1e-9)[..., None]
    return np.asarray((field - cv2.blur(field, (_SIDE, _SIDE))) * among[..., None])


def _line_up(a: Floats, b: Floats) -> bool:
    """Whether the edges agree far better in place than when shifted."""
    scores = cv2.matchTemplate(np.pad(b, [(_SIDE,), (_SIDE,), (0,)]), a, cv2.TM_CCORR)
    shifts = np.abs(np.indices(scores.shape) - _SIDE).max(0)
    decoys = scores[shifts > _SIDE / 4]
    return bool(scores[shifts <= 1].max() > decoys.mean() + _SIGNIFICANT * decoys.std())
