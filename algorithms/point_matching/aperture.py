"""Points that lie in rows, as in text or brickwork, find partners once the rows line up."""

import numpy as np

from tiepoint.algorithms.arrays import rms_length
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.point_matching.evidence import share_in_rows
from tiepoint.algorithms.point_matching.pairing import PointMatch
from tiepoint.algorithms.point_matching.point_set import PointSet

_SAMPLE, _NEIGHBOURS = 250, 6
_REACH = 1.5  # times the pairs' RMS miss
_WITHIN_A_SLIDE = 32  # neighbours
_SLIDES = np.array([-6, -4.3, -3, 3, 4.3, 6])  # reaches; uneven, so that a lattice meets few
_HEADINGS = np.exp(1j * np.pi * np.arange(16) / 16)
_PINNED = 5.0  # times the partners that the rows alone bring


def fails_aperture_test(match: PointMatch, a: PointSet, b: PointSet) -> bool:
    """Whether the map would find a good share of its partners even if slid along B's rows."""
    cloud = b.cloud
    rings = cloud.rings(cloud.shuffled[:_SAMPLE], _NEIGHBOURS + 1)
    if not share_in_rows(cloud.z[rings[:, 1:]] - cloud.z[rings[:, :1]]):
        return False
    predicted = a.mapped(a.cloud.shuffled, match.matrix, b)
    inside = ((predicted >= cloud.points.min(0)) & (predicted <= cloud.points.max(0))).all(1)
    predicted = predicted[inside][:_SAMPLE]
    near = cloud.z[cloud.nearest(predicted, min(_WITHIN_A_SLIDE, len(cloud)))]
    gaps = (near - (predicted @ [1, 1j])[:, None]) / (
        _REACH
        * rms_length(apply(match.matrix, a.given[match.pairs[:, 0]]) - b.given[match.pairs[:, 1]])
        / b.size
        + 1e-6
    )
    gaps = gaps[np.abs(gaps) < _SLIDES.max() + 1]
    partners = np.count_nonzero(np.abs(gaps) < 1)
    slid = np.abs(gaps - np.outer(_HEADINGS, _SLIDES)[..., None]) < 1
    by_heading = np.median(slid.sum(2), axis=1)
    chance = np.median(by_heading)
    return bool(partners - chance < _PINNED * (by_heading.max() - chance - np.sqrt(chance)))
