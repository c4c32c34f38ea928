"""Find the map between images from different sensors or stains, at any turn, mirror and shift."""

import math
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.structure.blocks import overlap, scale_of
from tiepoint.vision.structure.clicks import Clicks
from tiepoint.vision.structure.climb import Climber, Look, by_rank
from tiepoint.vision.structure.echoes import echoes
from tiepoint.vision.structure.match import StructureMatch, match_of
from tiepoint.vision.structure.scan import Candidate, scan
from tiepoint.vision.structure.scene import Scene

_SMALLEST_SIDE = 48  # pixels; smaller images hold too few blocks
_SCALES_PER_OCTAVE = 6
_STAGES = ((0, 2), (2, 3), (_SCALES_PER_OCTAVE, 5))  # steps of scale reached, and maps then tried
_CLIMBS_PER_STAGE = 2
_CHALLENGERS = 6
_CONTENDER = 0.4  # share of the best score, and then of the evidence, that earns a closer look
_RIVAL = 0.7  # share of the best evidence
# Distances in B, as shares of the smaller image's side:
_SAME_MAP = 0.05  # a glance at either map would lead to the other
_SAME_REPEAT = 0.01


def find_by_structure(
    a: Pyramid,
    b: Pyramid,
    *,
    known_pairs: Floats | None = None,
    progress: Progress = silent,
) -> StructureMatch | None:
    """The best map found, proved or not; None if there was nothing to compare.

    `known_pairs` are rough rows of (xa, ya, xb, yb), which the map must fit.
    """
    scenes = Scene(a), Scene(b)
    if any(scene.side < _SMALLEST_SIDE * scene.finest_step for scene in scenes):
        return None
    clicks = Clicks(np.empty((0, 4)) if known_pairs is None else known_pairs)
    search = _Search(*scenes, clicks, progress)
    search.run()
    return search.result()


def _stages(a: Scene, b: Scene) -> Iterator[tuple[list[float], int]]:
    """Scales ever further from equal pixel sizes and from equal fields of view."""
    same_view = round(_SCALES_PER_OCTAVE * math.log2(b.side / a.side))
    done: set[int] = set()
    for reach, count in _STAGES:
        steps = set(range(-reach, reach + 1))
        steps |= {same_view + step for step in steps if abs(step) <= _SCALES_PER_OCTAVE // 2}
        yield [2 ** (step / _SCALES_PER_OCTAVE) for step in sorted(steps - done)], count
        done = steps


class _Search:
    """A map goes from a scan's candidate, through a glance, to a look at the end of a climb."""

    def __init__(self, a: Scene, b: Scene, clicks: Clicks, progress: Progress) -> None:
        self._a, self._b, self._clicks, self._progress = a, b, clicks, progress
        self._climber = Climber(a, b, progress)
        self._candidates: list[Candidate] = []
        self._tried: list[Floats] = []
        self._glances: list[Look] = []  # the most promising last
        self._looks: list[Look] = []  # the best first, and no two alike

    def run(self) -> None:
        """Try the likeliest scales first. At the first proof, look for its rivals and stop."""
        self._follow(self._clicks.maps())
        for scales, count in _stages(self._a, self._b):
            if self._is_proved():
                break
            for scale in scales:
                self._scan(scale)
            self._follow(self._untried(count))
        if self._is_proved():
            self._challenge(self._looks[0])

    def _follow(self, matrices: list[Floats]) -> None:
        """Glance at the rough maps, and climb from the most promising until one is proved."""
        for matrix in matrices:
            if self._glance(matrix):
                break
        for _ in range(_CLIMBS_PER_STAGE):
            if self._glances and not self._is_proved():
                self._climb(self._glances.pop())

    def result(self) -> StructureMatch | None:
        if not self._is_proved():
            return match_of(self._looks[0]) if self._looks else None
        proofs = [look for look in self._looks + self._echoes(self._looks[0]) if look.is_proof]
        bar = _RIVAL * max(look.evidence.overall for look in proofs)
        equals = [look for look in proofs if look.evidence.overall >= bar]
        nearest = min(self._clicks.miss(look.matrix) for look in equals)
        allowed = 2 * nearest + _SAME_REPEAT * self._smaller_side(equals[0].matrix)
        best, *rivals = (look for look in equals if self._clicks.miss(look.matrix) < allowed)
        return match_of(best, tuple(map(match_of, rivals)))

    def _challenge(self, best: Look) -> None:
        """A symmetric or repeating scene has other maps at the same scale, maybe better ones."""
        blocks = best.agreement.blocks
        self._candidates.clear()
        self._scan(scale_of(best.matrix, apply(blocks.to_a, blocks.centres.mean(0))))
        top = max((candidate.score for candidate in self._candidates), default=0)
        self._candidates = [c for c in self._candidates if c.score >= _CONTENDER * top]
        for matrix in self._untried(_CHALLENGERS):
            self._glance(matrix)
        own = self._climber.glance(best.matrix) if self._glances else None
        bar = _CONTENDER * own.evidence.overall if own else 0
        for glance in self._glances[::-1][:_CHALLENGERS]:
            if glance.evidence.overall >= bar:
                self._climb(glance)

    def _echoes(self, best: Look) -> list[Look]:
        found = [*self._looks]
        for matrix in echoes(best):
            look = self._climber.look(matrix, best.grid)
            if look and not self._is_among(look.matrix, _maps(found), _SAME_REPEAT):
                found.append(look)
        return found[len(self._looks) :]

    def _scan(self, scale: float) -> None:
        self._progress("Searching by structure")
        self._candidates += scan(self._a, self._b, scale, self._clicks.anchor)

    def _untried(self, count: int) -> list[Floats]:
        chosen: list[Floats] = []
        self._candidates.sort(key=attrgetter("score"))
        while self._candidates and len(chosen) < count:
            matrix = self._clicks.shifted_through(self._candidates.pop().matrix)
            if not self._is_among(matrix, self._tried + chosen):
                chosen.append(matrix)
        return chosen

    def _glance(self, matrix: Floats) -> bool:
        """True if the glance is a proof already."""
        self._tried.append(matrix)
        if not (glance := self._climber.glance(matrix)):
            return False
        self._glances = sorted([*self._glances, glance], key=by_rank)
        return glance.is_proof

    def _climb(self, glance: Look) -> None:
        if self._is_among(glance.matrix, _maps([look for look in self._looks if look.is_proof])):
            return
        found = self._climber.climb(glance)
        if self._clicks.miss(found.matrix) > _SAME_MAP * self._smaller_side(found.matrix):
            return
        self._tried.append(found.matrix)
        ranked, self._looks = sorted([*self._looks, found], key=by_rank, reverse=True), []
        for look in ranked:
            if not self._is_among(look.matrix, _maps(self._looks)):
                self._looks.append(look)

    def _is_proved(self) -> bool:
        return bool(self._looks) and self._looks[0].is_proof

    def _is_among(self, matrix: Floats, others: list[Floats], within: float = _SAME_MAP) -> bool:
        """Whether another map lies near this one, by their RMS distance over the overlap."""
        if not others or not len(shared := overlap(self._a, self._b, matrix)):
            return False
        seen, limit = apply(matrix, shared), within * self._smaller_side(matrix)
        return any(squared_lengths(apply(m, shared) - seen).mean() < limit**2 for m in others)

    def _smaller_side(self, matrix: Floats) -> float:
        return min(self._a.side * scale_of(matrix, self._a.centre), self._b.side)


def _maps(looks: list[Look]) -> list[Floats]:
    return [look.matrix for look in looks]
