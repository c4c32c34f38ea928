"""Each open image, prepared for drawing, with the contrast chosen for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from tiepoint.algorithms.progress import Progress
from tiepoint.display.contrast import Contrast
from tiepoint.formats.raster import PlaneChoice, Raster
from tiepoint.gui.jobs import Jobs
from tiepoint.gui.models.document import Document
from tiepoint.project.regions import SIDES, Side

if TYPE_CHECKING:
    from tiepoint.display.rendering import Renderer

_Shown = tuple[Raster, PlaneChoice]


@dataclass(frozen=True, eq=False)
class Picture:
    renderer: "Renderer"
    contrast: Contrast
    shown: _Shown


class Pictures(QObject):
    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document)
        self._document, self._jobs = document, jobs
        self._ready: dict[Raster, Picture] = {}
        self._building: _Shown | None = None
        document.settled.connect(self._prepare)

    @property
    def pending(self) -> bool:
        return self._jobs.is_running("picture")

    def of(self, side: Side) -> Picture | None:
        """None for a table. While another page is being prepared, the last one stays on show."""
        wanted = self._wanted(side)
        return self._ready.get(wanted[0]) if wanted else None

    def set_contrast(self, side: Side, contrast: Contrast) -> None:
        if picture := self.of(side):
            self._store(replace(picture, contrast=contrast))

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
        opened = self._document.project.input(side)
        return (opened.image, opened.choice) if opened and opened.image else None

    def _prepare(self) -> None:
        """One image at a time, which leaves a core for the interface thread."""
        self._ready = {kept.shown[0]: kept for side in SIDES if (kept := self.of(side))}
        done = [picture.shown for picture in self._ready.values()]
        missing = next((w for side in SIDES if (w := self._wanted(side)) and w not in done), None)
        if missing is None:
            self._jobs.cancel("picture")
        elif missing != self._building:
            self._jobs.run("picture", partial(_build, missing), self._store)
        self._building = missing

    def _store(self, picture: Picture) -> None:
        self._ready[picture.shown[0]] = picture
        self._prepare()
        self.changed.emit()


def _build(shown: _Shown, _: Progress) -> Picture:
    from tiepoint.display.rendering import Renderer

    image, choice = shown
    renderer = Renderer(image.plane(*choice))
    return Picture(renderer, renderer.contrast, shown)
