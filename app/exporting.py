"""Results out of Python: to a file, or as a warped array."""

from dataclasses import replace
from pathlib import Path

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.result import Result
from tiepoint.arguments import Given, as_source, in_same_units
from tiepoint.formats import exports
from tiepoint.formats.rasters.on_demand import in_memory
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.rasters.selection import Selection, select
from tiepoint.formats.rasters.volume import WHOLE, Volume
from tiepoint.formats.records import Match, PointTable, Source
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.sources import PathLike
from tiepoint.formats.warping.framing import Framing


def export(
    result: Result,
    a: Given,
    b: Given,
    path: PathLike,
    format: str | None = None,
    *,
    page_a: int | None = None,
    page_b: int | None = None,
    channel_a: int | str | None = None,
    channel_b: int | str | None = None,
    time_a: int | None = None,
    time_b: int | None = None,
    z_a: int | str | None = None,
    z_b: int | str | None = None,
    scene_a: int | str | None = None,
    scene_b: int | str | None = None,
    extent: str = "reference",
    resolution: str = "reference",
    overwrite: bool = False,
    doubtful: bool = False,
) -> list[Path]:
    """Write a result, and return the paths written: some formats take several files.

    Args:
        a, b: What was matched. Formats draw on their pixel size, map coordinates and names.
        format: A name from `tiepoint.formats.exports.FORMATS`; by default the suffix tells.
        page_a, channel_a, time_a, z_a, scene_a, and their twins for B: As given to `match`.
        extent, resolution: For the warped image, as in `warp`.
        overwrite: Replace existing files, though never an input.
        doubtful: Write a result that is not reliable even where the format cannot show that.
    """
    a, plane_a = _as_matched(
        result, a, "A", Selection(page_a, channel_a, time=time_a, z=z_a, scene=scene_a)
    )
    b, plane_b = _as_matched(
        result, b, "B", Selection(page_b, channel_b, time=time_b, z=z_b, scene=scene_b)
    )
    framing = Framing(extent, resolution)
    match = Match(result, *in_same_units(a, b), planes=(plane_a, plane_b), framing=framing)
    return exports.export(match, Path(path), format, overwrite=overwrite, doubtful=doubtful)


def warp(
    result: Result,
    a: Given,
    b: Given,
    *,
    scene_a: int | str | None = None,
    scene_b: int | str | None = None,
    nearest: bool = False,
    extent: str = "reference",
    resolution: str = "reference",
) -> Pixels:
    """A, or another image of its frame, resampled into B's frame with its own type.

    The array is H×W, with channels last and pages or slices first if there are several.

    Args:
        scene_a, scene_b: As given to `match`, for a file whose scenes are separate images.
        nearest: Copy pixel values instead of interpolating them, as is done for labels anyway.
        extent: Cover the "reference", the "moving" image, or their "union".
        resolution: Have the pixel size of the "reference" or of the "moving" image.
    """
    from tiepoint.formats.warping.framed import warped

    a, b = (
        _as_matched(result, given, name, Selection(scene=scene))[0]
        for given, name, scene in ((a, "A", scene_a), (b, "B", scene_b))
    )
    match = Match(result, *in_same_units(a, b))
    if not isinstance(match.a, Raster):
        raise InputError("A is a table of points, not an image to warp.")
    saved = SavedMap.of(match)
    image = warped(match.a, saved.transform, saved.b, Framing(extent, resolution), nearest)
    pixels = in_memory(image, "The warped image").pixels
    return pixels.squeeze(tuple(axis for axis in (0, 3) if pixels.shape[axis] == 1))


def _as_matched(
    result: Result, given: Given, name: str, selection: Selection
) -> tuple[Source, PlaneChoice]:
    """The result tells whether z was in use."""
    if result.dimensions == 3:
        return select(as_source(given, name, Volume), replace(selection, z=WHOLE))
    source = as_source(given, name)
    return select(replace(source, z=None) if isinstance(source, PointTable) else source, selection)
