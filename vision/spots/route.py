"""Propose maps from the positions of the keypoints alone, through the point matcher."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.choices import Detector, Method, Model, Verdict
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.spots.detection import STAGE
from tiepoint.vision.spots.keypoints import STRONGEST, Keypoints, keypoints_of
from tiepoint.vision.spots.kind import MOSTLY_SPOTS, SOME_SPOTS, polarity_of, spottiness
from tiepoint.vision.spots.strays import moved_together
from tiepoint.vision.working_image import PREPARING

_ABOVE_CHANCE = 5.0  # times as often as chance, that faint keypoints must find partners
_MOSTLY_LONE = 1.3  # times as many spots, with the lone pixels
_LEAST_TOLERANCE = 1.0  # pixels
_ENOUGH = 6  # pairs, to fit any flat map without the spots that the frame cuts


class SpotRoute:
    """SciPy is imported only on use here: it loads more slowly than two photographs match."""

    def __init__(self, pair: ImagePair) -> None:
        self._pair, self._images = pair, (pair.a, pair.b)
        self._is_asked_for = pair.options.method != Method.AUTO
        self._detected: dict[tuple[int, int], Keypoints] = {}  # by side and polarity
        self.keypoints: tuple[Floats, Floats] | None = None

    @cached_property
    def _spottiness(self) -> list[float]:
        return in_parallel(spottiness, self._images, PREPARING, self._pair.progress)

    @property
    def only(self) -> bool:
        """Whether both images show nothing but spots."""
        return min(map(abs, self._spottiness)) > MOSTLY_SPOTS

    @property
    def are_all(self) -> bool:
        """Whether nothing else is there, or is to be heeded."""
        return self._is_asked_for or self.only

    @property
    def in_both(self) -> bool:
        return self._is_asked_for or min(map(abs, self._spottiness)) > SOME_SPOTS

    @property
    def in_either(self) -> bool:
        return self._is_asked_for or max(map(abs, self._spottiness)) > SOME_SPOTS

    def strongest(self, guess: Hypothesis | None = None) -> Iterator[Hypothesis]:
        if guess:
            return self._propose(self._keypoints(), thorough=False, guess=guess)
        return iter(self._by_strongest)

    @cached_property
    def _by_strongest(self) -> list[Hypothesis]:
        return list(self._propose(self._keypoints(), thorough=False))

    def all(self) -> Iterator[Hypothesis]:
        return self._propose(self._keypoints(), thorough=True)

    def other_polarities(self) -> Iterator[Hypothesis]:
        """Bright spots for dark ones and the reverse, in each image where that is in doubt."""
        if self._pair.options.detector == Detector.SIFT:
            return
        signs = [(1, -1) if abs(score) < SOME_SPOTS else (1,) for score in self._spottiness]
        for flips in list(product(*signs))[1:]:
            if found := list(self._propose(self._keypoints(flips), thorough=False)):
                yield from found
                return

    def lone_pixels(self) -> Iterator[Hypothesis]:
        """Stars as sharp as hot pixels."""
        sides = self._keypoints()
        if all(len(side.with_lone) > _MOSTLY_LONE * len(side.spots) for side in sides):
            yield from self._propose([replace(x, spots=x.with_lone) for x in sides], thorough=False)

    def _keypoints(self, flips: tuple[int, ...] = (1, 1)) -> list[Keypoints]:
        """`flips` has 1 for an image's likelier polarity, and −1 for the other."""
        wanted = [(i, flip * polarity_of(self._spottiness[i])) for i, flip in enumerate(flips)]
        if missing := [key for key in wanted if key not in self._detected]:
            found = in_parallel(self._detect, missing, STAGE, self._pair.progress)
            self._detected.update(zip(missing, found, strict=True))
        return [self._detected[key] for key in wanted]

    def _detect(self, key: tuple[int, int]) -> Keypoints:
        side, polarity = key
        return keypoints_of(self._images[side], polarity, self._pair.options)

    def _propose(
        self, sides: list[Keypoints], thorough: bool, guess: Hypothesis | None = None
    ) -> Iterator[Hypothesis]:
        from tiepoint.algorithms.point_matching import Effort, match_point_sets

        (a, b), options, progress = sides, self._pair.options, self._pair.progress
        spots_a, spots_b = (x.spots.take(slice(None if thorough else STRONGEST)) for x in (a, b))
        rough = guess.matrix if guess else options.guess
        result = match_point_sets(
            spots_a.points,
            spots_b.points,
            replace(options, model=Model.AUTO, stiffness=1, guess=rough),
            strength_a=spots_a.strength,
            strength_b=spots_b.strength,
            effort=Effort.FULL if thorough else Effort.QUICK,
            has_pixels=True,
            progress=progress,
        )
        if result.transform or not self.keypoints:
            self.keypoints = a.spots.points, b.spots.points
        # A few spots are worth a guess only if they are all that the images show.
        is_guess = result.verdict == Verdict.UNVERIFIED and not self.are_all
        if result.transform and not is_guess:
            yield from (_extended(each, a, b, progress) for each in (result, *result.rivals))


def _extended(result: Result, a: Keypoints, b: Keypoints, progress: Progress) -> Hypothesis:
    """A matched map with the fainter keypoints paired too, and all centres made exact."""
    from tiepoint.algorithms.assignment import nearest_rows

    assert result.transform
    reach = max(_LEAST_TOLERANCE, float(np.linalg.norm(result.residuals, axis=1).max()))
    predicted = result.transform(a.spots.points)
    distances, partners = nearest_rows(b.spots.points, predicted)
    near = np.flatnonzero(distances < 2 * reach)
    # A is in order of strength, so a keypoint of B goes to the strongest that claims it.
    rows_b, first = np.unique(partners[near], return_index=True)
    rows_a = near[first]

    close = distances[rows_a] < reach
    chance = np.pi * reach**2 * len(b.spots) / b.image.size.prod()
    seen_a = b.image.shows(predicted)
    seen_b = a.image.shows(result.transform.inverse(b.spots.points))
    matched_a, matched_b = result.pairs.max(0)
    last_a = max(_last_real(seen_a, rows_a[close], chance), matched_a)
    last_b = max(_last_real(seen_b, rows_b[close], chance), matched_b)
    kept = (rows_a <= last_a) & (rows_b <= last_b)
    whole = kept & a.are_whole(rows_a) & b.are_whole(rows_b)
    kept = whole if whole.sum() >= _ENOUGH else kept
    pairs = np.hstack([a.centres(rows_a[kept], progress), b.centres(rows_b[kept], progress)])
    off_flat = result.matched_b - result.transform.flat(result.matched_a)
    return Hypothesis(
        "levsort" if result.route == "levsort" else "spots",
        result.transform.flat.matrix,
        pairs,
        evidence=result.evidence,
        is_verified=result.verdict != Verdict.UNVERIFIED,
        tolerance=max(reach, float(np.linalg.norm(off_flat, axis=1).max())),
        bends=result.model == Model.ELASTIC,
        strays=moved_together(
            a.spots.points[: last_a + 1], b.spots.points[: last_b + 1], result.transform, 2 * reach
        ),
    )


def _last_real(seen: Mask, paired: Indices, chance: float) -> int:
    """The last row, in order of strength, before grain takes over and pairs come by chance."""
    gains = -_ABOVE_CHANCE * chance * seen
    gains[paired] += 1
    return int(gains.cumsum().argmax())
