"""Matching in three dimensions: stacks become their spots or labels, and tables stay tables."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.choices import FLAT_ONLY, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.point_matching import match_point_sets
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.arguments import Subject, masked
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import PointTable, Source, dimensions_of, voxels_of
from tiepoint.formats.tables.labels import rows_of


def search_space(a: Subject, b: Subject, options: Options, progress: Progress) -> Result:
    _check(a.whole, b.whole, options)
    (whole_a, part_a), (whole_b, part_b) = _points_of((a, b), options, progress)
    voxels = voxels_of(a.whole, b.whole)
    size_a, size_b = np.array(voxels) if voxels else np.ones((2, 3))
    known = options.known_pairs.reshape(-1, 6) * np.r_[size_a, size_b]
    result = match_point_sets(
        part_a.points * size_a,
        part_b.points * size_b,
        replace(options, known_pairs=known),
        strength_a=part_a.strength,
        strength_b=part_b.strength,
        progress=progress,
    )
    are_tables = isinstance(a.whole, PointTable) and isinstance(b.whole, PointTable)
    if result.verdict == Verdict.NO_MATCH and are_tables and a.whole.path and b.whole.path:
        result = replace(result, reason=f"{result.reason} If z is no position, name x and y alone.")
    for name, subject, found in (("A", a, part_a), ("B", b, part_b)):
        if isinstance(subject.whole, Volume) and not len(found.points):
            reason = (
                f"{name} shows no spots or labels, which matching in 3-D needs: try a projection."
            )
            result = replace(result, reason=reason)

    def as_given(found: Result) -> Result:
        route = "spots" if found.route == "positions" and not are_tables else found.route
        rivals = tuple(map(as_given, found.rivals))
        return replace(
            found, route=route, rivals=rivals, points_a=whole_a.points, points_b=whole_b.points
        )

    return as_given(result.in_voxels(voxels) if voxels else result)


def _points_of(
    sides: tuple[Subject, Subject], options: Options, progress: Progress
) -> list[tuple[PointTable, PointTable]]:
    """For each side, all its points and those that masks and regions leave."""

    def of(side: Subject) -> tuple[PointTable, PointTable]:
        if isinstance(side.whole, PointTable):
            assert isinstance(side.part, PointTable)
            return side.whole, side.part
        from tiepoint.vision.volumes.spots import find_spots

        assert isinstance(side.whole, Volume)
        assert isinstance(side.part, Volume)
        whole = rows_of(side.whole) or PointTable(
            *find_spots(side.whole.stack(), side.whole.nodata, options.keypoints, stop_if_asked)
        )
        part = masked(whole, side.part.usable, "The mask")
        assert isinstance(part, PointTable)
        return whole, part

    def stop_if_asked(stage: str) -> None:
        if is_over:
            raise InterruptedError(stage)

    is_over = False
    if all(isinstance(side.whole, PointTable) for side in sides):
        return list(map(of, sides))
    from tiepoint.vision.parallel import in_parallel

    try:
        return in_parallel(of, sides, "Finding spots", progress)
    finally:
        is_over = True


def _check(a: Source, b: Source, options: Options) -> None:
    for name, source in (("A", a), ("B", b)):
        if dimensions_of(source) == 2:
            lack = (
                "has no z that varies"
                if isinstance(source, PointTable)
                else "is matched as a plane"
            )
            raise InputError(
                f"{source.path or name} {lack}, but the other input is matched in 3-D."
            )
    if options.method in FLAT_ONLY:
        raise InputError(f"The {options.method} method is for 2-D images. In 3-D, choose auto.")
    if options.model in FLAT_ONLY:
        raise InputError(
            f"There is no {options.model} model in 3-D. Choose affine, elastic or auto."
        )
