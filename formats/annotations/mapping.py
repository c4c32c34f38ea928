"""Which files are annotations, and each of them mapped into a file of its own kind."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.formats.annotations.geojson import mapped_geojson
from tiepoint.formats.annotations.rois import is_point_selection, mapped_rois
from tiepoint.formats.atomic import Content
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.suffixes import GEOJSON_SUFFIXES, ROI_SUFFIXES, TEXT_SUFFIXES


def stays_annotation(path: Path, target: Path | None = None) -> bool:
    """ImageJ's points may become a table instead, and a lone selection of them does unless told."""
    if path.suffix.lower() not in ROI_SUFFIXES:
        return path.suffix.lower() in GEOJSON_SUFFIXES
    if target is None:
        return not is_point_selection(path)
    return target.suffix.lower() not in (*TEXT_SUFFIXES, ".npy")


def mapped_annotations(path: Path, saved: SavedMap, target: Path, progress: Progress) -> Content:
    if saved.b.depth:
        raise InputError(f"The outlines of {path} are flat, and cannot follow a map in 3-D.")
    if unit := saved.a.unit or saved.b.unit:
        raise InputError(f"{path} is in pixels, but one side of the map is a table in {unit}.")
    suffixes = ROI_SUFFIXES if path.suffix.lower() in ROI_SUFFIXES else GEOJSON_SUFFIXES
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {target}: name these annotations {' or '.join(suffixes)}.")
    if suffixes == ROI_SUFFIXES:
        if saved.a.is_plane or saved.b.is_plane:
            raise InputError(f"{path} is in pixels, but one side of the map is coordinates alone.")
        return mapped_rois(path, saved, target, progress)
    return mapped_geojson(path, saved, progress)
