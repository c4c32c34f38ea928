"""Whether the peaks of detail that two images share belong to their scene, or are marks on it."""

import numpy as np

from tiepoint.algorithms.arrays import squared_lengths
from tiepoint.vision.detail import Peaks

FEW = 0.04  # share of the peaks
_FEWEST, _LIKEST, _MOST = 8, 3, 200  # peaks
_HALF = 0.5
_TELLING = 13  # lookalikes that must be expected, for a test to say anything
_AS_OFTEN, _AT_TIMES = 0.65, 0.42  # the faintest shared peaks have no unexplained like
_FARTHER = 2.5  # times as far from the shared peaks as those are from each other


def differ_in_tone(peaks: list[Peaks]) -> bool:
    """Whether many are shared, each in another contrast. Marks look the same in both images."""
    gains = np.concatenate(
        [peaks[0].gains[peaks[0].is_shared], 1 / (peaks[1].gains[peaks[1].is_shared] + 1e-9)]
    )
    if len(gains) < _FEWEST + FEW * sum(map(len, peaks)):
        return False
    return bool(np.median(np.abs(gains / np.median(np.abs(gains)) - 1)) > _HALF)


def are_one_kind(own: Peaks, every: Peaks) -> bool:
    """Whether the shared peaks mingle with the unexplained ones, and cannot be told from them.

    That is the nearest-neighbour test for two samples: of one kind, a peak's lookalikes are shared
    as often as all peaks are. A third of all peaks need not mingle, as a logo has fewer.
    """
    shared, count = every.take(every.is_shared), min(2 + len(own) // 3, _MOST)
    if len(shared) < _FEWEST or np.median(own.finest_correlations[:count]) > _HALF:
        return False  # in the second case, one pattern lies over both kinds
    from_own = np.abs(own.places[:count, None] - shared.places).min(1)
    among = np.sort(np.abs(shared.places[:_MOST, None] - shared.places), axis=1)[:, 1]
    if np.median(from_own) > _FARTHER * np.median(among) and 2 * len(shared) <= len(own):
        return False
    return _pass_for(own, shared, count, _AS_OFTEN) and _pass_for(shared, own, _MOST, _AT_TIMES)


def _pass_for(peaks: Peaks, others: Peaks, count: int, share: float) -> bool:
    """Whether the lookalikes of the strongest are `others`, `share` times as often as by lot."""
    looks = np.concatenate([peaks.looks, others.looks])
    gaps = squared_lengths(peaks.looks[:count, None] - looks)
    is_other = np.argsort(gaps, axis=1)[:, 1 : 1 + _LIKEST] >= len(peaks)
    expected = is_other.size * len(others) / (len(looks) - 1)
    return bool(expected >= _TELLING and is_other.sum() >= share * expected)
