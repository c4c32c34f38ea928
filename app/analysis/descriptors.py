"""The descriptors of two images' keypoints, embedded together."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.embedding import Embedding
from tiepoint.algorithms.progress import Progress
from tiepoint.analysis.choices import Embedder
from tiepoint.analysis.embedding import embed
from tiepoint.project.pairs import Pairs
from tiepoint.project.state import Project
from tiepoint.vision.descriptors import describe
from tiepoint.vision.image import Plane

_MOST_PAIRS = 1500  # more would neither show in a plot nor be embedded within a second
_MOST_UNPAIRED = 500
_FEWEST_KEYPOINTS = 10


@dataclass(frozen=True, eq=False)
class DescriptorEmbedding:
    found: Embedding
    """Its x is image A, and its y image B. In both, the paired keypoints come first."""
    numbers: Indices
    """The numbers of those pairs."""

    def places(self, pairs: Pairs) -> Floats:
        """2×n×components: each pair's place in A and in B; NaN for one that is not embedded."""
        places = np.full((2, len(pairs), self.found.x.shape[1]), np.nan)
        _, rows, embedded = np.intersect1d(pairs.numbers, self.numbers, return_indices=True)
        places[:, rows] = self.found.x[embedded], self.found.y[embedded]
        return places


def embed_descriptors(
    project: Project, method: Embedder, progress: Progress
) -> DescriptorEmbedding:
    """Slow: call it off the interface thread."""
    plane_a, plane_b = (opened.plane for opened in project.both())
    if project.dimensions == 3:
        raise InputError("Points in 3-D are matched by their positions, and have no descriptors.")
    if plane_a is None or plane_b is None:
        raise InputError("Descriptors need two images. For two tables, use Tools ▸ Embed.")
    pairs = project.pairs.take(_evenly(len(project.pairs), _MOST_PAIRS))
    others = _unpaired(project)
    x = _descriptors("A", plane_a, np.vstack([pairs.a, others[0]]), progress)
    y = _descriptors("B", plane_b, np.vstack([pairs.b, others[1]]), progress)
    return DescriptorEmbedding(embed(x, y, method, progress=progress), pairs.numbers)


def _unpaired(project: Project) -> list[Floats]:
    if (found := project.found) is None:
        return [np.empty((0, 2))] * 2
    sides = zip((found.points_a, found.points_b), found.pairs.T, strict=True)
    rests = [np.delete(points, paired, axis=0) for points, paired in sides]
    return [rest[_evenly(len(rest), _MOST_UNPAIRED)] for rest in rests]


def _descriptors(name: str, plane: Plane, points: Floats, progress: Progress) -> Floats:
    """Those of the given points, followed by SIFT's own if they are too few to embed."""
    parts = [describe(plane, points, progress)[1]] if len(points) else []
    if len(points) < _FEWEST_KEYPOINTS:
        parts.append(describe(plane, None, progress)[1][:_MOST_UNPAIRED])
    if sum(map(len, parts)) < _FEWEST_KEYPOINTS:
        raise InputError(f"{name} has too few keypoints to embed.")
    return np.vstack(parts)


def _evenly(count: int, most: int) -> Indices:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.intp)
