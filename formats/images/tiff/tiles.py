"""A tiled TIFF's levels, read a tile at a time."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPageSeries

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.rasters.on_demand import OpenImage, StoredLevel
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.vision.image import Box


def can_stay_on_disk(series: TiffPageSeries, scenes: int) -> bool:
    """Tiled, with pixels that are shown as they are stored."""
    page, axes = series.keyframe, series.axes + "P" * (scenes > 1)
    return bool(
        page.is_tiled
        and page.imagedepth == 1
        and page.bitspersample > 1
        and page.photometric not in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)
        and page.tags.valueof("Orientation", 1) == 1
        and len(set(axes)) == len(axes)
        and axes.startswith(page.axes, len(series.axes) - len(page.axes))
        and "E" not in axes
        and not series.is_multifile
    )


def read_tiles(path: Path, scenes: Sequence[int], scene_axis: str) -> Raster:
    """`scenes` are the numbers of series that are alike."""
    opened = OpenImage(path, "TIFF")
    tiff = opened.files.enter_context(TiffFile(path))
    pyramids = [tiff.series[scene].levels for scene in scenes]
    first = pyramids[0][0]
    together = first.shape[-1] if first.axes[-1] == "S" else 1
    axes = [Axis(*each) for each in zip(first.axes.removesuffix("S"), first.shape, strict=False)]
    axes = [Axis(scene_axis, len(scenes))] * (len(scenes) > 1) + axes
    levels = [
        _level(opened, level, scene_axis if len(scenes) > 1 else "")
        for level in zip(*pyramids, strict=False)
        if level[0].axes == first.axes
    ]
    return opened.raster([a for a in axes if a.name not in "YX"], first.dtype, levels, together)


def _level(opened: OpenImage, scenes: Sequence[TiffPageSeries], scene_axis: str) -> StoredLevel:
    key: Any = scenes[0].keyframe
    width, height, paging = key.imagewidth, key.imagelength, scenes[0].axes[: -len(key.axes)]
    across, down = (key.tilewidth, key.tilelength) if key.is_tiled else (width, key.rowsperstrip)
    rows, columns = math.ceil(height / down), math.ceil(width / across)

    def tile(at: dict[str, int], box: Box) -> Pixels:
        series, number = scenes[at.get(scene_axis, 0)], 0
        for name, length in zip(paging, series.shape, strict=False):
            number = number * length + at[name]
        sample = at[key.axes[0]] if key.shaped[0] > 1 else 0
        index = (sample * rows + box[1] // down) * columns + box[0] // across
        size, data = (box[3] - box[1], box[2] - box[0]), b""
        with opened.lock:
            page: Any = series.pages[number]
            if page is not None and page.dataoffsets[index]:
                page.parent.filehandle.seek(page.dataoffsets[index])
                data = page.parent.filehandle.read(page.databytecounts[index])
        if not data:  # a sparse file leaves out empty tiles
            return np.full((*size, key.shaped[-1]), key.nodata, key.dtype)
        tables = {"jpegtables": page.jpegtables, "jpegheader": page.keyframe.jpegheader}
        return np.asarray(page.keyframe.decode(data, index, **tables)[0][0, : size[0], : size[1]])

    return StoredLevel((width, height), (across, down), tile)
