"""Slow work, off the interface thread."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.progress import Progress

T = TypeVar("T")


@dataclass
class _Job:
    name: str
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]
    cancelled: Callable[[], object]
    label: str
    writes: bool
    stage: str = ""


class Jobs(QObject):
    """Each job has a number, and only a job whose number is still wanted is heard from.

    Call it from the interface thread, where `done` and `failed` are called too.
    """

    changed = Signal()
    _staged = Signal(int, str)
    _ended = Signal(int, object, object)

    def __init__(self, report: Callable[[Exception], object], parent: QObject) -> None:
        super().__init__(parent)
        self.report = report
        self._numbers = itertools.count()
        self._wanted: dict[int, _Job] = {}
        self._lanes: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        self._staged.connect(self._note_stage, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        name: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        *,
        label: str = "",
        failed: Callable[[Exception], object] | None = None,
        cancelled: Callable[[], object] = lambda: None,
        writes: bool = False,
    ) -> None:
        """Start `work` in place of any job of that name, and hand its result to `done`.

        A job with a label shows in the status bar, where it can be cancelled. Jobs of one name
        never overlap. An error is shown to the user, unless `failed` takes it. While a job `writes`
        the user's files, quitting asks first.
        """
        self.cancel(name)
        number = next(self._numbers)
        self._wanted[number] = _Job(name, done, failed or self.report, cancelled, label, writes)
        self._lanes[name].submit(self._work, number, work)
        self.changed.emit()

    def cancel(self, *names: str) -> None:
        for number in [number for number, job in self._wanted.items() if job.name in names]:
            self._wanted.pop(number).cancelled()
        self.changed.emit()

    def cancel_shown(self) -> None:
        self.cancel(*(job.name for job in self._wanted.values() if job.label))

    def is_running(self, name: str) -> bool:
        return any(job.name == name for job in self._wanted.values())

    @property
    def is_writing(self) -> bool:
        return any(job.writes for job in self._wanted.values())

    @property
    def idle(self) -> bool:
        return not self._wanted

    @property
    def status(self) -> str:
        """What the latest job with a label is doing; empty if there is none."""
        shown = [job for job in self._wanted.values() if job.label]
        return ": ".join(filter(None, (shown[-1].label, shown[-1].stage))) if shown else ""

    def shut_down(self) -> None:
        """Drop every job, and wait for those under way to notice."""
        self._wanted = {}
        for lane in self._lanes.values():
            lane.shutdown()
        self._lanes.clear()

    def _work(self, number: int, work: Callable[[Progress], object]) -> None:
        def progress(stage: str) -> None:
            if number not in self._wanted:
                raise Cancelled
            self._staged.emit(number, stage)

        try:
            progress("")
            self._ended.emit(number, work(progress), None)
        except Exception as error:
            self._ended.emit(number, None, error)

    def _note_stage(self, number: int, stage: str) -> None:
        if (job := self._wanted.get(number)) and job.stage != stage:
            job.stage = stage
            self.changed.emit()

    def _deliver(self, number: int, result: object, error: Exception | None) -> None:
        if (job := self._wanted.pop(number, None)) is None:
            return
        try:
            job.done(result) if error is None else job.failed(error)
        finally:
            self.changed.emit()
