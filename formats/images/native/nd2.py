"""Nikon's ND2. Stage positions are alike in size, and so are an axis of pages."""

from typing import Any

import nd2
import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.formats.images.native.common import (
    SceneAndNames,
    Step,
    labelled,
    ordered_axes,
    whole_frames,
)
from tiepoint.formats.images.native.nd2_marks import with_marks
from tiepoint.formats.rasters.metadata import described, with_unread
from tiepoint.formats.rasters.on_demand import OpenImage
from tiepoint.formats.rasters.raster import Raster


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    file: Any = opened.files.enter_context(nd2.ND2File(opened.path))
    sizes, voxel, lock = dict(file.sizes), file.voxel_size(), opened.lock
    loops = {name.replace("U", "Q"): n for name, n in sizes.items() if name not in "CYXS"}
    height, width, channels, samples = (sizes.get(name, 1) for name in "YXCS")

    def number(at: dict[str, int]) -> int:
        place = [0, *(at.get(name, 0) for name in loops)]
        return int(np.ravel_multi_index(place, [1, *loops.values()]))

    def frame(at: dict[str, int]) -> Pixels:
        with lock:
            pixels = np.array(file.read_frame(number(at))).reshape(channels, height, width, samples)
        return np.moveaxis(pixels[..., ::-1], 0, 2)  # colour is stored as BGR

    steps: dict[str, Step] = {}
    for loop in file.experiment:
        if loop.type == "ZStackLoop" and loop.parameters.stepUm:  # or the library would say 1
            steps["Z"] = voxel.z, "µm"
        elif loop.type == "TimeLoop":
            steps["T"] = (loop.parameters.periodMs or loop.parameters.periodDiff.avg) / 1000, "s"
    level = whole_frames((width, height), frame)
    image = opened.raster(ordered_axes(loops, steps), file.dtype, [level], channels * samples)
    listed = getattr(file.metadata, "channels", None) or ()
    is_calibrated = all(each.volume.axesCalibrated[0] for each in listed)
    image = labelled(
        image,
        (voxel.x, voxel.y),
        "µm" if is_calibrated else "",
        names=(each.channel.name for each in listed),
        is_rgb=samples == 3,
    )
    places = (zip(image.axes, image.position(page), strict=False) for page in range(image.pages))
    return with_marks(_with_notes(image, file), file, [number(dict(each)) for each in places]), ()


def _with_notes(image: Raster, file: Any) -> Raster:
    """Its description, and each frame's time, stage position and other recorded values."""
    fields = dict(file.text_info)
    try:
        logged = {} if file.is_legacy else file.events(orient="list")
    except Exception:  # the library's own limit, which is no reason not to match the image
        logged, image = {}, with_unread(image, "frame log, which could not be read")
    fields |= {name: ", ".join(map(str, values)) for name, values in logged.items()}
    return described(image, notes="\n".join(f"{key}: {text}" for key, text in fields.items()))
