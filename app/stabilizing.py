"""Aligning the time points or slices of one file."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from numbers import Integral
from pathlib import Path

import numpy as np

from tiepoint.algorithms.choices import DRIFT_MODELS, Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.reading import read_linear
from tiepoint.algorithms.transform import IDENTITY, Transform
from tiepoint.formats.atomic import check_destinations, write_files
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.selection import Selection, one_scene, select
from tiepoint.formats.sources import PathLike, load
from tiepoint.formats.tables.cells import as_text, csv_text
from tiepoint.formats.warping.frames import Frames
from tiepoint.vision.drift import follow_drift


@dataclass(frozen=True, eq=False)
class Drift:
    """Where one frame lay. Scenes and frames count from 0."""

    scene: int
    frame: int
    verdict: Verdict
    transform: Transform | None
    """From this frame to the reference; None if it could not be placed."""
    shift: tuple[float, float] | None
    """How far the reference's centre had moved, in pixels."""
    turn: float | None
    """How far the scene had turned there, in degrees clockwise."""
    matched_to: int | None
    """The frame against which it was verified."""
    reason: str
    """Why it could not be placed."""


@dataclass(frozen=True, eq=False)
class Stabilized:
    drift: list[Drift]
    path: Path
    table: Path

    @property
    def unplaced(self) -> list[Drift]:
        """The frames that are written as they were."""
        return [each for each in self.drift if each.transform is None]

    def name_of(self, drift: Drift) -> str:
        """As people count: from 1."""
        scene = f" of scene {drift.scene + 1}" if self.drift[-1].scene else ""
        return f"Frame {drift.frame + 1}{scene}"

    def __str__(self) -> str:
        most = max(np.hypot(*each.shift) for each in self.drift if each.shift)
        placed = len(self.drift) - len(self.unplaced)
        lines = [
            f"Placed {placed} of {len(self.drift)} frames, which drifted by up to {most:.1f} px."
        ]
        lines += [f"{self.name_of(each)} is left unmoved. {each.reason}" for each in self.unplaced]
        return "\n".join([*lines, f"Wrote {self.path} and {self.table}."])


def stabilize(
    stack: PathLike,
    output: PathLike,
    *,
    reference: str | int = "first",
    model: str = "rigid",
    channel: int | str | None = None,
    scene: int | str | None = None,
    table: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Stabilized:
    """Align the time points of one file, or its slices if it has none, and tabulate the drift.

    Args:
        reference: "first", "previous", or a frame's number, counting from 0.
        model: "translation", "rigid", "similarity", "affine", "homography" or "elastic".
        channel: The one to match on, by name or counting from 0. All channels and slices follow.
        scene: Which image of a file that holds several, by name or counting from 0.
        table: Where the drift goes; by default NAME-drift.csv beside the output.
        overwrite: Replace existing files, though never the input.
        progress: Called often with the name of the stage. Raise from it to stop.
    """
    path, target = Path(stack), Path(output)
    table = Path(table or target.parent / f"{target.stem.removesuffix('.ome')}-drift.csv")
    if model not in DRIFT_MODELS:
        raise InputError(f"Cannot stabilize by {model!r}. Choose from {', '.join(DRIFT_MODELS)}.")
    if table.resolve() == target.resolve():
        raise InputError(f"The stack and the table of its drift cannot both go to {target}.")
    check_destinations([target, table], overwrite=overwrite, inputs=[path])
    if not isinstance(image := load(path), Raster):
        raise InputError(f"{path} is a table, but only a stack of images can be stabilized.")
    image = one_scene(image, scene)
    channel = select(image, Selection(channel=channel))[1].channel
    frames = Frames.of(image)
    image_content(image, target)  # refuses a format that would lose something, before the work
    drift = _measured(frames, _start(reference, frames), Model(model), channel, progress)
    steady = frames.moved([each.transform or IDENTITY for each in drift], progress)
    files = {target: image_content(steady, target, progress), table: _drift_table(drift, frames)}
    write_files(files, overwrite=overwrite, inputs=[path], progress=progress)
    return Stabilized(drift, target, table)


def _start(reference: str | int, frames: Frames) -> int | None:
    if reference in ("first", "previous"):
        return 0 if reference == "first" else None
    if not isinstance(reference, Integral):
        raise InputError(
            f"The reference is first, previous or a frame's number, not {reference!r}."
        )
    if not 0 <= int(reference) < (count := frames.axis.length):
        raise InputError(f"{frames.image.path} has no such frame: it has {count} in all.")
    return int(reference)


def _measured(
    frames: Frames, start: int | None, model: Model, channel: int | None, progress: Progress
) -> list[Drift]:
    centre, drift = (np.array(frames.image.size) - 1) / 2, []
    for scene in range(len(frames.pages)):
        planes = partial(frames.plane, scene, channel)
        for frame, found in enumerate(
            follow_drift(planes, frames.axis.length, start, model, progress)
        ):
            back, shift, turn = None, None, None
            if found.transform:
                x, y = (found.transform(centre) - centre).tolist()
                back, shift = found.transform.inverse, (x, y)
                turn = read_linear(found.transform.flat.jacobian(centre)).turn
            drift.append(
                Drift(
                    scene, frame, found.verdict, back, shift, turn, found.matched_to, found.reason
                )
            )
    return drift


def _drift_table(drift: list[Drift], frames: Frames) -> str:
    image, axis = frames.image, frames.axis
    pixel = image.pixel_size if image.unit else None

    def cells(each: Drift) -> dict[str, object]:
        row: dict[str, object] = {"scene": each.scene + 1} if len(frames.pages) > 1 else {}
        row["frame"] = each.frame + 1
        if axis.step and axis.unit:
            row[as_text(f"{axis.name.lower()} [{axis.unit}]")] = each.frame * axis.step
        row["verdict"] = each.verdict
        for unit, size in {"px": (1.0, 1.0), **({image.unit: pixel} if pixel else {})}.items():
            for i, name in enumerate(("dx", "dy")):
                row[f"{name} [{unit}]"] = each.shift and each.shift[i] * size[i]
        row["turn"] = each.turn
        row["matched_to"] = None if each.matched_to is None else each.matched_to + 1
        for i, j in np.ndindex(3, 3):
            row[f"m{i}{j}"] = each.transform and float(each.transform.flat.matrix[i, j])
        return row | {"reason": as_text(each.reason)}

    return csv_text(chain([list(cells(drift[0]))], (list(cells(each).values()) for each in drift)))
