"""The sources of seeds. Each yields batches, for as long as the schedule asks for more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.matrices import jacobian
from tiepoint.algorithms.point_matching import guesses
from tiepoint.algorithms.point_matching.cloud import SMALL, Cloud
from tiepoint.algorithms.point_matching.constellations import (
    FIVE,
    Catalogue,
    GroupKind,
    constellations,
    plausible,
    subsets,
)
from tiepoint.algorithms.point_matching.known_pairs import ROUGH
from tiepoint.algorithms.point_matching.planar_seeds import PlanarSeeds
from tiepoint.algorithms.point_matching.point_set import MOST_POINTS, PointSet
from tiepoint.algorithms.point_matching.search import PointSearch
from tiepoint.algorithms.point_matching.seeds import SeedBatch
from tiepoint.algorithms.point_matching.task import Effort

_STRETCH, _STRETCH_DIRECTIONS = 3.5, 6
_SHARED_CENTRES = 500  # that samples of two large sets should have in common; half for huge ones
_FEWEST_SHARED = 50  # below this, a stage costs more than it can find
_MOST_GROUPS = {Effort.QUICK: 60_000, Effort.NORMAL: 250_000, Effort.FULL: 500_000}
_FIRST_BATCH, _LARGEST_BATCH = 500, 12_000  # groups
_HITS = 2  # lookalikes in B that each constellation is tried against
_LOPSIDED, _MOST_EXTRA_HITS = 100, 32

_OUTLINE_PARTNERS, _OUTLINE_SLACK = 400, 0.05
_OUTLINE_ASSURANCE = 0.2  # most of its seeds near a map are too rough to lead there
_SHIFTS = {Effort.QUICK: 2000, Effort.NORMAL: 8000, Effort.FULL: 18_000}
_SHIFT_PARTNERS, _SHIFT_SLACK = 3000, 0.01
_LIKE_UNITS = 5  # ratio of spacings within which the sets may share a scale

_HINT_ANCHORS, _HINT_SLACK = 32, 0.04
_HINT_PARTNERS = (12, 400)  # the fewest and the most that an anchor is tried with
_ON_TARGET = 0.2  # squared spacings


@dataclass(frozen=True)
class Groups:
    """Geometric hashing: A's constellations are looked up among B's."""

    neighbours: int
    """How many of a centre's nearest points its constellations are drawn from."""
    share: float
    """The share of inliers that this is enough for."""
    most_tilt: float
    exhaustive: bool = False
    """Whether full effort looks everywhere, as only that finds a small part of a huge set."""

    def __call__(self, search: PointSearch) -> Iterator[SeedBatch]:
        return self._batches(search, search.a)

    def stretched(self, search: PointSearch) -> Iterator[SeedBatch]:
        """As in ASIFT: under a steep tilt, B's neighbours are A's only once A is stretched."""
        for angle in np.arange(_STRETCH_DIRECTIONS) * np.pi / _STRETCH_DIRECTIONS:
            cos, sin = math.cos(angle), math.sin(angle)
            stretch = np.array([[cos * _STRETCH, -sin], [sin * _STRETCH, cos]])
            yield from self._batches(search, Cloud(search.a.points @ stretch))

    def _batches(self, search: PointSearch, a: Cloud) -> Iterator[SeedBatch]:
        for rows in lookalikes(search, (a, search.b), FIVE, self.neighbours, self.exhaustive):
            seeds = plausible(PlanarSeeds.from_pairs(a, search.b, *rows), search.b, self.most_tilt)
            yield SeedBatch(seeds, self.share, a, assurance=1.0)


