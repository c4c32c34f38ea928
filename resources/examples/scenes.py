"""The examples' pictures."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.resources.examples.diorama import build_diorama, camera_at, photograph
from tiepoint.resources.examples.stacks import draw_stacks
from tiepoint.resources.examples.town import draw_town

_SIZE = (960, 720)
_CENTRE = (np.array(_SIZE) - 1) / 2
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Scene:
    a: Pixels
    b: Pixels
    matrix: Floats
    keypoints: tuple[Floats, Floats] | None = None
    bend: Callable[[Floats], Floats] = np.zeros_like
    """How far points of A (…×2) move before the matrix takes them to B."""

    def in_b(self, points: Floats) -> Floats:
        return apply(self.matrix, points + self.bend(points))


def stars() -> Scene:
    rng = np.random.default_rng(1)
    matrix = _about_centre(turn=27, stretch=np.diag([0.9, 0.9]), shift=(35, -20))
    sky = _CENTRE + rng.uniform(-750, 750, (900, 2))
    flux = 2500 * (1 + rng.pareto(1.1, len(sky)))
    hot = rng.integers(_SIZE[1], size=60), rng.integers(_SIZE[0], size=60)
    frames = []
    for positions, seeing in ((sky, 1.6), (apply(matrix, sky), 2.0)):
        light = _point_sources(positions, flux * rng.lognormal(0, 0.2, len(sky)), seeing)
        frame = rng.poisson(light + 400 + 15 * _clouds(rng, 300))
        frame[hot] = 9000
        frames.append(frame.clip(0, 65535).astype(np.uint16))
    return Scene(frames[0], frames[1], matrix)


def cells() -> Scene:
    rng = np.random.default_rng(2)
    matrix = _about_centre(turn=-18, stretch=np.array([[-1.1, 0.08], [0, 0.95]]), shift=(-25, 15))
    centres = _apart(_CENTRE + rng.uniform(-700, 700, (1500, 2)), gap=30)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outlines = [
        centre + (circle * rng.uniform(6, 9.5, 2)) @ _turn(rng.uniform(0, 180))
        for centre in centres
    ]
    glow = _nuclei(rng, outlines) * 2600 + 300 + 40 * _clouds(rng, 200)
    stain = _nuclei(rng, [apply(matrix, outline) for outline in outlines])[..., None]
    eosin = (0.3 + 0.06 * _clouds(rng, 60) + 0.03 * _clouds(rng, 8))[..., None]
    slide = 250 * np.exp(-stain * [1.2, 1.6, 0.6] - eosin * [0.15, 0.9, 0.4])
    return Scene(rng.poisson(glow).astype(np.uint16), _photographed(rng, slide), matrix)


def town() -> Scene:
    rng = np.random.default_rng(3)
    ground = draw_town(rng, 1600)
    crop = translation(_CENTRE - 799.5)
    lean = translation(_CENTRE) @ [[1, 0, 0], [0, 1, 0], [1e-4, -3e-4, 1]]
    matrix = lean @ translation(-_CENTRE) @ _about_centre(-24, np.diag([1.1, 0.95]), (20, 10))
    a, b = (
        cv2.warpPerspective(ground, view, _SIZE, flags=cv2.INTER_CUBIC)
        for view in (crop, matrix @ crop)
    )
    evening = 255 * (b / 255) ** 1.2 * [1.05, 0.97, 0.88]
    return Scene(_photographed(rng, a), _photographed(rng, evening), matrix)


def blocks() -> Scene:
    """The matrix is the ground's."""
    rng = np.random.default_rng(5)
    faces = build_diorama(rng)
    cameras = [camera_at(np.array(at), _SIZE) for at in ((-130, -950, 800), (150, -980, 740))]
    a, b = (_photographed(rng, photograph(faces, camera, _SIZE)[0]) for camera in cameras)
    to_a, to_b = (camera @ faces[0].placement for camera in cameras)
    return Scene(a, b, to_b @ np.linalg.inv(to_a))


