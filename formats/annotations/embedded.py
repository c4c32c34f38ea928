"""The outlines that a TIFF holds beside its pixels, taken along to a warped image's grid."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import IDENTITY, Projective, Transform
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.metadata import OutlineMap, described, metadata_of
from tiepoint.formats.rasters.orientation import to_stored
from tiepoint.formats.rasters.raster import Raster

if TYPE_CHECKING:
    from roifile import ImagejRoi


def outlines_follow(warped: Raster, image: Raster, maps: OutlineMap) -> Raster:
    """`maps` are for the upright `image`, but outlines are drawn on the pixels as stored."""
    if "imagej_rois" not in image.metadata and "ROI" not in image.metadata.get("ome", ""):
        return warped
    if image.orientation == 1:
        return described(warped, outline_map=maps)
    turn = Projective(np.linalg.inv(to_stored(image)))
    turned = cache(turn.then)
    return described(warped, outline_map=lambda at: turned(maps(at)))


def with_outlines_moved(image: Raster, progress: Progress) -> Raster:
    metadata, path = metadata_of(image).copy(), image.path or Path()
    if (maps := metadata.pop("outline_map", None)) is None:
        return image
    if "ome" in metadata:
        from tiepoint.formats.annotations.ome_shapes import with_shapes_moved

        metadata["ome"] = with_shapes_moved(metadata["ome"], maps, path, progress)
    if "imagej_rois" in metadata:
        metadata["imagej_rois"] = {
            key: _moved(stored, image, maps, progress)
            for key, stored in metadata["imagej_rois"].items()
        }
    return replace(image, metadata=metadata)


def as_overlay(image: Raster, first_channel: int) -> list[bytes]:
    """Its ImageJ ROIs for a merged stack, in which pages along no named axis are channels too."""
    if not (stored := metadata_of(image).get("imagej_rois")):
        return []
    from tiepoint.formats.annotations.rois import encoded_roi

    rois = _decoded([each for listed in stored.values() for each in listed], image)
    for roi in rois:
        at = _place(roi, image)
        channel = first_channel + at.get("I", 0) * image.channels + at.get("C", 0)
        roi.position, roi.c_position = 0, channel + 1 if {"C", "I"} & at.keys() else 0
        roi.z_position, roi.t_position = (at.get(axis, -1) + 1 for axis in "ZT")
    return list(map(encoded_roi, rois))


def _moved(stored: list[bytes], image: Raster, maps: OutlineMap, progress: Progress) -> list[bytes]:
    from tiepoint.formats.annotations.rois import encoded_roi, move_rois

    rois, moved = _decoded(stored, image), stored[:]
    groups: defaultdict[Transform, list[int]] = defaultdict(list)
    for number, roi in enumerate(rois):
        groups[maps(_place(roi, image))].append(number)
    groups.pop(IDENTITY, None)
    for transform, numbers in groups.items():
        move_rois([rois[each] for each in numbers], transform, image.path or Path(), progress)
        for each in numbers:
            moved[each] = encoded_roi(rois[each])
    return moved


def _decoded(stored: list[bytes], image: Raster) -> list["ImagejRoi"]:
    from roifile import ImagejRoi

    with reading(image.path or Path(), "ImageJ TIFF"):
        return list(map(ImagejRoi.frombytes, stored))


def _place(roi: "ImagejRoi", image: Raster) -> dict[str, int]:
    """ImageJ counts from 1, along each axis or else through all planes. 0 stands for all."""
    given = {"C": roi.c_position, "Z": roi.z_position, "T": roi.t_position}
    if "I" in image.axes:  # ImageJ's slices
        given["I"] = given.pop("Z")
    page, channel = divmod(roi.position - 1, 1 if image.is_rgb else image.channels)
    if not any(given.values()) and 0 <= page < image.pages:
        at = dict(zip(image.axes, image.position(page), strict=False))
        return at | ({} if image.is_rgb else {"C": channel})
    return {axis: number - 1 for axis, number in given.items() if number > 0}
