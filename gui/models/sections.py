"""The sections of stacks that are on show, each cut in a job when a view first asks for it."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import Projective
from tiepoint.display.sections import Cut, section_of
from tiepoint.gui.jobs import Jobs
from tiepoint.gui.models.document import Document
from tiepoint.gui.models.pictures import Picture
from tiepoint.vision.image import Plane


class _Ready(NamedTuple):
    cut: Cut
    picture: Picture
    to_view: Projective


class Sections(QObject):
    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document)
        self._document, self._jobs = document, jobs
        self._ready: dict[str, _Ready] = {}
        self._failed: dict[str, Cut] = {}
        self._shaded = lru_cache(8)(_shaded_like)
        document.replaced.connect(self._forget)

    def of(self, name: str, cut: Cut, whole: Picture) -> tuple[Picture, Projective] | None:
        """Until it is ready, the last one of that name stands in if it faces the same way.

        It has the contrast of the `whole` stack, so that scrolling does not change that.
        """
        ready, job = self._ready.get(name), f"section {name}"
        is_known = (ready and ready.cut == cut) or self._failed.get(name) == cut
        # One that is under way may finish, or scrolling would show nothing until it stopped.
        if not is_known and not self._jobs.is_running(job) and not self._document.previewing:
            work, done = partial(_cut, cut, whole), partial(self._take, name)
            self._jobs.run(job, work, done, failed=partial(self._give_up, name, cut))
        if ready is None or not _can_stand_in(ready.cut, cut):
            return None
        return self._shaded(ready.picture, whole), ready.to_view

    def _take(self, name: str, ready: _Ready) -> None:
        self._ready[name] = ready
        self.changed.emit()

    def _give_up(self, name: str, cut: Cut, error: Exception) -> None:
        """Or every repaint would try again."""
        self._failed[name] = cut
        self._jobs.report(error)

    def _forget(self) -> None:
        self._ready.clear()
        self._failed.clear()
        self._shaded.cache_clear()


def _can_stand_in(old: Cut, new: Cut) -> bool:
    return (old.volume, old.channels, old.maps[-1]) == (new.volume, new.channels, new.maps[-1])


def _cut(cut: Cut, whole: Picture, progress: Progress) -> _Ready:
    from tiepoint.display.rendering import Renderer

    planes, to_view = section_of(cut, progress)
    renderers = {
        key: Renderer(Plane(each, None, cut.volume.nodata)) for key, each in planes.items()
    }
    return _Ready(cut, replace(whole, renderers=renderers), to_view)


def _shaded_like(section: Picture, whole: Picture) -> Picture:
    contrasts = {key: whole.chosen.get(key, each.contrast) for key, each in whole.renderers.items()}
    return replace(whole, renderers=section.renderers, chosen=contrasts)
