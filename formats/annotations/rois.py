"""ImageJ's selections, alone or in the ROI Manager's zip, with only their shapes changed.

ImageJ counts areas from a pixel's corner, and points and lines from its centre.
"""

import io
import math
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.annotations.paths import from_corner, keeps_axes, mapped_chains
from tiepoint.formats.annotations.roi_outlines import (
    BOXES,
    CLOSE,
    LINE,
    MOVE,
    POLYGONS,
    box_of,
    outlines,
)
from tiepoint.formats.opening import reading
from tiepoint.formats.saved_map import SavedMap

_AREAS = (*POLYGONS, *BOXES)
LEAST, MOST = -5000, 60535  # a selection's bounds are 16-bit numbers
_SUBPIXEL, _SPLINE = ROI_OPTIONS.SUB_PIXEL_RESOLUTION.value, ROI_OPTIONS.SPLINE_FIT.value
_REPORT_EVERY = 1000  # selections


class _JavaText(str):
    """roifile takes `len` for the count of UTF-16 units, which for an emoji it is not."""

    def __len__(self) -> int:
        return len(self.encode("utf-16be")) // 2


def is_point_selection(path: Path) -> bool:
    return path.suffix.lower() == ".roi" and read_selections(path)[0][1].roitype == ROI_TYPE.POINT


def mapped_rois(path: Path, saved: SavedMap, target: Path, progress: Progress) -> bytes:
    entries = read_selections(path)
    is_set = target.suffix.lower() == ".zip"
    if not is_set and len(entries) != 1:
        raise InputError(f"Cannot write {target}: name a .zip for {len(entries)} selections.")
    move_rois([roi for _, roi in entries], saved.transform, path, progress)
    if not is_set:
        return encoded_roi(entries[0][1])
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for count, (name, roi) in enumerate(entries):
            if not count % _REPORT_EVERY:
                progress(f"Writing {target.name}")
            archive.writestr(name, encoded_roi(roi))
    return packed.getvalue()


def move_rois(rois: list[ImagejRoi], transform: Transform, path: Path, progress: Progress) -> None:
    areas, others = ([r for r in rois if (r.roitype in _AREAS) == x] for x in (True, False))
    _move(areas, from_corner(transform), path, progress)
    _move(others, transform, path, progress)


def read_selections(path: Path) -> list[tuple[str, ImagejRoi]]:
    with reading(path, "ImageJ ROI"):
        if path.suffix.lower() != ".zip":
            return [(path.name, ImagejRoi.frombytes(path.read_bytes()))]
        with ZipFile(path) as archive:
            return [
                (entry.filename, ImagejRoi.frombytes(archive.read(entry)))
                for entry in archive.infolist()
                if not entry.is_dir() and not entry.filename.startswith("__MACOSX/")
            ]


def encoded_roi(roi: ImagejRoi) -> bytes:
    roi.name, roi.props, roi.text = map(_JavaText, (roi.name, roi.props, roi.text))
    return roi.tobytes()


def _move(rois: list[ImagejRoi], transform: Transform, path: Path, progress: Progress) -> None:
    if not rois:
        return
    if picture := next((roi for roi in rois if roi.subtype == ROI_SUBTYPE.IMAGE), None):
        raise InputError(f"{path}: “{picture.name}” is a picture, not a shape. Remove it.")
    scale = transform.flat.scale_at(box_of(rois[0])[0])
    with reading(path, "ImageJ ROI"):
        shapes = [outlines(roi, scale) for roi in rois]
    chains = [chain for shape in shapes for chain in shape]
    has_edges = [_has_edges(roi) for roi, shape in zip(rois, shapes, strict=True) for _ in shape]
    moved = iter(mapped_chains(transform, chains, has_edges, path, progress))
    is_upright = keeps_axes(transform)
    for roi, shape in zip(rois, shapes, strict=True):
        if shape:
            _reshape(roi, [next(moved) for _ in shape], is_upright)


def _has_edges(roi: ImagejRoi) -> bool:
    """An angle is its three points, and an arrow its two."""
    return roi.roitype not in (ROI_TYPE.POINT, ROI_TYPE.ANGLE) and roi.subtype != ROI_SUBTYPE.ARROW


def _reshape(roi: ImagejRoi, chains: list[Floats], is_upright: bool) -> None:
    """A selection keeps its type wherever that type can hold the mapped shape."""
    vertices = chains[0] if len(chains) == 1 else np.concatenate(chains)
    low, high = vertices.min(0), vertices.max(0)
    if roi.subtype == ROI_SUBTYPE.TEXT:
        size = box_of(roi)[1]
        low, high = (low + high - size) / 2, (low + high + size) / 2
        roi.xd, roi.yd, roi.widthd, roi.heightd = np.append(low, size).tolist()
        _set_subpixel(roi)
    elif roi.composite:
        roi.multi_coordinates = np.concatenate([_as_path(ring) for ring in chains])
        roi.shape_roi_size = len(roi.multi_coordinates)
    elif roi.roitype in BOXES and is_upright and _is_whole_box(roi, low, high):
        low, high = low.round(), high.round()
        roi.xd, roi.yd, roi.widthd, roi.heightd = np.append(low, high - low).tolist()
    elif roi.roitype == ROI_TYPE.LINE and len(vertices) == 2:
        roi.x1, roi.y1, roi.x2, roi.y2 = vertices.ravel().tolist()
    else:
        _set_vertices(roi, vertices, np.floor(low))
    roi.left, roi.top = map(math.floor, low.tolist())
    roi.right, roi.bottom = map(math.ceil, high.tolist())


def _is_whole_box(roi: ImagejRoi, low: Floats, high: Floats) -> bool:
    """ImageJ measures a rectangle or an oval on whole pixels, but a polygon where it lies."""
    sides = np.append(low, high)
    fits = sides.min() >= LEAST and sides.max() <= MOST and not roi.rounded_rect_arc_size
    return bool(fits and np.abs(sides - sides.round()).max() < 1e-3)


def _as_path(ring: Floats) -> np.ndarray:
    steps = np.column_stack([np.full(len(ring) - 1, LINE), ring[:-1]])
    steps[:1, 0] = MOVE
    return np.append(steps, [CLOSE] if len(steps) else []).astype(np.float32)


def _set_vertices(roi: ImagejRoi, vertices: Floats, corner: Floats) -> None:
    if roi.roitype in _AREAS:
        vertices = vertices[:-1]
        if roi.roitype != ROI_TYPE.FREEHAND or roi.subtype != ROI_SUBTYPE.UNDEFINED:
            roi.roitype, roi.subtype = ROI_TYPE.POLYGON, ROI_SUBTYPE.UNDEFINED
            roi.arrow_style_or_aspect_ratio = roi.arrow_head_size = roi.rounded_rect_arc_size = 0
    elif roi.roitype == ROI_TYPE.LINE:
        roi.roitype = ROI_TYPE.POLYLINE
    _set_subpixel(roi)
    roi.n_coordinates, roi.subpixel_coordinates = len(vertices), vertices.astype(np.float32)
    roi.integer_coordinates = (vertices - corner).astype(np.int32)


def _set_subpixel(roi: ImagejRoi) -> None:
    roi.version = max(roi.version, 223)
    roi.options = ROI_OPTIONS(roi.options.value & ~_SPLINE | _SUBPIXEL)
