"""Automatic matching on a project. Slow: call these off the interface thread."""

import time
from dataclasses import asdict, dataclass

from tiepoint.algorithms.choices import Method
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.result import Result
from tiepoint.formats.records import PointTable, Source
from tiepoint.matching import POINT_METHODS, match_sources, with_whole_tables
from tiepoint.project.inputs import Input
from tiepoint.project.regions import restricted
from tiepoint.project.state import Project


@dataclass(frozen=True)
class Trial:
    method: Method
    result: Result
    seconds: float


def find(project: Project, progress: Progress = silent) -> Result:
    """Match within the regions, guided by the hand-placed pairs. Give it to `with_found`."""
    pairs, method = project.pairs, project.settings.method
    known = pairs.positions[pairs.by_hand & pairs.enabled]
    whole = [_subject(opened, method) for opened in project.both()]
    a, b = (
        restricted(source, [region for region in project.regions if region.side == side])
        for side, source in zip("ab", whole, strict=True)
    )
    options = Options(**asdict(project.settings), known_pairs=known)
    return with_whole_tables(match_sources(a, b, options, progress), *whole)


def compare_methods(project: Project, progress: Progress = silent) -> list[Trial]:
    """Run every method that suits the two inputs."""
    every = [method for method in Method if method != Method.AUTO]
    trials = []
    for method in every if project.has_two_images else POINT_METHODS:
        start = time.perf_counter()
        result = find(project.with_settings(method=method), progress)
        trials.append(Trial(method, result, time.perf_counter() - start))
    return trials


def _subject(opened: Input, method: Method) -> Source:
    if opened.keypoints is not None and method in POINT_METHODS:
        return PointTable(opened.keypoints, path=opened.path)
    return opened.chosen
