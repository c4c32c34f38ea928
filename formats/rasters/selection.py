"""Choosing a plane of an image by its scene, time, z and channel."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TypeVar

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.rasters.projection import PROJECTIONS
from tiepoint.formats.rasters.raster import Axis, PlaneChoice, Raster
from tiepoint.formats.rasters.volume import WHOLE, Volume, as_volume
from tiepoint.formats.records import PointTable, Source

AXIS_WORDS = {"P": "scene", "T": "time", "Z": "z"}
"""Any other axis counts pages."""
Kind = TypeVar("Kind", bound=Source)
_NAMED = 6  # scenes that a message lists
_COLOURS = ("Red", "Green", "Blue")


@dataclass(frozen=True)
class Selection:
    """Numbers count from 0. What is left open is the first, but a z-stack's maximum projection."""

    page: int | None = None
    """Counts through all of the axes, in the file's order."""
    channel: int | str | None = None
    _: KW_ONLY
    time: int | None = None
    z: int | str | None = None
    """A slice, a kind of projection, or "all" for a volume."""
    scene: int | str | None = None


def select(source: Source, selection: Selection) -> tuple[Source, PlaneChoice]:
    """The scene, and the plane of it. A table stays as it is."""
    if isinstance(source, PointTable):
        return source, PlaneChoice()
    source = source.picture if isinstance(source, Volume) else source
    along = {"P": selection.scene, "T": selection.time, "Z": selection.z}
    if source.scenes:
        source = scene_of(source, along.pop("P"))
    name, lengths = source.path or "The image", {a.name: a.length for a in source.page_axes}
    projection = ""
    if selection.z == WHOLE:
        source, projection = as_volume(source), str(along.pop("Z"))
        lengths["Z"] = source.depth.length
    elif selection.z in PROJECTIONS:
        projection = str(along.pop("Z"))
        if "Z" not in lengths and source.pages > 1:
            raise InputError(f"{name} has no z axis to project: {_axes(source)}.")
    elif selection.z is None and selection.page is None:
        projection = PROJECTIONS[0]
    at = {}
    for letter, wanted in ((k, v) for k, v in along.items() if v is not None):
        if letter not in lengths and wanted != 0:
            raise InputError(f"{name} has no {AXIS_WORDS[letter]} axis: {_axes(source)}.")
        if selection.page is not None:
            raise InputError(f"Choose a page or a {AXIS_WORDS[letter]} of {name}, but not both.")
        at[letter] = _index(source, AXIS_WORDS[letter], wanted, ("",) * lengths.get(letter, 1))
    page = page_at(source.page_axes, [at.get(axis.name, 0) for axis in source.page_axes])
    if selection.page is not None:
        page = _index(source, "page", selection.page, ("",) * source.pages)
    channel = selection.channel
    if channel is not None:
        channel = _index(source, "channel", channel, channel_names(source))
    return source, PlaneChoice(page, channel, projection if lengths.get("Z", 1) > 1 else "")


def scene_of(source: Kind, wanted: int | str | None) -> Kind | Raster:
    """Only where a file's scenes are separate images, rather than an axis of pages."""
    if wanted is None or not isinstance(source, Raster) or not source.scenes:
        return source
    index = _index(source, "scene", wanted, source.scenes.names)
    return source if index == source.scenes.shown else source.scenes.read(index)


def one_scene(image: Raster, wanted: int | str | None) -> Raster:
    """For an output that stands for the whole file, and so must not drop scenes unasked."""
    if image.scenes and wanted is None:
        names = image.scenes.names
        some = ", ".join(filter(None, names[:_NAMED])) + ", …" * (len(names) > _NAMED)
        listed = f" ({some})" if any(names) else ""
        raise InputError(
            f"{image.path} holds {len(names)} separate images{listed}. Choose a scene (--scene)."
        )
    return scene_of(image, wanted)


def page_at(axes: tuple[Axis, ...], position: list[int]) -> int:
    """From an index along each of the axes."""
    lengths = [axis.length for axis in axes]
    return int(np.ravel_multi_index(position, lengths)) if lengths else 0


def channel_names(image: Raster) -> tuple[str, ...]:
    """One for each, empty where it has none."""
    given = image.metadata.get("channel_names") or (_COLOURS if image.is_rgb else ())
    return (*given, *[""] * image.channels)[: image.channels]


def in_words(image: Raster, plane: PlaneChoice) -> list[str]:
    """Such as "time 2", "max projection" and "channel 1 (DAPI)", for all that could be chosen."""
    words = [_named("scene", image.scenes.shown, image.scenes.names)] if image.scenes else []
    for axis, at in zip(image.page_axes, image.position(plane.page), strict=True):
        if axis.name == "Z" and plane.projection:
            words.append(
                "in 3-D" if plane.projection == WHOLE else f"{plane.projection} projection"
            )
        elif axis.length > 1:
            words.append(f"{AXIS_WORDS.get(axis.name, 'page')} {at + 1}")
    if image.channels > 1 and not (image.is_rgb and plane.channel is None):
        words.append(_named("channel", plane.channel or 0, channel_names(image)))
    return words


def _named(what: str, index: int, names: tuple[str, ...]) -> str:
    return f"{what} {index + 1}" + (f" ({names[index]})" if names[index] else "")


def _axes(image: Raster) -> str:
    counts = (f"{a.length} along {AXIS_WORDS.get(a.name, 'pages')}" for a in image.page_axes)
    return f"it has {' and '.join(counts) or 'one page'}".replace("along pages", "pages")


def _index(image: Raster, what: str, wanted: int | str, names: tuple[str, ...]) -> int:
    """Digits that name nothing count from 1, as they come from the command line."""
    name, folded = image.path or "The image", [each.casefold() for each in names]
    if isinstance(wanted, str):
        if wanted and (count := folded.count(wanted.casefold())):
            if count > 1:
                raise InputError(f"{name} has {count} {what}s named {wanted}. Give a number.")
            return folded.index(wanted.casefold())
        wanted = int(wanted) - 1 if wanted.isdecimal() else -1
    if isinstance(wanted, Integral) and 0 <= int(wanted) < len(names):
        return int(wanted)
    listed = f" ({', '.join(filter(None, names))})" if any(names) else ""
    others = f", and the projections {' and '.join(PROJECTIONS)}" if what == "z" else ""
    raise InputError(f"{name} has no such {what}: it has {len(names)} in all{listed}{others}.")
