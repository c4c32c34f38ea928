"""Whether blocks agree with a map better than chance, and all over the overlap.

If the images are unrelated, a block's correlation is as likely to peak at one shift as at
another, so its odds for any fixed map average 1. So does the product over blocks, which
therefore exceeds t with a probability of at most 1/t. Dividing it by the number of maps that
could have been found bounds the number of false alarms.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.vision.structure.agreement import Agreement, normal

_MATCHING_SHARE = 0.8  # of the blocks, expected under a right map
_SPOT, _RIDGE = 0.45, 0.85  # how one-directional a correlation surface is, from 0 to 1
_TURN_RANGE, _SCALE_RANGE, _SKEW_RANGE = 4 * math.pi, math.log(4), 0.3  # both hands of the turn
_BAND = 0.25  # share of the blocks
_BAND_DIRECTIONS = 8
_RIM_DEPTH = 0.9  # blocks


class Evidence(NamedTuple):
    """Both are powers of ten: 3 means once in a thousand pairs of unrelated images."""

    overall: float
    """Against finding a map this good anywhere in the search."""
    widespread: float
    """What is left of this map's odds without the rim, or without its best band.

    Outlines, frames, captions and scale bars agree there alone, and so does a map that is
    right in one place only.
    """


def weigh(agreement: Agreement) -> Evidence:
    trust = _MATCHING_SHARE * cornerness(agreement.blocks.scores)
    gains = np.log1p(trust * (agreement.support - 1))
    total = float(gains.sum())
    overall = total - max(0, _best_nearby(agreement, trust)) - _log_maps(agreement)
    centres = agreement.blocks.centres
    local = max(_best_band(centres, gains), _rim(centres, gains, agreement.blocks.size))
    return Evidence(overall / math.log(10), (total - local) / math.log(10))


def cornerness(scores: Floats) -> Floats:
    """1 for a block that fixes both coordinates, falling to 0 for one that slides along an edge.

    Blocks along one edge are not independent: they all agree as soon as one does.
    """
    dx = scores[:, 1:-1, 2:] - scores[:, 1:-1, :-2]
    dy = scores[:, 2:, 1:-1] - scores[:, :-2, 1:-1]
    xx, xy, yy = (np.einsum("nij,nij->n", p, q) for p, q in ((dx, dx), (dx, dy), (dy, dy)))
    one_directional = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9)
    return np.asarray(np.interp(one_directional, [_SPOT, _RIDGE], [1, 0]))


def _log_maps(agreement: Agreement) -> float:
    """The log of the number of maps that differ by more than the blocks' scatter."""
    blocks = agreement.blocks
    across = math.sqrt(len(blocks.centres)) * blocks.size / (2 * agreement.scatter)
    radius = across / math.sqrt(6)  # the RMS distance from the middle of a square
    skews = 4 if agreement.model == Model.HOMOGRAPHY else 2
    counts = [
        across**2,
        _TURN_RANGE * radius,
        _SCALE_RANGE * radius,
        (_SKEW_RANGE * radius) ** skews,
    ]
    return sum(math.log(max(count, 1)) for count in counts)


def _best_nearby(agreement: Agreement, trust: Floats) -> float:
    """The log odds of the best map a few pixels away: high if a fine pattern repeats."""
    shifts = agreement.blocks.shifts
    gates = normal(
        shifts[:, None] - shifts - agreement.expected[..., None, None], agreement.scatter
    )
    support = gates[:, 1].swapaxes(1, 2) @ agreement.odds @ gates[:, 0]
    totals = np.log1p(trust[:, None, None].astype(np.float32) * (support - 1)).sum(0)
    peaks = totals == cv2.dilate(totals, np.ones((3, 3), np.uint8))
    apart = np.hypot(shifts[:, None], shifts) > 2
    return float(totals[peaks & apart].max(initial=0))


def _best_band(centres: Floats, gains: Floats) -> float:
    angles = (np.arange(_BAND_DIRECTIONS) + 0.01) * np.pi / _BAND_DIRECTIONS
    order = np.argsort(centres @ [np.cos(angles), np.sin(angles)], axis=0)
    running = np.cumsum(np.vstack([np.zeros(_BAND_DIRECTIONS), gains[order]]), axis=0)
    width = round(_BAND * len(gains))
    return float((running[width:] - running[:-width]).max())


def _rim(centres: Floats, gains: Floats, block: int) -> float:
    hull = cv2.convexHull(centres.astype(np.float32))
    depths = np.array([cv2.pointPolygonTest(hull, centre, True) for centre in centres.tolist()])
    return float(gains[depths < _RIM_DEPTH * block].sum())
