"""Opening inputs, examples and projects. What is open stays until its successor has loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject

from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.display.measures import prepared
from tiepoint.formats.rasters.selection import Selection
from tiepoint.gui import dialogs
from tiepoint.gui.controllers.matching import Matching
from tiepoint.gui.controllers.saving import SUFFIX, Saving
from tiepoint.gui.workspace import Workspace
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.sides import SIDES, Side
from tiepoint.project.state import Project
from tiepoint.resources.examples import EXAMPLES, Example

if TYPE_CHECKING:
    from tiepoint.project.reopening import InputDiffers, Remedy

_JOBS = ("open", *(f"open {side}" for side in SIDES))


class Opening(QObject):
    def __init__(self, workspace: Workspace, saving: Saving, matching: Matching) -> None:
        super().__init__(workspace.window)
        self._workspace, self._saving, self._matching = workspace, saving, matching
        workspace.project_wanted.connect(self._adopt)
        workspace.actions.bind(
            open=self._choose,
            **{f"open_{side}": partial(self._choose, side) for side in SIDES},
            **{f"example_{name}": partial(self._open_example, e) for name, e in EXAMPLES.items()},
        )

    def open_paths(self, paths: Sequence[Path], side: Side | None = None) -> None:
        """A project, two inputs, or one input for `side`: by default, the first that is free."""
        projects = [path for path in paths if path.suffix.lower() == SUFFIX]
        if len(paths) > (1 if projects else 2):
            advice = "Open one project, or one or two images or point tables"
            self._workspace.notices.warn(f"{advice}: these are {len(paths)} files.")
        elif projects:
            self.open_project(projects[0], lambda loaded: self._start(loaded, projects[0]))
        elif len(paths) == 2:
            self._open_inputs(dict(zip(SIDES, paths, strict=True)), {})
        elif paths:
            self._open_inputs({side or self._free_side(): paths[0]}, {})

    def open_project(
        self,
        path: Path,
        then: Callable[[Project], object],
        remedies: "Mapping[Side, Remedy] | None" = None,
    ) -> None:
        given = remedies or {}

        def read(_: Progress) -> Project:
            from tiepoint.project.storage import load_project

            return prepared(load_project(path, given))

        def failed(error: Exception) -> None:
            from tiepoint.project.reopening import InputDiffers, Remedy

            if not isinstance(error, InputDiffers):
                self._workspace.notices.report(error)
                return
            side = error.side
            self._ask_remedy(
                error,
                given.get(side, Remedy()),
                lambda remedy: self.open_project(path, then, {**given, side: remedy}),
            )

        def start(project: Project) -> None:
            then(project)
            if given:
                self._workspace.document.note_unsaved()

        self._load("open", path.name, read, start, failed)

    def open_scene(self, side: Side, scene: int) -> None:
        """Another image of the same file, which replaces the input as another file would."""
        if (opened := self._kept().input(side)) and scene != opened.scene:
            self._load(
                f"open {side}",
                opened.path.name,
                lambda _: replace(opened, keypoints=None, mask=None).showing(
                    Selection(scene=scene)
                ),
                lambda other: self._start(self._kept().with_input(side, other)),
            )

    def _adopt(self, project: Project) -> None:
        self._workspace.jobs.cancel(*_JOBS)
        self._saving.before_leaving(partial(self._workspace.document.start, project))

    def _kept(self) -> Project:
        """What new inputs join: the settings and the other side, but nothing of an example."""
        return Project() if self._workspace.shows_example else self._workspace.document.latest

    def _free_side(self) -> Side:
        a_is_taken = self._kept().a or self._workspace.jobs.is_running("open a")
        return "b" if a_is_taken and not self._kept().b else "a"

    def _choose(self, side: Side | None = None) -> None:
        title = f"Open {side.upper()}" if side else "Open two images, two tables or a project"
        then = partial(self.open_paths, side=side)
        dialogs.choose_files(self._workspace, title, _kinds(), then, several=True)

    def _open_inputs(self, paths: dict[Side, Path], columns: dict[Path, tuple[str, ...]]) -> None:
        kept = self._kept()
        refusals: list[InputError] = []

        def read(progress: Progress) -> dict[Side, Input]:
            from tiepoint.formats.tables.columns import UnknownColumns

            opened = {}
            for side, path in paths.items():
                progress("")
                try:
                    opened[side] = open_input(path, columns.get(path))
                except InputError as error:
                    if isinstance(error, UnknownColumns) and path not in columns:
                        raise
                    refusals.append(error)
            if not opened:
                raise InputError(" ".join(dict.fromkeys(map(str, refusals))))
            if not refusals and (a := opened.get("a", kept.a)) and (b := opened.get("b", kept.b)):
                a.beside(b), b.beside(a)  # an image can leave a table's unit in doubt
            return opened

        def start(opened: dict[Side, Input]) -> None:
            # Of two files that came together, one must not be matched with what was open before.
            project = Project(settings=self._kept().settings) if refusals else self._kept()
            self._start(project.with_inputs(opened))
            for refusal in refusals:
                self._workspace.notices.report(refusal)

        def failed(error: Exception) -> None:
            from tiepoint.formats.tables.columns import UnknownColumns

            if not isinstance(error, UnknownColumns) or error.path in columns:
                self._workspace.notices.report(error)
                return
            path = error.path
            again = {s: path for s in SIDES if (x := kept.input(s)) and x.path == path} | paths

            def retry(chosen: tuple[str, ...]) -> None:
                self._open_inputs(again, {**columns, path: chosen})

            dialogs.present(dialogs.ColumnChooser(self._workspace.window, path, error.names, retry))

        job = "open" if len(paths) == 2 else f"open {next(iter(paths))}"
        names = " and ".join(path.name for path in paths.values())
        self._load(job, names, read, start, failed)

    def _open_example(self, example: Example) -> None:
        def draw(_: Progress) -> Project:
            from tiepoint.project.examples import open_example

            return open_example(example, self._workspace.examples_folder)

        self._load("open", "the example", draw, self._start)

    def _load(
        self,
        job: str,
        what: str,
        work: Callable[[Progress], Any],
        start: Callable[[Any], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        def done(loaded: object) -> None:
            self._saving.before_leaving(partial(start, loaded))

        self._workspace.jobs.cancel(*(_JOBS if job == "open" else ("open",)))
        self._workspace.jobs.run(job, work, done, label=f"Opening {what}", failed=failed)

    def _start(self, project: Project, path: Path | None = None) -> None:
        self._workspace.document.start(project, path)
        if path is None:
            self._matching.start()

    def _ask_remedy(
        self, problem: "InputDiffers", so_far: "Remedy", retry: "Callable[[Remedy], object]"
    ) -> None:
        from tiepoint.project.reopening import Remedy, Trouble

        def browse() -> None:
            title = f"Locate {problem.path.name}"
            dialogs.choose_files(
                self._workspace, title, _kinds(), lambda paths: retry(Remedy(paths[0]))
            )

        answers: dict[Trouble, dict[str, Callable[[], object]]] = {
            Trouble.MISSING: {"Locate…": browse},
            Trouble.CONTENTS: {
                "Locate…": browse,
                "Use It Anyway": partial(retry, replace(so_far, any_contents=True)),
            },
            Trouble.CALIBRATION: {
                "Keep as Saved": partial(retry, replace(so_far, saved_calibration=True)),
                "Use as It Is Now": partial(retry, replace(so_far, saved_calibration=False)),
            },
        }
        dialogs.ask(self._workspace.window, str(problem), answers[problem.trouble])


def _kinds() -> dict[str, Sequence[str]]:
    from tiepoint.formats.sources import IMAGE_PATTERNS, TABLE_PATTERNS

    return {"Images, tables and projects": (*IMAGE_PATTERNS, *TABLE_PATTERNS, f"*{SUFFIX}")}
