"""The regular patterns that instruments lay over a picture: blocks, gaps, stripes, bands, specks.

Each is looked for in a small sample, so that an image without any costs next to nothing.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.vision.detail import FAINTEST, widened
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.working_image import WorkingImage

_SAMPLE = 128  # side, in pixels
_WINDOW = cv2.createHanningWindow((_SAMPLE, _SAMPLE), cv2.CV_32F)
_BLOCK = 8  # pixels
_BLOCKY = 2.0  # times as large steps at the blocks' edges as within them
_ENLARGED, _FEWEST_BLOCKS = (3, 16), 16  # times; a larger pixel is a thing of its own
_SEAM, _REGULAR = 0.3, 0.9  # a column's step over the mean, and the share of even gaps between such
_SCREEN, _UNEVEN = 16, 0.12  # a halftone's longest period in pixels, and its least traces
_SLOW = 3  # waves in a sample, up to which they pass for shading
_SPIKE, _LONE_SPIKE = 100.0, 15.0  # times the typical power at the frequencies around
_OVERTONE = 0.25  # the share of its amplitude that any finer wave may have, if it is alone
_MOST_WAVES = 8
_STEADY = (65, 65)  # pixels over which a wave keeps its amplitude and phase
_RIM = _STEADY[0] // 2  # where the frame cuts a wave short, and so leaves traces of it
_DROPOUTS, _FADING = (0.02, 0.35), 0.02  # shares of the frame, and of those, in a nearly black rim
_TRACES = 0.35  # the most that removing waves leaves of them, as a share of their RMS
_BANDED = 0.15  # the typical row's majority, among its pixels that stand out from those beside
_SPECK = 2.5  # times the typical pixel's distance from its neighbours' median
_WIDEST_BAND, _WIDEST_LINE = 0.1, 3  # as a share of the image, and in pixels
_BOLD = 8.0  # times the typical row's offset, and some of the grain


def without_patterns(image: Pyramid) -> tuple[Pyramid, float]:
    """The very same object if it has none; and the period of its halftone screen, or 0."""
    base, jpeg = image.base, _BLOCK / image.base.step
    if min(base.grey.shape) < _SAMPLE:
        return image, 0
    small = image.level(image.step_for(_SAMPLE)).grey
    if (block := _block_side(base.grey, jpeg)) and _block_side(base.grey.T, jpeg):
        base = replace(base, grey=_blurred(base.grey, block))
    elif _has_dropouts(base):
        base = base.without(widened(base.grey <= base.grey[::3, ::3].min(), 3))
    elif _wave(base.grey) is not None:
        rest, periods = _without_waves(base.grey)
        if _is_halftone(base.grey, rest, periods):
            smooth = replace(base, grey=_blurred(rest, periods[0]))
            return image.with_base(smooth), periods[0] * base.step
        if _outweighs_traces(rest, base.grey):
            inner = np.zeros_like(base.usable)
            inner[_RIM:-_RIM, _RIM:-_RIM] = True
            base = replace(base, grey=rest).without(~inner)
    elif _is_banded(small) or _is_banded(small.T):
        base = replace(base, grey=_without_bands(base.grey))
    return image if base is image.base else image.with_base(base), 0


def is_grainy(image: Pyramid) -> bool:
    """Whether most of it shows only noise, which binning averages away, unlike texture."""
    fine, coarse = (image.level(n * image.base.step).noise for n in (2, 8))
    return min(image.base.grey.shape) >= _SAMPLE and fine > 1.5 * coarse


def brought_out(image: Pyramid) -> Pyramid:
    """A faint frame without its specks and bands, and binned."""
    grey = _without_bands(_without_specks(image.base.grey))
    return image.with_base(replace(image.base, grey=grey).reduced(max(grey.shape) // 2))


def _has_dropouts(image: WorkingImage) -> bool:
    """Whether gaps are filled with black. A shadow that is clipped fades into it."""
    sample = image.grey[::3, ::3]
    share = np.mean(sample == (black := sample.min()))
    if not _DROPOUTS[0] < share < _DROPOUTS[1] or image.noise < FAINTEST:
        return False
    filled = image.grey <= black
    with_rim = widened(filled, 3) & (image.grey < black + 4 * image.noise)
    return bool(np.count_nonzero(with_rim) < (1 + _FADING) * np.count_nonzero(filled))


def _blurred(grey: Floats, period: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), period / 2))


def _block_side(grey: Floats, jpeg: float) -> float:
    """Of the pixels of an enlarged image, or of JPEG's blocks if they are so large; or 0."""
    steps = np.abs(np.diff(grey[:: len(grey) // 16])).mean(0)
    gaps = np.diff(np.flatnonzero(steps > _SEAM * steps.mean()))
    side = np.median(gaps) if len(gaps) > _FEWEST_BLOCKS else 0
    if _ENLARGED[0] <= side <= _ENLARGED[1] and (np.abs(gaps - side) <= 1).mean() > _REGULAR:
        return float(side)
    if (block := int(jpeg)) not in (4, 8):
        return 0
    by_phase = np.median(steps[: len(steps) // block * block].reshape(-1, block), axis=0)
    return block if by_phase.max() > _BLOCKY * np.median(by_phase) else 0


def _wave(grey: Floats) -> Floats | None:
    """The frequency (x, y) of a wave that is the strongest in one part, and shows in another."""
    corners = np.outer([1, 3], np.array(grey.shape) - _SAMPLE) // 4
    spectra = (
        _amplitude(grey[top : top + _SAMPLE, left : left + _SAMPLE]) for top, left in corners
    )
    fast = (amplitude := next(spectra)).copy()
    fast[(np.s_[_SAMPLE // 2 - _SLOW : _SAMPLE // 2 + _SLOW + 1],) * 2] = 0
    at = np.array(cv2.minMaxLoc(fast)[3])
    if (first := _spike(amplitude, at)) is None or (second := _spike(next(spectra), at)) is None:
        return None
    return first / _SAMPLE if np.abs(first - second).max() < 0.5 else None


def _amplitude(sample: Floats) -> Floats:
    spectrum = cv2.dft((sample - sample.mean()) * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT)
    return np.asarray(np.fft.fftshift(cv2.magnitude(spectrum[..., 0], spectrum[..., 1])))


def _spike(amplitude: Floats, at: Indices) -> Floats | None:
    x, y = (at[:, None] + np.arange(-4, 5)) % _SAMPLE
    around = np.square(amplitude[np.ix_(y, x)])
    # An edge is a ridge in the spectrum, and so has no low rim.
    rim = np.quantile([around[[0, -1]], around.T[[0, -1]]], 0.9)
    if around[4, 4] <= _LONE_SPIKE * rim:
        return None
    if around[4, 4] <= _SPIKE * rim and _has_overtones(amplitude, at):
        return None
    return np.asarray(at - _SAMPLE // 2 + peaks(np.log(around[None, 3:6, 3:6] + 1e-30))[0][0])


def _has_overtones(amplitude: Floats, at: Indices) -> bool:
    """As the lines of a grid or a text do, unlike stripes."""
    frequencies = np.hypot(*(np.indices(amplitude.shape) - _SAMPLE // 2))
    finer = amplitude[frequencies > frequencies[at[1], at[0]] + _SLOW]
    return bool(finer.max(initial=0) > _OVERTONE * amplitude[at[1], at[0]])


def _without_waves(grey: Floats) -> tuple[Floats, list[float]]:
    """And their periods. Each is demodulated, so that it may fade or drift across the frame."""
    y, x = (np.arange(length, dtype=np.float32) for length in grey.shape)
    periods: list[float] = []
    while len(periods) < _MOST_WAVES and (frequency := _wave(grey)) is not None:
        periods.append(float(1 / np.hypot(*frequency)))
        across, down = (2 * np.pi * frequency).tolist()
        phase, detail = across * x + down * y[:, None], grey - cv2.blur(grey, _STEADY)
        for carrier in (np.cos(phase), np.sin(phase)):
            grey = grey - 2 * carrier * cv2.blur(detail * carrier, _STEADY)
    return grey, periods


def _is_halftone(grey: Floats, rest: Floats, periods: list[float]) -> bool:
    """Two waves of one period are a screen. Its dots change with the tone, and so leave traces."""
    if len(periods) < 2 or periods[0] > _SCREEN or abs(periods[1] / periods[0] - 1) > 0.1:
        return False
    traces, waves = np.median(np.abs([rest - _blurred(rest, periods[0]), grey - rest]), (1, 2))
    return bool(traces > _UNEVEN * waves)


def _outweighs_traces(rest: Floats, grey: Floats) -> bool:
    """If not, the waves were the scene, and their traces would pass for one that is unique."""
    smooth = cv2.GaussianBlur(rest, (0, 0), 1)
    return bool(np.abs(smooth - smooth.mean()).max() > _TRACES * np.std(grey - rest))


def _is_banded(small: Floats) -> bool:
    """Whether most rows are brighter or darker than their neighbours, in both halves alike."""
    ridges = np.sign(np.diff(small, 2, axis=0).round(3))
    left, right = (half.mean(1) for half in np.array_split(ridges, 2, axis=1))
    return bool(np.median(left * right) > _BANDED**2)


def _without_bands(grey: Floats) -> Floats:
    """Without the offsets of whole columns, and then of whole rows.

    A bold line is replaced by its neighbour instead: a graticule or a dead column hides the scene.
    """
    for _ in range(2):
        rows = np.median(grey := grey.T, axis=1)
        offsets = rows - _running_median(rows, round(_WIDEST_BAND * len(rows)))
        lines = np.abs(rows - _running_median(rows, _WIDEST_LINE))
        usual = np.median(np.abs(offsets)) + np.abs(np.diff(grey[::8])).mean() / 4
        kept = np.flatnonzero(lines <= _BOLD * usual)
        nearest = kept[
            np.interp(np.arange(len(rows)), kept, np.arange(len(kept))).round().astype(int)
        ]
        grey = (grey - offsets[:, None])[nearest]
    return np.ascontiguousarray(grey)


def _running_median(values: Floats, reach: int) -> Floats:
    around = sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1)
    return np.asarray(np.median(around, axis=1))


def _without_specks(grey: Floats) -> Floats:
    """Clipped to the median around, of which a demosaiced hot pixel is too small a part."""
    smooth = cv2.medianBlur(grey, 5)
    most = _SPECK * float(np.median(np.abs(grey - smooth)[::5, ::5]))
    return np.asarray(smooth + (grey - smooth).clip(-most, most))
