"""What the readers of instruments' formats share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.on_demand import StoredLevel
from tiepoint.formats.rasters.raster import Axis, Raster

SceneAndNames = tuple[Raster, Sequence[str]]
Step = tuple[float | None, str]


def ordered_axes(lengths: Mapping[str, int], steps: Mapping[str, Step]) -> list[Axis]:
    """Those that count anything, in the order in which OME-TIFF holds them."""
    axes = []
    for name in sorted(lengths, key=lambda name: {"P": 0, "T": 1, "Z": 3}.get(name, 2)):
        step, unit = steps.get(name, (None, ""))
        if lengths[name] != 1:
            axes.append(Axis(name, lengths[name], *((step, unit) if _is_length(step) else ())))
    return axes


def whole_frames(size: tuple[int, int], read: Callable[[dict[str, int]], Pixels]) -> StoredLevel:
    return StoredLevel(size, size, lambda at, _: read(at))


def labelled(
    image: Raster,
    pixel: tuple[float | None, float | None],
    unit: str,
    *,
    names: Iterable[str] = (),
    notes: str = "",
    is_rgb: bool = False,
) -> Raster:
    """With its pixel size and its channels' names, as far as the file knows them."""
    across, down = pixel
    if across and down and unit and _is_length(across) and _is_length(down):
        image = image.placed(pixel_size=(float(across), float(down)), unit=unit)
    names, is_rgb = tuple(names), is_rgb and image.channels == 3
    names = names if any(names) and len(names) == image.channels else ()
    return described(replace(image, is_rgb=is_rgb), channel_names=names, notes=notes)


def as_layer(masks: Pixels, image: Raster, name: str) -> Raster:
    """Labels on the image's grid: one H×W for each of its pages, or one for all."""
    axes = image.page_axes if len(masks) > 1 else ()
    layer = Raster(masks[..., None], image.grid, page_axes=axes, path=image.path)
    return described(layer, name=name, labels=(0,))


def _is_length(step: float | None) -> bool:
    return step is not None and 0 < step < math.inf
