"""Following a scene through the frames of a stack.

Each frame is predicted from its neighbour, and the prediction is verified against the pixels. Only
a frame that leaves any doubt costs a full search.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, median_length
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, as_stage
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.vision.fixed_marks import FixedMarks
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image import Plane
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.matching import match_planes, why_hopeless
from tiepoint.vision.patches.guided_matching import CANVAS, SEARCH
from tiepoint.vision.patches.verifier import ONE_LOOK
from tiepoint.vision.polishing import Surface, polish
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.rivals import contenders, repeats
from tiepoint.vision.shifts import propose_secondary, propose_shifts

_MOST = 0.5  # share of the patches that leaves too few for a second motion
_NEARLY_ALL = 0.8  # and one that leaves no scene behind fixed marks
_AS_MANY = 0.8  # times the best map's share of the patches, that a repeat's has
_FOLLOWS = 1.0  # canvas pixels by which the model may miss them
_MOST_BINNING = 4  # larger pixels leave too few patches
_PROBES = 3  # frames, spread over the stack, in which fixed marks are sought
_REPEATS = "The scene repeats, so that several maps fit about equally well."
_TOO_PLAIN = "Its {} × {} pixels hold too little detail to tell any map from chance."


@dataclass(frozen=True, eq=False)
class Placement:
    verdict: Verdict
    transform: Transform | None = None
    """From the reference frame to this one; None if the frame could not be placed."""
    matched_to: int | None = None
    """The frame against which it was verified."""
    reason: str = ""
    """Why it could not be placed."""
    binning: int = 1
    """How large the next frame's pixels should be, for its patches to stand out of the noise."""


@dataclass(frozen=True, eq=False)
class _Placed:
    number: int
    surface: Surface
    transform: Transform
    binning: int = 1


def follow_drift(
    planes: Callable[[int], Plane],
    count: int,
    reference: int | None,
    model: Model,
    progress: Progress,
) -> list[Placement]:
    """With no `reference`, each frame is matched to the last that was placed, from the first on."""
    start = reference or 0
    image = Pyramid.of(planes(start))
    if reason := why_hopeless(image, f"Frame {start + 1}"):
        raise InputError(f"{reason} Or choose another frame as the reference.")
    placements = {start: Placement(Verdict.RELIABLE, IDENTITY, start)}
    spread = np.linspace(0, count - 1, _PROBES + 1).round().astype(int).tolist()
    probes = sorted(set(spread) - {start}, key=lambda number: -abs(number - start))
    with one_blas_thread():
        marks = _fixed_marks(image, map(planes, probes), as_stage(progress, "Looking for dust"))
        first = _Placed(start, Surface(image, marks), IDENTITY)
        for numbers in range(start + 1, count), range(start - 1, -1, -1):
            last = first
            for number in numbers:
                tick = as_stage(progress, f"Placing frame {number + 1} of {count}")
                surface = Surface(Pyramid.of(planes(number), tick), marks)
                anchors = [last] if reference is None or last is first else [first, last]
                placement = _Follower(surface, model, tick).place(anchors, last)
                if placement.transform:
                    last = _Placed(number, surface, placement.transform, placement.binning)
                placements[number] = placement
    return [placements[number] for number in range(count)]


def _fixed_marks(first: Pyramid, others: Iterable[Plane], progress: Progress) -> Mask | None:
    """Dust and captions, on the working image. Only frames that lie well apart give them away."""
    for other in others:
        pair = ImagePair(first, Pyramid.of(other, progress), Options(), progress)
        if why_hopeless(pair.b, ""):
            continue
        if (still := (frame := FixedMarks(pair)).still) and frame.refuses(still):
            clear = still.rest(is_masked=True).a.base.usable.view(np.uint8)
            size, nearest = first.base.grey.shape[::-1], cv2.INTER_NEAREST
            return np.asarray(cv2.resize(clear, size, interpolation=nearest) == 0)
    return None


