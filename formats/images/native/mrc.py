"""MRC and CCP4 maps, as they are stored: row 0 is the file's first."""

import warnings

import mrcfile
import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.native.common import (
    SceneAndNames,
    labelled,
    ordered_axes,
    whole_frames,
)
from tiepoint.formats.rasters.on_demand import OpenImage


def read(opened: OpenImage, scene: int) -> SceneAndNames:
    with warnings.catch_warnings(action="ignore"):  # many instruments bend the standard
        file = opened.files.enter_context(mrcfile.mmap(opened.path, permissive=True))
    if (data := file.data) is None:
        raise InputError(f"{opened.path} is a damaged or incomplete MRC file.")
    header = file.header
    with np.errstate(all="ignore"):
        voxel = dict(enumerate(file.voxel_size.item(), 1))
    # Columns, rows and sections may each run along any axis of the cell.
    across, down, deep = (voxel.get(int(header[key])) for key in ("mapc", "mapr", "maps"))
    letters = "I" if file.is_image_stack() else "IZ"[4 - data.ndim :]
    image = opened.raster(
        ordered_axes(dict(zip(letters, data.shape, strict=False)), {"Z": (deep, "Å")}),
        np.dtype(np.float32) if data.dtype.name == "float16" else data.dtype,
        [
            whole_frames(
                data.shape[:-3:-1],
                lambda at: np.array(data[tuple(at.get(name, 0) for name in letters)]),
            )
        ],
    )
    notes = b"\n".join(map(bytes.strip, header.label[: int(header.nlabl)])).decode("latin-1")
    return labelled(image, (across, down), "Å", notes=notes), ()
