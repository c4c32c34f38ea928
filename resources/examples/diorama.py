"""A scene with depth: painted blocks on a map, as a pinhole camera sees them from anywhere."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from tiepoint.algorithms.arrays import Floats, Indices, Pixels
from tiepoint.resources.examples.town import draw_town

_GROUND = 1600  # its side; the unit of length is a pixel of the paint
_BLOCKS = ((-330, 230), (20, 300), (340, 180), (-170, -60), (190, -130), (-30, -330))
_BACKDROP = (214, 222, 230)


@dataclass(frozen=True, eq=False)
class Face:
    paint: Pixels
    placement: Floats
    """4×3, from (x, y, 1) on the paint to (x, y, z, 1) in the scene, where z is up."""


def build_diorama(rng: Generator) -> list[Face]:
    """The ground first, and then the blocks' tops and sides."""
    ground, up = draw_town(rng, _GROUND), np.array([0, 0, 1.0])
    faces = [_face(ground, np.array([-0.5, 0.5, 0]) * _GROUND, np.eye(3)[0], -np.eye(3)[1])]
    for x, y in _BLOCKS:
        (side, height), angle = rng.integers((130, 110), (190, 260)).tolist(), rng.uniform(0, 2)
        along = np.array([np.cos(angle), np.sin(angle), 0])
        corner = np.array([x, y, height]) - side / 2 * (along + np.cross(up, along))
        faces.append(_face(_collage(rng, side, side), corner, along, np.cross(up, along)))
        for light in (0.95, 0.8, 0.65, 0.8):
            paint = (light * _collage(rng, side, height)).astype(np.uint8)
            faces.append(_face(paint, corner, along, -up))
            corner, along = corner + side * along, np.cross(up, along)
    return faces


def camera_at(position: Floats, size: tuple[int, int], target: Floats | None = None) -> Floats:
    """3×4: an upright camera that looks at the target, or at the middle of the ground."""
    ahead = -position if target is None else target - position
    right = np.cross(ahead, [0, 0, 1])
    axes = np.array([right, np.cross(ahead, right), ahead], float)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    focal, (x, y) = 1.25 * size[0], (np.array(size) - 1) / 2
    lens = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
    return np.asarray(lens @ np.column_stack([axes, -axes @ position]))


def photograph(faces: list[Face], camera: Floats, size: tuple[int, int]) -> tuple[Pixels, Indices]:
    """The RGB picture, and which face each pixel shows; −1 for none."""
    picture = np.full((size[1], size[0], 3), _BACKDROP, np.uint8)
    shown, nearest = np.full(size[::-1], -1), np.zeros(size[::-1], np.float32)
    x, y = (np.arange(length, dtype=np.float32) for length in size)
    for index, face in enumerate(faces):
        view = camera @ face.placement
        per_x, per_y, constant = np.linalg.inv(view)[2].tolist()
        nearness = per_x * x + (per_y * y + constant)[:, None]
        solid = np.ones(face.paint.shape[:2], np.uint8)
        seen = cv2.warpPerspective(solid, view, size, flags=cv2.INTER_NEAREST) * nearness > nearest
        painted = cv2.warpPerspective(face.paint, view, size, borderMode=cv2.BORDER_REPLICATE)
        picture[seen], shown[seen], nearest[seen] = painted[seen], index, nearness[seen]
    return cv2.GaussianBlur(picture, (0, 0), 0.6), shown


def _face(paint: Pixels, corner: Floats, across: Floats, down: Floats) -> Face:
    return Face(paint, np.vstack([np.column_stack([across, down, corner]), [0, 0, 1]]))


def _collage(rng: Generator, width: int, height: int) -> Pixels:
    paint = np.full((height, width, 3), rng.uniform(150, 240, 3), np.uint8)
    for _ in range(width * height // 260):
        centre, sides = rng.uniform(0, (width, height)), rng.uniform(5, 24, 2)
        corners = cv2.boxPoints((tuple(centre), tuple(sides), rng.uniform(0, 90)))
        colour = rng.uniform(50, 220) + rng.uniform(-35, 35, 3)
        cv2.fillConvexPoly(paint, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)
    return cv2.GaussianBlur(paint, (0, 0), 0.6)
