"""NumPy arrays under the names that SuperGlue saves, with our map and verdict beside them."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import DIRECTION, ORIGIN
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    result = match.result
    known = len(result.probabilities) == len(result.pairs)
    confidence = result.probabilities if known else np.ones(len(result.pairs))
    # `matches` has room for one partner of each point in A: the likeliest. `pairs` has them all.
    order = np.argsort(-confidence, kind="stable")
    rows, first = np.unique(result.pairs[order, 0], return_index=True)
    matches, scores = np.full(len(result.points_a), -1), np.zeros(len(result.points_a))
    matches[rows], scores[rows] = result.pairs[order[first], 1], confidence[order[first]]
    arrays: dict[str, Any] = {
        "keypoints0": result.points_a,
        "keypoints1": result.points_b,
        "matches": matches,
        "match_confidence": scores,
        "pairs": result.pairs,
        "verdict": str(result.verdict),
        "reason": result.reason,
        "conventions": f"{DIRECTION} {ORIGIN}",
    }
    if result.matrix is not None:
        arrays["matrix"] = result.matrix
    return {path: partial(np.savez, **arrays)}
