"""Other shifts at which a pattern fits itself, when it repeats too finely for the scan to see."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import translation
from tiepoint.vision.structure.climb import Look
from tiepoint.vision.structure.cues import correlation

_LOUD = 0.6  # share of the highest correlation
_MOST_ECHOES = 3
_APART = 3  # pixels of the canvas


def echoes(look: Look) -> list[Floats]:
    """The look's map, moved by each shift that correlates nearly as well."""
    blocks = look.agreement.blocks
    height, width = map(cv2.getOptimalDFTSize, blocks.cues[0].usable.shape)
    fields = (cues.directions for cues in blocks.cues)
    padded = (
        np.pad(f, [(0, height - f.shape[0]), (0, width - f.shape[1]), (0, 0)]) for f in fields
    )
    surface = np.fft.fftshift(correlation(*map(cv2.dft, padded)))
    nearby = cv2.dilate(surface, np.ones((2 * _APART + 1,) * 2, np.uint8))
    rows, columns = np.nonzero((surface == nearby) & (surface > _LOUD * surface.max()))
    shifts = np.column_stack([columns - width // 2, rows - height // 2])
    shifts = shifts[np.argsort(-surface[rows, columns], kind="stable")]
    shifts = shifts[np.abs(shifts).max(1) > _APART][:_MOST_ECHOES]
    return [translation(shift * blocks.step) @ look.matrix for shift in shifts]
