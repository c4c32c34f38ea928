"""The one table of export formats. Free of NumPy until something is written."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files, write_files

if TYPE_CHECKING:
    from tiepoint.formats.records import Match


@dataclass(frozen=True)
class Format:
    name: str
    """Also the module in `matchfiles` whose `files(match, path)` gives the content."""
    title: str
    description: str
    suffixes: tuple[str, ...]
    """The first is the usual one. Where formats share a suffix, it means the first of them."""
    states_verdict: bool = False


_WORLD_SUFFIXES = (".wld", ".tfw", ".jgw", ".pgw", ".bpw", ".tifw", ".jpgw", ".pngw")
_IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".fits", ".fit")
FORMATS = {
    each.name: each
    for each in (
        Format("csv", "CSV table", "the pairs and their residuals, below the map", (".csv",), True),
        Format(
            "json",
            "JSON",
            "the whole result, which can be applied to other files",
            (".json",),
            True,
        ),
        Format("warped", "Warped image", "A in B's frame, at full depth", _IMAGE_SUFFIXES),
        Format(
            "html",
            "HTML report",
            "one page with the images, the map and plots",
            (".html", ".htm"),
            True,
        ),
        Format(
            "npz",
            "NumPy",
            "keypoints and matches as SuperGlue saves them, and the map",
            (".npz",),
            True,
        ),
        Format("opencv", "OpenCV YAML", "the map both ways and the pairs", (".yml", ".yaml"), True),
        Format(
            "bigwarp", "BigWarp", "landmarks in physical units; A is the moving image", (".csv",)
        ),
        Format("qgis", "QGIS Georeferencer", "ground control points for A", (".points",)),
        Format("world", "World file", "places A on B's map; affine maps only", _WORLD_SUFFIXES),
        Format("hugin", "Hugin", "a project with both images and control points", (".pto",)),
        Format("colmap", "COLMAP", "a match list, and a feature file for each image", (".txt",)),
        Format("itk", "ITK", "the transform that resamples A onto B; affine maps only", (".tfm",)),
        Format("napari", "napari", "a points layer for each image, paired by row", (".csv",)),
        Format("imagej", "ImageJ", "a point selection for each image, paired by order", (".roi",)),
    )
}
# A batch always writes JSON, and COLMAP would need one feature file for the reference in each pair.
BATCH_FORMATS = tuple(name for name in FORMATS if name not in ("json", "warped", "colmap"))


class DoubtfulResult(InputError):
    """A result that is not reliable was to go where nothing would show that."""


def format_for(path: Path, name: str | None = None) -> Format:
    """The format of that name, or else the one that the path's suffix stands for."""
    suffix = path.suffix.lower()
    for each in FORMATS.values():
        if each.name == name.lower() if name else suffix in each.suffixes:
            return each
    cause = f"There is no format “{name}”" if name else f"The name {path} does not tell the format"
    raise InputError(f"{cause}. Choose one of: {', '.join(FORMATS)}.")


def export(
    match: "Match",
    path: Path | str,
    format: str | None = None,
    *,
    overwrite: bool = False,
    doubtful: bool = False,
) -> list[Path]:
    """Write a match, and return the paths written: some formats take several files.

    A result that is not reliable goes only into formats that state the verdict, unless `doubtful`.
    """
    return export_all(match, [(Path(path), format)], overwrite=overwrite, doubtful=doubtful)


def export_all(
    match: "Match",
    targets: Iterable[tuple[Path, str | None]],
    *,
    overwrite: bool = False,
    doubtful: bool = False,
    inputs: Iterable[Path | None] = (),
) -> list[Path]:
    """Write several (path, format) exports, all or none. `inputs` are other files to protect."""
    from tiepoint.formats.matchfiles.common import input_paths

    files: Files = {}
    for path, name in targets:
        chosen = format_for(path, name)
        if not chosen.states_verdict:
            check_trust(match.result.verdict, match.result.reason, path, doubtful)
        more = importlib.import_module(f"tiepoint.formats.matchfiles.{chosen.name}").files(
            match, path
        )
        if clash := files.keys() & more.keys():
            raise InputError(f"Two exports would both be written to {clash.pop()}.")
        files |= more
    return write_files(files, overwrite=overwrite, inputs=[*input_paths(match), *inputs])


def check_trust(verdict: Verdict, reason: str, path: Path, doubtful: bool) -> None:
    if verdict != Verdict.RELIABLE and not doubtful:
        raise DoubtfulResult(
            f"{path} was not written: the verdict is “{verdict}”, and the file could not show "
            f"that. {reason}"
        )
