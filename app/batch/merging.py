"""One OME-TIFF with the channels of the reference and of every reliably aligned image."""

from collections.abc import Mapping
from pathlib import Path

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, as_stage
from tiepoint.batch.folder import BatchJob, check_reference, merged_earlier, record_merged
from tiepoint.batch.plan import Merged, Row, Task
from tiepoint.formats.annotations.embedded import with_outlines_moved
from tiepoint.formats.atomic import check_destinations, write_files
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.json import read_map
from tiepoint.formats.naming import unique_stems
from tiepoint.formats.rasters.labels import holds_names, with_labels
from tiepoint.formats.rasters.limits import is_small
from tiepoint.formats.rasters.on_demand import set_aside
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.saved_map import Space
from tiepoint.formats.sources import holds_image
from tiepoint.formats.warping.framed import warped
from tiepoint.formats.warping.framing import Framing
from tiepoint.formats.warping.merging import merged
from tiepoint.parts import Part


def inputs_to_merge(task: Task, paths: list[Path], overwrite: bool) -> list[Path]:
    """Refuses early what would fail at the end. An earlier run's file may lie among the inputs."""
    target = task.merged
    assert target
    if not target.name.lower().endswith((".ome.tif", ".ome.tiff")):
        raise InputError(f"Cannot write {target}: name the merged stack .ome.tif.")
    if not holds_image(task.reference):
        raise InputError(f"Cannot write {target}: the reference {task.reference} is not an image.")
    _image(task.reference, task.reference_part)
    if is_ours := merged_earlier(task):
        paths = [path for path in paths if path.resolve() != target.resolve()]
    if not paths:
        raise InputError("There are no files to work on.")
    if target.parent.exists() or target.parent.resolve() != task.folder.resolve():
        check_destinations([target], overwrite=overwrite or is_ours, inputs=_protected(task, paths))
    return paths


def write_merged(task: Task, rows: Mapping[BatchJob, Row], progress: Progress) -> Merged:
    assert task.merged
    reference = _image(task.reference, task.reference_part)
    rounds = {
        job: row for job, row in rows.items() if job.path.resolve() != task.reference.resolve()
    }
    paths = [task.reference, *(job.path for job in rounds)]
    first, *names = unique_stems(
        [path.with_name(path.name.replace(".ome.", ".")) for path in paths]
    )
    images, left_out = {first: with_labels(reference, holds_names(reference))}, {}
    for name, (job, row) in zip(names, rounds.items(), strict=True):
        try:
            images[name] = _aligned(job, row, reference, as_stage(progress, f"Merging {name}"))
        except InputError as error:
            left_out[job.path] = str(error)
        if not is_small(sum(each.pixels.nbytes for each in images.values())):
            images = {key: set_aside(each, task.merged.parent) for key, each in images.items()}
    check_reference(task)
    notes = [f"Aligned to {task.reference.name}.", *(f"Left out: {p.name}" for p in left_out)]
    whole = merged(images, "\n".join(notes))
    files = {task.merged: image_content(whole, task.merged, progress)}
    write_files(files, overwrite=True, inputs=_protected(task, paths), progress=progress)
    record_merged(task)
    return Merged(task.merged, whole.metadata["channel_names"], left_out)


def _aligned(job: BatchJob, row: Row, reference: Raster, progress: Progress) -> Raster:
    if row.verdict != Verdict.RELIABLE or row.result is None:
        raise InputError(f"Its verdict is {row.verdict}.")
    if not job.is_as_matched():
        raise InputError("It has changed or gone since it was matched.")
    transform = read_map(row.result).transform
    image = _image(job.path, job.task.input_part)
    image = warped(image, transform, Space.of(reference), Framing(), progress=progress)
    return with_outlines_moved(image, progress)


def _image(path: Path, part: Part) -> Raster:
    if not isinstance(image := part.read(path)[0], Raster):
        raise InputError("It is a table.")
    extensions = "other FITS extensions" if "has_more_data" in image.metadata else ""
    if lost := image.metadata.get("unread", extensions):
        raise InputError(f"A merged stack cannot hold all of {path}, which has {lost}.")
    return image


def _protected(task: Task, paths: list[Path]) -> list[Path | None]:
    return [task.reference, *paths, task.input_part.mask, task.reference_part.mask]
