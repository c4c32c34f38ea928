"""Our JSON: the result's fields under their public names, and what they refer to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.result import Result
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import direction, origin
from tiepoint.formats.matchfiles.parts.rows import ends_of, row_columns
from tiepoint.formats.opening import read_text, reading
from tiepoint.formats.places.location import Location
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Axis
from tiepoint.formats.records import ControlPoints, Match
from tiepoint.formats.saved_map import SavedMap, Space
from tiepoint.formats.stored_result import dimensions_in, result_fields, result_from, transform_from
from tiepoint.formats.units import unit_named

VERSION = 2


def files(match: Match, path: Path) -> Files:
    return {path: json_text(match_fields(match))}


def json_text(fields: dict[str, Any]) -> str:
    """A line for each field, which keeps the top readable however long the arrays are."""
    lines = (f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def match_fields(match: Match) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "version": VERSION,
        "direction": direction(match.result),
        "origin": origin(match.result),
    }
    fields |= {"a": _space_fields(Space.of(match.a)), "b": _space_fields(Space.of(match.b))}
    fields |= Location(match.result, match.a, match.b).as_fields()
    fields |= result_fields(match.result)
    fields |= row_columns(ends_of(match))
    if pairs := match.listed:
        fields["listed"] = {
            "a": pairs.a.tolist(),
            "b": pairs.b.tolist(),
            "enabled": pairs.enabled.tolist(),
            "names": pairs.names,
        }
    return fields


@contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """The file's fields. One that the caller finds missing or misshapen becomes an InputError."""
    with reading(path, "JSON"):
        fields = json.loads(read_text(path))
        if not isinstance(fields, dict) or "verdict" not in fields:
            raise InputError(f"{path} is not a result that Tiepoint exported as JSON.")
        if int(fields.get("version", VERSION)) > VERSION:
            raise InputError(f"{path} comes from a newer Tiepoint. Update to read it.")
        try:
            yield fields
        except KeyError as error:
            raise InputError(f"{path} lacks the field {error}. Export it again.") from error


def read(path: Path) -> ControlPoints:
    with opened(path) as fields:
        if listed := fields.get("listed"):
            rows = list(zip(*(listed[key] for key in ("a", "b", "enabled", "names")), strict=True))
        else:
            rows = [
                (fields["points_a"][int(i)], fields["points_b"][int(j)], True, "")
                for i, j in fields["pairs"]
            ]
        a, b = (
            np.array([row[side] for row in rows], float).reshape(len(rows), dimensions_in(fields))
            for side in (0, 1)
        )
        enabled = np.array([row[2] for row in rows], bool)
        return ControlPoints(a, b, enabled, tuple(str(row[3]) for row in rows))


def read_result(path: Path) -> Result:
    with opened(path) as fields:
        return result_from(fields)


def read_map(path: Path) -> SavedMap:
    with opened(path) as fields:
        if (transform := transform_from(fields)) is None:
            raise InputError(f"{path} holds no map. {result_from(fields).why_no_map}")
        if not np.linalg.det(transform.flat.matrix):
            raise InputError(f"{path} holds a matrix that is no map of the plane.")
        a, b = _space(fields["a"]), _space(fields["b"])
        if {bool(a.depth), bool(b.depth)} != {dimensions_in(fields) == 3}:
            raise InputError(f"{path} holds a map that does not suit its inputs. Export it again.")
        return SavedMap(transform, Verdict(fields["verdict"]), fields["reason"], a, b)


def _space_fields(space: Space) -> dict[str, Any]:
    return {
        "path": space.path and str(space.path.absolute()),
        "kind": "image" if space.is_image else "points",
        "coordinates": "plane" if space.box else space.unit or "pixels",
        **({"box": space.box} if space.box else {}),
        **space.grid.as_fields(),
        **({"depth": space.depth._asdict()} if space.depth else {}),
    }


def _space(fields: dict[str, Any]) -> Space:
    grid = Grid.from_fields(fields)
    unit, path = unit_named(fields["coordinates"]) or "", fields["path"] and Path(fields["path"])
    box = tuple(np.reshape(fields["box"], 4).astype(float).tolist()) if "box" in fields else None
    if depth := fields.get("depth"):
        depth = Axis(
            "Z", int(depth["length"]), depth["step"] and float(depth["step"]), depth["unit"]
        )
    return Space(grid, fields["kind"] == "image", unit, path, box, depth)
