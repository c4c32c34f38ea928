"""The one pipeline behind the window, the command line and Python."""

from dataclasses import replace
from functools import partial
from typing import TypedDict, Unpack

from numpy.typing import ArrayLike

from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.shift_votes import vote_for_shift
from tiepoint.arguments import (
    Given,
    MaskLike,
    Subject,
    as_options,
    as_source,
    in_same_units,
    masked,
    subject_of,
)
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.rasters.volume import WHOLE, Volume
from tiepoint.formats.records import PointTable, Source, dimensions_of, grid_of
from tiepoint.formats.tables.labels import rows_of

POINT_METHODS = (Method.LEVSORT, Method.CLUSTERING)


class Keywords(TypedDict, total=False):
    """The keyword arguments of `match`."""

    known_pairs: ArrayLike | None
    mask_a: MaskLike | None
    mask_b: MaskLike | None
    page_a: int | None
    page_b: int | None
    channel_a: int | str | None
    channel_b: int | str | None
    time_a: int | None
    time_b: int | None
    z_a: int | str | None
    z_b: int | str | None
    scene_a: int | str | None
    scene_b: int | str | None
    method: str
    model: str
    detector: str
    keypoints: int | None
    stiffness: float
    mirror: bool
    progress: Progress


def match(
    a: Given,
    b: Given,
    *,
    known_pairs: ArrayLike | None = None,
    mask_a: MaskLike | None = None,
    mask_b: MaskLike | None = None,
    page_a: int | None = None,
    page_b: int | None = None,
    channel_a: int | str | None = None,
    channel_b: int | str | None = None,
    time_a: int | None = None,
    time_b: int | None = None,
    z_a: int | str | None = None,
    z_b: int | str | None = None,
    scene_a: int | str | None = None,
    scene_b: int | str | None = None,
    method: str = "auto",
    model: str = "auto",
    detector: str = "auto",
    keypoints: int | None = None,
    stiffness: float = 1.0,
    mirror: bool = True,
    progress: Progress = silent,
) -> Result:
    """Find the map from A to B and the pairs behind it. Check `verdict` before using them.

    Args:
        a, b: Each a path, an H×W or H×W×3 (RGB) image, or rows of (x, y) or (x, y, z).
            Two tables that both have a z are matched in 3-D.
        known_pairs: k×4 rows of (xa, ya, xb, yb), or k×6 with z, that guide the search. Rough
            clicks will do. Precise ones that are reliable on their own are all kept.
        channel_a, scene_a, time_a, z_a: What to match of A: a number counting from 0, or a
            channel's or scene's name. `z_a` may be "max", the default, or "mean", for a projection;
            or "all", as in `match_volumes`.
        page_a: Instead of those axes, one of all A's pages. B has twins of all five.
        mask_a, mask_b: Images or paths, true where usable. A table also takes one value a row.
        method: "auto", "levsort", "clustering" or, for two images, "features" or "structure".
        model: "auto", "translation", "rigid", "similarity", "affine", "homography", "elastic"
            or, for photographs of a scene with depth, "epipolar".
        detector: "auto", "spots" or "sift": the keypoints that "levsort" and "clustering" use.
        keypoints: The most keypoints in each image; for a scene with depth, how many pairs.
        stiffness: For an elastic map, from 0.1 to 10 times what the pairs call for.
        mirror: False if B cannot be a mirror image of A.
        progress: Called often with the name of the stage. Raise from it to stop.

    Raises:
        InputError: An input cannot be used. The message names it and the cause.
    """
    options = as_options(
        method, model, detector, keypoints, mirror, known_pairs, stiffness=stiffness
    )
    a, plane_a = select(
        as_source(a, "A"), Selection(page_a, channel_a, time=time_a, z=z_a, scene=scene_a)
    )
    b, plane_b = select(
        as_source(b, "B"), Selection(page_b, channel_b, time=time_b, z=z_b, scene=scene_b)
    )
    a, b = in_same_units(a, b)
    subject_a = subject_of(a, plane_a, mask_a, "mask_a")
    subject_b = subject_of(b, plane_b, mask_b, "mask_b")
    return match_subjects(subject_a, subject_b, options, progress)


def match_images(a: Given, b: Given, **keywords: Unpack[Keywords]) -> Result:
    """`match` for two images: paths, or H×W or H×W×3 (RGB) arrays of any numeric type."""
    return match(as_source(a, "A", Raster), as_source(b, "B", Raster), **keywords)


def match_points(a: Given, b: Given, **keywords: Unpack[Keywords]) -> Result:
    """`match` for two point tables: paths, or n×2 or n×3 arrays. Their sizes may differ."""
    return match(as_source(a, "A", PointTable), as_source(b, "B", PointTable), **keywords)


def match_volumes(a: Given, b: Given, **keywords: Unpack[Keywords]) -> Result:
    """`match` for the spots or labels of two z-stacks: paths, or Z×Y×X arrays.

    Points are (x, y, z) in voxels. One side may be a table with a z column instead.
    """
    if any(keywords.get(name) not in (None, WHOLE) for name in ("z_a", "z_b")):
        raise InputError("match_volumes takes all the slices. For one, use match with z_a and z_b.")
    keywords["z_a"] = keywords["z_b"] = WHOLE
    return match(as_source(a, "A", Volume), as_source(b, "B", Volume), **keywords)


