"""What several match files need: the pairs, the map, and the images as other programs see them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply, is_affine, with_z
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.images.sidecars import find_world_file
from tiepoint.formats.matchfiles.parts.bends import departure
from tiepoint.formats.rasters.orientation import to_stored
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, Match, PointTable, Source, dimensions_of
from tiepoint.formats.tables.table import Table

_FLAT_PART = (
    "It is only the flat part of an elastic map, whose residuals are leave-one-out. "
    "For a map that one matrix holds, match with --model affine."
)
_DEPTH = (
    "The scene has depth: (xb, yb, 1) F (xa, ya, 1) = 0 for the fundamental matrix F. The other "
    "matrix takes (x, y, 1) in A to B on the main plane only."
)
ORIGIN = "x is the column, y the row; (0, 0) is the centre of the upright image's top-left pixel."
_UNMAPPED = np.array([[1, 0, 0.5], [0, -1, -0.5], [0, 0, 1]])  # from pixel corners, with y up
_ON, _OFF = ("true", "1", "1.0", "yes", ""), ("false", "0", "0.0", "no")


def direction(result: Result) -> str:
    """What a file says of the matrices that it holds."""
    if result.epipolar:
        return _DEPTH
    takes = f"The matrix takes ({', '.join('xyz'[: result.dimensions])}, 1) in A to B."
    if result.is_reprojected:
        return f"{takes} It is only the flat part of a map between two projections."
    return f"{takes} {_FLAT_PART}" if result.model == Model.ELASTIC else takes


def origin(result: Result) -> str:
    return ORIGIN + " z is the slice, from 0, or a table's own z." * (result.dimensions == 3)


def input_paths(match: Match) -> list[Path | None]:
    """A's world file is not among them: replacing it is the purpose of exporting one."""
    beside_b = [find_world_file(b), b.with_suffix(".prj")] if (b := match.b.path) else []
    return [match.a.path, b, *beside_b]


def residual_meaning(result: Result) -> str:
    return "the step from the epipolar line to B" if result.epipolar else "B minus mapped A"


def all_pairs(match: Match) -> ControlPoints:
    """With those that are switched off."""
    return match.listed or ControlPoints.of(match.result.matched_a, match.result.matched_b)


def converted(pairs: ControlPoints, for_a: Floats, for_b: Floats) -> ControlPoints:
    return replace(pairs, a=apply(for_a, pairs.a), b=apply(for_b, pairs.b))


def between(matrix: Floats, for_source: Floats, for_target: Floats) -> Floats:
    """The same map, with each side in other coordinates."""
    return np.asarray(for_target @ matrix @ np.linalg.inv(for_source))


def required_pairs(match: Match, path: Path) -> ControlPoints:
    """With outliers switched off, since another program would fit to them."""
    pairs = all_pairs(match)
    pairs = replace(pairs, enabled=pairs.enabled & ~pairs.outliers(match.result))
    if not pairs.enabled.any():
        raise InputError(f"There are no pairs to write to {path}. {match.result.reason}")
    return pairs


def stored_pairs(match: Match, path: Path) -> tuple[Floats, Floats]:
    """The enabled pairs, for a program that ignores EXIF orientation."""
    pairs = converted(required_pairs(match, path), as_stored(match.a), as_stored(match.b))
    return pairs.a[pairs.enabled], pairs.b[pairs.enabled]


def required_transform(match: Match, path: Path) -> Transform:
    if match.result.transform is None:
        raise InputError(f"There is no map to write to {path}. {match.result.why_no_map}")
    return match.result.transform


def required_image(match: Match, path: Path) -> Raster:
    if not isinstance(match.a, Raster):
        raise InputError(f"Cannot write {path}: A is a table of points, not an image.")
    return match.a


def affine_matrix(match: Match, path: Path) -> Floats:
    matrix = required_transform(match, path).flat.matrix
    if (pixels := departure(match)) >= 1:
        raise InputError(
            f"{path} can hold an affine map, but this one is elastic, and bends by up to "
            f"{pixels:.3g} pixels. Choose the affine model (--model affine), or export QGIS points "
            "or the warped image."
        )
    if not is_affine(matrix):
        raise InputError(
            f"{path} can hold an affine map, but this one is a homography. "
            "Choose the affine model, or export the pairs or the warped image."
        )
    return np.asarray(matrix / matrix[-1, -1])


def image_files(match: Match, program: str) -> list[tuple[Raster, Path]]:
    """A and B with their paths, for a program that opens the images itself."""
    found = [(s, s.path) for s in (match.a, match.b) if isinstance(s, Raster) and s.path]
    if len(found) < 2:
        raise InputError(f"{program} opens the images itself, so both inputs must be image files.")
    return found


def as_stored(source: Source | None) -> Floats:
    """From our (x, y) to the column and row in the file. Any z stays as it is."""
    stored = to_stored(source) if isinstance(source, Raster) else np.eye(3)
    return with_z(stored) if source and dimensions_of(source) == 3 else stored


def as_mapped(source: Source | None) -> Floats:
    """3×3, from our (x, y) to where a GIS program puts that pixel."""
    if isinstance(source, PointTable):
        return source.plane.world if source.plane and source.plane.world is not None else np.eye(3)
    if source is not None and source.world is not None:
        return source.world
    return np.asarray(_UNMAPPED @ as_stored(source))


def require_flat(path: Path, a: Source | None, b: Source | None) -> None:
    """For a file whose pairs have x and y alone."""
    if any(each and dimensions_of(each) == 3 for each in (a, b)):
        raise InputError(f"The pairs of {path} have no z, but A and B are matched in 3-D.")


def one_for_each(path: Path) -> tuple[Path, Path]:
    return path.with_stem(f"{path.stem}-a"), path.with_stem(f"{path.stem}-b")


def spaced(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)


def switches(table: Table, column: int | None) -> Mask:
    """Which rows are switched on, by a column of true and false in any usual spelling."""
    states = []
    for line, cells in table.rows():
        word = "true" if column is None else cells[column].strip().casefold()
        if word not in _ON + _OFF:
            raise InputError(f"{table.path}, line {line}: “{word}” should be true or false.")
        states.append(word in _ON)
    return np.array(states, bool)
