"""Whether a map lays one thing on itself, and leaves all around it no more alike than by chance.

The pixels decide, since pairs by chance lie anywhere and a loose map takes them in.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, lengths_of, median_length
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.vision.detail import widened
from tiepoint.vision.focus import defocus_under
from tiepoint.vision.hypothesis import TWO_SENSORS, Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import core_area, hull_area, hull_mask
from tiepoint.vision.patches.guided_matching import CANVAS, band_pass
from tiepoint.vision.patches.refinement import track
from tiepoint.vision.pyramid import framing
from tiepoint.vision.shared_detail import SharedDetail
from tiepoint.vision.working_image import WorkingImage

_A_PIECE = 0.55  # share of the overlap, with the rim that patches see from outside
_JITTER = 0.02  # share of its longer side, by which a still camera's picture may move
_IN_PLACE = 1.0  # canvas pixels
_BACKDROP = 0.25  # share of the overlap's rim
_PASTED = 0.01  # pixels: the residuals on the very same pixels
_A_SCENE, _PLAINLY = 7, 14  # evidence around a piece; high, as maps are fitted to chance
_EXACT = 0.28  # pixels: the typical residual on lettering, which two sensors' pairs exceed
_SIDE = 17  # canvas pixels over which the images are compared, and by which the decoys are shifted
_ALIKE = 0.75  # correlation
_SAME = 0.95  # likewise; two sensors' views of a thing stay below it
_GRAIN_LEFT = 0.15  # share of white noise's variance that the band pass lets through
_MOST_GRAIN = 0.3  # share of a square's variance, as fine texture passes for grain
_BLURS = (0, 0), (2, 1), (1, 2), (3, 1.5), (1.5, 3)  # of A and of B, in canvas pixels
_NUDGES = list(product((-1, 0, 1), repeat=2))  # canvas pixels
_WEAK = 15.0  # evidence
_SCANT, _HALF = 0.2, 0.5  # shares of the witnesses, the pairs or the overlap
_CLOSEST = 0.3  # share of the pairs
_FEWEST_CORNERS, _CORNERS = 15, 100
_FEW = 4  # parts
_SPECK = 0.15  # share of the largest alike part, below which one is taken for chance


@dataclass(frozen=True, eq=False)
class Piece:
    """The one part of the overlap where the images are alike."""

    views: tuple[WorkingImage, WorkingImage]
    grains: list[float]
    """The variance of each view's noise, after the band pass."""
    sign: float
    """-1 if one view shows it in negative."""
    likeness: Floats
    inside: Mask
    rest: Mask

    @property
    def is_copy(self) -> bool:
        """Whether it looks the same in both, but for noise and a slight blur or bend."""
        first, second = self.views
        usable = first.usable & second.usable
        for in_a, in_b in _BLURS:
            a, b = band_pass(first.blurred(in_a)) * usable, band_pass(second.blurred(in_b)) * usable
            # A blur leaves no grain, and with a nudge as well it makes any two edges alike.
            nudges, grains = ([(0, 0)], [0.0, 0.0]) if in_a else (_NUDGES, self.grains)
            shifted = (_correlations(a, self.sign * np.roll(b, x, (0, 1)), *grains) for x in nudges)
            if np.quantile(reduce(np.maximum, shifted)[self.inside], 0.75) > _SAME:
                return True
        return False

    @property
    def is_backdrop(self) -> bool:
        """Whether it runs out of the frame, and does not lie within what differs."""
        usable = self.views[0].usable & self.views[1].usable
        rim = usable & widened(~np.pad(usable, 1), 3)[1:-1, 1:-1]
        return bool(widened(self.inside, _SIDE)[rim].mean() > _BACKDROP)

    @property
    def is_plainly_in_a_scene(self) -> bool:
        """Enough to overturn an earlier map that found it alone."""
        return self.evidence_around > _PLAINLY

    @cached_property
    def evidence_around(self) -> float:
        """By how many standard deviations the rest's edges agree better in place than shifted."""
        if not self.rest.any():
            return np.inf
        a, b = (_edges(view, self.rest) for view in self.views)
        among = self.rest[..., None].astype(np.float32)
        sums, counts = (
            cv2.matchTemplate(np.pad(y, [(_SIDE,), (_SIDE,), (0,)]), x, cv2.TM_CCORR)
            for x, y in ((a, b), (among, among))
        )
        scores = sums / np.sqrt(counts.clip(1))  # a shift slides a narrow rest off itself
        shifts = np.abs(np.indices(scores.shape) - _SIDE).max(0)
        decoys = scores[shifts > _SIDE / 4]
        return float((scores[shifts <= 1].max() - decoys.mean()) / (decoys.std() + 1e-9))


def only_piece(pair: ImagePair, leader: Hypothesis, best: Result, overlap: Floats) -> Piece | None:
    if len(pair.options.known_pairs) or leader.is_steep:
        return None
    paired = best.matched_a
    if not leader.witnesses:  # where spots are dense, each finds a loose partner by chance
        misses = lengths_of(best.residuals)
        paired = paired[misses <= max(float(np.quantile(misses, _CLOSEST)), pair.b.base.step)]
    is_pasted, core = best.rms < _PASTED, core_area(paired) / max(hull_area(overlap), 1)
    if isinstance(best.transform, Projective):
        is_all_over = min(core, leader.seen.share if leader.witnesses else 1) > _A_PIECE
    else:  # the witnesses saw only where its flat start holds
        is_all_over = core > _HALF and not _are_few_but_alike(leader)
    if is_all_over and not (is_pasted or leader.is_coarse):  # blocks reach far past a piece
        return None
    return _piece(pair, best, overlap, 1 if is_pasted else _A_PIECE)


