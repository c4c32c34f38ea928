"""The vertices of ImageJ's selections, with every curve as a chain of short edges."""

import math

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.annotations.paths import TOLERANCE

POLYGONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
BOXES = (ROI_TYPE.RECT, ROI_TYPE.OVAL)
MOVE, LINE, CLOSE = 0, 1, 4
"""Steps of a Java path. Steps 1 to 3 are Bézier curves of that degree."""
_SQUARE = np.array([[1, 1], [0, 1], [0, 0], [1, 0]])


def outlines(roi: ImagejRoi, scale: float) -> list[Floats]:
    """Rings repeat their first vertex. Curves are fine enough to be enlarged by `scale`."""
    tolerance = TOLERANCE / scale
    if roi.multi_coordinates is not None:
        return _rings(roi.multi_coordinates.tolist(), tolerance)
    if roi.roitype in BOXES:
        return [_closed(_box_outline(roi, tolerance))]
    if not len(vertices := np.asarray(roi.coordinates(), float)):
        return []
    is_ring = roi.roitype in POLYGONS
    vertices = _closed(vertices) if is_ring else vertices
    if roi.options.value & ROI_OPTIONS.SPLINE_FIT.value and len(vertices) > 2:
        return [_spline(vertices, is_ring, tolerance)]
    return [vertices]


def box_of(roi: ImagejRoi) -> tuple[Floats, Floats]:
    """The top left corner, and the width and height."""
    if roi.subpixelrect:
        return np.array([roi.xd, roi.yd]), np.array([roi.widthd, roi.heightd])
    corner = np.array([roi.left, roi.top], float)
    return corner, (roi.right, roi.bottom) - corner


def _closed(vertices: Floats) -> Floats:
    return np.concatenate([vertices, vertices[:1]])


def _box_outline(roi: ImagejRoi, tolerance: float) -> Floats:
    """An oval is a rectangle whose corners are rounded all the way."""
    corner, size = box_of(roi)
    diameters = size if roi.roitype == ROI_TYPE.OVAL else size.clip(0, roi.rounded_rect_arc_size)
    return rounded_box(corner, size, diameters, tolerance)


def rounded_box(corner: Floats, size: Floats, diameters: Floats, tolerance: float) -> Floats:
    """Its vertices, without the first one again."""
    if not diameters.any():
        return np.asarray(corner + size * np.roll(_SQUARE, 2, axis=0))
    quarter = np.linspace(0, np.pi / 2, _samples(diameters.max() / 2 * (np.pi / 2) ** 2, tolerance))
    angles = quarter + np.arange(4)[:, None] * np.pi / 2
    centres = corner + diameters / 2 + (size - diameters) * _SQUARE
    arcs = centres[:, None] + diameters / 2 * np.dstack([np.cos(angles), np.sin(angles)])
    return np.asarray((arcs[:, :-1] if (diameters == size).all() else arcs).reshape(-1, 2))


def _samples(curvature: float, tolerance: float) -> int:
    """For a curve over the unit interval whose second derivative is no greater than that."""
    return 2 + math.floor(math.sqrt(curvature / (8 * tolerance)))


def _rings(path: list[float], tolerance: float) -> list[Floats]:
    rings: list[list[list[float]]] = []
    at = 0
    while at < len(path):
        step = int(path[at])
        if not MOVE <= step <= CLOSE:
            raise ValueError(f"a composite selection has the unknown step {step}.")
        end = at + 1 + (0 if step == CLOSE else 2 * max(step, 1))
        given, at = path[at + 1 : end], end
        if step == MOVE:
            rings.append([given])
        elif step == LINE:
            rings[-1].append(given)
        elif step != CLOSE:
            rings[-1] += _bezier(np.reshape(rings[-1][-1] + given, (-1, 2)), tolerance)[1:].tolist()
    return [np.array(ring if ring[0] == ring[-1] else [*ring, ring[0]]) for ring in rings]


def _bezier(controls: Floats, tolerance: float) -> Floats:
    """De Casteljau's construction."""
    curvature = 6 * np.hypot(*np.diff(controls, 2, axis=0).T).max()
    shares = np.linspace(0, 1, _samples(curvature, tolerance))[:, None]
    points = controls[:, None]
    while len(points) > 1:
        points = (1 - shares) * points[:-1] + shares * points[1:]
    return np.asarray(points[0])


def _spline(nodes: Floats, is_ring: bool, tolerance: float) -> Floats:
    """As ImageJ fits it: cubic, with the root of each edge's length as its parameter."""
    from scipy.interpolate import CubicSpline

    gaps = np.sqrt(np.hypot(*np.diff(nodes, axis=0).T)).clip(1e-3)
    knots = np.append(0, gaps.cumsum())
    curve = CubicSpline(knots, nodes, bc_type="periodic" if is_ring else "natural")
    curvature = np.hypot(*curve(knots, 2).T).max() * knots[-1] ** 2
    return np.asarray(curve(np.linspace(0, knots[-1], _samples(curvature, tolerance))), float)
