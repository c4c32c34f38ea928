"""Finding a saved project's inputs again, and noticing what has happened to them since."""

import os
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import zarr_folder
from tiepoint.formats.images.sidecars import find_world_file, has_own_place, projection_beside
from tiepoint.formats.places.place import PLAIN
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.selection import Selection
from tiepoint.formats.records import PointTable, Source
from tiepoint.project.digests import has_digest
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.schema import StoredCalibration, StoredInput
from tiepoint.project.sides import Side

_PLACE = {"world", "crs", "control_points"}


class Trouble(Enum):
    MISSING = auto()
    CONTENTS = auto()
    CALIBRATION = auto()
    """The pixel size or the georeference, which may be in a world file beside the image."""


class InputDiffers(InputError):
    """An input is not as it was when the project was saved. Load again, with a `Remedy`."""

    def __init__(self, side: Side, path: Path, trouble: Trouble, what: str) -> None:
        super().__init__(f"{path} ({side.upper()}) {what}")
        self.side, self.path, self.trouble = side, path, trouble


@dataclass(frozen=True)
class Remedy:
    """What a person has answered about one input so far."""

    path: Path | None = None
    any_contents: bool = False
    saved_calibration: bool | None = None
    """Whether to use the project's calibration or the file's; None until they are asked."""


def input_fields(opened: Input, folder: Path) -> dict[str, Any]:
    """Those of `StoredInput`, for a project in this folder."""
    chosen = {name: getattr(opened, name) for name in ("columns", "scene", "keypoints", "crs")}
    chosen |= opened.choice._asdict()
    chosen["reads_z"] = opened.uses_z
    calibration = _calibration(opened.image) if opened.image else None
    paths = {
        "path": _relative(opened.path, folder),
        "mask": opened.mask and _relative(opened.mask, folder),
    }
    return {**paths, "sha256": opened.digest, "calibration": calibration, **chosen}


def _relative(path: Path, folder: Path) -> str:
    path = path.parent.resolve() / path.name
    if path.anchor == folder.anchor:  # no relative path leads to another Windows drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def reopen(side: Side, stored: StoredInput, folder: Path, remedy: Remedy) -> Input:
    path = remedy.path or Path(os.path.normpath(folder / stored.path))
    if not (path.is_file() or zarr_folder(path)):
        raise InputDiffers(side, path, Trouble.MISSING, "is no longer there.")
    if not remedy.any_contents and not has_digest(path, stored.sha256):
        what = "differs from the file that the project was saved with, so the pairs may not fit it."
        raise InputDiffers(side, path, Trouble.CONTENTS, what)
    digest = "" if remedy.any_contents else stored.sha256
    is_plain = "crs" not in stored.model_fields_set and stored.calibration is None
    opened = open_input(path, stored.columns, digest, PLAIN if is_plain else stored.crs)
    if isinstance(opened.source, PointTable) and opened.source.z is not None:
        opened = replace(opened, uses_z=stored.reads_z)
    opened = opened.showing(
        Selection(stored.page, stored.channel, z=stored.projection or None, scene=stored.scene)
    )
    return replace(
        opened,
        source=_calibrated(side, opened, stored, remedy),
        mask=Path(os.path.normpath(folder / stored.mask)) if stored.mask else None,
        keypoints=None if stored.keypoints is None else np.reshape(stored.keypoints, (-1, 2)),
    )


def _calibration(image: Raster) -> StoredCalibration:
    grid = image.grid
    world, points = (
        None if each is None else np.nan_to_num(each).tolist()
        for each in (grid.world, grid.control_points)
    )
    return StoredCalibration(
        pixel_size=grid.pixel_size, unit=grid.unit, world=world, crs=grid.crs, control_points=points
    )


def _calibrated(side: Side, opened: Input, stored: StoredInput, remedy: Remedy) -> Source:
    if (image := opened.image) is None or (saved := stored.calibration) is None:
        return opened.source
    now, taken = _calibration(image), set[str]()
    if "control_points" not in saved.model_fields_set and opened.digest == stored.sha256:
        taken = _misread_by_version_1(opened.path, now)
    if saved.crs and saved.crs != now.crs and "crs" not in taken:
        from tiepoint.formats.images.gdal import usual_spelling

        saved = saved.model_copy(update={"crs": usual_spelling(saved.crs)})
    if side == "a":  # it gets its place from B, and each export of a world file changes that
        taken |= _PLACE
    if saved.world and now.world and np.allclose(saved.world, now.world, rtol=1e-14, atol=0):
        taken.add("world")
    saved = saved.model_copy(update={name: getattr(now, name) for name in taken})
    if dict(saved) == dict(now) or remedy.saved_calibration is False:
        return image
    if remedy.saved_calibration is None:
        what = f"{_change(saved, now)}, which changes the coordinates that are exported."
        raise InputDiffers(side, opened.path, Trouble.CALIBRATION, what)
    arrays = {name: np.array(rows) for name, rows in saved if name in _PLACE - {"crs"} and rows}
    return image.placed(**dict(saved) | arrays)


def _misread_by_version_1(path: Path, now: StoredCalibration) -> set[str]:
    """Of an unchanged file, all but what comes from a world file or a .prj, which may differ."""
    fields = {"pixel_size", "unit", "control_points"}
    if has_own_place(path) or (now.world and not find_world_file(path)):
        return fields | _PLACE
    return fields | ({"crs"} if now.crs and now.crs != projection_beside(path) else set())


def _change(saved: StoredCalibration, now: StoredCalibration) -> str:
    if saved.world and not now.world:
        return "was georeferenced when the project was saved, but now has no world file beside it"
    if (saved.world, saved.control_points) != (now.world, now.control_points):
        return "has a new georeference since the project was saved"
    if saved.crs != now.crs:
        return "has lost or changed its coordinate system (.prj) since the project was saved"
    return "has another pixel size than when the project was saved"
