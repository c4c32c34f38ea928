"""The output folder: where each file goes, and what lets a later run carry on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tiepoint.algorithms.errors import InputError
from tiepoint.batch.plan import ERROR, BatchStopped, Row, Task
from tiepoint.formats.atomic import (
    AlreadyExists,
    check_destinations,
    make_folder,
    remove_files,
    write_file,
)
from tiepoint.formats.exports import FORMATS
from tiepoint.formats.images.kinds import zarr_folder
from tiepoint.formats.matchfiles.parts.common import one_for_each
from tiepoint.formats.naming import unique_stems, usual_suffix
from tiepoint.formats.opening import read_text, reading

SUMMARY, TRACKS, DENOISED_TRACKS = "summary.csv", "tracks.csv", "tracks-denoised.csv"
_STATE, _MERGED = ".progress", "merged.json"
_SUBFOLDERS = {name: name for name in FORMATS} | {"json": "maps", "warped": "aligned"}
_UNSOUND = (OSError, ValueError, LookupError, TypeError)  # such a record counts as none


@dataclass(frozen=True, eq=False)
class BatchJob:
    """One input, and the files in the folder that carry its name."""

    task: Task
    path: Path
    name: str

    def target(self, format: str) -> Path:
        suffix = usual_suffix(format, self.path, self.task.is_on_sky)
        return self.task.folder / _SUBFOLDERS[format] / f"{self.name}{suffix}"

    def finished_row(self) -> Row | None:
        """What an earlier run found, if the input is unchanged and its files are still there."""
        with suppress(*_UNSOUND):
            record = json.loads(self._record.read_bytes())
            present = all((self.task.folder / name).exists() for name in record["files"])
            if record["stamp"] == self.stamp() and record["files"] and present:
                return self.recorded_row()
        return None

    def recorded_row(self) -> Row | None:
        """What any earlier run found, whatever has become of the input since."""
        with suppress(*_UNSOUND):
            row = Row(**json.loads(self._record.read_bytes())["row"], input=self.path)
            if row.verdict == ERROR:
                return row
            return replace(row, result=path) if (path := self.target("json")).exists() else None
        return None

    def is_as_matched(self) -> bool:
        """Whether the input is still the file that was matched."""
        with suppress(*_UNSOUND):
            return bool(json.loads(self._record.read_bytes())["stamp"][0] == self.stamp()[0])
        return False

    def stamp(self) -> list[Any]:
        return [_fingerprint(self.path), list(self.task.formats)]

    def record(self, row: Row, stamp: list[Any], written: list[Path]) -> None:
        """With nothing `written`, the row is kept for the summary, and the job is done again."""
        fields = {key: value for key, value in vars(row).items() if key not in ("input", "result")}
        names = [str(path.relative_to(self.task.folder)) for path in written]
        content = json.dumps({"stamp": stamp, "row": fields, "files": names})
        write_file(self._record, content, overwrite=True)

    def outputs(self) -> Iterator[Path]:
        yield self._record
        for format in ("json", *self.task.formats):
            target = self.target(format)
            yield from one_for_each(target) if FORMATS[format].several_files else [target]
            if format == "world":
                yield target.with_suffix(".prj")

    @property
    def _record(self) -> Path:
        return self.task.folder / _STATE / "inputs" / f"{self.name}.json"


@dataclass(frozen=True)
class _Claim:
    """What a run has made its own in the folder. A later run may replace that, and nothing else."""

    settings: str
    names: dict[str, str]
    """For each input's full path, the name of its files."""
    formats: list[str]
    tracks: bool

    def is_for(self, task: Task) -> bool:
        """A setting that was added since the claim was written had its default."""
        defaults = json.loads(_settings(Task(task.reference, task.folder)))[1:]
        files, *choices = json.loads(self.settings)
        for given, part in zip(choices[1:], (task.input_part, task.reference_part), strict=False):
            if "z" not in given and not given["page"] and not part.page:
                given["page"] = part.page  # version 1 wrote 0 where no page was chosen
        completed = (usual | given for usual, given in zip(defaults, choices, strict=True))
        return bool([files, *completed] == json.loads(_settings(task)))

    def jobs(self, task: Task, paths: Iterable[Path]) -> list[BatchJob]:
        task = replace(task, formats=tuple(self.formats), tracks=self.tracks)
        named = ((path, self.names.get(str(path.resolve()))) for path in paths)
        return [BatchJob(task, path, name) for path, name in named if name]

    def files(self, task: Task, paths: Iterable[Path]) -> set[Path]:
        tables = [SUMMARY, TRACKS, DENOISED_TRACKS] if self.tracks else [SUMMARY]
        per_input = (path for job in self.jobs(task, paths) for path in job.outputs())
        return {*(task.folder / name for name in tables), *per_input}


