"""Each open image, prepared for drawing, with the contrast chosen for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, Signal

from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Transform
from tiepoint.display.composite import Colour, channel_colours, composed
from tiepoint.display.contrast import Contrast
from tiepoint.display.mixing import Screenful
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.rasters.selection import channel_names
from tiepoint.gui.jobs import Jobs
from tiepoint.gui.models.document import Document
from tiepoint.gui.models.look import Look
from tiepoint.gui.models.watched import Watched
from tiepoint.project.sides import SIDES, Side

if TYPE_CHECKING:
    from tiepoint.display.rendering import Renderer

_Size = tuple[int, int]


class _Shown(NamedTuple):
    image: Raster
    choice: PlaneChoice
    is_composite: bool

    @property
    def channel(self) -> int | None:
        return self.choice.channel if self.image.is_rgb else self.choice.channel or 0


@dataclass(frozen=True, eq=False)
class Picture:
    shown: _Shown
    renderers: Mapping[int | None, "Renderer"]
    colours: Mapping[int, Colour]
    """Of each channel in a composite; empty otherwise."""
    chosen: Mapping[int | None, Contrast]
    """The contrasts that were set by hand, by channel. They hold on every page."""

    @property
    def renderer(self) -> "Renderer":
        """Of the channel that is matched."""
        return self.renderers[self.shown.channel]

    @property
    def contrast(self) -> Contrast:
        return self._contrast(self.shown.channel)

    @property
    def background(self) -> float:
        return self.contrast.shade_of(self.renderer.median)

    def draw(self, to_screen: Transform, size: _Size, in_grey: bool) -> Screenful:
        """From what is in memory. In grey, a composite shows only the channel that is matched."""

        def shade(channel: int | None) -> Screenful:
            renderer, contrast = self.renderers[channel], self._contrast(channel)
            return renderer.shade(to_screen, size, contrast, in_grey=in_grey, waits=False)

        if in_grey or not self.colours:
            return shade(self.shown.channel)
        return composed([(shade(channel), colour) for channel, colour in self.colours.items()])

    def loaders(self, to_screen: Transform, size: _Size) -> list[Callable[[], object]]:
        return [load for each in self.renderers.values() for load in each.loaders(to_screen, size)]

    def _contrast(self, channel: int | None) -> Contrast:
        return self.chosen.get(channel, self.renderers[channel].contrast)


class Pictures(QObject):
    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs, look: Watched[Look]) -> None:
        super().__init__(document)
        self._document, self._jobs, self._look = document, jobs, look
        self._ready: dict[Raster, Picture] = {}
        self._building: _Shown | None = None
        document.settled.connect(self._prepare)
        look.changed.connect(self._prepare)

    @property
    def pending(self) -> bool:
        return self._jobs.is_running("picture")

    def of(self, side: Side) -> Picture | None:
        """None for a table. While another page is being prepared, the last one stays on show."""
        opened = self._document.project.input(side)
        return self._ready.get(opened.image) if opened and opened.image else None

    def set_contrast(self, side: Side, contrast: Contrast | None) -> None:
        """None goes back to the automatic one."""
        if picture := self.of(side):
            chosen = {**picture.chosen, picture.shown.channel: contrast}
            self._store(replace(picture, chosen={k: v for k, v in chosen.items() if v}))

    def load_tiles(
        self, name: str, loaders: list[Callable[[], object]], then: Callable[[], object]
    ) -> None:
        """Off the interface thread, in place of any that were wanted under that name."""

        def load(progress: Progress) -> None:
            for loader in loaders:
                progress("")
                loader()

        def show(_: None) -> None:
            then()
            self.changed.emit()

        self._jobs.run(f"tiles {name}", load, show)

    def _wanted(self, side: Side) -> _Shown | None:
        if not (opened := self._document.project.input(side)) or not opened.image:
            return None
        is_composite = self._look.value.composite and opened.has_channels
        return _Shown(opened.image, opened.choice, is_composite)

    def _prepare(self) -> None:
        """One image at a time, which leaves a core for the interface thread."""
        self._ready = {kept.shown.image: kept for side in SIDES if (kept := self.of(side))}
        done = [picture.shown for picture in self._ready.values()]
        missing = next((w for side in SIDES if (w := self._wanted(side)) and w not in done), None)
        if missing is None:
            self._jobs.cancel("picture")
        elif missing != self._building:
            self._jobs.run("picture", partial(_build, missing), self._take)
        self._building = missing

    def _take(self, built: Picture) -> None:
        last = self._ready.get(built.shown.image)
        self._store(replace(built, chosen=last.chosen) if last else built)

    def _store(self, picture: Picture) -> None:
        self._ready[picture.shown.image] = picture
        self._prepare()
        self.changed.emit()


def _build(shown: _Shown, progress: Progress) -> Picture:
    from tiepoint.display.rendering import Renderer

    image, (page, _, projection), is_composite = shown
    colours = channel_colours(channel_names(image), shown.channel or 0) if is_composite else {}
    renderers: dict[int | None, Renderer] = {}
    for channel in colours or (shown.channel,):
        progress("")
        plane = image.plane(page, channel, projection)
        renderers[channel] = Renderer(plane, is_sky="cards" in image.metadata)
    return Picture(shown, renderers, colours, {})
