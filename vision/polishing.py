"""A nearly right flat map between two like images, made exact on all the pixels that they share.

This is Lucas and Kanade's alignment, blind to shading and contrast, and to parts that changed.
"""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import affine, apply, translation
from tiepoint.vision.pyramid import Pyramid

_GRAIN = 0.9  # blur against noise, after which every second pixel says nearly all
_GAP = 2  # pixels between samples
_RIM = 3  # pixels, over which the blur reaches beyond an edge
_SHADING, _NEIGHBOURS = (25, 25), (7, 7)  # samples
_CHANGED = 4.0  # times the typical squared residual, at which a part has half the weight
_MISFIT = 0.3  # pixels, likewise
_TYPICAL_OF = 2500  # samples
_SETTLED = 0.002  # pixels
_STRAYING = 0.1  # share of the whole correction, that a last step must stay under
_MOST_STEPS = 10
_FEWEST_SAMPLES = 100
_ENTRIES = np.eye(9, dtype=np.float32).reshape(9, 3, 3)
_SHIFTS, _TURN = [_ENTRIES[2], _ENTRIES[5]], _ENTRIES[3] - _ENTRIES[1]
_GENERATORS = {
    Model.TRANSLATION: np.array(_SHIFTS),
    Model.RIGID: np.array([*_SHIFTS, _TURN]),
    Model.SIMILARITY: np.array([*_SHIFTS, _TURN, _ENTRIES[0] + _ENTRIES[4]]),
    Model.AFFINE: _ENTRIES[:6],
    Model.HOMOGRAPHY: _ENTRIES[:8],
}


class Surface:
    """An image that can be sampled between its pixels with no pull towards whole ones."""

    def __init__(self, image: Pyramid, marks: Mask | None = None) -> None:
        """`marks`, on the working image, are painted out of `image` and left out of `polish`."""
        base = image.base if marks is None else image.base.without(marks)
        self.image = image.with_base(replace(base, usable=image.base.usable))
        self._usable = base.usable
        self._doubled = cv2.pyrUp(cv2.GaussianBlur(base.grey, (0, 0), _GRAIN))
        self._to_base = np.linalg.inv(base.to_full)
        self.lattice = base.to_full @ affine(_GAP * np.eye(2), [0, 0])
        """From this image's own samples to its pixels."""
        self.size = base.grey.shape[1] // _GAP, base.grey.shape[0] // _GAP

    @cached_property
    def own(self) -> list[Floats]:
        return self.with_slopes(self.lattice, self.size)

    def values(self, lattice: Floats, size: tuple[int, int]) -> Floats:
        return _sampled(self._doubled, np.diag([2, 2, 1]) @ self._to_base @ lattice, size)

    def with_slopes(self, lattice: Floats, size: tuple[int, int]) -> list[Floats]:
        """The values, and their change from one sample to the next along x and y."""
        slopes = (
            self.values(lattice @ translation(step), size)
            - self.values(lattice @ translation(-step), size)
            for step in np.eye(2) / 4
        )
        return [self.values(lattice, size), *(2 * slope for slope in slopes)]

    def shows(self, lattice: Floats, size: tuple[int, int]) -> Floats:
        return np.asarray(_sampled(self._inner, self._to_base @ lattice, size) == 255, np.float32)

    @cached_property
    def _inner(self) -> np.ndarray:
        usable, kernel = self._usable * np.uint8(255), np.ones((2 * _RIM + 1,) * 2, "u1")
        return cv2.erode(usable, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def polish(a: Surface, b: Surface, model: Model, matrix: Floats, reach: float) -> Floats:
    """The map from A to B. It stays as it is, unless it settles within `reach` pixels."""
    size, generators = a.size, _GENERATORS[model]
    shared = a.shows(a.lattice, size) * b.shows(matrix @ a.lattice, size)
    if shared.sum() < _FEWEST_SAMPLES:
        return matrix
    share = np.maximum(cv2.blur(shared, _SHADING), 1e-6)

    def detail(values: Floats) -> Floats:
        return np.asarray((values - cv2.blur(values * shared, _SHADING) / share) * shared)

    template, *slopes_a = map(detail, a.own)
    seen, *slopes_b = map(detail, b.with_slopes(matrix @ a.lattice, size))
    # Each image's slopes stand on one side, so that their noise does not shorten the steps.
    rows_a, rows_b = _rates(template, slopes_a, generators), _rates(template, slopes_b, generators)
    slack = cv2.blur(np.square(slopes_a).sum(0), _NEIGHBOURS) * (_MISFIT / _GAP) ** 2 + 1e-12
    corners = a.image.corners()
    to_centred = np.linalg.inv(a.lattice @ translation(np.divide(size, 2)))
    polished, residuals = matrix, _residuals(template, seen, shared)
    for _ in range(_MOST_STEPS):
        weights = _weights(residuals, slack, shared)
        weighted = rows_a * weights.ravel()
        normal = (weighted @ rows_b.T).astype(float)
        scales = np.sqrt(np.abs(normal.diagonal())) + 1e-20
        pulls = weighted @ residuals.ravel() / scales
        amounts = np.linalg.lstsq(normal / np.outer(scales, scales), -pulls)[0] / scales
        change = np.eye(3) + np.tensordot(amounts[1:], generators, 1)
        nudged = apply(np.linalg.inv(to_centred) @ change @ to_centred, corners)
        polished = fit(model, corners, apply(polished, nudged))
        if (step := np.abs(nudged - corners).max()) < _SETTLED:
            break
        residuals = _residuals(template, detail(b.values(polished @ a.lattice, size)), weights)
    moved = np.abs(apply(polished, corners) - apply(matrix, corners)).max()
    return polished if step < _STRAYING * moved + _SETTLED and moved < reach else matrix


def _sampled(image: np.ndarray, to_image: Floats, size: tuple[int, int]) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(image, to_image, size, flags=flags))


def _rates(template: Floats, slopes: list[Floats], generators: Floats) -> Floats:
    """How each sample changes with the contrast, and with each generator about the centre."""
    (height, width), (across, down) = template.shape, slopes
    x = np.arange(width, dtype=np.float32) - width / 2
    y = np.arange(height, dtype=np.float32)[:, None] - height / 2
    pulls, at = [across, down], [x, y, np.float32(1)]
    if generators[:, 2].any():
        pulls.append(-across * x - down * y)
    rows = np.zeros((1 + len(generators), height, width), np.float32)
    rows[0] = template
    for k, i, j in np.argwhere(generators):
        rows[1 + k] += pulls[i] * (generators[k, i, j] * at[j])
    return rows.reshape(len(rows), -1)


def _residuals(template: Floats, seen: Floats, weights: Floats) -> Floats:
    """What the template leaves unexplained, at the contrast that suits it best."""
    weighted = template * weights
    gain = np.vdot(weighted, seen) / (np.vdot(weighted, template) + 1e-20)
    return np.asarray(seen - gain * template)


def _weights(residuals: Floats, slack: Floats, shared: Floats) -> Floats:
    """Low where the scene has changed by more than noise and a slight misfit would explain."""
    energy = np.asarray(cv2.blur(np.square(residuals), _NEIGHBOURS))
    sample = energy[shared > 0]
    typical = np.median(sample[:: 1 + len(sample) // _TYPICAL_OF])
    return np.asarray(1 / (1 + np.square(energy / (_CHANGED * typical + slack))))
