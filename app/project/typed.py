"""A pair's coordinate, as a person types it into the table."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.place import Place, System
from tiepoint.formats.places.typed import typed_coordinates
from tiepoint.project.sides import Side
from tiepoint.project.state import Project

_FARTHEST = 1000  # times an input's extent: beyond it, a number is a slip


def with_typed(project: Project, row: int, side: Side, axis: int, text: str) -> Project:
    opened, point = project.opened(side), getattr(project.pairs, side)[row].copy()
    if opened.place and (system := opened.listed_system):
        return project.with_moved(row, side, _on_map(opened.place, system, point, axis, text))
    try:
        point[axis] = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        point[axis] = math.nan
    middle = opened.bounds[:, axis].mean()
    if not abs(point[axis] - middle) <= _FARTHEST * opened.extent:
        advice = f"Type a number such as {middle:.{opened.decimals}f}."
        raise InputError(f"“{text}” is not a position in {side.upper()}. {advice}")
    return project.with_moved(row, side, point)


def _on_map(place: Place, system: System, point: Floats, axis: int, text: str) -> Floats:
    texts = list(map(repr, place.coordinates(point, system).tolist()))
    texts[axis] = text
    point = place.points(typed_coordinates((texts[0], texts[1]), system), system)
    if not np.isfinite(point).all():
        raise InputError(f"“{text}” is too far from the other points.")
    return point
