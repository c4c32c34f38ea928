"""Cameras that put the same marks on every picture, for the benchmarks and the tests.

Each takes a generator and a size, and gives a function from a scene to its marked picture.
"""

import cv2
import numpy as np
from image_scenes import photo


def blurred(image, blur):
    return cv2.GaussianBlur(np.float32(image), (0, 0), blur)


def exposed(rng, image, noise=2):
    return (image + rng.normal(0, noise, image.shape)).clip(0, 255).round().astype(np.uint8)


def cells(rng, size, count=25, width=4.0, peak=100):
    """Soft spots on black."""
    image = np.zeros(size[::-1], np.float32)
    x, y = rng.integers(size, size=(count, 2)).T
    image[y, x] = rng.uniform(0.4, 1, count)
    return blurred(image, width) * 2 * np.pi * width**2 * peak


def texture(rng, size):
    """Clouds of every size."""
    layers = (rng.normal(size=np.floor_divide(size[::-1], n) + 2) * n**0.4 for n in (3, 6, 12, 24))
    image = sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers)
    return np.float32(120 + 30 * image / image.std())


def dust(rng, size):
    y, x = np.indices(size[::-1])
    shade = np.ones(size[::-1])
    for left, top, radius in rng.uniform((0, 0, 6), (*size, 14), (20, 3)):
        shade -= 0.12 * np.exp(-np.square((np.hypot(x - left, y - top) - radius) / 3))
    return lambda scene: exposed(rng, scene * shade)


def sensor(rng, size):
    pattern = 3 * rng.normal(size=size[::-1]) + 2 * rng.normal(size=size[0])
    return lambda scene: exposed(rng, scene + pattern)


def hot_pixels(rng, size):
    """Three pixels wide, as after demosaicing."""
    hot = (rng.random(size[::-1]) < 1e-3) * rng.uniform(40, 200, size[::-1])
    spread = cv2.sepFilter2D(hot, -1, *[np.array([0.5, 1, 0.5])] * 2)
    return lambda scene: exposed(rng, scene + spread)


def scratches(rng, size):
    ink = np.zeros(size[::-1], np.uint8)
    for start in rng.uniform(0, size, (20, 2)):
        ends = np.rint([start, start + rng.normal(0, 60, 2)]).astype(int).tolist()
        cv2.line(ink, *ends, 255, 1, cv2.LINE_AA)
    return lambda scene: exposed(rng, scene * (1 - blurred(ink, 0.8) / 400))


def inset(rng, size, share=0.3):
    """A picture pasted in after the exposure."""
    width, height = (round(share * side) for side in size)

    def camera(scene):
        image = exposed(rng, scene)
        image[8 : 8 + height, 8 : 8 + width] = photo(9, size)[-height:, -width:]
        return image

    return camera


def stripes(rng, size):
    y, x = np.indices(size[::-1])
    phase = x * rng.uniform(0.4, 0.9) + y * rng.uniform(-0.3, 0.3)
    return lambda scene: exposed(rng, scene + 25 * np.sin(phase + rng.uniform(0, 6.3)), 4)


def jpeg(rng, size):
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(12, 30))]
    return lambda scene: cv2.imdecode(cv2.imencode(".jpg", exposed(rng, scene, 1), quality)[1], 0)


CAMERAS = (dust, sensor, hot_pixels, scratches, inset, stripes, jpeg)
