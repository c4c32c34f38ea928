"""Find the map between images from different sensors or stains, at any turn, mirror and shift."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.model_choice import squared_lengths
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import apply, fit
from tiepoint.vision.image import Plane
from tiepoint.vision.structure.blocks import overlap, scale_of
from tiepoint.vision.structure.climb import Climber, Look, by_rank
from tiepoint.vision.structure.echoes import echoes
from tiepoint.vision.structure.match import StructureMatch, match_of
from tiepoint.vision.structure.scan import Candidate, scan
from tiepoint.vision.structure.scene import Scene
from tiepoint.vision.working_image import WorkingImage, working_image

_LONGEST = 1400  # pixels; an image is worked on at between half this size and all of it
_SMALLEST_SIDE = 48  # pixels; smaller images hold too few blocks
_SCALES_PER_OCTAVE = 6
_STAGES = ((0, 2), (2, 3), (_SCALES_PER_OCTAVE, 5))  # steps of scale reached, and maps then tried
_CLIMBS_PER_STAGE = 2
_SAME_MAP = 0.05  # RMS gap between two maps, as a share of the smaller image's side
_DISTINCT_ECHO = 2  # pixels of the canvas
_RIVALS_TRIED = 6
_CONTENDER = 0.4  # share of the best score, and then evidence, that earns a closer look
_RIVAL = 0.7  # share of the best evidence


def find_by_structure(
    a: Plane | WorkingImage,
    b: Plane | WorkingImage,
    *,
    guess: Floats | None = None,
    known_pairs: Floats | None = None,
    progress: Progress = silent,
) -> StructureMatch | None:
    """The best map found, proved or not; None if there was nothing to compare.

    With `guess`, a rough 3×3 map, only that is refined and verified. `known_pairs` are rough
    rows of (xa, ya, xb, yb), which the map must fit.
    """
    scenes = _scene(a, progress), _scene(b, progress)
    if any(image.side < _SMALLEST_SIDE * image.finest.step for image in scenes):
        return None
    search = _Search(*scenes, np.empty((0, 4)) if known_pairs is None else known_pairs, progress)
    if guess is None:
        search.run()
    else:
        search.follow([guess])
    return search.result()


def _scene(image: Plane | WorkingImage, progress: Progress) -> Scene:
    if isinstance(image, Plane):
        return Scene(working_image(image, _LONGEST, progress))
    longest = max(image.grey.shape)
    return Scene(image.reduced(longest / math.ceil(longest / _LONGEST)))


class _Search:
    def __init__(self, a: Scene, b: Scene, known_pairs: Floats, progress: Progress) -> None:
        self._a, self._b, self._known, self._progress = a, b, known_pairs, progress
        self._climber = Climber(a, b, progress)
        self._candidates: list[Candidate] = []
        self._tried: list[Floats] = []
        self._glances: list[Look] = []
        self._looks: list[Look] = []

    def run(self) -> None:
        """Try the likeliest scales first. At the first proof, look for its rivals and stop."""
        self.follow(list(_maps_through(self._known)))
        for scales, count in self._stages():
            if self._is_proved():
                break
            for scale in scales:
                self._scan(scale)
            self.follow(self._untried(count, -math.inf))
        if self._is_proved():
            self._challenge()

    def follow(self, matrices: list[Floats]) -> None:
        """Glance at each rough map, and climb from the most promising until one is proved."""
        self._glance(matrices)
        for _ in range(_CLIMBS_PER_STAGE):
            if self._glances and not self._is_proved():
                self._climb(self._glances.pop())

    def result(self) -> StructureMatch | None:
        if not self._looks:
            return None
        best, *others = self._looks
        if best.is_proof and not len(self._known):
            others += self._echoes(best)
        bar = _RIVAL * best.evidence.overall
        rivals = [look for look in others if look.is_proof and look.evidence.overall >= bar]
        return match_of(best, tuple(map(match_of, rivals)))

    def _echoes(self, best: Look) -> list[Look]:
        looks = (self._climber.look(matrix, best.grid) for matrix in echoes(best))
        apart = _DISTINCT_ECHO * best.agreement.blocks.step
        return [
            look for look in looks if look and not self._is_among(look.matrix, [best.matrix], apart)
        ]

    def _stages(self) -> Iterator[tuple[list[float], int]]:
        """Scales around equal pixel sizes, and around equal fields of view."""
        same_view = round(_SCALES_PER_OCTAVE * math.log2(self._b.side / self._a.side))
        done: set[int] = set()
        for reach, count in _STAGES:
            steps = {*range(-reach, reach + 1)}
            steps |= {same_view + step for step in steps if abs(step) <= _SCALES_PER_OCTAVE // 2}
            yield [2 ** (step / _SCALES_PER_OCTAVE) for step in sorted(steps - done)], count
            done = steps

    def _challenge(self) -> None:
        """A symmetric or repeating scene has other maps at the same scale, maybe better ones."""
        best = self._looks[0]
        centre = overlap(self._a, self._b, best.matrix).mean(0)
        self._candidates.clear()
        self._scan(scale_of(best.matrix, centre))
        top = max((candidate.score for candidate in self._candidates), default=0)
        self._glance(self._untried(_RIVALS_TRIED, _CONTENDER * top))
        own = self._climber.glance(best.matrix) if self._glances else None
        bar = _CONTENDER * own.evidence.overall if own else 0
        for glance in self._glances[::-1][:_RIVALS_TRIED]:
            if glance.evidence.overall >= bar:
                self._climb(glance)

    def _scan(self, scale: float) -> None:
        self._progress("Searching by structure")
        anchor = self._known.mean(0) if len(self._known) else None
        self._candidates += scan(self._a, self._b, scale, anchor)

    def _untried(self, count: int, least_score: float) -> list[Floats]:
        chosen: list[Floats] = []
        self._candidates.sort(key=lambda candidate: candidate.score)
        while self._candidates and len(chosen) < count:
            candidate = self._candidates.pop()
            if candidate.score < least_score:
                break
            if not self._is_among(candidate.matrix, self._tried + chosen):
                chosen.append(candidate.matrix)
        return chosen

    def _glance(self, matrices: list[Floats]) -> None:
        self._tried += matrices
        self._glances += filter(None, map(self._climber.glance, matrices))
        self._glances.sort(key=lambda look: look.evidence.overall)

    def _climb(self, glance: Look) -> None:
        if self._is_among(glance.matrix, [look.matrix for look in self._looks if look.is_proof]):
            return
        found = self._climber.climb(glance)
        if not self._fits_known_pairs(found.matrix):
            return
        self._tried.append(found.matrix)
        ranked = sorted([*self._looks, found], key=by_rank, reverse=True)
        self._looks = []
        for look in ranked:
            if not self._is_among(look.matrix, [better.matrix for better in self._looks]):
                self._looks.append(look)

    def _is_proved(self) -> bool:
        return bool(self._looks) and self._looks[0].is_proof

    def _is_among(self, matrix: Floats, others: list[Floats], limit: float | None = None) -> bool:
        """Whether another map lies within `limit` of this one over the overlap, RMS in B."""
        if not others or not len(shared := overlap(self._a, self._b, matrix)):
            return False
        seen, limit = apply(matrix, shared), limit or self._tolerance(matrix)
        return any(squared_lengths(apply(m, shared) - seen).mean() < limit**2 for m in others)

    def _fits_known_pairs(self, matrix: Floats) -> bool:
        if not len(self._known):
            return True
        gaps = np.linalg.norm(apply(matrix, self._known[:, :2]) - self._known[:, 2:], axis=1)
        return bool(np.median(gaps) < self._tolerance(matrix))

    def _tolerance(self, matrix: Floats) -> float:
        return _SAME_MAP * min(self._a.side * scale_of(matrix, self._a.centre), self._b.side)


def _maps_through(pairs: Floats) -> Iterator[Floats]:
    """Both hands of the similarity through two pairs; for more, the affine map as well."""
    a, b = pairs[:, :2], pairs[:, 2:]
    mirror = np.diag([1.0, -1, 1])
    with suppress(FitError):
        yield fit(Model.SIMILARITY, a, b)
        if len(pairs) == 2:
            yield fit(Model.SIMILARITY, apply(mirror, a), b) @ mirror
        yield fit(Model.AFFINE, a, b)
