"""The points seen in every frame: a wide table of low rank, which a denoiser can improve."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.noise_floor import denoise
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.arguments import subject_of
from tiepoint.batch.folder import DENOISED_TRACKS, TRACKS, check_reference
from tiepoint.batch.plan import Row, Task
from tiepoint.formats.atomic import remove_files, write_file
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import has_depth
from tiepoint.formats.tables.labels import rows_of
from tiepoint.formats.tables.numeric import numbers_content
from tiepoint.parts import Part
from tiepoint.vision.image import Plane
from tiepoint.vision.tracking import locate

_SAME_POINT = 1.5  # pixels by which refinement can move one reference keypoint between frames


class _Frame(NamedTuple):
    input: Path | None
    """None if it is no longer the file that was matched."""
    result: Path
    pairs: int
    axes: str


def write_tracks(
    task: Task, rows: Sequence[Row], progress: Progress, changed: Collection[Path] = ()
) -> str:
    """Write the table raw and denoised, from the reliable frames, and say how that went.

    Inputs that have `changed` since an earlier run matched them are known by their pairs alone.
    """
    remove_files(task.folder / name for name in (TRACKS, DENOISED_TRACKS))
    frames = [
        _Frame(
            None if row.input in changed else row.input,
            row.result,
            row.pairs,
            "xyz"[: len(row.linear)],
        )
        for row in rows
        if row.result and row.linear and row.verdict == Verdict.RELIABLE
        if row.input in changed or not row.input.samefile(task.reference)
    ]
    if not frames:
        return "There are no tracks, since no frame was matched reliably."
    if len({frame.axes for frame in frames}) > 1:
        return "There are no tracks, since some frames were matched in 3-D and others in 2-D."
    table = _tracks(task, frames, progress)
    check_reference(task)
    if not len(table):
        return f"There are no tracks, since no point is seen in all {len(frames)} frames."
    stems = ["(reference)", *(frame.result.stem for frame in frames)]
    names = [f"{axis} {stem}" for stem in stems for axis in frames[0].axes]

    def write(name: str, values: Floats) -> None:
        path = task.folder / name
        write_file(path, numbers_content(path, names, values), overwrite=False)

    write(TRACKS, table)
    found = f"{TRACKS} holds {len(table)} points seen in all {len(frames)} reliable frames."
    try:
        denoised = denoise(table)
    except InputError:
        return (
            f"{found} They were not denoised, since their noise could not be told apart from "
            "their motion. That takes many points, in several frames that are no copies."
        )
    write(DENOISED_TRACKS, denoised.table)
    level = f"noise of {denoised.sigma:.3g} per axis around rank {denoised.rank}"
    return f"{found} {DENOISED_TRACKS} has them without the {level}."


def _tracks(task: Task, frames: Sequence[_Frame], progress: Progress) -> Floats:
    """Positions in the reference and then in each frame, for the points that all of them show."""
    richest = max(frames, key=lambda frame: frame.pairs)
    first = read_result(richest.result)
    anchors = np.unique(first.matched_b, axis=0)
    reference = _plane(task.reference, task.reference_part)
    alive, columns = np.arange(len(anchors)), [anchors]
    for number, frame in enumerate(frames, 1):
        progress(f"Tracking frame {number} of {len(frames)}")
        result = first if frame is richest else read_result(frame.result)
        plane = _plane(frame.input, task.input_part) if reference and frame.input else None
        places = _places(anchors[alive], reference, plane, result)
        columns.append(np.empty_like(anchors))
        columns[-1][alive] = places
        alive = alive[np.isfinite(places).all(1)]
        if not len(alive):
            break
    return np.hstack([column[alive] for column in columns])


def _places(
    anchors: Floats, reference: Plane | None, plane: Plane | None, result: Result
) -> Floats:
    """Where a frame shows the reference's points; NaN where it does not.

    Each match picks its own keypoints, so pixels are compared wherever there are any. The frame's
    pairs serve for tables, and for images that look too unlike.
    """
    transform = result.epipolar.plane if result.epipolar else result.transform
    assert transform is not None
    a, b, back = result.matched_a, result.matched_b, transform.inverse
    distances, nearest = nearest_rows(b, anchors)
    # The nearest pair knows of any local distortion; the map gives the step from it to the anchor.
    guesses = a[nearest] + back(anchors) - back(b[nearest])
    if reference and plane:
        measured = locate(reference, plane, back, anchors, guesses)
        if measured is not None:
            return measured
    mutual = nearest_rows(anchors, b)[1][nearest] == np.arange(len(anchors))
    paired = mutual & (distances <= (_SAME_POINT if reference else 0))
    return np.where(paired[:, None], guesses, np.nan)


def _plane(path: Path, part: Part) -> Plane | None:
    """None for a table, a volume or a label image, in which no patch says where a point lies."""
    whole, chosen = subject_of(*part.read(path), part.mask)
    if not isinstance(chosen, Raster) or has_depth(whole) or rows_of(whole, fewest=2):
        return None
    return chosen.plane()
