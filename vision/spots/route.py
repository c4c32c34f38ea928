"""Match two images by the positions of their keypoints alone."""

from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Indices, Mask
from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.vision.conclusion import Finding, conclude, with_keypoints
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.spots.detection import STAGE
from tiepoint.vision.spots.keypoints import Keypoints, keypoints_of
from tiepoint.vision.spots.kind import polarity_of, spottiness
from tiepoint.vision.working_image import PREPARING

_ABOVE_CHANCE = 5.0  # times as often as chance, that faint keypoints must find partners
_MOSTLY_LONE = 1.3  # times as many spots, with the lone pixels
_ROUNDED = 0.02  # pixels; pairs of so sharp stars typically miss by more
_PROVEN = Verdict.RELIABLE, Verdict.AMBIGUOUS
_LEAST_REACH = 1.0  # pixels


class Depth(IntEnum):
    """How many of the strongest keypoints are searched, at the `Effort` of the same name."""

    QUICK = 500
    NORMAL = 1500
    FULL = 5000


class SpotSearch:
    """SciPy is imported only on use here: it loads more slowly than two photographs match."""

    def __init__(self, a: Pyramid, b: Pyramid, options: Options, progress: Progress) -> None:
        self._images, self._options, self._progress = (a, b), options, progress
        self._detected: dict[tuple[int, int], Keypoints] = {}  # by side and polarity
        self.unproven: Result | None = None
        """What the likeliest keypoints gave, short of a proof."""

    @cached_property
    def spottiness(self) -> list[float]:
        return in_parallel(spottiness, self._images, PREPARING, self._progress)

    def attempt(self, depth: Depth, flips: tuple[int, ...]) -> Result | None:
        """`flips` has 1 for an image's likelier polarity, and −1 for the other."""
        a, b = self._keypoints(flips)
        result = self._match(a, b, depth)
        if result.verdict not in _PROVEN:
            if flips == (1, 1):
                self.unproven = result
            return None
        return result if self._options.method == Method.LEVSORT else self._concluded(result, a, b)

    def with_lone_pixels(self) -> Result | None:
        """Stars as sharp as hot pixels. Those, though, move by whole pixels or not at all."""
        sides = self._keypoints((1, 1))
        if any(len(side.with_lone) <= _MOSTLY_LONE * len(side.spots) for side in sides):
            return None
        a, b = (_without_fixed(own, other) for own, other in (sides, sides[::-1]))
        result = self._match(a, b, Depth.QUICK)
        if result.verdict not in _PROVEN or np.median(np.abs(result.residuals)) < _ROUNDED:
            return None
        return self._concluded(result, a, b)

    def _concluded(self, result: Result, a: Keypoints, b: Keypoints) -> Result:
        findings = [_extended(found, a, b, self._progress) for found in (result, *result.rivals)]
        result = conclude(findings, self._options)
        return with_keypoints(result, a.spots.points, b.spots.points, self._options.keypoints)

    def _keypoints(self, flips: tuple[int, ...]) -> list[Keypoints]:
        wanted = [
            (side, flip * polarity_of(self.spottiness[side])) for side, flip in enumerate(flips)
        ]
        if missing := [key for key in wanted if key not in self._detected]:
            found = in_parallel(self._detect, missing, STAGE, self._progress)
            self._detected.update(zip(missing, found, strict=True))
        return [self._detected[key] for key in wanted]

    def _detect(self, key: tuple[int, int]) -> Keypoints:
        side, polarity = key
        return keypoints_of(self._images[side], polarity, self._options)

    def _match(self, a: Keypoints, b: Keypoints, depth: Depth) -> Result:
        from tiepoint.algorithms.point_matching import Effort, match_point_sets

        spots_a, spots_b = (side.spots.take(slice(depth)) for side in (a, b))
        plain = self._options.method == Method.LEVSORT
        free = replace(self._options, method=Method.CLUSTERING, model=Model.AUTO)
        result = match_point_sets(
            spots_a.points,
            spots_b.points,
            self._options if plain else free,
            strength_a=spots_a.strength,
            strength_b=spots_b.strength,
            effort=Effort[depth.name],
            progress=self._progress,
        )
        return result if plain else replace(result, route="spots")


def _without_fixed(own: Keypoints, other: Keypoints) -> Keypoints:
    """All spots, lone pixels too, but for those on the same pixel as one of the other image."""
    mine, theirs = (side.with_lone.points.round() @ [1, 1j] for side in (own, other))
    return replace(own, spots=own.with_lone.take(~np.isin(mine, theirs)))


def _extended(result: Result, a: Keypoints, b: Keypoints, progress: Progress) -> Finding:
    """A proven map with the fainter keypoints paired too, and all centres made exact."""
    from tiepoint.algorithms.assignment import nearest_rows

    assert result.matrix is not None
    reach = max(_LEAST_REACH, float(np.linalg.norm(result.residuals, axis=1).max()))
    predicted = apply(result.matrix, a.spots.points)
    distances, partners = nearest_rows(b.spots.points, predicted)
    near = np.flatnonzero(distances < 2 * reach)
    # A is in order of strength, so a keypoint of B goes to the strongest that claims it.
    rows_b, first = np.unique(partners[near], return_index=True)
    rows_a = near[first]

    close = distances[rows_a] < reach
    chance = np.pi * reach**2 * len(b.spots) / b.image.size.prod()
    seen_a = b.image.shows(predicted)
    seen_b = a.image.shows(apply(np.linalg.inv(result.matrix), b.spots.points))
    proven_a, proven_b = result.pairs.max(0)
    kept = rows_a <= max(_last_real(seen_a, rows_a[close], chance), proven_a)
    kept &= rows_b <= max(_last_real(seen_b, rows_b[close], chance), proven_b)
    pairs = np.hstack([a.centres(rows_a[kept], progress), b.centres(rows_b[kept], progress)])
    return Finding("spots", result.matrix, pairs, reach, 1 / (np.pi * (2 * reach) ** 2))


def _last_real(seen: Mask, paired: Indices, chance: float) -> int:
    """The last row, in order of strength, before grain takes over and pairs come by chance."""
    gains = -_ABOVE_CHANCE * chance * seen
    gains[paired] += 1
    return int(gains.cumsum().argmax())
