"""Automatic matching: its settings, its runs, its rival maps and the comparison of methods."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from tiepoint.algorithms.choices import Method, Model, Verdict
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.result import Result
from tiepoint.display.measures import prepared
from tiepoint.formats.rasters.raster import PlaneChoice
from tiepoint.gui.models.look import Tool
from tiepoint.gui.workspace import Workspace
from tiepoint.project.sides import Side
from tiepoint.project.state import Project

if TYPE_CHECKING:
    from tiepoint.project.running import Trial


class Matching(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._workspace, self._document = workspace, workspace.document
        workspace.actions.bind(
            match=self.start,
            match_guided=self.start,
            swap=lambda: self._change("Swap A and B", self._document.latest.swapped()),
            next_rival=partial(self._step_rival, 1),
            previous_rival=partial(self._step_rival, -1),
            choose_rival=self._choose_rival,
            compare=self._compare,
            in_3d=self._switch_dimensions,
            mirror=lambda: self.choose_setting("mirror", not self._document.latest.settings.mirror),
        )
        allows_mirrors = partial(self._has_setting, "mirror", True)
        workspace.actions.tick("mirror", allows_mirrors, self._document.settled)
        workspace.actions.tick("in_3d", self._is_in_3d, self._document.settled)
        self._document.stepped.connect(self._drop_stale)
        for name, options in (("method", Method), ("model", Model)):
            for option in options:
                command, is_chosen = f"{name}_{option}", partial(self._has_setting, name, option)
                workspace.actions.bind(**{command: partial(self.choose_setting, name, option)})
                workspace.actions.tick(command, is_chosen, self._document.settled)
            workspace.actions.group(f"{name}_")

    def start(self) -> None:
        project = self._document.latest
        if project.a and project.b and not project.is_on_ground:
            self._workspace.jobs.run(
                "match", partial(_find, project), partial(self._take, project), label="Matching"
            )

    def choose_setting(self, name: str, value: object) -> None:
        project = self._document.latest
        if self._has_setting(name, value):
            return
        self._change(f"Change {name.title()}", project.with_settings(**{name: value}))
        if self._document.latest.calls_for_search(name):
            self.start()

    def choose_plane(self, side: Side, choice: PlaneChoice) -> None:
        project = self._document.latest
        if (opened := project.input(side)) and opened.choice != choice:
            self._change("Change Page or Channel", project.with_plane(side, choice))
            result = project.result
            # With a good map, another channel is wanted for looking at, not for matching.
            is_elsewhere = choice._replace(channel=opened.choice.channel) != opened.choice
            if is_elsewhere or not result or result.verdict != Verdict.RELIABLE:
                self.start()

    def _is_in_3d(self) -> bool:
        return self._document.latest.dimensions == 3

    def _switch_dimensions(self) -> None:
        """Pairs cannot come along, but Undo brings them back."""
        is_wanted = not self._is_in_3d()
        self._workspace.selection.clear()
        self._change(f"Match in {2 + is_wanted}-D", self._document.latest.in_3d(is_wanted))
        self.start()

    def _has_setting(self, name: str, value: object) -> bool:
        return bool(getattr(self._document.latest.settings, name) == value)

    def _change(self, text: str, project: Project) -> None:
        self._document.edit(text, project, by_hand=False)

    def _take(self, asked: Project, outcome: tuple[Result, Project]) -> None:
        found, matched = outcome
        if self._document.latest is not asked:  # edits made meanwhile are kept too
            matched = self._document.latest.with_found(found)
        self._workspace.selection.clear()
        self._change("Match", matched)
        if found.verdict == Verdict.RELIABLE and self._workspace.draft.value is None:
            self._workspace.tool.set(Tool.SELECT)
        if found.verdict != Verdict.NO_MATCH and matched.found is not found:
            why = "its pairs do not support the same model as the imported ones"
            self._workspace.notices.warn(f"Matching added nothing: {why}.")
        if found.verdict == Verdict.NO_MATCH and self._document.project.edited:
            # The verdict on show is that of the hand-placed pairs, so it would not say this.
            advice = "Check yours in the overlay, or place more by hand."
            self._workspace.notices.warn(f"Matching found no further pairs. {advice}")

    def _drop_stale(self, last: Project) -> None:
        """A result must answer the question as it now stands."""
        project, jobs = self._document.latest, self._workspace.jobs
        if jobs.is_running("match") and _question(project) != _question(last):
            jobs.cancel("match")
            self.start()
        if _material(project) != _material(last):
            jobs.cancel("compare")
            self._workspace.trials.set([])

    def _step_rival(self, step: int) -> None:
        self._workspace.selection.clear()
        self._change("Show Another Map", self._document.latest.with_next_rival(step))

    def _choose_rival(self) -> None:
        self._document.edit("Use This Map", self._document.latest.with_rival_chosen())

    def _compare(self) -> None:
        project = self._document.latest

        def compare(progress: Progress) -> "list[Trial]":
            from tiepoint.project.running import compare_methods

            return compare_methods(project, progress)

        self._workspace.jobs.run("compare", compare, self._workspace.trials.set, label="Comparing")


def _find(project: Project, progress: Progress) -> tuple[Result, Project]:
    from tiepoint.project.running import find

    found = find(project, progress)
    return found, prepared(project.with_found(found))


def _material(project: Project) -> tuple[object, ...]:
    return project.a, project.b, project.regions


def _question(project: Project) -> tuple[object, ...]:
    return *_material(project), project.settings
