"""ITK's text transform, read as pairs: points all over B, and where it puts them in A."""

import re
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.matchfiles.itk import dimensions_in_itk, physical
from tiepoint.formats.opening import read_text, reading
from tiepoint.formats.records import ControlPoints, Source, bounds_of, dimensions_of

_PART = re.compile(
    r"^Transform: (\w+?)Transform\w*_\w+_(\d)_\d\s+Parameters:(.*)\s+FixedParameters:(.*)", re.M
)
_ACROSS = {2: 24, 3: 10}  # samples along each axis for a bend; a flat map takes a third as many


def read(path: Path, a: Source | None, b: Source | None) -> ControlPoints:
    if a is None or b is None:
        raise InputError(f"{path} holds a map. Open the two inputs that it belongs to first.")
    parts, dimensions = _PART.findall(read_text(path).replace("\r", "\n")), dimensions_of(b)
    if not parts:
        raise InputError(f"{path} is not one of ITK's text transforms.")
    if (size := int(parts[0][1])) not in (dimensions, max(dimensions, dimensions_in_itk(a))):
        raise InputError(
            f"{path} holds a map in {size}-D, but the inputs are matched in {dimensions}-D."
        )
    across = _ACROSS[dimensions] // (1 if any(part[0] == "BSpline" for part in parts) else 3)
    shares = (np.indices((across,) * dimensions).reshape(dimensions, -1).T + 0.5) / across
    (low, high), (first, last) = bounds_of(b), bounds_of(a)
    in_b = low + shares * (high - low)
    points = np.pad(apply(physical(b), in_b), [(0, 0), (0, size - dimensions)])  # the first slice
    with reading(path, "ITK"):
        for kind, _, *numbers in reversed(parts):  # a composite applies its last part first
            parameters, fixed = (np.array(each.split(), float) for each in numbers)
            points = _moved(points, kind, parameters, fixed, path)
    in_a = apply(np.linalg.inv(physical(a)), points[:, :dimensions])
    inside = ((in_a >= first) & (in_a <= last)).all(1)
    return ControlPoints.of(in_a[inside], in_b[inside])


def _moved(points: Floats, kind: str, parameters: Floats, fixed: Floats, path: Path) -> Floats:
    from scipy.spatial.transform import Rotation

    size = points.shape[1]
    if kind == "Translation":
        return points + parameters
    if kind == "BSpline":
        return points + _spline(points, parameters, fixed)
    if kind in ("Affine", "MatrixOffset"):
        linear, shift = parameters[: size * size].reshape(size, size), parameters[size * size :]
    elif kind == "Euler3D":
        order = "xyz" if fixed[3:].any() else "yxz"
        angles = [parameters["xyz".index(axis)] for axis in order]
        linear, shift = Rotation.from_euler(order, angles).as_matrix(), parameters[3:]
    elif kind in ("VersorRigid3D", "Similarity3D"):
        vector, shift, scale = np.split(parameters, [3, 6])
        turn = Rotation.from_quat([*vector, np.sqrt(max(1 - float(vector @ vector), 0))])
        linear = turn.as_matrix() * scale.prod()
    else:
        raise InputError(
            f"{path} holds a {kind} transform. Save it as an affine one or a B-spline."
        )
    return np.asarray((points - fixed[:size]) @ linear.T + fixed[:size] + shift)


def _spline(points: Floats, parameters: Floats, fixed: Floats) -> Floats:
    """Cubic, and zero beyond the cells that have all their coefficients."""
    from scipy.ndimage import map_coordinates

    size = points.shape[1]
    counts, origin, spacing, direction = np.split(fixed, [size, 2 * size, 3 * size])
    at = (points - origin) @ direction.reshape(size, size) / spacing
    coefficients = parameters.reshape(size, *counts[::-1].astype(int))
    steps = np.array([map_coordinates(each, at.T[::-1], prefilter=False) for each in coefficients])
    return np.asarray(steps * ((at >= 1) & (at <= counts - 2)).all(1)).T
