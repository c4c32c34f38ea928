"""Edits that give a project's inputs their coordinates."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.places.place import System
from tiepoint.formats.places.planes import control_points_on
from tiepoint.formats.rasters.selection import Selection
from tiepoint.formats.records import ControlPoints, grid_of
from tiepoint.project.ground import ground_input
from tiepoint.project.inputs import Input, open_input
from tiepoint.project.sides import Side
from tiepoint.project.state import Project


def on_ground(project: Project, system: System) -> Project:
    """With that system in place of B, and no pairs."""
    project = project.in_3d(False)
    assert project.a
    return project.with_input("b", ground_input(project.a, system.plane_at(np.zeros(2))))


def with_control_points(project: Project, points: ControlPoints, own: System) -> Project:
    """From a file, with coordinates in `own`."""
    project, listed = _on_its_plane(project, points, own)
    return project.with_imported(listed)


def with_control_point(project: Project, at: Floats, coordinates: Floats, name: str) -> Project:
    """Typed, in the ground's system."""
    point = ControlPoints(at[None], coordinates[None], np.ones(1, bool), (name,))
    project, listed = _on_its_plane(project, point, _system(project))
    return project.with_pair(at, listed.b[0]).with_name(len(project.pairs), name)


def in_other_system(project: Project, system: System, *, converted: bool) -> Project:
    """The ground's points are converted to it, or else are taken to have been in it all along."""
    pairs, ground = project.pairs, project.opened("b")
    assert ground.place
    if not len(pairs):
        return on_ground(project, system)
    points = ControlPoints(pairs.a, ground.place.coordinates(pairs.b), pairs.enabled, ())
    listed, plane = control_points_on(points, _system(project) if converted else system, system)
    b = ground_input(project.opened("a"), plane)
    a = project.opened("a").beside(b)
    return replace(project, a=a, b=b, pairs=replace(pairs, b=listed.b), found=None, edited=True)


def restated(opened: Input, crs: str) -> Input:
    """Read again, with its coordinates in that system. Slow."""
    fresh = open_input(opened.path, opened.columns, opened.digest, crs)
    source = fresh.showing(Selection(scene=opened.scene)).source
    return replace(opened, source=source, as_read=None, crs=crs)


def with_restated(project: Project, side: Side, opened: Input) -> Project:
    """An image's pixels are where they were, and so keep their pairs. A table's rows have moved."""
    return project.with_amended(side, opened) if opened.image else project.with_input(side, opened)


def _system(project: Project) -> System:
    system = project.opened("b").system
    assert system
    return system


def _on_its_plane(
    project: Project, points: ControlPoints, own: System
) -> tuple[Project, ControlPoints]:
    """The first points say where the ground's plane is to lie."""
    a, ground = project.both()
    plane = grid_of(ground.source) if len(project.pairs) else None
    listed, plane = control_points_on(points, own, _system(project), plane)
    return (project if len(project.pairs) else replace(project, b=ground_input(a, plane))), listed
