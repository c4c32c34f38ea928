"""A world file for A: six numbers that take its stored pixels to the map, and their system."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Extended, Files
from tiepoint.formats.images.sidecars import has_own_place
from tiepoint.formats.matchfiles.parts.common import affine_matrix, as_mapped, as_stored, between
from tiepoint.formats.matchfiles.parts.georeference import georeference_of
from tiepoint.formats.opening import reading
from tiepoint.formats.places.place import System
from tiepoint.formats.records import Match, grid_of


def files(match: Match, path: Path) -> Files:
    a = match.a.path
    image = a if a and a.resolve().with_suffix("") == path.resolve().with_suffix("") else None
    if image and has_own_place(image):
        raise InputError(
            f"GIS programs would ignore {path}, since {image.name} has map coordinates of its own. "
            "Export a placed copy (--placed), the warped image or QGIS points instead."
        )
    found, grid = georeference_of(match, path), grid_of(match.b)
    if grid and grid.wcs:
        raise InputError(f"{path} is for a map, but B is on the sky. Write a .wcs file.")
    if found is None:
        world = between(affine_matrix(match, path), as_stored(match.a), as_mapped(match.b))
        return {path: _numbers(world)}
    if found.departure >= 1:
        raise InputError(
            f"{path} can hold an affine map, but this {match.result.model} one bends by up to "
            f"{found.departure:.3g} pixels on the map. Choose the affine model (--model affine), "
            "or export QGIS points or the warped image."
        )
    written: Files = {path: _numbers(between(found.world, as_stored(match.a), np.eye(3)))}
    return written | _system_files(found.system, path, image) if found.system else written


def _numbers(world: np.ndarray) -> str:
    return "".join(f"{number!r}\n" for number in world[:2].T.ravel().tolist())


def _system_files(system: System, path: Path, image: Path | None) -> Files:
    """A .prj for most programs; GDAL, and so QGIS, looks in the image's .aux.xml instead."""
    from tiepoint.formats.images.gdal import esri_wkt, parse_crs

    texts = {path.with_suffix(".prj"): esri_wkt(system.text)}
    if image:
        notes = path.with_name(f"{image.name}.aux.xml")
        with reading(notes, "XML"):
            root = (
                ElementTree.parse(notes).getroot()
                if notes.exists()
                else ElementTree.Element("PAMDataset")
            )
        stated = root.find("SRS")
        kind = Extended if stated is None else str
        element = ElementTree.SubElement(root, "SRS") if stated is None else stated
        element.clear()
        element.text = parse_crs(system.text).to_wkt()
        texts[notes] = kind(ElementTree.tostring(root, "unicode"))
    return {
        name: text
        for name, text in texts.items()
        if not name.is_file() or name.read_bytes() != text.encode()
    }
