"""A batch's row as a project, to inspect and correct."""

from dataclasses import replace
from pathlib import Path

from tiepoint.batch.plan import Row, Task
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.parts import Part
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.state import Project


def project_for(task: Task, row: Row) -> Project:
    """With the result that the batch found, and the settings that found it."""
    project = Project(settings=task.options.settings)
    project = project.with_input("a", _opened(row.input, task.input_part))
    project = project.with_input("b", _opened(task.reference, task.reference_part))
    return project.with_found(read_result(row.result)) if row.result else project


def _opened(path: Path, part: Part) -> Input:
    opened = open_input(path, part.columns, crs=part.crs).showing(part)
    return replace(opened, mask=part.mask and part.mask.absolute())
