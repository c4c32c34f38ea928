"""Which routes propose maps, in what order, and what verifies each: cheapest and likeliest first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Floats, median_length
from tiepoint.algorithms.choices import Method, Model
from tiepoint.vision.blocks.verifier import BLOCKS, SPARSE_BLOCKS, BlockVerifier
from tiepoint.vision.clicks import propose_from_clicks
from tiepoint.vision.depth.route import DepthRoute
from tiepoint.vision.doubts import WELL_SPREAD
from tiepoint.vision.features.route import COARSE, FINE, STEEP, TILTED, FeatureRoute
from tiepoint.vision.fixed_marks import FixedMarks
from tiepoint.vision.focus import Defocus, defocus_under
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.patches.verifier import PATCHES
from tiepoint.vision.patterns import brought_out, is_grainy, without_patterns
from tiepoint.vision.scan_rows import field_offset
from tiepoint.vision.shared_detail import SharedDetail
from tiepoint.vision.shifts import propose_shifts
from tiepoint.vision.spots.route import SpotRoute
from tiepoint.vision.structure import StructureRoute
from tiepoint.vision.verification import Verifier
from tiepoint.vision.working_image import PREPARING

_ALL_OVER = 0.6  # share of the overlap; less may be something that passes a still camera
_BEYOND_MARKS, _PLAINLY = 100, 10  # evidence, and pixels


class Routes:
    """For one version of the images. Each route keeps what it has detected for its later stages."""

    def __init__(self, pair: ImagePair, marks: FixedMarks, is_rest: bool = False) -> None:
        self.pair, self.marks, self.is_rest = pair, marks, is_rest
        self.features = FeatureRoute(pair)
        self.depth = DepthRoute(pair, self.features)
        self.spots = SpotRoute(pair)
        self.structure = StructureRoute(pair)
        self.decoys: list[Hypothesis] = []
        self.defocus: Defocus | None = None
        self._evened: Routes | None = None

    @property
    def evened(self) -> "Routes":
        """These, or those of equally blurred images once a map has shown one to be out of focus."""
        return self._evened or self

    def refocus(self, found: Hypothesis) -> bool:
        """Whether this map is the first to show that."""
        if self.defocus or not (defocus := defocus_under(self.pair, found.matrix, found.pairs)):
            return False
        self.defocus = defocus
        self._evened = Routes(defocus.evened_out(self.pair), self.marks, self.is_rest)
        return True

    @cached_property
    def faint(self) -> "Routes":
        pair = replace(self.pair, a=brought_out(self.pair.a), b=brought_out(self.pair.b))
        return Routes(pair, self.marks, self.is_rest)

    @cached_property
    def may_have_depth(self) -> bool:
        """A torn field of cells fits epipolar lines too, as do the two fields of a video frame."""
        if self.pair.options.model == Model.EPIPOLAR:
            return True
        return not (self.spots.only or any(map(field_offset, self.pair.as_taken)))

    def rules_out(self, verified: Hypothesis) -> bool:
        return self.marks.rules_out(verified, self.is_rest)

    def keypoints(self, route: str) -> tuple[Floats, Floats] | None:
        """Those of the route with this name, or else any."""
        own = self.features if route == "features" else self.spots
        return own.keypoints or self.spots.keypoints or self.features.keypoints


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
    least_spread: float = 0
    """The share of the overlap that a map's pairs must span, for it to count at all."""


def _has_clicks(routes: Routes) -> bool:
    return len(routes.pair.options.known_pairs) > 1


def _likeliest_shift(routes: Routes) -> Hypothesis | None:
    return next((each for each in propose_shifts(routes.pair) if not routes.rules_out(each)), None)


def _if_plainly_moved(routes: Routes) -> list[Hypothesis]:
    """The one map of the strongest spots, if marks cannot be behind it. It spares their search."""
    found = list(routes.spots.strongest())
    if len(found) != 1 or found[0].evidence < _BEYOND_MARKS:
        return []
    a, b = np.hsplit(found[0].pairs, 2)
    spread = hull_area(a) / max(hull_area(routes.pair.overlap(found[0].matrix)), 1)
    return found if median_length(b - a) > _PLAINLY and spread > _ALL_OVER else []


# fmt: off
_CLICKS = Stage("Known pairs", lambda r: propose_from_clicks(r.pair, "features"), PATCHES, applies=_has_clicks)
_SHIFTS = Stage("Plain shifts", lambda r: propose_shifts(r.pair), PATCHES, 2, widens=True)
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
# It comes last, so that a wrong calibration costs only the time of a search that had failed.
_CALIBRATED = Stage("Structure at the files' pixel sizes", lambda r: r.structure.at_stated_scale(), BLOCKS, 6, applies=lambda r: bool(r.pair.stated_scale))
_STRONGEST_SPOTS = Stage("The strongest spots", lambda r: r.spots.strongest(), None, applies=lambda r: r.spots.in_either)
_MOVED_SPOTS = Stage("The strongest spots, if they moved", _if_plainly_moved, None)
_ALL_SPOTS = Stage("All spots", lambda r: r.spots.all(), None, applies=lambda r: r.spots.in_both)
_OTHER_POLARITY = Stage("Dark spots for bright ones", lambda r: r.spots.other_polarities(), None, applies=lambda r: r.spots.in_either)
_LONE_PIXELS = Stage("Spots one pixel wide", lambda r: r.spots.lone_pixels(), None)
_FAINT = (
    Stage("Shifts of faint frames", lambda r: propose_shifts(r.pair), PATCHES, 2),
    Stage("Faint spots", lambda r: r.spots.strongest(_likeliest_shift(r)), None),
)

