"""Recognising an input by its contents, without reading all of a slide."""

import hashlib
from pathlib import Path

_SAMPLED = "sampled:"
_BLOCKS, _BLOCK = 256, 2**16


def digest_of(path: Path, sampled: bool = False) -> str:
    """SHA-256 of the file or, if `sampled`, of its length and of blocks spread all over it.

    A folder's has every file's name and length, and blocks of files spread all over it.
    """
    if not sampled and not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    sizes = [(each.relative_to(path).as_posix(), each.stat().st_size) for each in files]
    digest = hashlib.sha256(ascii(sizes).encode())
    chosen = files[:: 1 + len(files) // _BLOCKS]
    for each in chosen:
        last, blocks = max(0, each.stat().st_size - _BLOCK), _BLOCKS // len(chosen)
        with each.open("rb") as file:
            for start in sorted({last * block // blocks for block in range(blocks + 1)}):
                file.seek(start)
                digest.update(file.read(_BLOCK))
    return _SAMPLED + digest.hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    return digest_of(path, digest.startswith(_SAMPLED)) == digest
