"""The order in which seeds are proposed: hints first, then the likeliest and cheapest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tiepoint.algorithms.point_matching import proposers, repeats
from tiepoint.algorithms.point_matching.bending import UNEXPLAINED, ElasticHypothesis
from tiepoint.algorithms.point_matching.proposers import Groups, Outlines
from tiepoint.algorithms.point_matching.search import ENOUGH_MAPS, PointSearch
from tiepoint.algorithms.point_matching.seeds import SeedBatch
from tiepoint.algorithms.point_matching.spatial.groups import CONCENTRIC, SIMILAR, SIX
from tiepoint.algorithms.point_matching.spatial.proposers import SpatialGroups
from tiepoint.algorithms.point_matching.task import Effort
from tiepoint.algorithms.result import Attempt

StopRule = Callable[[PointSearch], str | None]
"""Why a stage need not go on, or start at all; None if it must."""


def _never(search: PointSearch) -> None:
    return None


def _new_map(search: PointSearch) -> str | None:
    return "one was enough" if search.new_maps else None


def _any_map(search: PointSearch) -> str | None:
    return "one was enough" if search.found else None


def _rivals_seen(search: PointSearch) -> str | None:
    if len(search.found) >= ENOUGH_MAPS:
        return "the scene is plainly ambiguous"
    return "a rival would have shown by then" if search.is_confirmed() else None


def _no_hidden_rival(search: PointSearch) -> str | None:
    return _rivals_seen(search) if search.may_hide_a_rival() else _any_map(search)


def _nothing_unexplained(search: PointSearch) -> str | None:
    bent = [found for found in search.found if isinstance(found, ElasticHypothesis)]
    is_partial = bent and min(found.unexplained for found in bent) > UNEXPLAINED
    return None if is_partial and len(search.found) < ENOUGH_MAPS else "the overlap is explained"


def _no_lattice(search: PointSearch) -> str | None:
    """Of a lattice's many maps, those that overlap most are the ones to offer."""
    return _new_map(search) if len(search.found) >= ENOUGH_MAPS else "there is none"


def _widest_groups(search: PointSearch) -> Iterator[SeedBatch]:
    yield from Groups(10, 0.3, 3)(search)
    yield from Groups(14, 0.25, 2.5)(search)


@dataclass(frozen=True)
class PointStage:
    name: str
    propose: Callable[[PointSearch], Iterator[SeedBatch]]
    until: StopRule
    least_effort: Effort = Effort.QUICK
    most_maps: int = ENOUGH_MAPS
    """That one batch of seeds may add."""


# Groups(neighbours, share of inliers, most tilt) and Outlines(anchors, share of inliers).
# A hint may be wrong or have rivals, so the later stages run whatever the hints gave.
_HINTS = (
    PointStage("Near the known pairs", proposers.near_known_pairs, _new_map, most_maps=1),
    PointStage("Near the rough map", proposers.near_guess, _new_map, most_maps=1),
    PointStage("Shifts, as the model asks", proposers.shifts_if_asked, _new_map, most_maps=1),
)
_SHIFTS = PointStage("Shifts", proposers.shifts, _any_map)
_IN_THE_PLANE = (
    PointStage("Groups among 5 neighbours", Groups(5, 0.6, 8, exhaustive=True), _rivals_seen),
    PointStage("Groups among 6 neighbours", Groups(6, 0.5, 8), _rivals_seen),
    PointStage("Outlines", Outlines(16, 0.6), _rivals_seen),
    PointStage("Outlines, in clutter", Outlines(60, 0.35), _rivals_seen, Effort.NORMAL),
    PointStage("Groups among 8 neighbours", Groups(8, 0.35, 6), _rivals_seen, Effort.NORMAL),
    _SHIFTS,
    PointStage("Groups under a steep tilt", Groups(6, 0.5, 3).stretched, _any_map, Effort.NORMAL),
    PointStage("Groups among 10 and 14 neighbours", _widest_groups, _no_hidden_rival, Effort.FULL),
    PointStage("The widest overlaps of a lattice", Outlines(16, 0.6), _no_lattice),
)
# SpatialGroups(kind, neighbours, share of inliers).
_IN_SPACE = (
    PointStage("Six among 6 neighbours", SpatialGroups(SIX, 6, 0.6, exhaustive=True), _rivals_seen),
    PointStage("Six among 7 neighbours", SpatialGroups(SIX, 7, 0.5), _rivals_seen),
    PointStage("Outlines", SpatialGroups(CONCENTRIC, 5, 0.5), _rivals_seen),
    PointStage("Similar fours", SpatialGroups(SIMILAR, 5, 0.5), _rivals_seen),
    PointStage(
        "Outlines, in clutter", SpatialGroups(CONCENTRIC, 9, 0.3), _rivals_seen, Effort.NORMAL
    ),
    PointStage("Six, whitened", SpatialGroups(SIX, 7, 0.5, whitened=True), _any_map, Effort.NORMAL),
    _SHIFTS,
    PointStage(
        "Similar fours, in clutter", SpatialGroups(SIMILAR, 8, 0.3), _any_map, Effort.NORMAL
    ),
    PointStage(
        "Six among 10 neighbours", SpatialGroups(SIX, 10, 0.35), _no_hidden_rival, Effort.FULL
    ),
    PointStage("Six, beyond a steep bend", SpatialGroups(SIX, 8, 0.6), _nothing_unexplained),
    PointStage("The widest overlaps of a lattice", SpatialGroups(CONCENTRIC, 5, 0.6), _no_lattice),
)
_NEXT_DOOR = PointStage("The map shifted by one step", repeats.next_door, _never, most_maps=2)
SCHEDULE = {2: _HINTS + _IN_THE_PLANE, 3: _HINTS + _IN_SPACE}
RIVAL_STAGES = {
    2: (PointStage("The map shifted, turned and mirrored", repeats.anywhere, _never), _NEXT_DOOR),
    3: (
        PointStage("The map shifted", repeats.anywhere, _never),
        PointStage("The map turned and mirrored", repeats.turned_in_space, _never),
        _NEXT_DOOR,
    ),
}


def run_schedule(search: PointSearch, stages: tuple[PointStage, ...]) -> list[Attempt]:
    """Verify each stage's seeds until its rule stops it. Stages that ran say how they ended."""
    attempts = []
    for stage in stages:
        if search.task.effort < stage.least_effort:
            continue
        batches, sizes, search.new_maps = stage.propose(search), [], 0
        while not (stop := stage.until(search)) and (batch := next(batches, None)):
            search.verify(batch, stage.most_maps)
            sizes.append(len(batch.seeds))
        if sizes:
            tally = f"seeds tried: {sum(sizes):,}, new maps: {search.new_maps}"
            attempts.append(Attempt(stage.name, f"{stop or 'it ran to its end'} ({tally})"))
    return attempts