_SPOT_FIELDS = (_STRONGEST_SPOTS, _CLICKS, _COARSE_FEATURES, *_FAINT, _SHIFTS, _ALL_SPOTS, _FINE_FEATURES, *_STRUCTURE, _LONE_PIXELS, _CALIBRATED)
_SCHEDULES = {
    Method.AUTO: (_CLICKS, _COARSE_FEATURES, _STRONGEST_SPOTS, *_FAINT, _SHIFTS, *_STRUCTURE, _FINE_FEATURES, *_HARD_FEATURES, _ALL_SPOTS, _OTHER_POLARITY, _LONE_PIXELS, _CALIBRATED),
    Method.FEATURES: (_CLICKS, _COARSE_FEATURES, _SHIFTS, _FINE_FEATURES, *_HARD_FEATURES),
    Method.STRUCTURE: (*_STRUCTURE, _CALIBRATED),
    Method.CLUSTERING: (_STRONGEST_SPOTS, _ALL_SPOTS, _LONE_PIXELS, _OTHER_POLARITY),
    Method.LEVSORT: (_ALL_SPOTS,),
}
_QUICK = (_CLICKS, _COARSE_FEATURES, _STRONGEST_SPOTS, _SHIFTS, _FINE_FEATURES)
# fmt: on


def without_any_patterns(pair: ImagePair) -> ImagePair:
    """The very same object if neither image has one."""
    images = pair.a, pair.b
    (a, screen_a), (b, screen_b) = in_parallel(without_patterns, images, PREPARING, pair.progress)
    if a is pair.a and b is pair.b:
        return pair
    return replace(pair, a=a, b=b, is_cleaned=True, screen=max(screen_a, screen_b))


def schedule(pair: ImagePair, cleaned: ImagePair) -> Iterator[tuple[Routes, Stage]]:
    """Each stage, with the version of the images that it works on.

    The pair that is `cleaned` of patterns comes first. Then, if something stays in place, the
    table is run on the rest: all of it if that is marks, or its quick stages if it is scenery.
    """
    if cleaned is pair:
        yield from _despite_marks(pair, "")
        return
    yield from _despite_marks(cleaned, ", on cleaned images")
    if not SharedDetail(cleaned, np.eye(3)).leaves_much:  # the pattern may have been the scene
        for routes, stage in _despite_marks(pair, "", (*_QUICK, _LONE_PIXELS)):
            yield routes, replace(stage, widens=False)


def _despite_marks(
    pair: ImagePair, note: str, only: tuple[Stage, ...] | None = None
) -> Iterator[tuple[Routes, Stage]]:
    """What stays in place is the last thing to be believed."""
    whole = Routes(pair, marks := FixedMarks(pair))
    if pair.options.method == Method.AUTO and only is None and whole.spots.only:
        yield whole, replace(_MOVED_SPOTS, name=_MOVED_SPOTS.name + note)
    if (still := marks.still) and marks.refuses(still):
        painted, masked = (Routes(still.rest(mask), marks, is_rest=True) for mask in (False, True))
        for routes, stage in _stages(painted, f"{note}, without the marks", only):
            # Blocks would match the smooth places where the marks were.
            yield masked if isinstance(stage.verifier, BlockVerifier) else routes, stage
        return
    if still:
        moved = Routes(still.rest(), marks, is_rest=True)
        spread = _ALL_OVER if still.shares_a_part else WELL_SPREAD
        quick = _QUICK if still.leaves_much else (_SHIFTS,)  # a slight drift leaves little
        for routes, stage in _stages(moved, f"{note}, on what moved", quick):
            yield routes, replace(stage, least_spread=spread)
        if (bare := still.without_insets()) is not pair:
            whole = Routes(bare, marks)
    yield from _stages(whole, note, only)


def _stages(
    routes: Routes, note: str, only: tuple[Stage, ...] | None
) -> Iterator[tuple[Routes, Stage]]:
    pair, method = routes.pair, routes.pair.options.method
    table = _SPOT_FIELDS if method == Method.AUTO and routes.spots.only else _SCHEDULES[method]
    for stage in (each for each in table if only is None or each in only):
        if table is _SPOT_FIELDS and stage.verifier is BLOCKS:
            stage = replace(stage, verifier=SPARSE_BLOCKS)
        if stage not in _FAINT:
            yield routes, replace(stage, name=stage.name + note)
        elif is_grainy(pair.a) and is_grainy(pair.b):
            yield routes.faint, replace(stage, name=stage.name + note)
