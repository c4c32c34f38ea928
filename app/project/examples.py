"""Examples as projects. Their images are real files, so they save and export like any others."""

from dataclasses import replace
from pathlib import Path

import cv2

from tiepoint.algorithms.options import Settings
from tiepoint.formats.atomic import make_folder, write_file
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.resources.examples import Example


def open_example(example: Example, folder: Path) -> Project:
    """Draw the example into a folder that lasts, and open it. Call it off the interface thread."""
    scene, inputs = example.draw(), []
    make_folder(folder)
    for side, pixels, keypoints in zip(
        "ab", (scene.a, scene.b), scene.keypoints or (None, None), strict=True
    ):
        path = folder / f"{example.name}-{side}.png"
        stored = pixels[..., ::-1] if pixels.ndim == 3 else pixels  # OpenCV writes BGR
        write_file(path, cv2.imencode(".png", stored)[1].tobytes(), overwrite=True)
        inputs.append(replace(open_input(path), keypoints=keypoints))
    return Project(inputs[0], inputs[1], Settings(method=example.method))
