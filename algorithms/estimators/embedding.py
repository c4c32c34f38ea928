"""Ding and Ma's duo-landmark joint embedding, its alignability screen, and two baselines.

Each takes two tables with the same columns and no known pairing, and centres each on its own.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.kernels import (
    into_kernel,
    leading_svd,
    squared_bandwidth,
    squared_distances,
)
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.tables import EPSILON, as_table, require_variation

NOT_ALIGNABLE = (
    "The tables may not be alignable: their separation is 1, so a typical row has neighbours "
    "only in its own table. What the embedding shows as common may be an artefact."
)
_SCREEN_COMPONENTS = 3
_SCREEN_NEIGHBOURS = 50
_SCREEN_ROWS = 1500  # of more pooled rows, a sample of this many gives the screen its components
_SCREEN_BLOCK = 4096  # rows placed at a time, which bounds the screen's memory


@dataclass(frozen=True, eq=False)
class Embedding:
    x: Floats
    """n₁×components."""
    y: Floats
    """n₂×components."""
    separation: float
    """The median share of a row's neighbours that come from its own table, by kernel PCA of the
    pooled rows: about 0.5 for equal tables that mix, and 1 for tables that lie apart."""


def duo_landmark(
    x: ArrayLike, y: ArrayLike, components: int = 3, quantile: float = 0.5
) -> Embedding:
    """Embed x (n₁×p) and y (n₂×p) by what they share. Warns if their separation is 1."""
    tables = TablePair(x, y)
    embedding = Embedding(*tables.duo_landmark(components, quantile), tables.separation())
    if embedding.separation == 1:
        warnings.warn(NOT_ALIGNABLE, stacklevel=2)
    return embedding


def joint_pca(x: ArrayLike, y: ArrayLike, components: int = 3) -> Embedding:
    """The principal components of the stacked tables."""
    tables = TablePair(x, y)
    return Embedding(*tables.pca(components), tables.separation())


def joint_kernel_pca(
    x: ArrayLike, y: ArrayLike, components: int = 3, quantile: float = 0.5
) -> Embedding:
    """Kernel PCA of the stacked tables, without its first, nearly constant component."""
    tables = TablePair(x, y)
    return Embedding(*tables.kernel_pca(components, quantile), tables.separation())


class TablePair:
    """Two checked and centred tables. Each embedding returns the coordinates of both."""

    def __init__(self, x: ArrayLike, y: ArrayLike, progress: Progress = silent) -> None:
        x, y = as_table(x, "X"), as_table(y, "Y")
        if x.shape[1] != y.shape[1]:
            raise InputError(
                f"The tables must have the same columns, but X has {x.shape[1]:,} and Y has "
                f"{y.shape[1]:,}."
            )
        require_variation(x, "X")
        require_variation(y, "Y")
        self._pooled = np.vstack([x - x.mean(axis=0), y - y.mean(axis=0)])
        self._unit = max(self._pooled.max(), -self._pooled.min())
        self._pooled /= self._unit  # so that no square overflows
        self._count_x = len(x)
        self._progress = progress

    def duo_landmark(self, components: int, quantile: float) -> tuple[Floats, Floats]:
        x, y = self._split(self._pooled)
        _require_components(components, min(len(x), len(y)) - 1)
        u, singular, v = leading_svd(self._kernel(x, y, quantile), components + 1, self._progress)
        weights = np.sqrt(singular[1:])
        return np.sqrt(len(x)) * u[:, 1:] * weights, np.sqrt(len(y)) * v[:, 1:] * weights

    def pca(self, components: int) -> tuple[Floats, Floats]:
        _require_components(components, min(self._pooled.shape))
        u, singular, _ = leading_svd(self._pooled, components, self._progress)
        return self._split(u * singular * self._unit)

    def kernel_pca(self, components: int, quantile: float) -> tuple[Floats, Floats]:
        _require_components(components, len(self._pooled) - 1)
        kernel = self._kernel(self._pooled, self._pooled, quantile)
        u, singular, _ = leading_svd(kernel, components + 1, self._progress)
        return self._split(u[:, 1:] * np.sqrt(singular[1:]))

    def separation(self) -> float:
        total = len(self._pooled)
        sample = np.random.default_rng(0).permutation(total)[:_SCREEN_ROWS]
        places = self._screen_places(self._pooled[sample])
        neighbours = min(_SCREEN_NEIGHBOURS, total - 1)
        nearest = KDTree(places).query(places[sample], range(2, neighbours + 2))[1]
        in_x = np.arange(total) < self._count_x
        return float(np.median((in_x[nearest] == in_x[sample, None]).mean(axis=1)))

    def _screen_places(self, landmarks: Floats) -> Floats:
        """Kernel PCA of the landmarks, extended to every row by Nyström's formula."""
        squared = squared_distances(landmarks, landmarks)
        bandwidth = squared_bandwidth(squared, 0.5)
        kernel = into_kernel(squared, bandwidth)
        u, singular, _ = leading_svd(kernel, _SCREEN_COMPONENTS + 1, self._progress)
        axes = u[:, 1:] / np.sqrt(singular[1:] + EPSILON * singular[0])
        places = []
        for start in range(0, len(self._pooled), _SCREEN_BLOCK):
            self._progress("Screening for alignability")
            block = squared_distances(self._pooled[start : start + _SCREEN_BLOCK], landmarks)
            places.append(into_kernel(block, bandwidth) @ axes)
        return np.vstack(places)

    def _kernel(self, x: Floats, y: Floats, quantile: float) -> Floats:
        if not 0 < quantile <= 1:
            raise InputError(f"The quantile must be above 0 and at most 1, not {quantile}.")
        self._progress("Measuring distances")
        squared = squared_distances(x, y)
        self._progress("Choosing the bandwidth")
        return into_kernel(squared, squared_bandwidth(squared, quantile))

    def _split(self, pooled: Floats) -> tuple[Floats, Floats]:
        return pooled[: self._count_x], pooled[self._count_x :]


def _require_components(components: int, most: int) -> None:
    if not 1 <= components <= most:
        raise InputError(
            f"Tables of this size have 1 to {most:,} components, but {components} were asked for."
        )
