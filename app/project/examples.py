"""Examples as projects. Their images are real files, so they save and export like any others."""

from dataclasses import replace
from pathlib import Path

import cv2

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.options import Settings
from tiepoint.formats.atomic import make_folder, write_file
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.state import Project
from tiepoint.resources.examples import Example
from tiepoint.resources.examples.stacks import VOXEL


def open_example(example: Example, folder: Path) -> Project:
    """Draw the example into a folder that lasts, and open it. Call it off the interface thread."""
    scene, inputs = example.draw(), []
    make_folder(folder)
    if example.is_3d:
        a, b = (
            _stack(folder / f"{example.name}-{side}.tif", getattr(scene, side)) for side in "ab"
        )
        return Project.of(a, b, Settings()).in_3d(True)
    for side, pixels, keypoints in zip(
        "ab", (scene.a, scene.b), scene.keypoints or (None, None), strict=True
    ):
        path = folder / f"{example.name}-{side}.png"
        stored = pixels[..., ::-1] if pixels.ndim == 3 else pixels  # OpenCV writes BGR
        write_file(path, cv2.imencode(".png", stored)[1].tobytes(), overwrite=True)
        inputs.append(replace(open_input(path), keypoints=keypoints))
    return Project(inputs[0], inputs[1], Settings(method=example.method))


def _stack(path: Path, pixels: Pixels) -> Input:
    stack = Raster.of(pixels[..., None], page_axes=(Axis("Z", len(pixels), VOXEL[2], "µm"),))
    content = image_content(stack.placed(pixel_size=VOXEL[:2], unit="µm"), path)
    write_file(path, content, overwrite=True)
    return open_input(path)
