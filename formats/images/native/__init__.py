"""The formats of microscopes and scanners. Each has a module here, and an optional library."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import zarr_folder
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.on_demand import OpenImage
from tiepoint.formats.rasters.raster import Raster, Scenes

LIBRARIES = {
    "ND2": "nd2",
    "CZI": "pylibCZIrw",
    "LIF": "liffile",
    "DICOM": "pydicom",
    "MRC": "mrcfile",
    "OME-Zarr": "zarr",
}


def read_native(path: Path, kind: str, scene: int = 0) -> Raster:
    """Each module's `read` gives that scene, and the names of all if there can be several."""
    if not find_spec(library := LIBRARIES[kind]):
        raise InputError(
            f"{path} is in the {kind} format, which needs one more library. Install it where "
            f"Tiepoint is installed: python -m pip install {library}"
        )
    module = import_module(f"{__name__}.{kind.lower().replace('-', '_')}")
    with reading(path := zarr_folder(path) or path, kind):
        image, names = module.read(OpenImage(path, kind), scene)
    scenes = Scenes(tuple(names), scene, partial(read_native, path.absolute(), kind))
    return described(replace(image, scenes=scenes if len(names) > 1 else None), is_native=True)
