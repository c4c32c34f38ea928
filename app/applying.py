"""Applying a saved map to other images, point tables and annotations."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.annotations.mapping import mapped_annotations, stays_annotation
from tiepoint.formats.atomic import Content, make_folder, write_content, write_files
from tiepoint.formats.exports import check_trust
from tiepoint.formats.images.kinds import lossless_suffix
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.matchfiles.json import read_map
from tiepoint.formats.naming import unique_stems
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.selection import one_scene
from tiepoint.formats.rasters.volume import as_volume
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.sources import PathLike, holds_image, listed_paths, load
from tiepoint.formats.tables.columns import Columns
from tiepoint.formats.tables.mapping import mapped_table, usual_table_suffix
from tiepoint.formats.warping.framed import warped
from tiepoint.formats.warping.framing import Framing


def apply_map(
    saved: SavedMap | PathLike,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    inverse: bool = False,
    nearest: bool = False,
    scene: int | str | None = None,
    extent: str = "reference",
    resolution: str = "reference",
    columns: Columns | None = None,
    overwrite: bool = False,
    doubtful: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Take images, tables and annotations from A to B, all or none, and return their paths.

    Args:
        saved: A result exported as JSON, or a `.tiepoint` project.
        inputs: Images of A's size, tables of positions in A, and GeoJSON or ImageJ ROIs drawn
            on it. A folder stands for its images.
        output: A file's name, for one input; otherwise a folder.
        inverse: Go from B's frame to A's.
        nearest: Copy pixel values instead of interpolating them, as is done for labels anyway.
        scene: Which image of a file that holds several, by name or counting from 0.
        extent, resolution: For images, as in `warp`.
        columns: The tables' x and y, and z for a map in 3-D, if their headers do not tell.
        overwrite: Replace existing files, though never an input.
        doubtful: Use a map whose verdict is not "reliable".
        progress: Called often with the name of the stage. Raise from it to stop.
    """
    paths, folder_or_file = listed_paths(inputs), Path(output)
    framing = Framing(extent, resolution)
    protected: list[Path | None] = [*paths]
    if not isinstance(saved, SavedMap):
        protected.append(Path(saved))
        saved = _load_map(Path(saved))
    protected += [saved.a.path, saved.b.path]
    check_trust(saved.verdict, saved.reason, folder_or_file, doubtful)
    if len(paths) == 1 and folder_or_file.suffix and not folder_or_file.is_dir():
        targets = [folder_or_file]
    else:
        targets = _targets_in(folder_or_file, paths)
    directed = saved.inverted() if inverse else saved

    def write(path: Path, target: Path, file: BinaryIO) -> None:
        progress(f"Mapping {path.name}")
        if stays_annotation(path, target):
            write_content(file, mapped_annotations(path, directed, target, progress))
        elif isinstance(source := load(path), Raster):
            source = one_scene(source, scene)
            write_content(file, _mapped_image(source, directed, target, framing, nearest, progress))
        else:
            write_content(file, mapped_table(source, directed, columns, target))

    files = {
        target: partial(write, path, target) for path, target in zip(paths, targets, strict=True)
    }
    return write_files(files, overwrite=overwrite, inputs=protected, progress=progress)


def _load_map(path: Path) -> SavedMap:
    if path.suffix.lower() == ".tiepoint":
        from tiepoint.project.reopening import InputDiffers
        from tiepoint.project.storage import load_project

        try:
            return SavedMap.of(load_project(path).as_match())
        except InputDiffers as error:
            raise InputError(f"{error} Open {path} in the window to settle that.") from error
    if path.suffix.lower() != ".json":
        raise InputError(f"{path} is no saved map. Use a JSON export or a .tiepoint project.")
    return read_map(path)


def _targets_in(folder: Path, paths: list[Path]) -> list[Path]:
    suffixes = [_suffix_for(path) for path in paths]
    make_folder(folder)
    stems = unique_stems(paths)
    return [folder / f"{stem}-mapped{suffix}" for stem, suffix in zip(stems, suffixes, strict=True)]


def _suffix_for(path: Path) -> str:
    if stays_annotation(path):
        return path.suffix.lower()
    return lossless_suffix(path) if holds_image(path) else usual_table_suffix(path)


def _mapped_image(
    image: Raster,
    saved: SavedMap,
    target: Path,
    framing: Framing,
    nearest: bool,
    progress: Progress,
) -> Content:
    if saved.a.is_image and image.size != saved.a.grid.size:
        raise InputError(
            "{} is {} × {} pixels, but the map starts from an image of {} × {}.".format(
                image.path, *image.size, *saved.a.grid.size
            )
        )
    if saved.a.box:
        raise InputError(f"The map starts from coordinates, not from pixels of {image.path}.")
    depth = saved.a.depth if saved.a.is_image else None
    if depth and (slices := as_volume(image).depth.length) != depth.length:
        raise InputError(
            f"{image.path} has {slices} slices, but the map starts from a stack of {depth.length}."
        )
    if saved.a.unit:
        raise InputError(f"The map starts from {saved.a.unit}, not from pixels of {image.path}.")
    return image_content(
        warped(image, saved.transform, saved.b, framing, nearest, progress), target, progress
    )
