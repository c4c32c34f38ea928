"""The map or the sky itself, as a project's B."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.formats.places.ground import ground_under
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.records import grid_of
from tiepoint.project.inputs import Input
from tiepoint.project.pairs import Pairs


def ground_input(a: Input, plane: Grid) -> Input:
    none = np.empty((0, 2))
    name = Path("Sky" if plane.wcs else "Map")
    return Input(ground_under(a.source, plane, none, none), name, "").beside(a)


def following(ground: Input, a: Input, pairs: Pairs) -> Input:
    """Itself, if the pairs leave it where it is."""
    plane, used = grid_of(ground.source), pairs.guides
    assert plane
    moved = ground_under(a.source, plane, pairs.a[used], pairs.b[used])
    is_same = np.array_equal(moved.edge, ground.bounds) and moved.pixel == ground.resolution
    return ground if is_same else replace(ground, source=moved)
