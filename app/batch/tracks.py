"""The points seen in every frame: a wide table of low rank, which a denoiser can improve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.estimators.noise_floor import denoise
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import apply
from tiepoint.batch.folder import DENOISED_TRACKS, TRACKS
from tiepoint.batch.plan import Row, Task
from tiepoint.formats.atomic import remove_files, write_file
from tiepoint.formats.matchfiles.json import read, read_map
from tiepoint.formats.tables.numeric import numbers_content

_SAME_POINT = 1.5  # pixels by which refinement can move one reference keypoint between frames


def write_tracks(task: Task, rows: Sequence[Row], progress: Progress) -> str:
    """Write the table raw and denoised, from the reliable frames, and say how that went."""
    remove_files(task.folder / name for name in (TRACKS, DENOISED_TRACKS))
    results = [
        row.result
        for row in rows
        if row.result and row.verdict == Verdict.RELIABLE and not row.input.samefile(task.reference)
    ]
    if not results:
        return "There are no tracks, since no frame was matched reliably."
    table = _tracks(results, progress)
    if not len(table):
        return f"There are no tracks, since no point is seen in all {len(results)} frames."
    names = [
        f"{axis} {name}" for name in ("(reference)", *(r.stem for r in results)) for axis in "xy"
    ]

    def write(name: str, values: Floats) -> None:
        path = task.folder / name
        write_file(path, numbers_content(path, names, values), overwrite=False)

    write(TRACKS, table)
    found = f"{TRACKS} holds {len(table)} points seen in all {len(results)} reliable frames."
    try:
        denoised = denoise(table)
    except InputError as error:
        return f"{found} That table, Y, was not denoised. {error}"
    write(DENOISED_TRACKS, denoised.table)
    level = f"noise of {denoised.sigma:.3g} per axis around rank {denoised.rank}"
    return f"{found} {DENOISED_TRACKS} has them without the {level}."


def _tracks(results: Sequence[Path], progress: Progress) -> Floats:
    """x and y in the reference and then in each frame, for the points that all of them show."""
    anchors = np.unique(read(results[0]).b, axis=0)
    alive, columns = np.arange(len(anchors)), [anchors]
    for path in results:
        progress("Collecting the tracks")
        pairs, saved = read(path), read_map(path)
        reach = _SAME_POINT if saved.b.is_image else 0
        rows, partners = _mutually_nearest(anchors[alive], pairs.b, reach)
        alive = alive[rows]
        # Each pair says where its own reference point lies; move that by the step to the anchor.
        back = np.linalg.inv(saved.matrix)
        step = apply(back, anchors[alive]) - apply(back, pairs.b[partners])
        columns.append(np.empty_like(anchors))
        columns[-1][alive] = pairs.a[partners] + step
        if not len(alive):
            break
    return np.hstack([column[alive] for column in columns])


def _mutually_nearest(a: Floats, b: Floats, reach: float) -> tuple[Indices, Indices]:
    distances, partners = nearest_rows(b, a)
    back = nearest_rows(a, b)[1]
    rows = np.flatnonzero((distances <= reach) & (back[partners] == np.arange(len(a))))
    return rows, partners[rows]
