"""Whether the peaks of detail that two images share belong to their scene, or are marks on it."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.vision.detail import Peaks

FEW = 0.04  # share of the peaks
_FEWEST = 12  # shared peaks; among fewer, two that coincide by chance decide the test
_LIKEST, _MOST = 3, 200  # peaks
_FEWEST_GAINS = 8
_HALF = 0.5
_TWO_KINDS, _ONE_KIND = 0.1, 0.4  # times as often as by lot, that peaks pass for the others
_CLEARLY = 3.25  # standard deviations
_FARTHER = 2.5  # times as far from the shared peaks as those are from each other


def differ_in_tone(peaks: list[Peaks]) -> bool:
    """Whether many are shared, each in another contrast. Marks look the same in both images."""
    gains = np.concatenate(
        [peaks[0].gains[peaks[0].is_shared], 1 / (peaks[1].gains[peaks[1].is_shared] + 1e-9)]
    )
    if len(gains) < _FEWEST_GAINS + FEW * sum(map(len, peaks)):
        return False
    scatter = np.median(np.abs(gains / np.median(np.abs(gains)) - 1))
    return bool(scatter > max(_HALF, _CLEARLY / np.sqrt(len(gains))))


def are_one_kind(own: list[Peaks], every: list[Peaks]) -> bool:
    """Whether the shared peaks cannot be told from the unexplained ones, in either image or both.

    That is the nearest-neighbour test for two samples: of one kind, a peak's lookalikes are of the
    other sample as often as by lot. They must be so clearly more often than between two kinds.
    """
    tallies = [_tally(*each) for each in zip(own, every, strict=True)]
    found, by_lot = np.array([*tallies, np.sum(tallies, axis=0)]).T
    is_clear = (found > _TWO_KINDS * by_lot + _CLEARLY * np.sqrt(by_lot)).all(0)
    return bool((is_clear & (found.sum(0) > _ONE_KIND * by_lot.sum(0))).any())


def _do_mingle(own: Peaks, every: Peaks) -> bool:
    """Whether the shared peaks lie among the unexplained ones, and not in one piece beside them."""
    if len(shared := every.places[every.is_shared]) < _FEWEST:
        return False
    from_own = np.abs(own.places[: _strongest(own), None] - shared).min(1)
    among = np.sort(np.abs(shared[:_MOST, None] - shared), axis=1)[:, 1]
    return bool(np.median(from_own) <= _FARTHER * np.median(among))


def _strongest(own: Peaks) -> int:
    return min(2 + len(own) // 3, _MOST)


def _tally(own: Peaks, every: Peaks) -> Floats:
    """`_lookalikes` both ways (2×2); none if the peaks do not mingle.

    A third of all peaks need not, as a logo has fewer.
    """
    shared, count = every.take(every.is_shared), _strongest(own)
    if len(shared) < _FEWEST or np.median(own.finest_correlations[:count]) > _HALF:
        return np.zeros((2, 2))  # in the second case, one pattern lies over both kinds
    if 2 * len(shared) <= len(own) and not _do_mingle(own, every):
        return np.zeros((2, 2))
    return np.array([_lookalikes(own, shared, count), _lookalikes(shared, own, _MOST)])


def _lookalikes(peaks: Peaks, others: Peaks, count: int) -> tuple[int, float]:
    """How many of the strongest ones' lookalikes are `others`, and how many would be by lot."""
    looks = np.concatenate([peaks.looks, others.looks])
    gaps = squared_lengths(peaks.looks[:count, None] - looks)
    is_other = np.argsort(gaps, axis=1)[:, 1 : 1 + _LIKEST] >= len(peaks)
    return int(is_other.sum()), is_other.size * len(others) / (len(looks) - 1)
