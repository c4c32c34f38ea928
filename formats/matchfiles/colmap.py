"""COLMAP's text import: a match list, and beside it a feature file named after each image.

Matches refer to features by number, so a later export only ever adds to an image's features.
"""

import re
from collections import defaultdict, deque
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import IMPORTED
from tiepoint.formats.atomic import Extended, Files
from tiepoint.formats.matchfiles.parts.common import as_stored, image_files, spaced, stored_pairs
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
    earlier_a, earlier_b = _earlier_features(path_a), _earlier_features(path_b)
    a, b = _linked(match, stored_pairs(match, path), (earlier_a, earlier_b))
    (features_a, rows_a), (features_b, rows_b) = _features(a, earlier_a), _features(b, earlier_b)
    block = [f"{name_a} {name_b}", *(f"{i} {j}" for i, j in zip(rows_a, rows_b, strict=True))]
    return {path: _match_list(block, path), path_a: features_a, path_b: features_b}


def _earlier_features(path: Path) -> list[str]:
    head, *lines = _existing(path).strip().splitlines() or [""]
    if head.split() != [str(len(lines)), str(_DESCRIPTOR)]:
        return []
    with reading(path, "COLMAP"):
        _positions(lines)
    return lines


def _positions(lines: list[str]) -> Floats:
    return np.array([line.split()[:2] for line in lines], float).reshape(len(lines), 2)


def _linked(match: Match, pairs: tuple[Floats, Floats], earlier: tuple[list[str], ...]) -> Floats:
    """Pairs that a person or another matcher gave stay exactly where they are."""
    if not any(earlier) or match.result.route in (IMPORTED, "hand"):
        return np.array(pairs)
    from tiepoint.formats.matchfiles.parts.tracks import on_tracks

    turns = as_stored(match.a), as_stored(match.b)

    def upright(side: int, points: Floats) -> Floats:
        return apply(np.linalg.inv(turns[side]), points)

    a, b = (upright(side, _positions(lines) - 0.5) for side, lines in enumerate(earlier))
    linked = on_tracks(match, np.array([upright(*each) for each in enumerate(pairs)]), (a, b))
    return np.array([apply(*each) for each in zip(turns, linked, strict=True)])


def _features(points: Floats, earlier: list[str]) -> tuple[str, list[int]]:
    """The file with these points added, and their numbers. A known point keeps its number.

    COLMAP takes one match for each feature, so a point in several pairs has a feature for each.
    """
    lines = list(earlier)
    unused: defaultdict[tuple[float, ...], deque[int]] = defaultdict(deque)
    for number, line in enumerate(lines):
        unused[_key(line)].append(number)
    rows = []
    for place in map(spaced, points + 0.5):
        if numbers := unused[_key(place)]:
            rows.append(numbers.popleft())
        else:
            rows.append(len(lines))
            lines.append(f"{place} 1 0{' 0' * _DESCRIPTOR}")
    text = "\n".join([f"{len(lines)} {_DESCRIPTOR}", *lines, ""])
    return Extended(text) if earlier else text, rows


def _key(line: str) -> tuple[float, ...]:
    return tuple(round(float(number), 6) for number in line.split()[:2])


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
