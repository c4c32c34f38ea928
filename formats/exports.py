"""The one table of export formats. Free of NumPy until something is written."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files, write_files
from tiepoint.formats.suffixes import FITS_SUFFIXES, TIFF_SUFFIXES

if TYPE_CHECKING:
    from tiepoint.algorithms.result import Result
    from tiepoint.formats.records import Match


class Purpose(StrEnum):
    """What a person exports for, in the order in which the window lists them."""

    IMAGE = "The aligned image"
    RECORD = "The result, to read, share or apply again"
    MAP = "For GIS and sky software"
    MICROSCOPY = "For microscopy and medical software"
    VISION = "For code, panoramas and 3-D reconstruction"


@dataclass(frozen=True)
class Format:
    name: str
    """Also the module in `matchfiles` whose `files(match, path)` gives the content."""
    title: str
    description: str
    suffixes: tuple[str, ...]
    """The first is the usual one. Where formats share a suffix, it means the first of them."""
    states_verdict: bool = False
    several_files: bool = False
    adds_to_files: bool = False
    """Whether a file that is there already may be no obstacle."""
    is_slow: bool = False
    """Then `files` also takes a progress function."""
    if_elastic: str = ""
    """What a person should know before an elastic map goes into it."""
    needs_map: bool = False
    needs_place: bool = False
    """Whether B must have map or sky coordinates."""
    purpose: Purpose = Purpose.RECORD
    needs_images: str = ""
    """The sides, of "a" and "b", for which a table will not do."""

    def suits(self, result: "Result") -> bool:
        is_too_flat = result.dimensions == 3 and self.name not in _WITH_Z
        return not (is_too_flat or (self.needs_map and result.epipolar))

    def note_for(self, result: "Result") -> str:
        """What a person should know before this result goes into it."""
        if not self.suits(result):
            return result.why_no_map if result.epipolar else _NO_Z.format(self.title)
        notes = [self.if_elastic] if result.model == Model.ELASTIC else []
        if result.is_reprojected and self.if_elastic == _FLAT_PART:
            notes = ["The matrix in this format leaves out the curve between the two projections."]
        if len(result.outliers) and not (self.states_verdict or self.needs_map):
            count = f"{len(result.outliers)} of the {len(result.pairs)} pairs are outliers"
            notes.append(f"{count}: this format has them switched off, or leaves them out.")
        return " ".join(notes).strip()


_WORLD = (".wld", ".tfw", ".jgw", ".pgw", ".bpw", ".tifw", ".jpgw", ".pngw")
_IMAGE = (*TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".webp", ".bmp", *FITS_SUFFIXES)
_WITH_Z = ("csv", "json", "allrows", "warped", "html", "npz", "opencv", "bigwarp", "itk", "napari")
_NO_Z = "{} has no place for z. Export CSV, JSON, BigWarp, napari or ITK instead."
_FLAT_PART = "The matrix in this format is only the flat part of the elastic map."
_ON_THE_MAP = (
    "The landmarks are points on the elastic map, for a thin-plate spline to pass through. "
    "If you edited or imported pairs, the list follows them, switched off."
)
_AS_POINTS = (
    "A GeoTIFF holds a bent map as control points, for a thin-plate spline (gdalwarp -tps)."
)
# fmt: off
_TABLE = (
    Format("csv", "CSV table", "the pairs and their residuals, below the map",
           (".csv",), states_verdict=True, if_elastic=_FLAT_PART),
    Format("json", "JSON", "the whole result, whose map can be applied to other files",
           (".json",), states_verdict=True),
    Format("allrows", "CSV with unmatched rows", "the pairs, and each row or label that is in none",
           (".csv",), states_verdict=True, if_elastic=_FLAT_PART),
    Format("warped", "Warped image", "A in B's frame, as TIFF, GeoTIFF, OME, FITS or PNG",
           _IMAGE, is_slow=True, needs_map=True, purpose=Purpose.IMAGE, needs_images="a"),
    Format("displacement", "Displacement field", "for each pixel of B, the step to its place in A",
           TIFF_SUFFIXES, is_slow=True, needs_map=True, purpose=Purpose.IMAGE, needs_images="a"),
    Format("html", "HTML report", "one page with the images, the map and the residuals",
           (".html", ".htm"), states_verdict=True),
    Format("npz", "NumPy", "keypoints and matches as SuperGlue saves them, and the map",
           (".npz",), states_verdict=True, if_elastic=_FLAT_PART, purpose=Purpose.VISION),
    Format("opencv", "OpenCV YAML", "the map both ways or the fundamental matrix, and the pairs",
           (".yml", ".yaml"), states_verdict=True, if_elastic=_FLAT_PART, purpose=Purpose.VISION),
    Format("bigwarp", "BigWarp", "landmarks in physical units, with A as the moving image",
           (".csv",), is_slow=True, if_elastic=_ON_THE_MAP, purpose=Purpose.MICROSCOPY),
    Format("qgis", "QGIS Georeferencer", "ground control points for A",
           (".points",), is_slow=True, if_elastic=_ON_THE_MAP, purpose=Purpose.MAP),
    Format("world", "World file", "A's place on B's map (affine maps only)",
           _WORLD, needs_map=True, purpose=Purpose.MAP),
    Format("placed", "Placed copy", "A's pixels as they are, with new map coordinates or WCS",
           (*TIFF_SUFFIXES, *FITS_SUFFIXES), is_slow=True, needs_map=True, needs_place=True,
           if_elastic=_AS_POINTS, purpose=Purpose.MAP, needs_images="a"),
    Format("wcs", "WCS header", "A's place on the sky, as astrometry.net writes it",
           (".wcs",), needs_map=True, needs_place=True, purpose=Purpose.MAP),
    Format("hugin", "Hugin", "a project with both images and their control points",
           (".pto",), purpose=Purpose.VISION, needs_images="ab"),
    Format("colmap", "COLMAP", "a match list, and a feature file for each image",
           (".txt",), several_files=True, adds_to_files=True, purpose=Purpose.VISION,
           needs_images="ab"),
    Format("itk", "ITK", "the transform that resamples A onto B (not for a homography)",
           (".tfm",), needs_map=True, purpose=Purpose.MICROSCOPY),
    Format("napari", "napari", "a points layer for each image, paired by row",
           (".csv",), several_files=True, purpose=Purpose.MICROSCOPY),
    Format("imagej", "ImageJ", "a point selection for each image, paired by order",
           (".roi",), several_files=True, purpose=Purpose.MICROSCOPY),
)
# fmt: on
FORMATS = {each.name: each for each in _TABLE}
# A batch always writes JSON, and COLMAP would need one feature file for the reference in each pair.
BATCH_FORMATS = tuple(name for name in FORMATS if name not in ("json", "warped", "colmap"))


class DoubtfulResult(InputError):
    """A result that is not reliable was to go where nothing would show that."""


def format_for(path: Path, name: str | None = None, match: "Match | None" = None) -> Format:
    """The format of that name, or else the one that the path's suffix stands for."""
    suffix = path.suffix.lower()
    if match and not name and suffix in FITS_SUFFIXES and match.is_against_catalogue:
        return FORMATS["placed"]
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
    inputs: Iterable[Path | None] = (),
    progress: Progress = silent,
) -> list[Path]:
    """Write a match, and return the paths written: some formats take several files.

    A result that is not reliable goes only into formats that state the verdict, unless `doubtful`.
    """
    targets = [(Path(path), format)]
    return export_all(
        match, targets, overwrite=overwrite, doubtful=doubtful, inputs=inputs, progress=progress
    )


