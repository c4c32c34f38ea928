"""The sources of seeds in space."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.point_matching.cloud import Cloud, squared
from tiepoint.algorithms.point_matching.constellations import GroupKind, plausible
from tiepoint.algorithms.point_matching.proposers import lookalikes
from tiepoint.algorithms.point_matching.search import PointSearch
from tiepoint.algorithms.point_matching.seeds import SeedBatch, Seeds
from tiepoint.algorithms.point_matching.spatial.groups import CONCENTRIC, SIX, frames
from tiepoint.algorithms.point_matching.spatial.seeds import SpatialSeeds, moments

_STRAY = 6.0  # typical radii, beyond which a point has no say in the outline
_MOST_TILT = 8
_SLACK = 0.07


class View(NamedTuple):
    """A cloud under a linear map, which changes who is near whom."""

    cloud: Cloud
    linear: Floats

    @classmethod
    def of(cls, cloud: Cloud, linear: Floats | None = None) -> Self:
        return (
            cls(cloud, np.eye(3)) if linear is None else cls(Cloud(cloud.points @ linear.T), linear)
        )

    @classmethod
    def whitened(cls, cloud: Cloud) -> Self:
        """If two sets cover the same field, only a turn or a mirror is then left between them."""
        body = cloud.points[squared_lengths(cloud.points) < _STRAY**2]
        variances, axes = np.linalg.eigh(np.cov(body.T))
        linear = (axes / np.sqrt(np.maximum(variances, 1e-10 * variances[-1]))).T
        return cls(Cloud((cloud.points - body.mean(0)) @ linear.T), linear)


@dataclass(frozen=True)
class SpatialGroups:
    """Geometric hashing, as in the plane."""

    kind: GroupKind
    neighbours: int
    share: float
    whitened: bool = False
    exhaustive: bool = False

    def __call__(self, search: PointSearch) -> Iterator[SeedBatch]:
        view = View.whitened if self.whitened or self.kind is CONCENTRIC else View.of
        views = view(search.a), view(search.b)
        if self.kind is SIX:
            batches = self._affine_seeds(search, views)
        else:
            batches = congruent_seeds(search, views, self.neighbours, self.kind, _SLACK)
        for seeds in batches:
            yield SeedBatch(seeds, self.share, search.a, assurance=1.0)

    def _affine_seeds(self, search: PointSearch, views: tuple[View, View]) -> Iterator[Seeds]:
        clouds = views[0].cloud, views[1].cloud
        for rows in lookalikes(search, clouds, SIX, self.neighbours, self.exhaustive):
            seeds = SpatialSeeds.from_pairs(search.a, search.b, *rows)
            yield plausible(seeds, search.b, None if self.whitened else _MOST_TILT)


def congruent_seeds(
    search: PointSearch, views: tuple[View, View], neighbours: int, kind: GroupKind, slack: float
) -> Iterator[Seeds]:
    """From like groups of four, where a similarity between the views is off by `slack` at most."""
    (view_a, to_a), (view_b, to_b) = views
    a, b, from_b = search.a, search.b, np.linalg.pinv(to_b).astype(np.float32)
    for rows_a, rows_b in lookalikes(search, (view_a, view_b), kind, neighbours):
        axes_a, axes_b = frames(view_a, rows_a), frames(view_b, rows_b)
        axes_a = np.tensordot(to_a.T.astype(np.float32), axes_a / squared(axes_a), 1)
        linear = moments(np.tensordot(from_b, axes_b, 1), axes_a)
        seeds = SpatialSeeds.from_linear(a, b, (rows_a[0], rows_b[0]), linear, slack)
        offsets = a.offsets(rows_a[1:], rows_a[:1])
        residuals = b.z.take(rows_b[1:], 1) - seeds.at(offsets)
        seeds = seeds.refitted(offsets, residuals, np.ones(rows_a[1:].shape, np.float32))
        yield plausible(replace(seeds, members=rows_a), b, None)