@dataclass(frozen=True, eq=False)
class _Follower:
    """Places one frame."""

    surface: Surface
    model: Model
    progress: Progress

    def place(self, anchors: list[_Placed], last: _Placed) -> Placement:
        """Against the first anchor that serves: a scene may change beyond likeness to the first."""
        if why_hopeless(self.surface.image, ""):
            return Placement(Verdict.NO_MATCH, reason="The frame is blank.")
        for anchor in anchors:
            if placement := self._as_predicted(anchor, last):
                return placement
        for anchor in anchors:
            pair = self._pair(anchor)
            result = match_planes(pair.a.plane, pair.b.plane, pair.options, pair.progress)
            if result.verdict == Verdict.RELIABLE and result.transform:
                return self._placed(anchor, result.transform)
        image = self.surface.image
        if result.verdict != Verdict.AMBIGUOUS and not _verified(
            replace(pair, a=image), np.eye(3), 1
        ):
            return Placement(result.verdict, reason=_TOO_PLAIN.format(*image.size))
        finding = result.reason.partition(";")[0].removesuffix(".")  # the rest is advice on clicks
        return Placement(result.verdict, reason=f"{finding}.")

    def _as_predicted(self, anchor: _Placed, last: _Placed) -> Placement | None:
        """None if only the full search can tell."""
        predicted = anchor.transform.flat.inverse.then(last.transform.flat).flat.matrix
        whole = self._pair(anchor)
        if not (found := _verified(whole, predicted, last.binning)):
            return None
        binning, pair, best = found
        leaves_much = best.seen.share < _NEARLY_ALL
        if best.may_be_symmetry or (leaves_much and FixedMarks(whole).rules_out(best, False)):
            return None
        others = repeats(pair.a, best) if best.seen.share > _MOST else propose_secondary(pair, best)
        others = [ONE_LOOK.verify(pair, x) for x in others if not best.explains(x.pairs).all()]
        leader, *rivals = contenders([best, *others])
        if any(not x.is_apart and x.seen.share > _AS_MANY * leader.seen.share for x in rivals):
            return Placement(Verdict.AMBIGUOUS, reason=_REPEATS)
        if rivals or leader is not best or self.model == Model.ELASTIC:
            return None
        a, b = np.hsplit(best.seen.inliers, 2)
        matrix = fit(self.model, a, b)
        if median_length(apply(matrix, a) - b) > _FOLLOWS * np.linalg.norm(best.axes_in_b, 2):
            return None
        binning = binning if leaves_much else max(1, binning - 1)
        return replace(self._placed(anchor, Projective(matrix)), binning=binning)

    def _pair(self, anchor: _Placed) -> ImagePair:
        options = Options(model=self.model, mirror=False)
        return ImagePair(anchor.surface.image, self.surface.image, options, self.progress)

    def _placed(self, anchor: _Placed, step: Transform) -> Placement:
        if isinstance(step, Projective) and self.model != Model.ELASTIC:
            reach = SEARCH * self.surface.image.step_for(CANVAS)
            step = Projective(polish(anchor.surface, self.surface, self.model, step.matrix, reach))
        whole = step if anchor.transform is IDENTITY else anchor.transform.then(step)
        return Placement(Verdict.RELIABLE, whole, anchor.number)


def _verified(
    pair: ImagePair, predicted: Floats, finest: int
) -> tuple[int, ImagePair, Hypothesis] | None:
    """That the scene is where it last was, or else that the stage was knocked.

    Each is tried on ever larger pixels, which have less noise, from the size `finest` on, until
    most patches agree or the evidence falls.
    """
    side, corners = min(CANVAS, pair.a.size.max()), pair.a.corners()

    @cache
    def binned(size: int) -> ImagePair:
        if size == 1:
            return pair
        a, b = (each.with_base(each.reduced(side / size)) for each in (pair.a, pair.b))
        return replace(pair, a=a, b=b)

    anchors = np.hstack([corners, apply(predicted, corners)])
    stayed = Hypothesis("features", predicted, anchors, tests=1)
    for guess in chain([stayed], islice(propose_shifts(pair), 1)):
        found: tuple[int, ImagePair, Hypothesis] | None = None
        for size in range(finest, _MOST_BINNING + 1):
            now = ONE_LOOK.verify(binned(size), guess)
            if found and now.evidence <= found[2].evidence:
                break
            if now.is_verified:
                found = size, binned(size), now
                if now.seen.share > _MOST:
                    break
        if found:
            return found
    return None
