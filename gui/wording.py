"""Inputs and results in a few words."""

import math
from enum import StrEnum

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Projective
from tiepoint.display.lengths import scale_of, scale_of_errors
from tiepoint.display.measures import Kind
from tiepoint.formats.places.location import system_of, upright_reading
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.selection import AXIS_WORDS, channel_names
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import Ground, PointTable, grid_of
from tiepoint.project.inputs import Input, decimals_for
from tiepoint.project.sides import SIDES
from tiepoint.project.state import Project

VERDICTS = {
    Verdict.RELIABLE: "Reliable",
    Verdict.AMBIGUOUS: "Ambiguous",
    Verdict.UNVERIFIED: "Unverified",
    Verdict.NO_MATCH: "No match",
}
KINDS: dict[int, str] = {
    Kind.AUTOMATIC: "automatic",
    Kind.BY_HAND: "by hand",
    Kind.IMPORTED: "imported",
    Kind.OUTLIER: "outlier",
    Kind.SUSPECT: "suspect",
    Kind.DISABLED: "disabled",
}
_LEAST_SHARE = 0.01  # of a pixel: a smaller error would read as none at all
_SPELLINGS = {"levsort": "LevSort", "sift": "SIFT"}
_ROUTES = {
    "positions": "matched from positions alone",
    "levsort": "matched by plain LevSort",
    "spots": "matched from spot positions",
    "features": "matched from image features",
    "structure": "matched from image structure",
    "hand": "placed by hand",
}


def spelt(choice: StrEnum) -> str:
    return _SPELLINGS.get(choice, choice.title())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(length: float, unit: str) -> str:
    """Two decimals, or two digits of something smaller; a dash for nothing."""
    if not math.isfinite(length):
        return "–"
    return f"{length:.2f}" if length >= 0.095 or unit == "px" else f"{length:.2g}"


def length(value: float, unit: str = "") -> str:
    after = f" {unit}".rstrip().replace(" ″", "″")
    return figure(value, unit) + after * math.isfinite(value)


def expected_error(project: Project, unit: str) -> tuple[str, str] | None:
    """The figure, in physical units where they are known, and a caption for it."""
    if not math.isfinite(error := project.expected_error):
        return None
    least = _LEAST_SHARE * project.opened("b").resolution
    sign, error = ("±", error) if error >= least else ("<", least)
    is_proven = project.result is not None and project.result.verdict == Verdict.RELIABLE
    caption = "expected error" if is_proven else "if the map is right"
    own, scale = length(error, unit), scale_of_errors(project)
    if scale is None:
        return f"{sign} {own}", caption if unit else f"{caption}, in B's units"
    return f"{sign} {scale.in_words(error)}", caption + f", {own}" * (unit == "px")


def summary(project: Project, unit: str) -> str:
    """The result in figures or, after a failure, what is left to try."""
    if (result := project.result) is None or result.reading is None:
        return _untried_planes(project) if result and result.verdict == Verdict.NO_MATCH else ""
    reading = upright_reading(result, *(opened.source for opened in project.both()))
    is_mirrored = reading and reading.mirrored and not result.epipolar
    model = f"{result.model}, mirrored" if is_mirrored else str(result.model)
    model += " on top of the coordinates" * bool(result.prior)
    rms = f"{length(result.rms, unit)} RMS{' from the lines' if result.epipolar else ''}"
    parts = [counted(int(result.inliers.sum()), "pair"), rms, model]
    if len(result.outliers):
        parts.insert(1, counted(len(result.outliers), "outlier"))
    if result.rivals:
        parts.insert(0, f"Map {project.rival + 1} of {len(result.rivals) + 1}")
    return "  ·  ".join((*parts, _ROUTES.get(result.route, result.route))) + _found_besides(project)


def _found_besides(project: Project) -> str:
    """To follow the summary of a list that is only partly imported."""
    found = int((~project.pairs.given).sum())
    return f", with {found:,} found here" if found and project.pairs.imported.any() else ""


def _untried_planes(project: Project) -> str:
    untried = {side.upper(): _choices(project.opened(side)) for side in SIDES}
    sides = " or ".join(side for side, choices in untried.items() if choices)
    kinds = " or ".join(sorted(set().union(*untried.values())))
    deeper = "3-D, or " * (project.offers_3d and project.dimensions == 2)
    return (
        f"Try {deeper}another {kinds} of {sides}: only the chosen one was matched." if sides else ""
    )


def _choices(opened: Input) -> set[str]:
    if (image := opened.image) is None:
        return set()
    in_colour = image.is_rgb and opened.choice.channel is None
    counts = {"channel": 1 if in_colour else image.channels}
    counts["scene"] = len(image.scenes.names) if image.scenes else 1
    counts |= {AXIS_WORDS.get(axis.name, "page"): axis.length for axis in image.page_axes}
    counts["z"] = 1 if opened.volume else counts.get("z", 1)
    return {kind for kind, count in counts.items() if count > 1}


def channel_labels(image: Raster) -> list[str]:
    return [name or f"Channel {n + 1}" for n, name in enumerate(channel_names(image))]


def contents(opened: Input) -> str:
    source = opened.source
    system, grid = system_of(source), grid_of(source)
    where = f", {system.name}, {system.unit}" if system else ""
    if not system and grid and grid.is_placed and not grid.wcs:
        where = ", map coordinates in no known system"
    if isinstance(source, Ground):
        return where.removeprefix(", ")
    if isinstance(source, PointTable):
        return counted(len(source.points), "point") + where
    (width, height), depth = source.size, source.pixels.dtype
    values = "floating point" if depth.kind == "f" else f"{8 * depth.itemsize}-bit"
    if not where and (scale := scale_of(opened)):
        values = f"{scale.in_words(1)} pixels, {values}"
    slices = f" × {source.depth.length}" if isinstance(source, Volume) else ""
    return f"{width} × {height}{slices}, {values}{where}"


def place(opened: Input, at: Floats) -> str:
    """A position, with its map coordinates and the pixel's value if it has them."""
    known = [(axis, value) for axis, value in zip("xyz", at, strict=False) if math.isfinite(value)]
    parts = [f"{axis} {value:z.{opened.decimals}f}" for axis, value in known]
    if len(at) == 3:
        return "   ".join(parts)
    x, y = at
    if opened.place and (system := opened.system):
        spelled = system.spelled(opened.place.coordinates(at, system))
        parts = parts * bool(opened.image) + list(
            map(" ".join, zip(system.axes, spelled, strict=True))
        )
    elif opened.world is not None:
        decimals = decimals_for(Projective(opened.world).scale_at(at) or 1)
        parts.append("map " + ", ".join(f"{n:z.{decimals}f}" for n in apply(opened.world, at)))
    if opened.plane and opened.holds(at):
        box = round(x), round(y), round(x) + 1, round(y) + 1
        values = opened.plane.read(0, box)[0].ravel().tolist()
        parts.append("value " + ", ".join(f"{value:.6g}" for value in values))
    return "   ".join(parts)