def export_all(
    match: "Match",
    targets: Iterable[tuple[Path, str | None]],
    *,
    overwrite: bool = False,
    doubtful: bool = False,
    inputs: Iterable[Path | None] = (),
    progress: Progress = silent,
) -> list[Path]:
    """Write several (path, format) exports, all or none. `inputs` are other files to protect."""
    from tiepoint.formats.matchfiles.parts.common import all_pairs, input_paths

    # With nothing to write, each format gives its own refusal, which no answer can override.
    has_content = match.result.transform is not None or all_pairs(match).enabled.any()
    files: Files = {}
    for path, name in targets:
        chosen = format_for(path, name, match)
        if match.result.dimensions == 3 and not chosen.suits(match.result):
            raise InputError(f"Cannot write {path}. {chosen.note_for(match.result)}")
        if has_content and not chosen.states_verdict:
            check_trust(match.result.verdict, match.result.reason, path, doubtful)
        module = importlib.import_module(f"tiepoint.formats.matchfiles.{chosen.name}")
        more = module.files(match, path, progress) if chosen.is_slow else module.files(match, path)
        if clash := files.keys() & more.keys():
            raise InputError(f"Two exports would both be written to {clash.pop()}.")
        files |= more
    protected = [*input_paths(match), *inputs]
    return write_files(files, overwrite=overwrite, inputs=protected, progress=progress)


def check_trust(verdict: Verdict, reason: str, path: Path, doubtful: bool) -> None:
    if verdict != Verdict.RELIABLE and not doubtful:
        raise DoubtfulResult(
            f"{path} was not written: the verdict is “{verdict}”, and the file could not show "
            f"that. {reason}"
        )
