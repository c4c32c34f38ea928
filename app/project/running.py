"""Automatic matching on a project. Slow: call these off the interface thread."""

import time
from dataclasses import asdict, dataclass

from tiepoint.algorithms.choices import Method
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.arguments import Subject, masked
from tiepoint.formats.records import PointTable
from tiepoint.matching import POINT_METHODS, search
from tiepoint.project.regions import restricted
from tiepoint.project.sides import SIDES, Side
from tiepoint.project.state import Project


@dataclass(frozen=True)
class Trial:
    method: Method
    result: Result
    seconds: float


def find(project: Project, progress: Progress = silent) -> Result:
    """Match within the regions, guided by the given pairs. Give it to `with_found`."""
    pairs = project.pairs
    known = pairs.positions[pairs.guides]
    a, b = (_subject(project, side) for side in SIDES)
    options = Options(**asdict(project.settings), known_pairs=known)
    return search(a, b, options, progress)


def compare_methods(project: Project, progress: Progress = silent) -> list[Trial]:
    """Run every method that suits the two inputs."""
    every = [method for method in Method if method != Method.AUTO]
    trials = []
    for method in every if project.has_two_planes else POINT_METHODS:
        start = time.perf_counter()
        result = find(project.with_settings(method=method), progress)
        trials.append(Trial(method, result, time.perf_counter() - start))
    return trials


def _subject(project: Project, side: Side) -> Subject:
    opened = project.opened(side)
    whole = opened.chosen
    if opened.keypoints is not None and project.settings.method in POINT_METHODS:
        whole = PointTable(opened.keypoints, path=opened.path)
    regions = [region for region in project.regions if region.side == side]
    return Subject(whole, restricted(masked(whole, opened.mask), regions))