def match_subjects(a: Subject, b: Subject, options: Options, progress: Progress = silent) -> Result:
    """`search`, with the known pairs among the result's if they stand alone."""
    if not len(options.known_pairs):
        return search(a, b, options, progress)
    from tiepoint.known_pairs import KnownPairs

    known = KnownPairs(options, a.whole, b.whole)
    return known.beside(search(a, b, replace(options, known_pairs=known.guides), progress))


def search(a: Subject, b: Subject, options: Options, progress: Progress = silent) -> Result:
    """In 3-D if the inputs are. A z column that had to be left out is mentioned."""
    if 3 in (dimensions_of(a.whole), dimensions_of(b.whole)):
        from tiepoint.volumes import search_space

        return search_space(a, b, options, progress)
    result = _search_plane(a, b, options, progress)
    tables = {k: x for k, x in (("A", a.whole), ("B", b.whole)) if isinstance(x, PointTable)}
    with_z = {k: x.has_depth for k, x in tables.items() if x.z is not None and not x.coordinates}
    if not with_z:
        return result
    constant = " and ".join(name for name, varies in with_z.items() if not varies)
    why = f"z is constant in {constant}" if constant else f"only {''.join(with_z)} has a z"
    return replace(result, reason=f"{result.reason} Matched in 2-D, as {why}.")


def _search_plane(a: Subject, b: Subject, options: Options, progress: Progress) -> Result:
    """A label image is matched by its centroids, and as a picture only if that proves nothing."""

    def run(a: Subject, b: Subject) -> Result:
        return with_whole_tables(_guided(a.part, b.part, options, progress), a.whole, b.whole)

    if options.method not in (Method.AUTO, *POINT_METHODS):
        return run(a, b)
    are_images = isinstance(a.whole, Raster) and isinstance(b.whole, Raster)
    # One cell can give a shift, but only its outline gives more.
    fewest = 1 if options.model == Model.TRANSLATION and are_images else 2
    rows_a, rows_b = _by_labels(a, fewest), _by_labels(b, fewest)
    found = run(rows_a, rows_b)
    if found.verdict == Verdict.RELIABLE or not are_images or (rows_a, rows_b) == (a, b):
        return found
    if options.model == Model.TRANSLATION and not found.rivals and not len(options.known_pairs):
        found = _with_likeliest_shift(found, rows_a.part, rows_b.part)
    if options.method != Method.AUTO:
        return found
    other = run(a, b)
    is_better = other.verdict == Verdict.RELIABLE or (other.transform and not found.transform)
    return replace(other if is_better else found, attempts=found.attempts + other.attempts)


def _guided(a: Source, b: Source, options: Options, progress: Progress) -> Result:
    """By the inputs' own map or sky coordinates, if both have them."""
    if not any(grid and grid.is_placed for grid in map(grid_of, (a, b))):
        return match_sources(a, b, options, progress)
    from tiepoint.guiding import guided

    return guided(a, b, options, progress, partial(match_sources, progress=progress))


def _by_labels(subject: Subject, fewest: int) -> Subject:
    """A label image as a table. A mask drops whole labels, and so moves no centroid."""
    if isinstance(subject.part, PointTable) or not (rows := rows_of(subject.whole, None, fewest)):
        return subject
    return Subject(rows, masked(rows, subject.part.usable, "The mask"))


def _with_likeliest_shift(found: Result, a: Source, b: Source) -> Result:
    if isinstance(a, Raster) or isinstance(b, Raster) or a.strength is None or b.strength is None:
        return found
    return vote_for_shift(found, a.points, b.points, a.strength, b.strength)


def match_sources(a: Source, b: Source, options: Options, progress: Progress = silent) -> Result:
    """Match inputs that are already read. Each matcher is imported only when it is needed."""
    if isinstance(a, Raster) and isinstance(b, Raster):
        from tiepoint.vision.matching import match_planes

        return match_planes(a.plane(), b.plane(), options, progress)
    if options.method not in (Method.AUTO, *POINT_METHODS):
        raise InputError(
            f"The {options.method} method needs two images. For a point table, choose auto, "
            "levsort or clustering."
        )
    if options.model == Model.EPIPOLAR:
        raise InputError("The epipolar model needs two images. For a point table, choose auto.")
    if isinstance(a, PointTable) and isinstance(b, PointTable):
        from tiepoint.algorithms.point_matching import match_point_sets

        return match_point_sets(
            a.points,
            b.points,
            options,
            strength_a=a.strength,
            strength_b=b.strength,
            progress=progress,
        )
    from tiepoint.vision.spots.table import match_plane_to_points

    image, table = (a, b) if isinstance(a, Raster) else (b, a)
    assert isinstance(image, Raster)
    assert isinstance(table, PointTable)
    return match_plane_to_points(
        image.plane(), table.points, table.strength, options, progress, plane_is_a=image is a
    )


def with_whole_tables(result: Result, a: Source, b: Source) -> Result:
    """The result with the rows back that a mask or region hid from the matcher."""
    return replace(
        result,
        points_a=a.points if isinstance(a, PointTable) else result.points_a,
        points_b=b.points if isinstance(b, PointTable) else result.points_b,
        rivals=tuple(with_whole_tables(rival, a, b) for rival in result.rivals),
    )
