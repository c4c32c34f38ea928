"""The output folder: where each file goes, and what lets a later run carry on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tiepoint.algorithms.errors import InputError
from tiepoint.batch.plan import Row, Task
from tiepoint.formats.atomic import check_destinations, make_folder, unwritable, write_file
from tiepoint.formats.exports import FORMATS
from tiepoint.formats.images.sidecars import world_suffix
from tiepoint.formats.matchfiles.common import one_for_each
from tiepoint.formats.naming import unique_stems
from tiepoint.formats.opening import read_text, reading

SUMMARY, TRACKS, DENOISED_TRACKS = "summary.csv", "tracks.csv", "tracks-denoised.csv"
_STATE = ".progress"
_SUBFOLDERS = {name: name for name in FORMATS} | {"json": "maps", "warped": "aligned"}


@dataclass(frozen=True, eq=False)
class Job:
    """One input, and the files in the folder that carry its name."""

    task: Task
    path: Path
    name: str

    def target(self, format: str) -> Path:
        suffix = world_suffix(self.path) if format == "world" else FORMATS[format].suffixes[0]
        return self.task.folder / _SUBFOLDERS[format] / f"{self.name}{suffix}"

    def finished_row(self) -> Row | None:
        """What an earlier run found, if the input is unchanged and its files are still there."""
        try:
            record = json.loads(self._record.read_bytes())
            present = all((self.task.folder / name).exists() for name in record["files"])
            if record["stamp"] == self.stamp() and present:
                return Row(**record["row"], input=self.path, result=self.target("json"))
        except (OSError, ValueError, KeyError, TypeError):
            pass  # without a sound record, the job is simply done again
        return None

    def stamp(self) -> list[Any]:
        return [_fingerprint(self.path), sorted(self.task.formats)]

    def record(self, row: Row, stamp: list[Any], written: list[Path]) -> None:
        fields = {key: value for key, value in vars(row).items() if key not in ("input", "result")}
        names = [str(path.relative_to(self.task.folder)) for path in written]
        content = json.dumps({"stamp": stamp, "row": fields, "files": names})
        write_file(self._record, content, overwrite=True)

    def outputs(self) -> Iterator[Path]:
        """Every file that a run, with any formats, may have written for this input."""
        yield self._record
        for format in FORMATS:
            target = self.target(format)
            yield from one_for_each(target) if format in ("napari", "imagej") else [target]

    def clear(self) -> None:
        """An old aligned image must not outlive the verdict that vouched for it."""
        _remove(self.outputs())

    @property
    def _record(self) -> Path:
        return self.task.folder / _STATE / "inputs" / f"{self.name}.json"


def prepare(task: Task, paths: Sequence[Path], overwrite: bool) -> list[Job]:
    """Claim the folder for this task, and give each input a name that it keeps between runs."""
    claim, settings = task.folder / _STATE / "batch.json", _settings(task)
    earlier = _earlier_claim(claim) if claim.exists() and not overwrite else None
    if earlier and earlier[0] != settings:
        raise InputError(
            f"{task.folder} holds a batch with another reference or other settings. "
            "Choose another folder, or allow overwriting."
        )
    names = earlier[1] if earlier else {}
    new = [path.resolve() for path in paths if str(path.resolve()) not in names]
    names |= dict(zip(map(str, new), unique_stems(new, names.values()), strict=True))
    jobs = [Job(task, path, names[str(path.resolve())]) for path in paths]

    tables = [task.folder / name for name in (SUMMARY, TRACKS, DENOISED_TRACKS)]
    _refuse_inputs_among_outputs(task, paths, tables)
    if not earlier:
        ours = [*tables, *(path for job in jobs for path in job.outputs())]
        check_destinations([path for path in ours if path.exists()], overwrite=overwrite)
        _remove(claim.parent.glob("inputs/*.json"))
    _remove([*tables, *task.folder.glob("*/.tiepoint-*.part")])  # stale, or left by a kill
    for name in (f"{_STATE}/inputs", *(_SUBFOLDERS[each] for each in ("json", *task.formats))):
        make_folder(task.folder / name)
    write_file(claim, json.dumps({"settings": settings, "names": names}), overwrite=True)
    return jobs


def _earlier_claim(claim: Path) -> tuple[str, dict[str, str]]:
    with reading(claim, "progress"):
        fields = json.loads(read_text(claim))
        return fields["settings"], dict(fields["names"])


def _settings(task: Task) -> str:
    """All that decides a result, apart from the input."""
    parts = (task.input_part, task.reference_part)
    files = [_fingerprint(path) for path in (task.reference, *(p.mask for p in parts)) if path]
    options = vars(task.options) | {"known_pairs": task.options.known_pairs.tolist()}
    return json.dumps([files, options, *map(asdict, parts)], default=str)


def _fingerprint(path: Path) -> list[Any]:
    with reading(path, "input"):
        status = path.stat()
    return [str(path.resolve()), status.st_size, status.st_mtime_ns]


def _refuse_inputs_among_outputs(task: Task, paths: Sequence[Path], tables: list[Path]) -> None:
    places = {path.resolve() for path in tables}
    places |= {(task.folder / name).resolve() for name in _SUBFOLDERS.values()}
    masks = (task.input_part.mask, task.reference_part.mask)
    for path in (task.reference, *paths, *filter(None, masks)):
        if places & {path.resolve(), path.resolve().parent}:
            raise InputError(
                f"{path} is an input, and lies where the batch writes. Choose another folder."
            )


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except NotADirectoryError:
            continue  # a file of the user's has the name of a folder that we do not need
        except OSError as error:
            raise unwritable(path, error) from error
