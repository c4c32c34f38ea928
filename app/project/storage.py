"""Projects to and from `.tiepoint` files. Slow on large work: call off the interface thread."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.result import Result
from tiepoint.arguments import plane_of
from tiepoint.formats.atomic import write_file
from tiepoint.project.inputs import Input, digest_of, open_input
from tiepoint.project.pairs import Pairs
from tiepoint.project.regions import Region, Side
from tiepoint.project.schema import VERSION, StoredInput, StoredProject, StoredResult
from tiepoint.project.state import Project, Settings


class InputNotFound(InputError):
    """A project's image or table has moved or changed. Load again, with it in `located`."""

    def __init__(self, side: Side, path: Path, *, changed: bool) -> None:
        what = "has changed since the project was saved" if changed else "is no longer there"
        super().__init__(f"{path} ({side.upper()}) {what}.")
        self.side, self.path, self.changed = side, path, changed


def save_project(project: Project, path: Path) -> None:
    folder = path.resolve().parent
    content = {
        "format": "tiepoint-project",
        "version": VERSION,
        "a": _input_fields(project.a, folder) if project.a else None,
        "b": _input_fields(project.b, folder) if project.b else None,
        "settings": asdict(project.settings),
        "regions": [vars(region) for region in project.regions],
        "pairs": vars(project.pairs),
        "rejected": project.rejected,
        "edited": project.edited,
        "found": _result_fields(project.found) if project.found else None,
    }
    text = to_json(content, inf_nan_mode="null", fallback=lambda array: array.tolist())
    inputs = [opened.path for opened in (project.a, project.b) if opened]
    write_file(path, text, overwrite=True, inputs=inputs)


def load_project(path: Path, located: Mapping[Side, Path] | None = None) -> Project:
    """Read a project and its inputs. A file in `located` is used even if its contents differ."""
    stored, folder, located = _parse(path), path.resolve().parent, located or {}
    pairs = stored.pairs
    a = _reopen("a", stored.a, folder, located.get("a")) if stored.a else None
    b = _reopen("b", stored.b, folder, located.get("b")) if stored.b else None
    return Project(
        a and a.beside(b),
        b and b.beside(a),
        Settings(**dict(stored.settings)),
        tuple(Region(r.side, _points(r.outline), r.ignore) for r in stored.regions),
        Pairs(
            _points(pairs.a),
            _points(pairs.b),
            np.array(pairs.numbers, np.intp),
            np.array(pairs.enabled, bool),
            np.array(pairs.by_hand, bool),
            np.array(pairs.names, object),
        ),
        _result(stored.found) if stored.found else None,
        np.array(stored.rejected, float).reshape(-1, 4),
        stored.edited,
    )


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


def _input_fields(opened: Input, folder: Path) -> dict[str, Any]:
    path = opened.path.parent.resolve() / opened.path.name
    if path.anchor == folder.anchor:  # no relative path leads to another Windows drive
        path = Path(os.path.relpath(path, folder))
    chosen = {name: getattr(opened, name) for name in ("columns", "page", "channel", "keypoints")}
    return {"path": path.as_posix(), "sha256": opened.digest, **chosen}


def _reopen(side: Side, stored: StoredInput, folder: Path, located: Path | None) -> Input:
    path = located or Path(os.path.normpath(folder / stored.path))
    if not path.is_file():
        raise InputNotFound(side, path, changed=False)
    if not located and digest_of(path) != stored.sha256:
        raise InputNotFound(side, path, changed=True)
    opened = open_input(path, stored.columns)
    plane_of(opened.source, stored.page, stored.channel)  # refuses a file that lacks that plane
    keypoints = None if stored.keypoints is None else _points(stored.keypoints)
    return replace(opened, page=stored.page, channel=stored.channel, keypoints=keypoints)


def _result_fields(result: Result) -> dict[str, Any]:
    content = {name: getattr(result, name) for name in StoredResult.model_fields}
    return content | {"rivals": [_result_fields(rival) for rival in result.rivals]}


def _result(stored: StoredResult) -> Result:
    return Result(
        verdict=stored.verdict,
        reason=stored.reason,
        route=stored.route,
        model=stored.model,
        matrix=None if stored.matrix is None else np.array(stored.matrix),
        points_a=_points(stored.points_a),
        points_b=_points(stored.points_b),
        pairs=np.array(stored.pairs, np.intp).reshape(-1, 2),
        probabilities=np.array(stored.probabilities, float),
        rivals=tuple(_result(rival) for rival in stored.rivals),
    )


def _points(rows: list[Any]) -> Floats:
    return np.array(rows, float).reshape(-1, 2)
