"""A result as JSON values and back, for the JSON export and the project file alike."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.elastic.basis import SineBasis
from tiepoint.algorithms.elastic.transform import Elastic, Field, InverseElastic, Smoothness
from tiepoint.algorithms.epipolar.geometry import EpipolarGeometry
from tiepoint.algorithms.result import Attempt, Result
from tiepoint.algorithms.transform import Composed, Projective, Transform
from tiepoint.algorithms.voxels import Voxels
from tiepoint.formats.places.reprojection import Reprojection
from tiepoint.formats.rasters.grid import Grid

_WHAT = {2: "the plane", 3: "space"}


def result_fields(result: Result, keeps_rows: bool = False) -> dict[str, Any]:
    """Under their public names: lists for arrays, and None for what is not finite.

    With `keeps_rows`, the arrays that have a row for each point or pair are left to the caller.
    """
    rows: Callable[[Any], Any] = (lambda array: array) if keeps_rows else plain
    return {
        "verdict": str(result.verdict),
        "reason": result.reason,
        "route": result.route,
        **({"dimensions": 3} if result.dimensions == 3 else {}),
        "model": result.model and str(result.model),
        "matrix": plain(result.matrix),
        **_field_fields(result.transform),
        **({"prior": _transform_fields(result.prior)} if result.prior else {}),
        "fundamental": plain(result.fundamental),
        "linear": plain(result.linear),
        "rms": plain(result.rms),
        "noise": plain(result.noise),
        "evidence": plain(result.evidence),
        "attempts": [vars(attempt) for attempt in result.attempts],
        "points_a": rows(result.points_a),
        "points_b": rows(result.points_b),
        "pairs": rows(result.pairs),
        "residuals": rows(result.residuals),
        "probabilities": rows(result.probabilities),
        "leverages": rows(result.leverages),
        "outliers": rows(result.outliers),
        "hidden_bend": result.hidden_bend,
        **({} if result.strays is None else {"strays": plain(result.strays)}),
        **({"voxels": result.voxels._asdict()} if result.voxels else {}),
        "rivals": [result_fields(rival) for rival in result.rivals],
    }


def result_from(fields: Mapping[str, Any]) -> Result:
    """Raises ValueError, with the cause, for fields that are missing or misshapen."""
    try:
        dimensions = dimensions_in(fields)
        result = Result(
            verdict=Verdict(fields["verdict"]),
            reason=str(fields["reason"]),
            route=str(fields["route"]),
            points_a=_rows(fields["points_a"], float, dimensions),
            points_b=_rows(fields["points_b"], float, dimensions),
            model=fields["model"] and Model(fields["model"]),
            transform=transform_from(fields),
            prior=transform_from(fields["prior"]) if fields.get("prior") else None,
            epipolar=_epipolar_from(fields),
            evidence=math.nan if fields.get("evidence") is None else float(fields["evidence"]),
            pairs=_rows(fields["pairs"], np.intp, 2),
            probabilities=np.array(fields["probabilities"], float),
            leverages=None
            if fields.get("leverages") is None
            else np.array(fields["leverages"], float),
            outliers=np.array(fields.get("outliers", ()), np.intp),
            hidden_bend=float(fields.get("hidden_bend", 0)),
            strays=_rows(strays, float, 4) if (strays := fields.get("strays")) else None,
            rivals=tuple(map(result_from, fields["rivals"])),
            attempts=tuple(Attempt(**attempt) for attempt in fields.get("attempts", ())),
            voxels=Voxels(_sides(v["a"]), _sides(v["b"])) if (v := fields.get("voxels")) else None,
        )
    except KeyError as error:
        raise ValueError(f"it lacks the field {error}") from error
    except TypeError as error:
        raise ValueError(error) from error
    if ((result.pairs < 0) | (result.pairs >= [len(result.points_a), len(result.points_b)])).any():
        raise ValueError("a pair refers to a keypoint that is not listed")
    if ((result.outliers < 0) | (result.outliers >= len(result.pairs))).any():
        raise ValueError("an outlier is not among its pairs")
    if result.strays is not None and (dimensions != 2 or not np.isfinite(result.strays).all()):
        raise ValueError("its strays are no pairs of the plane")
    if result.leverages is not None and result.leverages.shape != (len(result.pairs),):
        raise ValueError("its leverages are not one for each pair")
    return result


def dimensions_in(fields: Mapping[str, Any]) -> int:
    return 3 if "dimensions" in fields and fields["dimensions"] == 3 else 2


def _sides(values: Any) -> tuple[float, ...]:
    sides = np.array(values, float).reshape(3)
    if not ((sides > 0) & np.isfinite(sides)).all():
        raise ValueError("its voxels have no size")
    return tuple(sides.tolist())


def transform_from(fields: Mapping[str, Any]) -> Transform | None:
    if fields["matrix"] is None or fields.get("fundamental"):
        return None
    dimensions = dimensions_in(fields)
    matrix = _matrix(fields["matrix"], f"its matrix is no map of {_WHAT[dimensions]}", dimensions)
    if steps := fields.get("steps"):
        first, second = map(transform_from, steps)
        return first and second and Composed(first, second)
    if grids := fields.get("reprojection"):
        source, target = map(Grid.from_fields, grids)
        return Reprojection(source, target, Projective(matrix))
    if not (field := fields.get("field")):
        return Projective(matrix)
    base = Projective(matrix).inverse if field["inverse"] else Projective(matrix)
    smoothness, detail = Smoothness(**field["smoothness"]), field.get("detail")
    elastic = Elastic(
        base, *_field(field, dimensions), smoothness, _field(detail, dimensions) if detail else None
    )
    return elastic.inverse if field["inverse"] else elastic


def _epipolar_from(fields: Mapping[str, Any]) -> EpipolarGeometry | None:
    if not fields.get("fundamental"):
        return None
    flaw = "its epipolar geometry is incomplete"
    fundamental, plane = (_matrix(fields[name], flaw) for name in ("fundamental", "matrix"))
    return EpipolarGeometry(fundamental, Projective(plane))


def _matrix(values: Any, flaw: str, dimensions: int = 2) -> Pixels:
    matrix = np.array(values, float).reshape(dimensions + 1, dimensions + 1)
    if not np.isfinite(matrix).all():
        raise ValueError(flaw)
    return matrix


def _transform_fields(transform: Transform) -> dict[str, Any]:
    return {"matrix": plain(transform.flat.matrix), **_field_fields(transform)}


def _field_fields(transform: Transform | None) -> dict[str, Any]:
    """What a curved map holds beyond its matrix. If `inverse`, the field takes B to A."""
    if isinstance(transform, Composed):
        return {"steps": [_transform_fields(transform.first), _transform_fields(transform.second)]}
    if isinstance(transform, Reprojection):
        return {"reprojection": [transform.source.as_fields(), transform.target.as_fields()]}
    forward = transform.inverse if isinstance(transform, InverseElastic) else transform
    if not isinstance(forward, Elastic):
        return {}
    smooth, *detail = (
        {"origin": plain(basis.origin), "size": plain(basis.size), "coefficients": plain(series)}
        for basis, series in forward.fields
    )
    field = {"inverse": forward is not transform, "smoothness": vars(forward.smoothness), **smooth}
    return {"field": field | {"detail": detail[0] if detail else None}}


def _field(fields: Mapping[str, Any], dimensions: int) -> Field:
    coefficients = np.array(fields["coefficients"], float)
    origin, size = (
        np.array(fields[name], float).reshape(dimensions) for name in ("origin", "size")
    )
    if coefficients.shape[dimensions:] != (dimensions,) or not (
        np.isfinite(coefficients).all() and size.min() > 0
    ):
        raise ValueError(f"its field is no deformation of {_WHAT[dimensions]}")
    return Field(SineBasis(origin, size, coefficients.shape[:-1]), coefficients)


def plain(values: Pixels | float | None) -> Any:
    if values is None:
        return None
    array = np.asarray(values)
    finite = np.isfinite(array)
    if not finite.all():
        array = np.where(finite, array.astype(object), np.array(None))
    return array.tolist()


def _rows(values: Any, kind: type, width: int) -> Pixels:
    return np.array(values, kind).reshape(len(values), width)
