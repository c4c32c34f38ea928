"""YAML for `cv2.FileStorage`. The format knows no direction, so both are written, by name."""

from pathlib import Path

import cv2

from tiepoint.algorithms.choices import Model
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import ORIGIN, direction, required_transform
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    result, flat = match.result, required_transform(match, path).flat
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("verdict", str(result.verdict))
    storage.write("reason", result.reason)
    storage.write("model", str(result.model))
    storage.write("origin", ORIGIN)
    if result.model == Model.ELASTIC:
        storage.write("caution", direction(result))
    storage.write("a_to_b", flat.matrix)
    storage.write("b_to_a", flat.inverse.matrix)
    storage.write("points_a", result.matched_a)
    storage.write("points_b", result.matched_b)
    return {path: storage.releaseAndGetString()}
