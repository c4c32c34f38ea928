"""Where the other half of a new pair should go."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine, translation
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.records import PointTable
from tiepoint.project.inputs import Input
from tiepoint.project.regions import OTHER, Side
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
    transform = project.map_from(side) or _frame_to_frame(here, there)
    # Two patches that look alike are evidence. A row near where a poor map points is not.
    can_confirm = snapping and (project.map_is_usable or bool(here.plane and there.plane))
    partner = _best_fit(here, there, transform, at) if can_confirm else None
    return Prediction(transform(at) if partner is None else partner, partner is not None)


def settle_partner(
    project: Project, side: Side, clicked: Floats, first: Floats, reach: float
) -> Floats:
    """A rough click on `side` for the partner of `first`, made precise if the data allows."""
    here, there = project.opened(OTHER[side]), project.opened(side)
    transform = project.map_from(OTHER[side])
    if transform is not None and project.map_is_usable and here.plane and there.plane:
        through_click = transform.then(Projective(translation(clicked - transform(first))))
        fitted = _best_fit(here, there, through_click, first)
        if fitted is not None and np.linalg.norm(fitted - clicked) <= reach:
            return fitted
    spot = snap(there, clicked, reach)
    return clicked if spot is None else spot


def snap(opened: Input, at: Floats, radius: float) -> Floats | None:
    """The table's row, or the centre of the image's spot, within `radius` of a position."""
    if isinstance(opened.source, PointTable):
        distances = np.hypot(*(opened.source.points - at).T)
        nearest = np.nanargmin(distances)
        return opened.source.points[nearest] if distances[nearest] <= radius else None
    from tiepoint.vision.snapping import snap_to_spot

    return snap_to_spot(
        opened.source.plane(opened.page, opened.channel), at, min(radius, _WIDEST_SNAP)
    )


def _best_fit(here: Input, there: Input, transform: Transform, at: Floats) -> Floats | None:
    if here.plane and there.plane:
        from tiepoint.vision.snapping import snap_partner

        return snap_partner(here.plane, there.plane, transform, at)
    return snap(there, transform(at), _PARTNER_REACH * there.step)


def _frame_to_frame(here: Input, there: Input) -> Transform:
    scales = np.ptp(there.bounds, axis=0) / np.maximum(np.ptp(here.bounds, axis=0), here.resolution)
    return Projective(affine(np.diag(scales), there.bounds[0] - scales * here.bounds[0]))
