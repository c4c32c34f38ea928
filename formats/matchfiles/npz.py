"""NumPy arrays under the names that SuperGlue saves, with our map and verdict beside them."""

import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import direction, origin
from tiepoint.formats.opening import reading
from tiepoint.formats.records import ControlPoints, Match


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
        "inliers": result.inliers,
        "verdict": str(result.verdict),
        "reason": result.reason,
        "conventions": f"{direction(result)} {origin(result)}",
    }
    if result.matrix is not None:
        arrays["matrix"] = result.matrix
    if result.fundamental is not None:
        arrays["fundamental"] = result.fundamental
    return {path: partial(np.savez, **arrays)}


def read(path: Path) -> ControlPoints:
    """Ours, SuperGlue's, or LightGlue's, which lists `matches` as k×2 rows."""
    with reading(path, "NumPy"), path.open("rb") as file, np.load(file) as arrays:
        links = next(
            (arrays[key] for key in ("pairs", "matches", "matches0") if key in arrays), None
        )
        if links is None or not {"keypoints0", "keypoints1"} <= set(arrays):
            raise InputError(f"{path} needs the arrays keypoints0, keypoints1 and matches.")
        a, b = (_unbatched(arrays[key]).astype(float) for key in ("keypoints0", "keypoints1"))
        if a.shape[1:] not in ((2,), (3,)) or b.shape[1:] != a.shape[1:]:
            raise InputError(f"{path} must hold n×2 or n×3 keypoints, not {a.shape} and {b.shape}.")
        if "pairs" not in arrays and links.shape in ((len(a),), (1, len(a))):
            links = np.column_stack([np.arange(len(a)), links.ravel()])
        rows_a, rows_b = _unbatched(links).astype(np.intp).T
        paired = (rows_a >= 0) & (rows_b >= 0)
        return ControlPoints.of(a[rows_a[paired]], b[rows_b[paired]])


def holds_pairs(path: Path) -> bool:
    """As against one array, which is a table."""
    if path.suffix.lower() != ".npz" or not zipfile.is_zipfile(path):
        return False
    with reading(path, "NumPy"), zipfile.ZipFile(path) as arrays:
        return len(arrays.namelist()) > 1


def _unbatched(array: Pixels) -> Pixels:
    return array.reshape(array.shape[1:]) if array.ndim == 3 and len(array) == 1 else array
