"""COLMAP's text import: a match list, and beside it a feature file named after each image.

Matches refer to features by number, so a later export only ever adds to an image's features.
"""

import re
from collections import defaultdict, deque
from pathlib import Path

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Extended, Files
from tiepoint.formats.matchfiles.common import image_files, spaced, stored_pairs
from tiepoint.formats.opening import reading
from tiepoint.formats.records import Match

_DESCRIPTOR = 128  # required, though imported matches never use it


def files(match: Match, path: Path) -> Files:
    name_a, name_b = names = [image.name for _, image in image_files(match, "COLMAP")]
    for name in names:
        if len(name.split()) > 1:
            raise InputError(f"COLMAP would import nothing for “{name}”: rename it without spaces.")
    if name_a == name_b:
        raise InputError(f"COLMAP tells images by name, and both are called {name_a}. Rename one.")
    path_a, path_b = (path.with_name(f"{name}.txt") for name in names)
    if path in (path_a, path_b):
        raise InputError(f"COLMAP needs the name {path.name} for features. Use matches.txt.")
    a, b = stored_pairs(match, path)
    (features_a, rows_a), (features_b, rows_b) = _features(a, path_a), _features(b, path_b)
    block = [f"{name_a} {name_b}", *(f"{i} {j}" for i, j in zip(rows_a, rows_b, strict=True))]
    return {path: _match_list(block, path), path_a: features_a, path_b: features_b}


def _features(points: Floats, path: Path) -> tuple[str, list[int]]:
    """The file with these points added, and their numbers. A known point keeps its number.

    COLMAP takes one match for each feature, so a point in several pairs has a feature for each.
    """
    head, *lines = _existing(path).strip().splitlines() or [""]
    is_ours = head.split() == [str(len(lines)), str(_DESCRIPTOR)]
    lines = lines if is_ours else []
    unused: defaultdict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(lines):
        unused[" ".join(line.split()[:2])].append(number)
    rows = []
    for place in map(spaced, points + 0.5):
        if unused[place]:
            rows.append(unused[place].popleft())
        else:
            rows.append(len(lines))
            lines.append(f"{place} 1 0{' 0' * _DESCRIPTOR}")
    text = "\n".join([f"{len(lines)} {_DESCRIPTOR}", *lines, ""])
    return Extended(text) if is_ours else text, rows


def _match_list(block: list[str], path: Path) -> str:
    """Other image pairs stay. To replace this pair's own block is to overwrite."""
    earlier = [part.splitlines() for part in re.split(r"\n\s*\n", _existing(path).strip()) if part]
    is_ours = all(
        len(names.split()) == 2 and all(re.fullmatch(r"\d+ \d+\s*", row) for row in rows) and rows
        for names, *rows in earlier
    )
    kept = [each for each in earlier if is_ours and set(each[0].split()) != set(block[0].split())]
    text = "".join("\n".join(each) + "\n\n" for each in (*kept, block))
    return Extended(text) if kept and kept == earlier else text


def _existing(path: Path) -> str:
    with reading(path, "COLMAP"):
        return path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