def tissue() -> Scene:
    rng = np.random.default_rng(5)
    matrix = _about_centre(turn=14, stretch=np.diag([0.97, 0.93]), shift=(8, -6))
    waves, phases = rng.normal(0, 1 / 210, (2, 8)), rng.uniform(0, 2 * np.pi, 8)
    heights = rng.normal(0, 5, (8, 2))

    def bend(points: Floats) -> Floats:
        return np.asarray(np.sin(points @ waves + phases) @ heights)

    pixels = np.dstack(np.meshgrid(*map(np.arange, _SIZE))).astype(float)
    section = np.clip(12 * (1.08 - np.hypot(*(pixels / _CENTRE - 1).transpose(2, 0, 1))), 0, 1)
    ducts = _clouds(rng, 40) + 0.3 * _clouds(rng, 13)
    solid = section * np.clip(6 * (0.8 - ducts), 0, 1)
    lining = np.exp(-(((ducts - 0.6) / 0.2) ** 2))
    nuclei = solid * np.clip(_clouds(rng, 4) - 1.1 + 1.3 * lining, 0, 1)
    fibres = solid * (0.55 + 0.12 * _clouds(rng, 22) + 0.08 * _clouds(rng, 6))
    # B shows the section as it was cut, and A after it was bent.
    cut = np.dstack([nuclei, fibres]).astype(np.float32)
    places = (pixels + bend(pixels)).astype(np.float32)
    in_a = cv2.remap(cut, places, None, cv2.INTER_CUBIC)
    in_b = cv2.warpAffine(cut, matrix[:2], _SIZE, flags=cv2.INTER_CUBIC)
    a = 248 * np.exp(-in_a @ [[0.9, 1.2, 0.4], [0.15, 0.9, 0.4]])
    b = 244 * np.exp(-in_b @ [[0.7, 1.1, 1.5], [0.6, 0.5, 0.2]])
    return Scene(_photographed(rng, a), _photographed(rng, b), matrix, bend=bend)


def paper() -> Scene:
    rng = np.random.default_rng(4)
    matrix = _about_centre(turn=35, stretch=np.array([[0.62, 0.18], [0, 0.5]]), shift=(0, 0))
    a = draw_town(rng, _SIZE[0])[: _SIZE[1]]
    corners = cv2.goodFeaturesToTrack(cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), 80, 0.01, 40)
    keypoints = corners.reshape(-1, 2).astype(float)
    b = cv2.warpAffine(a, matrix[:2], _SIZE, borderValue=(235, 235, 235))
    return Scene(a, b, matrix, (keypoints, rng.permutation(apply(matrix, keypoints))))


def nuclei() -> Scene:
    stacks = draw_stacks()
    return Scene(stacks.a, stacks.b, stacks.matrix)


SCENES = {
    "nuclei": nuclei,
    "stars": stars,
    "cells": cells,
    "town": town,
    "blocks": blocks,
    "tissue": tissue,
    "paper": paper,
}


def _turn(degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def _about_centre(turn: float, stretch: Floats, shift: tuple[float, float]) -> Floats:
    linear = _turn(turn) @ stretch
    return affine(linear, _CENTRE + shift - linear @ _CENTRE)


def _clouds(rng: Generator, grain: int) -> Floats:
    coarse = rng.normal(size=(_SIZE[1] // grain + 2, _SIZE[0] // grain + 2))
    return np.asarray(cv2.resize(coarse, _SIZE, interpolation=cv2.INTER_CUBIC), float)


def _point_sources(positions: Floats, flux: Floats, width: float) -> Floats:
    # A round Gaussian is a product of two profiles, so the whole sky is one matrix product.
    across, down = (
        np.exp(-np.minimum((np.arange(length) - centres[:, None]) ** 2 / (2 * width**2), 50))
        for length, centres in zip(_SIZE, positions.T, strict=True)
    )
    return np.asarray((down.T * flux) @ across / (2 * np.pi * width**2))


def _apart(points: Floats, gap: float) -> Floats:
    """The points that lie at least `gap` from each one kept before them."""
    kept = []
    while len(points):
        kept.append(points[0])
        points = points[np.hypot(*(points - points[0]).T) >= gap]
    return np.array(kept)


def _nuclei(rng: Generator, outlines: list[Floats]) -> Floats:
    """Each nucleus at its own brightness, with one in seven missed."""
    canvas = np.zeros(_SIZE[::-1], np.uint8)
    for outline in outlines:
        if rng.random() > 1 / 7:
            corners = (outline * 2**_SUBPIXEL_BITS).round().astype(np.int32)
            cv2.fillConvexPoly(canvas, corners, rng.uniform(130, 255), cv2.LINE_AA, _SUBPIXEL_BITS)
    grainy = canvas / 255 * (1 + 0.08 * _clouds(rng, 3))
    return np.asarray(cv2.GaussianBlur(grainy, (0, 0), 1.2), float)


def _photographed(rng: Generator, light: Pixels) -> Pixels:
    return np.asarray((light + rng.normal(0, 2, light.shape)).clip(0, 255), np.uint8)
