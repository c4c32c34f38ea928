"""Where the other half of a new pair should go."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import affine, apply
from tiepoint.formats.records import PointTable
from tiepoint.project.inputs import Input
from tiepoint.project.regions import Side
from tiepoint.project.state import Project

_TABLE_REACH = 0.02  # of a table's extent: how far a predicted partner may jump to one of its rows


@dataclass(frozen=True, eq=False)
class Prediction:
    position: Floats
    snapped: bool
    """Whether the data confirms it; if not, it is only where the map points."""


def predict_partner(project: Project, side: Side, at: Floats) -> Prediction:
    """The partner, on the other side, of a point clicked on `side`. Works with no map too."""
    here, there = project.both()[:: 1 if side == "a" else -1]
    matrix = _map_from(project, side)
    if matrix is None:
        return Prediction(apply(_frame_to_frame(here, there), at), snapped=False)
    guess = apply(matrix, at)
    if isinstance(there.source, PointTable):
        partner = snap(there, guess, _TABLE_REACH * float(np.ptp(there.bounds, axis=0).max()))
    elif here.plane and there.plane:
        from tiepoint.vision.snapping import snap_partner

        partner = snap_partner(here.plane, there.plane, matrix, at)
    else:
        partner = snap(there, guess, 8)
    return Prediction(guess if partner is None else partner, snapped=partner is not None)


def snap(opened: Input, at: Floats, radius: float) -> Floats | None:
    """The table's row, or the centre of the image's spot, within `radius` of a position."""
    if isinstance(opened.source, PointTable):
        distances = np.hypot(*(opened.source.points - at).T)
        nearest = np.nanargmin(distances)
        return opened.source.points[nearest] if distances[nearest] <= radius else None
    from tiepoint.vision.snapping import snap_to_spot

    return snap_to_spot(opened.source.plane(opened.page, opened.channel), at, radius)


def _map_from(project: Project, side: Side) -> Floats | None:
    if project.result is not None and project.result.matrix is not None:
        with suppress(np.linalg.LinAlgError):  # pairs that squash A onto a line
            return project.result.matrix if side == "a" else np.linalg.inv(project.result.matrix)
    return None


def _frame_to_frame(here: Input, there: Input) -> Floats:
    scales = np.ptp(there.bounds, axis=0) / np.maximum(np.ptp(here.bounds, axis=0), here.resolution)
    return affine(np.diag(scales), there.bounds[0] - scales * here.bounds[0])
