"""Projects to and from `.tiepoint` files. Slow on large work: call off the interface thread."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import write_file
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.records import PointTable, grid_of
from tiepoint.formats.stored_result import result_fields
from tiepoint.formats.tables.conventions import ImagejConvention
from tiepoint.project.ground import ground_input
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.long_json import collector_paused, json_pieces
from tiepoint.project.pairs import Pairs
from tiepoint.project.regions import Region
from tiepoint.project.reopening import Remedy, input_fields, reopen
from tiepoint.project.schema import VERSION, StoredGround, StoredProject
from tiepoint.project.sides import Side
from tiepoint.project.state import Project


def save_project(project: Project, path: Path) -> None:
    folder = path.resolve().parent
    plane = grid_of(project.b.source) if project.b and project.is_on_ground else None
    content = {
        "format": "tiepoint-project",
        "version": VERSION,
        "a": input_fields(project.a, folder) if project.a else None,
        "b": input_fields(project.b, folder) if project.b and not plane else None,
        "ground": plane and {name: getattr(plane, name) for name in StoredGround.model_fields},
        "settings": asdict(project.settings),
        "regions": [vars(region) for region in project.regions],
        "pairs": vars(project.pairs),
        "rejected": project.rejected,
        "edited": project.edited,
        "found": result_fields(project.found, keeps_rows=True) if project.found else None,
    }
    inputs = [opened.path for opened in (project.a, project.b) if opened]
    write_file(
        path,
        lambda file: file.writelines(json_pieces(content)),
        overwrite=True,
        inputs=[*inputs, *project.masks],
    )


@collector_paused()
def load_project(path: Path, remedies: Mapping[Side, Remedy] | None = None) -> Project:
    """Read a project and its inputs. Raises `InputDiffers` for an input that needs a remedy."""
    stored, folder, remedies = _parse(path), path.resolve().parent, remedies or {}
    pairs = stored.pairs
    a = reopen("a", stored.a, folder, remedies.get("a", Remedy())) if stored.a else None
    b = reopen("b", stored.b, folder, remedies.get("b", Remedy())) if stored.b else None
    if a and (ground := stored.ground):
        world = None if ground.world is None else np.array(ground.world)
        b = ground_input(a, Grid((1, 1), world=world, crs=ground.crs, wcs=ground.wcs))
    if stored.version == 1:
        a, b = (opened and _as_version_1_read(opened) for opened in (a, b))
    inputs = Project.of(a, b, stored.settings)
    size, found = inputs.dimensions, stored.found
    widths = {*map(len, pairs.a + pairs.b), *(len(row) / 2 for row in stored.rejected)}
    if not widths | {found.dimensions if found else size} <= {size}:
        raise InputError(f"The pairs of {path} are not in {size}-D, as its inputs now are.")
    return Project(
        inputs.a,
        inputs.b,
        stored.settings,
        tuple(Region(r.side, _points(r.outline), r.ignore) for r in stored.regions),
        Pairs(
            _points(pairs.a, size),
            _points(pairs.b, size),
            np.array(pairs.numbers, np.intp),
            np.array(pairs.enabled, bool),
            np.array(pairs.by_hand, bool),
            np.array(pairs.names, object),
            np.array(pairs.imported or [False] * len(pairs.a), bool),
            np.array(pairs.outlier or [False] * len(pairs.a), bool),
        ),
        stored.found,
        _points(stored.rejected, 2 * size),
        stored.edited,
    )


def _as_version_1_read(opened: Input) -> Input:
    """It took ImageJ's positions for pixels in any table, and the saved pairs lie where it did."""
    source = opened.source
    if not isinstance(source, PointTable) or not isinstance(source.convention, ImagejConvention):
        return opened
    x, y = (f"{name} [px]" for name in source.convention.names)
    return open_input(opened.path, (x, y), opened.digest)


def _parse(path: Path) -> StoredProject:
    try:
        return StoredProject.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        if (first["loc"], first["type"]) == (("version",), "less_than_equal"):
            raise InputError(
                f"{path} was saved by a newer Tiepoint (project version {first['input']}; this one "
                f"reads up to {VERSION}). Update Tiepoint to open it."
            ) from error
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not a Tiepoint project, or is damaged ({where}: {first['msg']})."
        ) from error


def _points(rows: list[Any], width: int = 2) -> Floats:
    return np.array(rows, float).reshape(-1, width)
