"""The one way in which files are written: whole, or not at all."""

import io
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent

Content = str | bytes | Callable[[BinaryIO], object]
"""Text (written as UTF-8), bytes, or a function that writes to an open file."""
Files = dict[Path, Content]
DRAFTS = ".tiepoint-*.part"
"""The names of files being written. Only a killed process leaves one behind."""


class AlreadyExists(InputError):
    """Files that are in the way, and that `overwrite` would replace."""

    def __init__(self, paths: list[Path], how: str = "already exists") -> None:
        super().__init__(f"{paths[0]} {how}. Choose another name, or allow overwriting.")
        self.paths = paths


def write_file(
    path: Path, content: Content, *, overwrite: bool, inputs: Collection[Path | None] = ()
) -> None:
    write_files({path: content}, overwrite=overwrite, inputs=inputs)


def write_files(
    files: Mapping[Path, Content],
    *,
    overwrite: bool,
    inputs: Collection[Path | None] = (),
    progress: Progress = silent,
) -> list[Path]:
    """Write each file under a temporary name, and rename them only once all are on the disk."""
    check_destinations(files, overwrite=overwrite, inputs=inputs)
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            drafts[path] = path.resolve().with_name(DRAFTS.replace("*", os.urandom(8).hex()))
            _write_draft(drafts[path], content, partial(progress, path.name))
            if path.exists():
                shutil.copymode(path, drafts[path])
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
    return list(files)


def write_content(file: BinaryIO, content: Content) -> None:
    if callable(content):
        content(file)
    elif isinstance(content, str):
        file.write(content.encode(errors="surrogateescape"))
    else:
        file.write(content)


def check_destinations(
    paths: Collection[Path], *, overwrite: bool, inputs: Collection[Path | None] = ()
) -> None:
    """Refuse what `write_files` would refuse, before any long work is done for it."""
    existing = []
    for path in paths:
        try:
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
            if path.exists():
                _check_replaceable(path, inputs)
                existing.append(path)
        except OSError as error:
            raise unwritable(path, error) from error
    if existing and not overwrite:
        raise AlreadyExists(existing)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def remove_files(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}.")


def _check_replaceable(path: Path, inputs: Collection[Path | None]) -> None:
    if any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, which is never replaced. Choose another name.")
    if not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def _write_draft(draft: Path, content: Content, tick: Callable[[], None]) -> None:
    class Stoppable(io.BufferedWriter):
        def write(self, data: Any) -> int:
            tick()  # a large image is compressed as it is written, which takes seconds
            return super().write(data)

    with Stoppable(io.FileIO(os.fspath(draft), "wb")) as file:
        write_content(file, content)
        file.flush()
        os.fsync(file.fileno())
    tick()
