"""Where the other half of a new pair should go."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.matrices import affine, translation
from tiepoint.algorithms.review.doubts import working_pixel
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.records import PointTable
from tiepoint.project.depth import Relief
from tiepoint.project.inputs import Input
from tiepoint.project.sides import OTHER, Side
from tiepoint.project.state import Project

_PARTNER_REACH = 12  # steps by which a predicted partner may jump to a row or a spot
_WIDEST_SNAP = 40  # pixels, however far the view is zoomed out


@dataclass(frozen=True, eq=False)
class Prediction:
    position: Floats
    snapped: bool
    """Whether the data confirms it; if not, it is only where the map points."""


def predict_partner(project: Project, side: Side, at: Floats, snapping: bool = True) -> Prediction:
    """The partner, on the other side, of a point clicked on `side`. Works with no map too."""
    here, there = project.opened(side), project.opened(OTHER[side])
    if relief := _proven_relief(project, side):
        found = _along_line(here, there, relief, at, relief.candidates(at)) if snapping else None
        guess = relief.on_line(at, relief.map_near(at)(at))
        return Prediction(guess if found is None else found, found is not None)
    transform = project.map_near(side, at) or _frame_to_frame(here, there)
    # Two patches that look alike are evidence. A row near where a poor map points is not.
    can_confirm = snapping and (project.map_is_usable or project.has_two_planes)
    partner = _best_fit(here, there, transform, at) if can_confirm else None
    return Prediction(transform(at) if partner is None else partner, partner is not None)


def settle_partner(
    project: Project, side: Side, clicked: Floats, first: Floats, reach: float
) -> Floats:
    """A rough click on `side` for the partner of `first`, made precise if the data allows."""
    here, there = project.opened(OTHER[side]), project.opened(side)
    if relief := _proven_relief(project, OTHER[side]):
        foot = relief.on_line(first, clicked)
        if np.linalg.norm(foot - clicked) > reach:  # the person disagrees with the line
            return clicked
        found = _along_line(here, there, relief, first, foot[None])
        return foot if found is None or np.linalg.norm(found - foot) > reach else found
    transform = project.map_near(OTHER[side], first)
    if transform is not None and project.map_is_usable and project.has_two_planes:
        through_click = transform.then(Projective(translation(clicked - transform(first))))
        fitted = _best_fit(here, there, through_click, first)
        if fitted is not None and np.linalg.norm(fitted - clicked) <= reach:
            return fitted
    spot = snap(there, clicked, reach)
    return clicked if spot is None else spot


def snap(opened: Input, at: Floats, radius: float) -> Floats | None:
    """The table's row, or the centre of the image's spot, within `radius` of a position."""
    if isinstance(opened.source, PointTable):
        distances = lengths_of(opened.source.points - at)
        nearest = np.nanargmin(distances)
        return opened.source.points[nearest] if distances[nearest] <= radius else None
    if opened.volume:
        from tiepoint.vision.volumes.snapping import snap_in_stack

        return snap_in_stack(opened.volume.stack(*opened.choice[:2]), at, min(radius, _WIDEST_SNAP))
    from tiepoint.vision.snapping import snap_to_spot

    return snap_to_spot(opened.source.plane(*opened.choice), at, min(radius, _WIDEST_SNAP))


def _proven_relief(project: Project, side: Side) -> Relief | None:
    """A pair that was put on an unproven line would seem to prove it."""
    is_proven = project.result is not None and project.result.verdict == Verdict.RELIABLE
    return project.relief_from(side) if is_proven else None


def _along_line(
    here: Input, there: Input, relief: Relief, at: Floats, candidates: Floats
) -> Floats | None:
    """What looks like `at` on the stretch of its epipolar line that spans some candidates."""
    if not (here.plane and there.plane):
        return None
    from tiepoint.vision.line_search import snap_along

    pixel, (p, q, _) = working_pixel(there.bounds, there.resolution), relief.geometry.lines(at)
    along = np.array([q, -p])
    ends = candidates[np.argsort(candidates @ along)[[0, -1]]]
    ends += np.outer([-1, 1], along) * _PARTNER_REACH * pixel
    surface = relief.map_near(at, candidates[0] if len(candidates) == 1 else None)
    found = snap_along(here.plane, there.plane, at, surface.matrix[:2, :2], ends, pixel)
    return found if found is not None and there.holds(found) else None


def _best_fit(here: Input, there: Input, transform: Transform, at: Floats) -> Floats | None:
    if here.plane and there.plane and not there.volume:
        from tiepoint.vision.snapping import snap_partner

        return snap_partner(here.plane, there.plane, transform, at)
    return snap(there, transform(at), _PARTNER_REACH * there.step)


def _frame_to_frame(here: Input, there: Input) -> Transform:
    scales = np.ptp(there.bounds, axis=0) / np.maximum(np.ptp(here.bounds, axis=0), here.resolution)
    return Projective(affine(np.diag(scales), there.bounds[0] - scales * here.bounds[0]))
