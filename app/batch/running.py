"""A whole batch, from its inputs to its summary."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.arguments import as_options, subject_of
from tiepoint.batch.executors import cluster_executor, local_executor
from tiepoint.batch.folder import SUMMARY, prepare, reference_stamp
from tiepoint.batch.plan import Report, Row, Task
from tiepoint.batch.scheduling import Executors, run_jobs
from tiepoint.batch.summary import summary_text
from tiepoint.batch.worker import run_job
from tiepoint.formats.atomic import write_file
from tiepoint.formats.exports import BATCH_FORMATS
from tiepoint.formats.records import is_on_sky
from tiepoint.formats.sources import PathLike, listed_paths
from tiepoint.formats.warping.framing import Framing
from tiepoint.parts import Part


def match_batch(
    reference: PathLike,
    inputs: PathLike | Sequence[PathLike],
    folder: PathLike,
    *,
    aligned: bool = False,
    extent: str = "reference",
    resolution: str = "reference",
    formats: Sequence[str] = (),
    tracks: bool = False,
    merged: PathLike | None = None,
    mask_a: PathLike | None = None,
    mask_b: PathLike | None = None,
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
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Match many images or tables to one reference. Calling it again resumes.

    Args:
        inputs: Files, or folders of them. One that cannot be used gets the verdict "error".
        folder: Receives summary.csv, and each input's result under maps/.
        aligned: Also write each reliably matched image in the reference's frame.
        extent, resolution: For those images, as in `warp`.
        formats: Names of further exports to write for each input.
        tracks: Also write the points seen in every frame, raw and denoised.
        merged: Also write this .ome.tif, with the reference's and every aligned image's channels.
        mask_a, page_a, channel_a, time_a, z_a, scene_a: As for `match`, for every input. A mask
            must be a file. Their twins for B are for the reference.
        method, model, detector, keypoints, stiffness, mirror: As for `match`.
        workers: How many cores to use; by default, all.
        scheduler: The address of a Dask scheduler to run on instead.
        overwrite: Start afresh, replacing what the folder holds under our names.
        progress: Called often with the count so far. Raise from it to stop.
    """
    options = as_options(method, model, detector, keypoints, mirror, stiffness=stiffness)
    names = (formats,) if isinstance(formats, str) else tuple(formats)
    wanted = (*names, "warped") if aligned else names
    mask_a, mask_b = (None if mask is None else Path(mask) for mask in (mask_a, mask_b))
    task = Task(
        Path(reference),
        Path(folder),
        options,
        Part(page_a, channel_a, mask=mask_a, time=time_a, z=z_a, scene=scene_a),
        Part(page_b, channel_b, mask=mask_b, time=time_b, z=z_b, scene=scene_b),
        formats=wanted,
        tracks=tracks,
        framing=Framing(extent, resolution),
        merged=None if merged is None else Path(merged),
    )
    return run_batch(
        task,
        listed_paths(inputs),
        executors_for(workers, scheduler),
        overwrite=overwrite,
        progress=progress,
    )


def executors_for(workers: int | None = None, scheduler: str | None = None) -> Executors:
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    return partial(cluster_executor, scheduler) if scheduler else partial(local_executor, workers)


def run_batch(
    task: Task,
    paths: Sequence[Path],
    executors: Executors,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    on_row: Callable[[Row], object] = lambda row: None,
) -> Report:
    """`on_row` gets each row as it finishes, after those that an earlier run finished."""
    task = _checked(task)
    if task.merged:
        from tiepoint.batch.merging import inputs_to_merge

        paths = inputs_to_merge(task, list(paths), overwrite)
    jobs, all_jobs = prepare(task, [path.absolute() for path in paths], overwrite)
    rows = {job.path: row for job in jobs if (row := job.finished_row())}
    resumed, summary = len(rows), task.folder / SUMMARY
    for row in rows.values():
        on_row(row)
    left = [job for job in jobs if job.path not in rows]
    try:
        with closing(run_jobs(run_job, left, executors)) as outcomes:
            for row in outcomes:
                if row:
                    rows[row.input] = row
                    on_row(row)
                progress(f"Matched {len(rows)} of {len(jobs)}")
    finally:  # an interrupted run, too, leaves a summary of what it did
        known = {job: row for job in all_jobs if (row := rows.get(job.path) or job.recorded_row())}
        write_file(summary, summary_text([*known.values()], task.folder), overwrite=True)
    report = Report([rows[job.path] for job in jobs], summary, resumed)
    if jobs[0].task.tracks:
        from tiepoint.batch.tracks import write_tracks

        changed = {job.path for job in known if not job.is_as_matched()}
        report = replace(report, tracks=write_tracks(task, [*known.values()], progress, changed))
    if task.merged:
        from tiepoint.batch.merging import write_merged

        report = replace(report, merged=write_merged(task, known, progress))
    return report


def _checked(task: Task) -> Task:
    """Refuses what would fail for every input. Paths become absolute, for workers elsewhere."""
    if unknown := set(task.formats) - {"warped", *BATCH_FORMATS}:
        known = ", ".join(BATCH_FORMATS)
        raise InputError(f"A batch cannot write “{min(unknown)}”. Choose from: {known}.")
    stamp = reference_stamp(task)
    reference, plane = task.reference_part.read(task.reference)
    subject_of(reference, plane, task.reference_part.mask)

    def located(part: Part) -> Part:
        return replace(part, mask=part.mask and part.mask.absolute())

    return replace(
        task,
        reference=task.reference.absolute(),
        folder=task.folder.absolute(),
        stamp=stamp,
        is_on_sky=is_on_sky(reference),
        input_part=located(task.input_part),
        reference_part=located(task.reference_part),
    )
