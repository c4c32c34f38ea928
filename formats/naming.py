"""Names for the files that are made from inputs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from tiepoint.formats.exports import FORMATS
from tiepoint.formats.images.kinds import lossless_suffix
from tiepoint.formats.images.sidecars import world_suffix


def usual_suffix(format: str, a: Path, is_on_sky: bool = False) -> str:
    """For an export of a match whose A is that file."""
    if format == "placed":
        return ".fits" if is_on_sky else ".tif"
    special = {"world": world_suffix, "warped": lossless_suffix}.get(format)
    return special(a) if special else FORMATS[format].suffixes[0]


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
