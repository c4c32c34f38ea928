"""Whether blocks agree with a map better than chance, and all over the overlap.

If the images are unrelated, a block's correlation is as likely to peak at one shift as at
another, so its odds for any fixed map average 1. So does the product over blocks, which
therefore exceeds t with a probability of at most 1/t. Dividing it by the number of maps that
could have been found bounds the number of false alarms.
"""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.vision.structure.agreement import Agreement
from tiepoint.vision.structure.blocks import Blocks

MATCHING_SHARE = 0.8  # of the blocks, expected under a right map
_SPOT, _RIDGE = 0.5, 0.9  # how one-directional a correlation surface is, from 0 to 1
_TURN_RANGE = 4 * math.pi  # with and without a mirror
_SCALE_RANGE = math.log(4)
_SKEW_RANGE = 0.3  # the stretch, shear or perspective that refinement can reach
_EVEN = 0.6  # in even texture a block holds about this share of the fullest one nearby
_ONE_PLACE = 0.25  # share of the blocks
_BAND_DIRECTIONS = 8
_SLIDE_DIRECTIONS, _SLIDES = 8, 7
_RIM_DEPTH = 0.9  # blocks
_OUTLINE_WIDTH = 6  # pixels over which the cues feel an edge


class Evidence:
    """In powers of ten: 3 means once in a thousand pairs of unrelated images."""

    def __init__(self, agreement: Agreement) -> None:
        self._agreement, self._blocks = agreement, agreement.blocks
        self._trust = MATCHING_SHARE * _cornerness(self._blocks.scores)
        self._share = _own_share(self._blocks)
        self._gains = self._log_odds(agreement.support)
        self.overall = float(self._gains.sum()) - _log_maps(agreement)
        """Against finding a map this good anywhere in the search."""

    @cached_property
    def widespread(self) -> float:
        """What is left of this map's odds without the outline, or its best band or patch.

        Frames, captions and scale bars agree there alone, and so does a map that is right in
        one place only.
        """
        blocks, gains = self._blocks, self._gains
        outline = gains[_on_rim(blocks) | _beside_backdrop(blocks)].sum()
        places = outline, _best_band(blocks.centres, gains), _best_patch(blocks.centres, gains)
        return float(gains.sum() - max(places))

    @cached_property
    def pinned(self) -> float:
        """This map's odds against itself slid along a line, in the direction where they are least.

        Lines of text, rows of bricks and furrows line up across, wherever they lie along.
        """
        agreement = self._agreement
        slides = np.linspace(-1, 1, _SLIDES) * self._blocks.shifts.max()
        least = math.inf
        for angle in np.arange(_SLIDE_DIRECTIONS) * np.pi / _SLIDE_DIRECTIONS:
            line = np.outer(slides, [np.cos(angle), np.sin(angle)])
            slid = [replace(agreement, expected=agreement.expected + step) for step in line]
            in_window = sum(each.gate.sum(2).prod(1) for each in slid)
            along = sum(each.support for each in slid) / (in_window + 1e-9)
            least = min(least, float(self._log_odds(agreement.support / (along + 1e-9)).sum()))
        return least - _log_maps(agreement) / 2  # half of the map's parameters act along the line

    def _log_odds(self, support: Floats) -> Floats:
        return np.asarray(np.log10(1 + self._trust * (support - 1)) * self._share)


def _cornerness(scores: Floats) -> Floats:
    """1 for a block that fixes both coordinates, falling to 0 for one that slides along an edge.

    Blocks along one edge are not independent: they all agree as soon as one does.
    """
    dx = scores[:, 1:-1, 2:] - scores[:, 1:-1, :-2]
    dy = scores[:, 2:, 1:-1] - scores[:, :-2, 1:-1]
    xx, xy, yy = (np.einsum("nij,nij->n", p, q) for p, q in ((dx, dx), (dx, dy), (dy, dy)))
    one_directional = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9)
    return np.asarray(np.interp(one_directional, [_SPOT, _RIDGE], [1, 0]))


def _own_share(blocks: Blocks) -> Floats:
    """1 for a block in even texture, and a fraction for one that holds a piece of a lone feature.

    A spot that straddles four blocks is one coincidence, not four.
    """
    a, b = (cv2.magnitude(*cv2.split(cues.directions)) for cues in blocks.cues)
    window = blocks.size, blocks.size
    content = cv2.blur((a * b) ** 2, window)
    most = cv2.dilate(content, np.ones(window, np.uint8))
    x, y = _pixels(blocks)
    return np.asarray(np.minimum(content[y, x] / (_EVEN * most[y, x] + 1e-12), 1))


def _pixels(blocks: Blocks) -> Indices:
    return np.asarray(np.ceil(blocks.centres).astype(int).T)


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
    return sum(math.log10(max(count, 1)) for count in counts)


def _best_band(centres: Floats, gains: Floats) -> float:
    # Slightly slanted, so that the blocks of one row do not tie.
    angles = (np.arange(_BAND_DIRECTIONS) + 0.01) * np.pi / _BAND_DIRECTIONS
    order = np.argsort(centres @ [np.cos(angles), np.sin(angles)], axis=0)
    running = np.cumsum(np.vstack([np.zeros(_BAND_DIRECTIONS), gains[order]]), axis=0)
    width = round(_ONE_PLACE * len(gains))
    return float((running[width:] - running[:-width]).max())


def _best_patch(centres: Floats, gains: Floats) -> float:
    nearest = np.argsort(squared_lengths(centres[:, None] - centres), axis=1, kind="stable")
    return float(gains[nearest[:, : round(_ONE_PLACE * len(gains))]].sum(1).max())


def _on_rim(blocks: Blocks) -> Mask:
    hull = cv2.convexHull(blocks.centres.astype(np.float32))
    depths = [cv2.pointPolygonTest(hull, centre, True) for centre in blocks.centres.tolist()]
    return np.array(depths) < _RIM_DEPTH * blocks.size


def _beside_backdrop(blocks: Blocks) -> Mask:
    """Which blocks touch an area that is plain in both images and open to the outside."""
    a, b = blocks.cues
    plain = np.pad((a.plain & b.plain) | ~(a.usable & b.usable), 1, constant_values=True)
    areas = cv2.connectedComponents(plain.view(np.uint8), connectivity=4)[1]
    backdrop = ((areas == areas[0, 0])[1:-1, 1:-1] & a.usable & b.usable).view(np.uint8)
    reach = blocks.size + 2 * _OUTLINE_WIDTH
    x, y = _pixels(blocks)
    return np.asarray(cv2.dilate(backdrop, np.ones((reach, reach), np.uint8))[y, x] > 0)