def prepare(
    task: Task, paths: Sequence[Path], overwrite: bool
) -> tuple[list[BatchJob], list[BatchJob]]:
    """Claim the folder. A resumed run keeps the earlier names, and adds to the earlier outputs.

    Returns the jobs for these paths, and those for every input that the folder has had.
    """
    claim_path = task.folder / _STATE / "batch.json"
    earlier = _read_claim(claim_path)
    kept = earlier if earlier and not overwrite else _Claim(_settings(task), {}, [], False)
    if not kept.is_for(task):
        raise AlreadyExists([task.folder], "holds a batch with another reference or other settings")
    new = [path.resolve() for path in paths if str(path.resolve()) not in kept.names]
    names = kept.names | dict(
        zip(map(str, new), unique_stems(new, kept.names.values()), strict=True)
    )
    formats = sorted({*kept.formats, *task.formats})
    claim = _Claim(kept.settings, names, formats, kept.tracks or task.tracks)

    wanted, owned = claim.files(task, paths), earlier.files(task, paths) if earlier else set()
    _refuse_inputs_among(wanted | owned, task, paths)
    check_destinations(sorted(filter(Path.exists, wanted - owned)), overwrite=overwrite)
    if kept is not earlier:
        remove_files([*owned, *claim_path.parent.glob("inputs/*.json")])
    for folder in {path.parent for path in wanted}:
        make_folder(folder)
    write_file(claim_path, json.dumps(asdict(claim)), overwrite=True)
    given = {str(path.resolve()): path for path in paths}
    return claim.jobs(task, paths), claim.jobs(task, (given.get(key, Path(key)) for key in names))


def merged_earlier(task: Task) -> bool:
    """Whether the merged stack is one that this batch wrote, and that nobody has changed since."""
    with suppress(InputError, *_UNSOUND):
        record = json.loads((task.folder / _STATE / _MERGED).read_bytes())
        return bool(task.merged and record == _fingerprint(task.merged))
    return False


def record_merged(task: Task) -> None:
    assert task.merged
    write_file(
        task.folder / _STATE / _MERGED, json.dumps(_fingerprint(task.merged)), overwrite=True
    )


def reference_stamp(task: Task) -> list[Any]:
    """Tells whether the reference or a mask has changed, on any computer that sees them."""
    return [fingerprint[1:] for fingerprint in _shared_files(task)]


def check_reference(task: Task) -> None:
    with suppress(InputError):
        if task.stamp in (None, reference_stamp(task)):
            return
    which = " or a mask" if task.input_part.mask or task.reference_part.mask else ""
    raise BatchStopped(
        f"The reference {task.reference}{which} changed while the batch ran, so it has stopped. "
        "The rows so far belong to the earlier file. Start afresh, or in another folder."
    )


def _read_claim(path: Path) -> _Claim | None:
    if not path.exists():
        return None
    with reading(path, "progress"):
        return _Claim(**json.loads(read_text(path)))


def _settings(task: Task) -> str:
    """All that decides a result, apart from the input."""
    parts = (task.input_part, task.reference_part)
    options = vars(task.options) | {"known_pairs": task.options.known_pairs.tolist()}
    options |= asdict(task.framing)
    return json.dumps([_shared_files(task), options, *map(asdict, parts)], default=str)


def _shared_files(task: Task) -> list[list[Any]]:
    paths = task.reference, task.input_part.mask, task.reference_part.mask
    return [_fingerprint(path) for path in paths if path]


def _fingerprint(path: Path) -> list[Any]:
    """A folder's own date does not change with the files in it."""
    with reading(path, "input"):
        files = filter(Path.is_file, folder.rglob("*")) if (folder := zarr_folder(path)) else [path]
        states = [each.stat() for each in files]
    size, date = sum(each.st_size for each in states), max(each.st_mtime_ns for each in states)
    return [str(path.resolve()), size, date]


def _refuse_inputs_among(outputs: set[Path], task: Task, paths: Sequence[Path]) -> None:
    places = {path.resolve() for path in outputs}
    masks = (task.input_part.mask, task.reference_part.mask)
    for path in (task.reference, *paths, *filter(None, masks)):
        if path.resolve() in places:
            raise InputError(f"{path} is an input, which is never replaced. Choose another folder.")
