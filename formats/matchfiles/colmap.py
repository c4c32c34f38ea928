"""COLMAP's text import: a match list, and beside it a feature file named after each image."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import image_files, spaced, stored_pairs
from tiepoint.formats.records import Match

_DESCRIPTOR = 128  # required, though imported matches never use it


def files(match: Match, path: Path) -> Files:
    name_a, name_b = names = [image.name for _, image in image_files(match, "COLMAP")]
    for name in names:
        if len(name.split()) > 1:
            raise InputError(f"COLMAP would import nothing for “{name}”: rename it without spaces.")
    if name_a == name_b:
        raise InputError(f"COLMAP tells images by name, and both are called {name_a}. Rename one.")
    feature_paths = [path.with_name(f"{name}.txt") for name in names]
    if path in feature_paths:
        raise InputError(f"COLMAP needs the name {path.name} for features. Use matches.txt.")
    a, b = _one_to_one(*stored_pairs(match, path))
    matches = f"{name_a} {name_b}\n" + "".join(f"{i} {i}\n" for i in range(len(a))) + "\n"
    return {path: matches, feature_paths[0]: _features(a), feature_paths[1]: _features(b)}


def _one_to_one(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    rows = np.arange(len(a))
    for points in a, b:
        rows = rows[np.sort(np.unique(points[rows], axis=0, return_index=True)[1])]
    return a[rows], b[rows]


def _features(points: Floats) -> str:
    rows = (f"{spaced(point + 0.5)} 1 0{' 0' * _DESCRIPTOR}\n" for point in points)
    return f"{len(points)} {_DESCRIPTOR}\n" + "".join(rows)
