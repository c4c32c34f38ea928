"""Which routes propose maps, in what order, and what verifies each: cheapest and likeliest first."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.choices import Method
from tiepoint.vision.blocks.verifier import BLOCKS
from tiepoint.vision.clicks import propose_from_clicks
from tiepoint.vision.features.route import COARSE, FINE, STEEP, TILTED, FeatureRoute
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.spots.route import SpotRoute
from tiepoint.vision.structure import StructureRoute
from tiepoint.vision.verification import Verifier


class Routes:
    """Each route keeps what it has detected for its later stages."""

    def __init__(self, pair: ImagePair) -> None:
        self.pair = pair
        self.features = FeatureRoute(pair)
        self.spots = SpotRoute(pair)
        self.structure = StructureRoute(pair)


@dataclass(frozen=True)
class Stage:
    name: str
    propose: Callable[[Routes], Iterable[Hypothesis]]
    verifier: Verifier | None
    """None for spots, as the point matcher verifies and refines while it searches."""
    patience: int = 4
    """How many hypotheses may lead nowhere."""
    applies: Callable[[Routes], bool] = lambda routes: True
    widens: bool = False
    """Whether to run it even when a map is known, if that holds on a small part only."""


def _has_clicks(routes: Routes) -> bool:
    return len(routes.pair.options.known_pairs) > 1


def _unmoved(routes: Routes) -> list[Hypothesis]:
    return [Hypothesis("features", np.eye(3), np.tile(routes.pair.a.corners(), 2))]


# fmt: off
_CLICKS = Stage("Known pairs", lambda r: propose_from_clicks(r.pair, "features"), PATCHES, applies=_has_clicks)
_UNMOVED = Stage("No movement", _unmoved, PATCHES, widens=True)
_COARSE_FEATURES = Stage("Coarse features", lambda r: r.features.frontal(COARSE), PATCHES)
_FINE_FEATURES = Stage("Fine features", lambda r: r.features.frontal(FINE), PATCHES, 6)
_HARD_FEATURES = (
    Stage("Tilted views", lambda r: r.features.oblique(TILTED), PATCHES, 8),
    Stage("Steep views", lambda r: r.features.oblique(STEEP), PATCHES, 10),
    Stage("One image as a small part of the other", lambda r: r.features.in_detail(), PATCHES, 6),
)
_STRUCTURE = (
    Stage("Structure at the known pairs", lambda r: propose_from_clicks(r.pair, "structure"), BLOCKS, applies=_has_clicks),
    Stage("Structure at the likeliest scales", lambda r: r.structure.propose(0), BLOCKS, 2, widens=True),
    Stage("Structure at nearby scales", lambda r: r.structure.propose(2), BLOCKS, 2, widens=True),
    Stage("Structure at all scales", lambda r: r.structure.propose(6), BLOCKS, 3, widens=True),
)
_STRONGEST_SPOTS = Stage("The strongest spots", lambda r: r.spots.strongest(), None, applies=lambda r: r.spots.in_either)
_ALL_SPOTS = Stage("All spots", lambda r: r.spots.all(), None, applies=lambda r: r.spots.in_both)
_OTHER_POLARITY = Stage("Dark spots for bright ones", lambda r: r.spots.other_polarities(), None, applies=lambda r: r.spots.in_either)
_LONE_PIXELS = Stage("Spots one pixel wide", lambda r: r.spots.lone_pixels(), None)

_SPOT_FIELDS = (_STRONGEST_SPOTS, _CLICKS, _UNMOVED, _COARSE_FEATURES, _ALL_SPOTS, _FINE_FEATURES, *_STRUCTURE, _LONE_PIXELS)
_SCHEDULES = {
    Method.AUTO: (_CLICKS, _COARSE_FEATURES, _STRONGEST_SPOTS, *_STRUCTURE, _FINE_FEATURES, *_HARD_FEATURES, _ALL_SPOTS, _OTHER_POLARITY, _LONE_PIXELS),
    Method.FEATURES: (_CLICKS, _COARSE_FEATURES, _FINE_FEATURES, *_HARD_FEATURES),
    Method.STRUCTURE: _STRUCTURE,
    Method.CLUSTERING: (_STRONGEST_SPOTS, _ALL_SPOTS, _LONE_PIXELS, _OTHER_POLARITY),
    Method.LEVSORT: (_ALL_SPOTS,),
}
# fmt: on


def schedule(routes: Routes) -> tuple[Stage, ...]:
    method = routes.pair.options.method
    return _SPOT_FIELDS if method == Method.AUTO and routes.spots.only else _SCHEDULES[method]