def lookalikes(
    search: PointSearch,
    views: tuple[Cloud, Cloud],
    kind: GroupKind,
    neighbours: int,
    exhaustive: bool = False,
) -> Iterator[tuple[Indices, Indices]]:
    """Batches of like groups of A and B. They start small, as an easy problem needs few seeds."""
    (a, b), groups, effort = views, subsets(neighbours, kind.size).shape[1], search.task.effort
    most = MOST_POINTS if exhaustive and effort == Effort.FULL else _MOST_GROUPS[effort] // groups
    count_a, count_b = _sample_sizes(len(a), len(b), most)
    if not count_a:
        return
    # For a small set, one catalogue serves the first two stages, and the first better.
    reach = neighbours + (exhaustive and len(b) <= _SHARED_CENTRES)
    if (key := (b, kind, reach)) not in search.catalogues:
        known = constellations(b, np.sort(b.shuffled[:count_b]), reach, kind, search.task.progress)
        search.catalogues[key] = Catalogue(known)
    catalogue = search.catalogues[key]
    # A huge catalogue holds more lookalikes, and a few centres can afford to try them.
    hits = _HITS * min(1 + count_b // (_LOPSIDED * count_a), _MOST_EXTRA_HITS)
    done, size = 0, max(_FIRST_BATCH, len(catalogue) // 10)
    while done < count_a and len(catalogue):
        step = 1 + min(size, _LARGEST_BATCH) // groups
        end = done + step if done + 1.5 * step < count_a else count_a
        yield catalogue.lookalikes(constellations(a, a.shuffled[done:end], neighbours, kind), hits)
        done, size = end, 2 * size


def _sample_sizes(size_a: int, size_b: int, most: int) -> tuple[int, int]:
    """How many centres to take of each set; none if `most` would have too few in common.

    By the birthday paradox, some multiple of √n centres a side is enough.
    """
    smaller, larger = sorted((size_a, size_b))
    product = _SHARED_CENTRES * larger // (1 if larger <= SMALL else 2)
    even = math.isqrt(product)
    count_a = min(size_a, most, max(even, product // size_b))
    count_b = min(size_b, most, max(even, product // size_a))
    is_enough = count_a * count_b / larger >= min(_FEWEST_SHARED, smaller / 4)
    return (count_a, count_b) if is_enough else (0, 0)


@dataclass(frozen=True)
class Outlines:
    """For sets that cover the same field, however noisy their positions."""

    anchors: int
    share: float

    def __call__(self, search: PointSearch) -> Iterator[SeedBatch]:
        a, b = search.a, search.b
        rows = np.arange(len(a)), np.arange(len(b))
        partners = min(3 * math.isqrt(len(b)), _OUTLINE_PARTNERS)
        seeds = guesses.by_outline(a, b, rows, self.anchors, partners, _OUTLINE_SLACK)
        yield SeedBatch(seeds, self.share, a, _OUTLINE_ASSURANCE)


def shifts(search: PointSearch) -> Iterator[SeedBatch]:
    """A plain shift in the caller's units, however many points lack a partner."""
    a, b = search.task.a, search.task.b
    if 1 / _LIKE_UNITS < a.spacing / b.spacing < _LIKE_UNITS:
        everyone = b.strongest(_SHIFT_PARTNERS)
        anchors = a.strongest(max(_SHIFTS[search.task.effort] // len(everyone), 1))
        partners, linear = (
            np.tile(everyone, (len(anchors), 1)),
            np.eye(a.dimensions) * a.size / b.size,
        )
        seeds = guesses.with_linear(a.cloud, b.cloud, anchors, partners, linear, _SHIFT_SLACK)
        yield SeedBatch(seeds, share=0.3, a=a.cloud)


def shifts_if_asked(search: PointSearch) -> Iterator[SeedBatch]:
    if search.task.options.model == Model.TRANSLATION:
        yield from shifts(search)


def near_known_pairs(search: PointSearch) -> Iterator[SeedBatch]:
    if known := search.task.known:
        anchors = search.a.nearest(known.at_a, 1 + _HINT_ANCHORS // len(known.at_a)).T.ravel()
        yield from _near_map(known.plain_map, search.task.a, search.task.b, anchors)


def near_guess(search: PointSearch) -> Iterator[SeedBatch]:
    """From the strongest points that the rough map puts inside B."""
    a, b, guess = search.task.a, search.task.b, search.task.guess
    if guess is not None:
        rows = a.strongest(30 * _HINT_ANCHORS)
        yield from _near_map(guess, a, b, rows[b.cloud.bounds_hold(a.mapped(rows, guess, b))])


def _near_map(matrix: Floats, a: PointSet, b: PointSet, anchors: Indices) -> Iterator[SeedBatch]:
    """Seeds for the first anchors: with partners on target, then with all that are in reach."""
    anchors = anchors[:_HINT_ANCHORS]
    images = a.mapped(anchors, matrix, b)
    if not len(anchors) or not np.isfinite(images).all():
        return
    linear = jacobian(matrix, a.from_cloud(a.cloud.points[anchors])) * (a.size / b.size)
    in_ball = BALL[b.dimensions] * (ROUGH / b.cloud.spacing) ** b.dimensions
    in_reach = int(np.clip(in_ball, *_HINT_PARTNERS))
    partners = b.cloud.nearest(images, in_reach)
    seeds = guesses.with_linear(a.cloud, b.cloud, anchors, partners, linear, _HINT_SLACK)
    squares = squared_lengths(b.cloud.points[partners] - images[:, None]).ravel()
    on_target = squares * seeds.density < _ON_TARGET
    for chosen in (on_target, ~on_target):  # people give hints when inliers are few
        yield SeedBatch(seeds[chosen], share=0.4, a=a.cloud)
