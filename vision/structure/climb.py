"""Follow one rough map from coarse blocks to fine ones, for as long as it holds up."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.structure.agreement import Agreement, fit_blocks
from tiepoint.vision.structure.blocks import Grid, compare_blocks
from tiepoint.vision.structure.evidence import Evidence
from tiepoint.vision.structure.scene import Scene

_COARSE = Grid(side=96, block=12, reach=6, shading=True, perspective=False)
_EDGES = Grid(side=168, block=14, reach=7, shading=False, perspective=True)
_SHADED = Grid(side=168, block=16, reach=8, shading=True, perspective=True)
_FINE = Grid(side=280, block=20, reach=6, shading=False, perspective=True)
_PROOF = 3.0  # at most one false alarm in a thousand pairs
_PINNED = 2.0  # and of the pairs that share their stripes, one in a hundred
_HOPELESS = -5.0  # evidence from which no finer look is taken
_SETTLED = 1.5  # pixels of the canvas that the blocks may still move, RMS
_MOST_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Look:
    """A map as one grid of blocks sees it."""

    grid: Grid
    matrix: Floats
    agreement: Agreement
    evidence: Evidence

    @property
    def is_proof(self) -> bool:
        evidence = self.evidence
        return (
            evidence.overall >= _PROOF
            and evidence.widespread >= _PROOF
            and evidence.pinned >= _PINNED
        )

    @property
    def is_settled(self) -> bool:
        return bool(np.mean(self.agreement.expected**2) * 2 < _SETTLED**2)


def by_rank(look: Look) -> tuple[bool, float]:
    return look.is_proof, look.evidence.overall


@dataclass(frozen=True, eq=False)
class Climber:
    a: Scene
    b: Scene
    progress: Progress

    def glance(self, matrix: Floats) -> Look | None:
        """The cheapest look, which is enough to rank rough maps."""
        return self.look(matrix, _COARSE)

    def climb(self, glance: Look) -> Look:
        """The most convincing look at the map that a glance led to.

        Across sensors edges agree ever better in finer detail. Neighbouring sections of
        tissue share no fine detail, and their shading says more.
        """
        if glance.evidence.overall < _HOPELESS:
            return glance
        coarse = self._settled(glance, _COARSE)
        best = self._better(coarse, _EDGES)
        if best is coarse:
            return self._better(coarse, _SHADED)
        return self._better(best, _FINE) if best.agreement.blocks.is_reduced else best

    def _better(self, known: Look, grid: Grid) -> Look:
        look = self.look(known.matrix, grid)
        return max(known, self._settled(look, grid), key=by_rank) if look else known

    def _settled(self, look: Look, grid: Grid) -> Look:
        """Warp again while the map moves: blocks that were out of reach may now agree."""
        for _ in range(_MOST_ROUNDS):
            if look.is_settled or look.evidence.overall < _HOPELESS:
                break
            again = self.look(look.matrix, grid)
            if again is None or again.evidence.overall < look.evidence.overall:
                break
            look = again
        return look

    def look(self, matrix: Floats, grid: Grid) -> Look | None:
        self.progress("Checking the structure")
        blocks = compare_blocks(self.a, self.b, matrix, grid)
        if blocks is None:
            return None
        agreement = fit_blocks(blocks, grid.perspective)
        try:
            return Look(grid, agreement.corrected_map(), agreement, Evidence(agreement))
        except FitError:
            return None
