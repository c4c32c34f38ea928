"""YAML for `cv2.FileStorage`. The format knows no direction, so both are written, by name."""

from pathlib import Path

import cv2

from tiepoint.algorithms.choices import Model
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import direction, origin, required_transform
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    result = match.result
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("verdict", str(result.verdict))
    storage.write("reason", result.reason)
    storage.write("model", str(result.model))
    storage.write("origin", origin(result))
    if result.model in (Model.ELASTIC, Model.EPIPOLAR) or result.is_reprojected:
        storage.write("caution", direction(result))
    if result.epipolar:  # under other names, so that no script warps by the plane unawares
        storage.write("fundamental", result.epipolar.fundamental)
        storage.write("main_plane", result.epipolar.plane.matrix)
    else:
        flat = required_transform(match, path).flat
        storage.write("a_to_b", flat.matrix)
        storage.write("b_to_a", flat.inverse.matrix)
    storage.write("points_a", result.matched_a)
    storage.write("points_b", result.matched_b)
    storage.write("inliers", result.inliers[:, None].astype("uint8"))
    return {path: storage.releaseAndGetString()}
