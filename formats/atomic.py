"""The one way in which files are written: whole, or not at all."""

import io
import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent

Content = str | bytes | Callable[[BinaryIO], object]
"""Text (written as UTF-8), bytes, or a function that writes to an open file."""
Files = dict[Path, Content]
_DRAFTS = ".tiepoint-*.part"
_HOST = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT_NAME = re.compile(r"\.tiepoint-(\w+)-(\d{1,9})-\w+\.part")  # host, process and chance
_ABANDONED_SECONDS = 24 * 3600
_OF_GDAL = (".aux.xml", ".ovr", ".msk")
"""A replaced image's place, overviews and mask, which GIS programs would prefer to the new ones."""


class Extended(str):
    """Text that only adds to the file at its path, and so overwrites nothing."""


class Unwritable(InputError):
    """The system, or another file, keeps one from being written."""


class AlreadyExists(Unwritable):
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
    new = [path for path in files if not overwrite and not isinstance(files[path], Extended)]
    check_destinations(files, overwrite=True, inputs=inputs)
    check_destinations(new, overwrite=False)
    stale = {path: [Path(f"{path}{end}") for end in _OF_GDAL if path.exists()] for path in files}
    drafts: dict[Path, Path] = {}
    reserved: list[Path] = []
    try:
        for path, content in files.items():
            name = _DRAFTS.replace("*", f"{_HOST}-{os.getpid()}-{os.urandom(8).hex()}")
            drafts[path] = path.resolve().with_name(name)
            _remove_abandoned_drafts(drafts[path].parent)
            _write_draft(drafts[path], content, partial(progress, path.name))
            if path.exists():
                shutil.copymode(path, drafts[path])
        for path in new:
            _reserve(path.resolve(), drafts[path])  # another writer may have come first meanwhile
            reserved.append(path.resolve())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
            for outdated in {*stale[path]} - {*files, *inputs}:
                outdated.unlink(missing_ok=True)
        reserved.clear()
    except FileExistsError as error:
        raise AlreadyExists([path]) from error
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        for draft in filter(os.path.exists, [*drafts.values(), *reserved]):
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


def check_room(file: BinaryIO) -> None:
    """Raises the system's own error if the file cannot grow."""
    end = os.lseek(file.fileno(), 0, os.SEEK_END)
    for _ in range(2):  # the first may fill what room is left
        os.write(file.fileno(), bytes(1 << 16))
    os.ftruncate(file.fileno(), end)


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


def unwritable(path: Path, error: OSError) -> Unwritable:
    return Unwritable(f"Cannot write {path}: {error.strerror or error}.")


def _check_replaceable(path: Path, inputs: Collection[Path | None]) -> None:
    if any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, which is never replaced. Choose another name.")
    if not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def _reserve(path: Path, draft: Path) -> None:
    """By a link where the disk has those, so that a kill leaves no empty file under the name."""
    try:
        path.hardlink_to(draft)
    except OSError:
        path.touch(exist_ok=False)


def _write_draft(draft: Path, content: Content, tick: Callable[[], None]) -> None:
    class Stoppable(io.BufferedWriter):
        def write(self, data: Any) -> int:
            tick()  # a large image is compressed as it is written, which takes seconds
            return super().write(data)

    with Stoppable(io.FileIO(os.fspath(draft), "wb")) as file:
        try:
            write_content(file, content)
        except OSError as error:
            if error.errno is None:  # NumPy tells how much it wrote, but not why
                check_room(file)
            raise
        file.flush()
        os.fsync(file.fileno())
    tick()


@cache  # once for each folder, which may come to hold any number of files
def _remove_abandoned_drafts(folder: Path) -> None:
    """Those that a killed process left behind."""
    for draft in folder.glob(_DRAFTS):
        import psutil

        with suppress(OSError):
            if not (writer := _DRAFT_NAME.fullmatch(draft.name)):
                is_abandoned = True  # by version 0.1
            elif writer[1] == _HOST:
                is_abandoned = not psutil.pid_exists(int(writer[2]))
            else:
                is_abandoned = time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS
            if is_abandoned:
                draft.unlink()
