"""A made-up town seen from above: fields, a river, roads, roofs and trees."""

import cv2
import numpy as np
from numpy.random import Generator

from tiepoint.algorithms.arrays import Floats, Pixels

_FIELDS = np.array([(126, 150, 88), (168, 170, 104), (196, 178, 124), (104, 136, 84)])
_ROOFS = np.array([(184, 96, 70), (150, 78, 62), (112, 116, 126), (222, 216, 204)])
_SHADOW = (52, 62, 50)


def draw_town(rng: Generator, side: int) -> Pixels:
    """A square RGB picture."""
    ground = _fields(rng, side)
    _stroke(ground, _winding(rng, side), (74, 116, 148), 34)
    roads = [_winding(rng, side)[:, :: 1 if index % 2 else -1] for index in range(side // 150)]
    for colour, width in (((196, 190, 176), 13), ((98, 98, 102), 9)):
        for road in roads:
            _stroke(ground, road, colour, width)
    for grove in rng.uniform(0, side, (side**2 // 22000, 2)):
        for x, y in rng.normal(grove, 18, (rng.integers(2, 14), 2)).astype(int).tolist():
            radius, leaves = int(rng.integers(4, 9)), np.array([58, 98, 56]) * rng.uniform(0.8, 1.4)
            cv2.circle(ground, (x + 3, y + 3), radius, _SHADOW, -1, cv2.LINE_AA)
            cv2.circle(ground, (x, y), radius, leaves.tolist(), -1, cv2.LINE_AA)
    for road in roads:
        for index in np.flatnonzero(rng.random(len(road) - 1) < 0.55):
            _house(rng, ground, road[index], road[index + 1] - road[index])
    return cv2.GaussianBlur(ground, (0, 0), 0.6)


def _fields(rng: Generator, side: int) -> Pixels:
    seeds = np.ones((side, side), np.uint8)
    seeds[tuple(rng.integers(side, size=(2, side**2 // 16000)))] = 0
    _, plots = cv2.distanceTransformWithLabels(
        seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    count = int(plots.max()) + 1
    crops = (rng.choice(_FIELDS, count) * rng.uniform(0.85, 1.1, (count, 1))).astype(np.float32)
    soil = cv2.resize(rng.normal(1, 0.035, (side // 5, side // 5)).astype(np.float32), (side, side))
    return np.asarray((crops[plots] * soil[..., None]).clip(0, 255), np.uint8)


def _winding(rng: Generator, side: int) -> Floats:
    along = np.arange(-30, side + 60, 30.0)
    bends = 45 * np.sin(along / rng.uniform(110, 260) + rng.uniform(0, 7))
    across = rng.uniform(0, side) + rng.uniform(-0.3, 0.3) * (along - side / 2) + bends
    return np.column_stack([along, across])


def _stroke(ground: Pixels, path: Floats, colour: tuple[int, int, int], width: int) -> None:
    cv2.polylines(ground, [path.astype(np.int32)], False, colour, width, cv2.LINE_AA)


def _house(rng: Generator, ground: Pixels, kerb: Floats, heading: Floats) -> None:
    along = heading / np.hypot(*heading)
    across = rng.choice([-1, 1]) * along[::-1] * [-1, 1]
    centre = kerb + across * rng.uniform(20, 30)
    half = np.array([along * rng.uniform(8, 14), across * rng.uniform(6, 11)])
    whole = centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ half
    lit_side = centre + np.array([(-1, -1), (1, -1), (1, 0), (-1, 0)]) @ half
    roof = rng.choice(_ROOFS)
    for corners, colour in ((whole + 4, np.array(_SHADOW)), (whole, 0.78 * roof), (lit_side, roof)):
        cv2.fillConvexPoly(ground, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)
