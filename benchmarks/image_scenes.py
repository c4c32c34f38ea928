"""Generated image pairs whose true map is known, for the benchmark and the tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from tiepoint.algorithms.matrices import affine, apply
from tiepoint.resources.examples.town import draw_town

SIZE = (560, 420)


@dataclass(frozen=True)
class Pair:
    a: np.ndarray
    b: np.ndarray
    matrix: np.ndarray | None

    def error(self, matrix):
        """The map's RMS miss in pixels of B, over the part of A that B shows."""
        grid = np.mgrid[0.1:0.9:25j, 0.1:0.9:25j].reshape(2, -1).T * self.a.shape[1::-1]
        truth = apply(self.matrix, grid)
        shown = ((truth >= 0) & (truth < self.b.shape[1::-1])).all(1)
        return float(np.sqrt(2 * np.mean((apply(matrix, grid) - truth)[shown] ** 2)))


def turning(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def view(turn=0.0, scale=1.0, tilt=1.0, mirror=False, shift=(0, 0), size=SIZE):
    """A map about the centre of a frame. A tilt squeezes one slanted direction."""
    squeeze = np.diag([(-1 if mirror else 1) / tilt, 1])
    linear = scale * turning(turn + 20) @ squeeze @ turning(-20)
    centre = (np.array(size) - 1) / 2
    return affine(linear, centre + shift - linear @ centre)


@cache
def photo(seed=0, size=SIZE):
    """A grey aerial picture."""
    town = draw_town(np.random.default_rng(seed), max(size))
    return cv2.cvtColor(town, cv2.COLOR_RGB2GRAY)[: size[1], : size[0]]


def grainy(image, seed, noise=3):
    grain = noise * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return (image + grain).clip(0, 255).astype(np.uint8)


def warped(image, matrix, size=None):
    """The image under a map, smoothed first where it shrinks, on a plain margin."""
    width, height = size or image.shape[1::-1]
    fine = affine(3 * np.eye(2), np.ones(2)) @ matrix
    large = cv2.warpPerspective(image, fine, (3 * width, 3 * height), borderValue=128)
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def photos(matrix, seed=0, size=SIZE, negative=False):
    """Two exposures of one picture, the second with other tones."""
    second = 255 * (warped(photo(seed, size), matrix) / 255) ** 1.2
    second = 255 - second if negative else second
    return Pair(grainy(photo(seed, size), 2 * seed), grainy(second, 2 * seed + 1), matrix)


def dots(points, peaks, width, seed, size=SIZE):
    """A 16-bit exposure of Gaussian spots on a sloping sky, with shot noise."""
    across, down = (
        np.exp(-np.minimum((np.arange(length) - centres[:, None]) ** 2 / (2 * width**2), 50))
        for length, centres in zip(size, points.T, strict=True)
    )
    light = (down.T * peaks) @ across + np.linspace(300, 450, size[0])
    return np.random.default_rng(seed).poisson(light).clip(0, 65535).astype(np.uint16)


def stars(matrix, seed=0, size=SIZE, count=500, widths=(1.4, 2.0), hot=0):
    """`count` stars over four frames' worth of sky; `hot` pixels are the same in both."""
    rng = np.random.default_rng(seed)
    sky = rng.uniform(-0.5, 1.5, (count, 2)) * size
    peaks = 300 * (1 + rng.pareto(1.2, count))
    a, b = (
        dots(points, peaks * rng.lognormal(0, 0.3, count), width, rng.integers(1 << 30), size)
        for points, width in zip((sky, apply(matrix, sky)), widths, strict=True)
    )
    defects = rng.integers(size[1], size=hot), rng.integers(size[0], size=hot)
    a[defects] = b[defects] = rng.integers(3000, 40000, hot)
    return Pair(a, b, matrix)


@dataclass(frozen=True)
class BentPair:
    a: np.ndarray
    b: np.ndarray
    truth: Callable

    def errors(self, transform):
        """Places over the part of A that B shows, and the map's error at each."""
        grid = np.mgrid[0.1:0.9:25j, 0.1:0.9:25j].reshape(2, -1).T * self.a.shape[1::-1]
        grid = grid[(np.abs(self.truth(grid) / self.b.shape[1::-1] - 0.5) < 0.42).all(1)]
        return grid, np.linalg.norm(transform(grid) - self.truth(grid), axis=1)


def waves(seed, side, rms):
    """A smooth displacement of this RMS length, in waves from a third of the side to all of it."""
    rng = np.random.default_rng(seed)
    lengths = side * rng.uniform(1 / 3, 1, 10)
    headings = np.exp(2j * np.pi * rng.random(10)) * 2 * np.pi / lengths
    phases, sizes = rng.uniform(0, 2 * np.pi, 10), rng.normal(size=(10, 2)) * lengths[:, None]
    sizes *= rms / np.sqrt(np.square(sizes).sum() / 2)
    return lambda at: np.sin(at @ [headings.real, headings.imag] + phases) @ sizes


def bent(source, b, matrix, rms, seed=0):
    """`source`, which lies on B, as an A that takes a bend and then the map to get there."""
    size = source.shape[::-1]
    field = waves(seed, np.mean(size), rms)

    def truth(at):
        return apply(matrix, at + field(at))

    places = truth(np.indices(source.shape)[::-1].transpose(1, 2, 0).astype(float))
    a = cv2.remap(source, places.astype(np.float32), None, cv2.INTER_CUBIC, borderValue=128)
    return BentPair(grainy(a, seed + 50), b, truth)
