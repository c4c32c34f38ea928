"""Names for the files made from many inputs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path


def unique_stems(paths: Sequence[Path], taken: Iterable[str] = ()) -> list[str]:
    """Each path's stem, with its folder's name or a number where that is needed to tell them apart.

    Letter case tells nothing apart, as on Windows and macOS.
    """
    uses = Counter(path.stem.casefold() for path in paths)
    used, stems = {stem.casefold() for stem in taken}, []
    for path in paths:
        stem = path.stem if uses[path.stem.casefold()] == 1 else f"{path.parent.name}-{path.stem}"
        candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
        stems.append(next(each for each in candidates if each.casefold() not in used))
        used.add(stems[-1].casefold())
    return stems
