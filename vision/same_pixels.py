"""The pixels in which two aligned images show the same thing."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.vision.detail import FAINTEST, grain, widened
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.working_image import WorkingImage

_MISFIT, _SLIP = 0.35, 0.5  # by which a mark may differ: a share of its energy, and pixels
_SAME = 0.1  # a pixel's squared difference between the images, over its energy
_SOFT = 0.25  # a mark's squared slope over its energy, from about 3 pixels across
_ABOVE_GRAIN = 20.0  # a mark's energy over the grain's
_IN_PLACE = 0.225  # pixels
_SHARP = 5.0  # standard deviations of a correlation, by which its peak must top the rim
_IDENTICAL = 0.25  # share of the noise, by which two copies of one picture may differ


def alike_pixels(grey_a: Floats, grey_b: Floats, usable: Mask) -> tuple[Mask, Mask]:
    """The pixels of the fine detail that both surely show, and of all that may belong to it."""
    a, b = _fine(grey_a), _fine(grey_b)
    energy, misfit = fit_locally(a, b, 7)
    # A smooth thing that has moved a little correlates too, but leaves a misfit for its slope.
    across, down = (cv2.Scharr(a, -1, x, 1 - x, scale=1 / 32) for x in (1, 0))
    slope = cv2.blur(across * across + down * down, (7, 7))
    noise = grain(energy[usable])
    is_clear = a * b > max(FAINTEST**2, _ABOVE_GRAIN * noise)
    cores = is_clear & (misfit < np.minimum(_MISFIT * energy, _SLIP**2 * slope + 5 * noise))
    # A bold mark goes on across busy parts of the scene, where only its own pixels agree.
    may_be_marks = cores | is_clear & (np.square(a - b) < _SAME * a * b)
    count, parts = cv2.connectedComponents(may_be_marks.view(np.uint8))
    whole = (np.bincount(parts[cores], minlength=count) > 0)[parts]
    # A soft mark fades out slowly. Beside a sharp one, the scene is too precious to paint over.
    fringes = widened(cores & (slope < _SOFT * energy), 3)
    return widened(cores | fringes, 3), widened(whole | fringes, 3)


def _fine(grey: Floats) -> Floats:
    """Above a median, so that a bold line casts no halo."""
    small = cv2.resize(grey, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    backdrop = cv2.resize(cv2.medianBlur(small, 5), grey.shape[::-1])
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.7) - backdrop)


def pasted_pixels(a: WorkingImage, b: WorkingImage) -> Mask:
    """Where even the noise is the same, which no two exposures give."""
    energy, misfit = fit_locally(cv2.Laplacian(a.grey, -1), cv2.Laplacian(b.grey, -1), 15)
    noise = 20 * (_IDENTICAL * a.noise) ** 2  # with the Laplacian's gain
    is_same = misfit < np.clip(noise, energy / 1e5, energy / 50)
    return widened(is_same & (energy > FAINTEST**2), 19)


def detail_stays(a: WorkingImage, b: WorkingImage) -> bool:
    """Whether fine detail correlates just in place, as do marks that are too faint for patches."""
    greys, usable = [a.grey, b.grey], (a.usable & b.usable).view(np.uint8)
    for _ in range(2):
        details = [cv2.Laplacian(grey, -1, ksize=5) * usable for grey in greys]
        x, y = (
            np.tanh(each / (4 * np.median(np.abs(each[::3, ::3])) + FAINTEST)) for each in details
        )
        scores = cv2.matchTemplate(y, x[2:-2, 2:-2], cv2.TM_CCORR)
        (offset,), (height,), _ = peaks(scores[None])
        rim = max(0, min(scores[2, [0, 4]].max(), scores[[0, 4], 2].max()))
        chance = 2 * np.linalg.norm(x * y)  # neighbours go together
        if np.abs(offset).max() < _IN_PLACE and height - rim > _SHARP * chance:
            return True
        greys, usable = (
            [np.asarray(cv2.pyrDown(grey), np.float32) for grey in greys],
            usable[::2, ::2],
        )
    return False


def has_grain(image: WorkingImage) -> Mask:
    """Not where it is saturated or padded, which shows neither a copy nor a second exposure."""
    return np.asarray(np.abs(cv2.Laplacian(image.grey, -1)) > FAINTEST)


def fit_locally(a: Pixels, b: Pixels, side: int) -> tuple[Floats, Floats]:
    """The energy of `a` in squares, and what is left of it after the best multiple of `b`."""
    aa, ab, bb = (cv2.blur(x * y, (side, side)) for x, y in ((a, a), (a, b), (b, b)))
    return np.asarray(aa), aa - np.square(ab.clip(0)) / np.maximum(bb, 1e-12)
