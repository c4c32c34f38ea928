"""Generated pairs from different sensors and stains, for the benchmark and the tests."""

import cv2
import numpy as np
from image_scenes import SIZE, Pair, grainy, photo, warped


def radar(image, seed=0):
    """The picture as another sensor sees it: tones in no order, blurred, and speckled."""
    rng = np.random.default_rng(seed)
    tones = np.interp(image, np.linspace(0, 255, 8), rng.permutation(np.linspace(30, 200, 8)))
    speckled = cv2.GaussianBlur(tones, (0, 0), 1.2) * rng.gamma(12, 1 / 12, image.shape)
    return speckled.clip(0, 255).astype(np.uint8)


def sensors(matrix, seed=0, size=SIZE):
    """An aerial picture, and a radar's view of it under a map."""
    return Pair(
        grainy(photo(seed, size), seed), warped(radar(photo(seed, size), seed), matrix), matrix
    )


def sections(matrix, seed=0, size=SIZE, deformation=4.0):
    """Neighbouring slices of tissue: the same vessels but other cells, bent, and in negative."""
    rng = np.random.default_rng(seed)
    anatomy = _clouds(rng, 7, size) + _clouds(rng, 20, size)
    first, second = (
        np.where(anatomy + 1.2 * _clouds(rng, 2, size) > 0.3, 70, 230).astype(np.uint8)
        for _ in range(2)
    )
    rows, columns = np.indices(size[::-1], np.float32)
    x, y = (axis + deformation * _clouds(rng, 50, size) for axis in (columns, rows))
    bent = cv2.remap(second, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return Pair(grainy(first, seed), warped(grainy(255 - bent, seed + 1), matrix), matrix)


def light_and_electrons(ratio, seed=0, wide=512, close=2048):
    """Blurred organelles that glow in A, and a part of them in B, dark and with membranes."""
    rng = np.random.default_rng(seed)
    organelles = _clouds(rng, 4, (wide, wide)) + 0.6 * _clouds(rng, 12, (wide, wide))
    glow = cv2.GaussianBlur((organelles > 0.6).astype(np.float32), (0, 0), 1.5)
    centre = rng.uniform(0.3, 0.7, 2) * wide
    matrix = np.vstack([cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), ratio), [0, 0, 1]])
    matrix[:2, 2] += close / 2 - centre
    seen = cv2.warpAffine(organelles, matrix[:2], (close, close), flags=cv2.INTER_CUBIC)
    unlabelled = _clouds(rng, 3 * int(ratio), (close, close)) > 1.1
    tones = 170 - 45 * (seen > 0.6) - 50 * (np.abs(seen - 0.6) < 0.06) - 40 * unlabelled
    electrons = (tones + 18 * _clouds(rng, 2, (close, close))).clip(0, 255).astype(np.uint8)
    return Pair(rng.poisson(15 + 60 * glow).astype(np.uint16), electrons, matrix)


def _clouds(rng, grain, size):
    """Smooth noise of unit variance."""
    coarse = rng.standard_normal([side // (2 * grain) + 2 for side in size[::-1]], np.float32)
    smooth = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return smooth / smooth.std()
