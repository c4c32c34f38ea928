"""What a user's rough pairs say about the map."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply, translation

_MIRROR = np.diag([1.0, -1, 1])


@dataclass(frozen=True, eq=False)
class Clicks:
    pairs: Floats
    """k×4 rows of (xa, ya, xb, yb); k may be 0."""

    @property
    def anchor(self) -> Floats | None:
        """The mean pair, which every affine map through the pairs also passes through."""
        return self.pairs.mean(0) if len(self.pairs) else None

    def maps(self) -> list[Floats]:
        """Both hands of the similarity through two pairs; for more, it and the affine map."""
        a, b = self.pairs[:, :2], self.pairs[:, 2:]
        maps = []
        with suppress(FitError):
            maps.append(fit(Model.SIMILARITY, a, b))
            if len(self.pairs) == 2:
                maps.append(fit(Model.SIMILARITY, apply(_MIRROR, a), b) @ _MIRROR)
            maps.append(fit(Model.AFFINE, a, b))
        return maps

    def shifted_through(self, matrix: Floats) -> Floats:
        """Where a pattern repeats, the pairs and not the correlation say which repeat is meant."""
        if (anchor := self.anchor) is None:
            return matrix
        return translation(anchor[2:] - apply(matrix, anchor[:2])) @ matrix

    def miss(self, matrix: Floats) -> float:
        """The median distance in B by which a map misses the pairs; 0 if there are none."""
        gaps = np.linalg.norm(apply(matrix, self.pairs[:, :2]) - self.pairs[:, 2:], axis=1)
        return float(np.median(gaps)) if len(gaps) else 0.0
