"""A world file for A: six numbers that take its stored pixels to B's map coordinates."""

from pathlib import Path

from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import affine_matrix, as_mapped, as_stored, between
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    world = between(affine_matrix(match, path), as_stored(match.a), as_mapped(match.b))
    return {path: "".join(f"{number!r}\n" for number in world[:2].T.ravel().tolist())}
