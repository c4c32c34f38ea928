"""Detail that occurs more than once passes for depth, as a pair is free to slide along its line.

Two different brick walls or pages of music pair up piece by piece, and a row of windows matches
at every period. A real scene has pairs that fit nowhere else.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Projective
from tiepoint.vision.depth.findings import Findings
from tiepoint.vision.depth.local_maps import LocalMaps
from tiepoint.vision.depth.patch_search import ALIKE, PatchScale, look_for
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.correlation import normalised, squares
from tiepoint.vision.patches.guided_matching import SEARCH, band_pass
from tiepoint.vision.pyramid import Pyramid

PERIOD = 60
"""Tolerances off a plane, from which a pair may have jumped to the next window."""

_TRIED = 64  # pairs
_FAIR, _MOST = 1 / 8, 0.55  # shares of them; a façade of windows has about a quarter
_FEW = 0.12  # share of a survey's pairs
_SIDE, _RADIUS = 200, 8  # of the reduced image, and of a patch on it
_TWIN_SEARCH = 3


def are_distinct(image: Pyramid, points: Floats, side: float = _SIDE, share: float = _FAIR) -> bool:
    """Whether this share of these points have no lookalike in the image, reduced to this side."""
    view = image.reduced(side)
    tried = np.random.default_rng(0).permutation(points)[:_TRIED]
    places = apply(view.from_full, tried).round().astype(int)
    places = places.clip(0, np.array(view.grey.shape[::-1]) - 1)
    distinct = (zncc for zncc in _best_elsewhere(band_pass(view), places) if zncc <= ALIKE)
    needed = math.ceil(share * len(tried))
    return len(list(islice(distinct, needed))) == needed


def is_relief_of_lookalikes(b: Pyramid, found: Findings) -> bool:
    """Windows whose own partners are hidden pair up with each other: few, and far off the plane."""
    relief = found.fit.in_relief
    is_suspect = relief.mean() < _FEW and found.relief > PERIOD
    return bool(is_suspect and not are_distinct(b, found.fit.b[relief], 2 * _SIDE, _MOST))


def _best_elsewhere(image: Floats, places: Indices) -> Iterator[float]:
    """The highest ZNCC of the patch at each place with any other in the image.

    Sharing the image's spectrum and sums makes this three times as quick as `cv2.matchTemplate`.
    """
    side, (height, width) = 2 * _RADIUS + 1, image.shape
    margins = [(_RADIUS, cv2.getOptimalDFTSize(n + side) - n - _RADIUS) for n in image.shape]
    padded = np.pad(image, margins)
    sums, energies = (
        cv2.boxFilter(each, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for each in (image, image * image)
    )
    lengths = np.sqrt(np.maximum(energies - sums**2 / side**2, 1e-6))
    spectrum, kernel = cv2.dft(padded), np.zeros_like(padded)
    for place, patch in zip(places, normalised(squares(padded, places, side)), strict=True):
        kernel[:side, :side] = patch
        product = cv2.mulSpectrums(spectrum, cv2.dft(kernel, nonzeroRows=side), 0, conjB=True)
        scores = cv2.idft(product, flags=cv2.DFT_SCALE)[:height, :width] / lengths
        yield float(cv2.circle(scores, place.tolist(), SEARCH, 0, cv2.FILLED).max())


def is_a_period_off(
    pair: ImagePair, pairs: LocalMaps, plane: Projective, scale: PatchScale
) -> Mask:
    """Whether either image shows a pair's patch again, where the plane puts its other end.

    On a wall of windows such pairs all slide along one direction, and would pass for depth.
    """
    has_twin = np.zeros(len(pairs), bool)
    for image, pixel, at, twins in (
        (pair.a, scale.in_a, pairs.a, plane.inverse(pairs.b)),
        (pair.b, scale.in_b, pairs.b, plane(pairs.a)),
    ):
        is_apart = squared_lengths(twins - at) > (2 * _TWIN_SEARCH * pixel) ** 2
        rows = np.flatnonzero(is_apart & image.shows(twins) & ~has_twin)
        guesses = LocalMaps(at[rows], twins[rows], np.tile(np.eye(2), (len(rows), 1, 1)))
        itself = replace(pair, a=image, b=image)
        has_twin[rows] = look_for(itself, guesses, max(pixel, 1), _TWIN_SEARCH)[1] > ALIKE
    return has_twin
