"""Points that lie in rows, as in text or brickwork, find partners once the rows line up."""

import math

import numpy as np

from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching.cloud import Complexes
from tiepoint.algorithms.point_matching.point_set import PointSet
from tiepoint.algorithms.result import Result

_DIRECTIONS = 30
_SURE = 6  # deviations of a count; most neighbours are counted from both ends
_SAMPLE, _NEIGHBOURS = 250, 6
_REACH = 1.5  # times the pairs' RMS miss
_WITHIN_A_SLIDE = 32  # neighbours
_SLIDES = np.array([-6, -4.3, -3, 3, 4.3, 6])  # reaches; uneven, so that a lattice meets few
_HEADINGS = np.exp(1j * np.pi * np.arange(16) / 16)
_PINNED = 5.0  # times the partners that the rows alone bring


def share_in_rows(offsets: Complexes) -> float:
    """The share of all neighbours that lie in one direction, beyond what chance would put there."""
    directions = (np.angle(offsets).ravel() / np.pi * _DIRECTIONS + _DIRECTIONS).astype(int)
    counts = np.bincount(directions % _DIRECTIONS, minlength=_DIRECTIONS)
    most = int((counts + np.roll(counts, 1) + np.roll(counts, -1)).max())
    even = 3 * directions.size / _DIRECTIONS
    return (most - even) / directions.size if most > even + _SURE * (math.sqrt(even) + 1) else 0.0


def rests_on_rows(result: Result, a: PointSet, b: PointSet) -> bool:
    """Whether the map would find a good share of its partners even if slid along B's rows."""
    assert result.matrix is not None
    cloud = b.cloud
    rings = cloud.rings(cloud.shuffled[:_SAMPLE], _NEIGHBOURS + 1)
    if not share_in_rows(cloud.z[rings[:, 1:]] - cloud.z[rings[:, :1]]):
        return False
    predicted = b.to_cloud(apply(result.matrix, a.from_cloud(a.cloud.points[a.cloud.shuffled])))
    inside = ((predicted >= cloud.points.min(0)) & (predicted <= cloud.points.max(0))).all(1)
    predicted = predicted[inside][:_SAMPLE]
    near = cloud.z[cloud.nearest(predicted, min(_WITHIN_A_SLIDE, len(cloud)))]
    gaps = (near - (predicted @ [1, 1j])[:, None]) / (_REACH * result.rms / b.size + 1e-6)
    gaps = gaps[np.abs(gaps) < _SLIDES.max() + 1]
    partners = np.count_nonzero(np.abs(gaps) < 1)
    slid = np.abs(gaps - np.outer(_HEADINGS, _SLIDES)[..., None]) < 1
    by_heading = np.median(slid.sum(2), axis=1)
    chance = np.median(by_heading)
    return bool(partners - chance < _PINNED * (by_heading.max() - chance - np.sqrt(chance)))
