"""Results out of Python: to a file, or as a warped array."""

from dataclasses import replace
from pathlib import Path

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.result import Result
from tiepoint.arguments import Given, as_source, in_same_units, plane_of
from tiepoint.formats import exports
from tiepoint.formats.framing import Framing
from tiepoint.formats.images.on_demand import in_memory
from tiepoint.formats.raster import Raster
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.sources import PathLike


def export(
    result: Result,
    a: Given,
    b: Given,
    path: PathLike,
    format: str | None = None,
    *,
    page_a: int = 0,
    page_b: int = 0,
    channel_a: int | None = None,
    channel_b: int | None = None,
    extent: str = "reference",
    resolution: str = "reference",
    overwrite: bool = False,
    doubtful: bool = False,
) -> list[Path]:
    """Write a result, and return the paths written: some formats take several files.

    Args:
        a, b: What was matched. Formats draw on their pixel size, map coordinates and names.
        format: A name from `tiepoint.formats.exports.FORMATS`; by default the suffix tells.
        page_a, page_b, channel_a, channel_b: As given to `match`. The HTML report shows them.
        extent, resolution: For the warped image, as in `warp`.
        overwrite: Replace existing files, though never an input.
        doubtful: Write a result that is not reliable even where the format cannot show that.
    """
    match = replace(
        _match(result, a, b),
        planes=((page_a, channel_a), (page_b, channel_b)),
        framing=Framing(extent, resolution),
    )
    for source, plane in zip((match.a, match.b), match.planes, strict=True):
        plane_of(source, *plane)  # refuses one that the image lacks
    return exports.export(match, Path(path), format, overwrite=overwrite, doubtful=doubtful)


def warp(
    result: Result,
    a: Given,
    b: Given,
    *,
    nearest: bool = False,
    extent: str = "reference",
    resolution: str = "reference",
) -> Pixels:
    """A, or another image of its frame, resampled into B's frame with its own type.

    The array is H×W, with channels last and pages first if there are several.

    Args:
        nearest: Copy pixel values instead of interpolating them, as is done for labels anyway.
        extent: Cover the "reference", the "moving" image, or their "union".
        resolution: Have the pixel size of the "reference" or of the "moving" image.
    """
    from tiepoint.formats.matchfiles.warped import warped

    match = _match(result, a, b)
    if not isinstance(match.a, Raster):
        raise InputError("A is a table of points, not an image to warp.")
    saved = SavedMap.of(match)
    image = warped(match.a, saved.transform, saved.b, Framing(extent, resolution), nearest)
    pixels = in_memory(image, "The warped image").pixels
    return pixels.squeeze(tuple(axis for axis in (0, 3) if pixels.shape[axis] == 1))


def _match(result: Result, a: Given, b: Given) -> Match:
    return Match(result, *in_same_units(as_source(a, "A"), as_source(b, "B")))
