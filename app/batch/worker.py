"""One job, as a worker process or a cluster's worker does it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.arguments import in_same_units, subject_of
from tiepoint.batch.folder import BatchJob, check_reference
from tiepoint.batch.plan import ERROR, BatchStopped, Row
from tiepoint.formats.atomic import remove_files
from tiepoint.formats.exports import export
from tiepoint.formats.places.location import Location
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.formats.records import Match, Source
from tiepoint.matching import match_subjects
from tiepoint.parts import Part


def run_job(job: BatchJob) -> Row:
    """Writes the job's files itself, so that only a short row travels back."""
    check_reference(job.task)
    stamp: list[Any] = []
    try:
        remove_files(job.outputs())  # an aligned image must not outlive its verdict
        stamp = job.stamp()
        match = _match(job)
        written = export(match, job.target("json"))
        notes = []
        for format in job.task.formats:
            try:
                written += export(match, job.target(format), format)
            except InputError as error:
                if match.result.verdict == Verdict.RELIABLE:  # otherwise the verdict says why
                    notes.append(str(error))
        row = _row(job, match, " ".join(notes))
    except InputError as error:
        row, written = Row(job.path, ERROR, str(error)), []
    try:
        check_reference(job.task)
        # A note's cause may be a full disk, so a later run should try again.
        job.record(row, stamp, [] if row.note else written)
    except BatchStopped:
        remove_files(written)
        raise
    except InputError as error:
        return Row(job.path, ERROR, str(error))
    return row


def _match(job: BatchJob) -> Match:
    task = job.task
    a, plane_a = task.input_part.read(job.path)
    b, plane_b = _reference(task.reference, task.reference_part, str(task.stamp))
    a, b = in_same_units(a, b)
    subject_a = subject_of(a, plane_a, task.input_part.mask)
    subject_b = subject_of(b, plane_b, task.reference_part.mask)
    result = match_subjects(subject_a, subject_b, task.options)
    return Match(result, a, b, planes=(plane_a, plane_b), framing=task.framing)


@lru_cache(maxsize=1)
def _reference(path: Path, part: Part, stamp: str) -> tuple[Source, PlaneChoice]:
    """Read once in each process. A cluster's workers outlive a batch, hence `stamp`."""
    return part.read(path)


def _row(job: BatchJob, match: Match, note: str) -> Row:
    result = match.result
    verdict, path = str(result.verdict), job.target("json")
    if result.matrix is None or result.linear is None:
        return Row(job.path, verdict, result.reason, note=note, result=path)
    fit = len(result.pairs), result.rms, str(result.model), result.matrix.tolist()
    offset = Location(result, match.a, match.b).offset
    steps = [offset.east, offset.north] if offset else None
    return Row(job.path, verdict, result.reason, *fit, result.linear.tolist(), note, path, steps)
