"""Seeds: small local maps, held in arrays so that thousands are fitted at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.point_matching.cloud import Bulk, Cloud

# Variances are in squared spacings of B.
_LEAST_VARIANCE = 5e-5
USUAL_VARIANCE = 3e-3


@dataclass(frozen=True, eq=False)
class Seeds(ABC):
    """Affine maps of the offsets from a centre in A, which lands on `origin`.

    Every array has one entry per seed along its last axis. The sums are over the pairs that each
    map was fitted to, and give its leverage at any offset.
    """

    members: Indices
    """k×n rows of A that the map was made from, the centre first."""
    origin: Bulk
    density: Floats
    count: Floats
    sum_offsets: Bulk
    rss: Floats
    """The residual sum of squares."""
    freedom: Floats
    score: Floats
    """Log likelihood ratio against a map between unrelated sets."""

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, chosen: Indices | Mask) -> Self:
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return type(self)(*(values.take(rows, axis=-1) for values in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        both = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.concatenate(pair, axis=-1) for pair in both))

    @property
    def variance(self) -> Floats:
        """The noise per axis. Few pairs that were picked for fitting well understate it."""
        measured = np.maximum(self.rss, 0) / np.maximum(self.freedom, 1)
        least = _LEAST_VARIANCE + USUAL_VARIANCE / (1 + self.freedom) ** 2
        return np.asarray(measured * (1 + 2 / (1 + self.freedom)) + least / self.density)

    @property
    @abstractmethod
    def tilt(self) -> Floats:
        """The ratio of the map's largest scale to its smallest."""

    @abstractmethod
    def at(self, offsets: Bulk) -> Bulk:
        """Where each map puts its own column of offsets (k×n)."""

    @abstractmethod
    def leverage(self, offsets: Bulk) -> Floats: ...

    @abstractmethod
    def refitted(self, offsets: Bulk, residuals: Bulk, weights: Floats) -> Self:
        """Recursive least squares: add pairs (k×n), given by their residuals under these maps."""


@dataclass(frozen=True, eq=False)
class SeedBatch:
    seeds: Seeds
    share: float
    """The share of inliers that the local check should expect."""
    a: Cloud
    """A's cloud, or the stretched view or the part of it in which the seeds live."""
    assurance: float = 0.0
    """How much a seed that agrees with a map assures that a rival would have seeds here too."""
    rows: Indices | None = None
    """For a part, its points' rows in the whole."""
