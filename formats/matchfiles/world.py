"""A world file for A: six numbers that take its stored pixels to B's map coordinates."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.sidecars import has_own_place
from tiepoint.formats.matchfiles.common import affine_matrix, as_mapped, as_stored, between
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    a = match.a.path
    if a and a.resolve().with_suffix("") == path.resolve().with_suffix("") and has_own_place(a):
        raise InputError(
            f"GIS programs would ignore {path}, since {a.name} has map coordinates of its own. "
            "Export the warped image or QGIS points instead."
        )
    world = between(affine_matrix(match, path), as_stored(match.a), as_mapped(match.b))
    return {path: "".join(f"{number!r}\n" for number in world[:2].T.ravel().tolist())}
