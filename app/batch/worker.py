"""One job, as a worker process or a cluster's worker does it."""

from functools import lru_cache
from pathlib import Path

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.arguments import in_same_units, part_of
from tiepoint.batch.folder import Job
from tiepoint.batch.plan import ERROR, Part, Row
from tiepoint.formats.atomic import remove_files
from tiepoint.formats.exports import export
from tiepoint.formats.records import Match, Source
from tiepoint.formats.sources import Columns, read_source
from tiepoint.matching import match_sources, with_whole_tables


def run_job(job: Job) -> Row:
    """Writes the job's files itself, so that only a short row travels back."""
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
        if not notes:  # the cause may be a full disk, so a later run should try again
            job.record(row, stamp, written)
        return row
    except InputError as error:
        return Row(job.path, ERROR, str(error))


def part_to_match(source: Source, part: Part) -> Source:
    return part_of(source, part.plane, part.mask)


def _match(job: Job) -> Match:
    task = job.task
    a = read_source(job.path, task.input_part.columns)
    b = _reference(task.reference, task.reference_part.columns, task.reference.stat().st_mtime_ns)
    a, b = in_same_units(a, b)
    parts = part_to_match(a, task.input_part), part_to_match(b, task.reference_part)
    result = with_whole_tables(match_sources(*parts, task.options), a, b)
    return Match(result, a, b, planes=(task.input_part.plane, task.reference_part.plane))


@lru_cache(maxsize=1)
def _reference(path: Path, columns: Columns | None, changed_at: int) -> Source:
    """Read once in each process. A cluster's workers outlive a batch, hence `changed_at`."""
    return read_source(path, columns)


def _row(job: Job, match: Match, note: str) -> Row:
    result = match.result
    verdict, path = str(result.verdict), job.target("json")
    if result.matrix is None or result.linear is None:
        return Row(job.path, verdict, result.reason, note=note, result=path)
    fit = len(result.pairs), result.rms, str(result.model), result.matrix.tolist()
    return Row(job.path, verdict, result.reason, *fit, result.linear.tolist(), note, path)