def is_inset(pair: ImagePair, leader: Hypothesis, best: Result, flat: Result, piece: Piece) -> bool:
    """Whether both images show that piece alike, and all else differs."""
    assert best.transform
    holds_few = piece.views[0].read(piece.inside, best.matched_a).mean() < _SCANT
    is_best_of_two_sensors = leader.is_coarse and piece.sign < 0 and holds_few
    is_alone = piece.evidence_around <= _A_SCENE and (
        _is_exact(pair, leader, flat, piece)
        or (piece.is_copy and not is_best_of_two_sensors)
        or _differs_in_focus(pair, leader, best.transform, piece)
    )
    if not (is_alone or _are_few_but_alike(leader)):
        return False
    shared = SharedDetail(pair, best.transform.flat.matrix)
    # A camera that shook and a thing that moved a little differ only in what surrounds the piece.
    leeway = _JITTER if piece.is_backdrop else _IN_PLACE / CANVAS
    is_still = median_length(best.matched_b - best.matched_a) < leeway * pair.b.size.max()
    # Where marks lay on the piece itself, painting them out leaves traces that differ.
    part = replace(piece.views[0], usable=piece.rest) if pair.is_cleaned else piece.views[0]
    return shared.leaves_much_in(part) and not (is_still and shared.is_scenery)


def _differs_in_focus(pair: ImagePair, leader: Hypothesis, there: Transform, piece: Piece) -> bool:
    """A lamp does so between two sensors too, but then most witnesses agree."""
    if pair.blur or not leader.witnesses or leader.seen.share > _HALF:
        return bool(pair.blur)
    pixels = np.argwhere(piece.inside & (piece.likeness > _ALIKE))[:, ::-1]
    at = apply(piece.views[0].to_full, pixels.astype(float))
    return bool(defocus_under(pair, there.flat.matrix, np.hstack([at, there(at)])))


def _are_few_but_alike(leader: Hypothesis) -> bool:
    """Then the many patches that disagree tell more than edges, which a star's halo lines up."""
    if leader.is_coarse or not (seen := leader.witnesses):
        return False
    return leader.evidence < _WEAK and seen.share < _SCANT and seen.typical_score > TWO_SENSORS


def _is_exact(pair: ImagePair, leader: Hypothesis, flat: Result, piece: Piece) -> bool:
    """Whether its pairs are as sharp as lettering's. Those of blocks are too rough to tell."""
    assert flat.transform
    a, b = flat.matched_a, flat.matched_b
    if leader.is_coarse:
        a, b = _tracked_corners(pair, flat.transform, piece)
    if len(a) < (_FEWEST_CORNERS if leader.is_coarse else 3):
        return False
    # The map itself may have been pulled off the lettering by pairs of chance around it.
    rows = cv2.estimateAffine2D(a, b, method=cv2.LMEDS)[0]
    misses = flat.residuals_of(a, b) if rows is None else b - a @ rows[:, :2].T - rows[:, 2]
    return median_length(misses) < _EXACT * pair.b.base.step


def _tracked_corners(pair: ImagePair, there: Transform, piece: Piece) -> tuple[Floats, Floats]:
    view, mask = piece.views[0], piece.inside.view(np.uint8)
    corners = cv2.goodFeaturesToTrack(view.grey, _CORNERS, 0.05, _SIDE // 2, mask=mask)
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    a = apply(view.to_full, corners[:, 0].astype(float))
    b, errors = track(pair, a, there(a), there.jacobian(a), view.step, _SIDE // 2, iterations=5)
    return a[np.isfinite(errors)], b[np.isfinite(errors)]


def _piece(pair: ImagePair, best: Result, overlap: Floats, most: float) -> Piece | None:
    """None if what is alike spans more than the share `most`."""
    transform = best.transform
    assert transform
    step, scale = pair.a.step_for(CANVAS), transform.flat.scale_at(overlap[0])
    to_a, size = framing(step * np.eye(2), overlap)
    a, b = pair.a.render(to_a, size), pair.b.render(Projective(to_a).then(transform), size)
    usable = a.usable & b.usable
    likeness = _correlations(band_pass(a) * usable, band_pass(b) * usable)
    sign = float(np.sign((likeness**3).sum()))  # by area, as a faint thing's bold rim may differ
    likeness *= sign
    inside = _outline(likeness > _ALIKE) & usable
    # A thing at the edge of each frame fills much of the little overlap that it gives them.
    frame = min(pair.a.size.prod(), pair.b.size.prod() / scale**2)
    if not 0 < inside.sum() <= most * (usable.sum() + frame / np.linalg.det(to_a)) / 2:
        return None
    # The map was fitted to its pairs, and so their places agree in any case.
    is_paired = np.zeros_like(usable)
    x, y = apply(a.from_full, best.matched_a).round().astype(int).clip(0, np.subtract(size, 1)).T
    is_paired[y, x] = True
    rest = usable & ~widened(inside, 2 * _SIDE - 1) & ~widened(is_paired, _SIDE)
    bases = (pair.a.base, step), (pair.b.base, step * scale)
    grains = [_GRAIN_LEFT * (base.noise * min(1, base.step / pixel)) ** 2 for base, pixel in bases]
    return Piece((a, b), grains, sign, likeness, inside, rest)


def _correlations(a: Floats, b: Floats, grain_a: float = 0, grain_b: float = 0) -> Floats:
    """Around each pixel, corrected for attenuation by noise of these variances."""
    aa, ab, bb = (cv2.blur(x * y, (_SIDE, _SIDE)) for x, y in ((a, a), (a, b), (b, b)))
    aa, bb = (x - np.minimum(grain, _MOST_GRAIN * x) for x, grain in ((aa, grain_a), (bb, grain_b)))
    return np.asarray(ab / (np.sqrt(np.abs(aa * bb)) + 1e-8))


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
