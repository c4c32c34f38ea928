"""Where a stack or a cloud lands on the screen, seen from a viewpoint."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.matrices import affine, with_z, without_z
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.display.measures import Measures
from tiepoint.display.sampling import nearest
from tiepoint.display.sections import Cut, brightest_along
from tiepoint.display.viewpoint import PLANES, Viewpoint, proportions
from tiepoint.formats.records import PointTable
from tiepoint.gui.views.frame import REACH, Frame
from tiepoint.project.sides import Side

if TYPE_CHECKING:
    from tiepoint.gui.models.pictures import Picture
    from tiepoint.gui.workspace import Workspace

_DEPTHS = 6  # that stand for a line of sight
_THINNEST_MARKED = 3  # steps: a spot shows in the slices beside its centre's too


@dataclass(frozen=True, eq=False)
class SpatialFrame(Frame):
    """Its `to_screen` maps give a third coordinate too: the viewpoint's depth."""

    workspace: "Workspace"
    name: str
    """Under which its sections are kept."""
    viewpoint: Viewpoint
    seen: Side
    """The side to which the viewpoint belongs."""
    maps: dict[Side, tuple[Transform, ...]]
    """One after the other, they take each side to the viewpoint's coordinates."""
    screen: Projective
    """From those across and down."""
    is_close_up: bool
    """Whether its sections need cover no more than it shows."""

    @classmethod
    def of(
        cls,
        workspace: "Workspace",
        name: str,
        flat: Frame,
        viewpoint: Viewpoint,
        *,
        seen: Side,
        is_close_up: bool = False,
    ) -> "SpatialFrame":
        """From a frame of the viewpoint's own coordinates. Its other side goes through the map."""
        project, screen = workspace.document.project, flat.to_screen[flat.main].flat
        to_view = viewpoint.to_view(project.opened(seen))
        maps: dict[Side, tuple[Transform, ...]] = {
            side: (to_view,)
            if side == seen or not project.transform
            else (project.transform, to_view)
            for side in flat.to_screen
        }
        blank = cls(
            {}, flat.size, flat.ratio, workspace, name, viewpoint, seen, maps, screen, is_close_up
        )
        return blank._on(screen, flat.size)

    def _on(self, screen: Projective, size: Floats) -> "SpatialFrame":
        last = Projective(with_z(screen.matrix))
        to_screen = {
            side: (maps[0].then(maps[1]) if maps[1:] else maps[0]).then(last)
            for side, maps in self.maps.items()
        }
        return replace(self, to_screen=to_screen, screen=screen, size=size)

    def place(self, side: Side, points: Floats) -> Floats:
        return self.to_screen[side](points)[..., :2]

    def locate(self, side: Side, on_screen: Floats, like: Floats | None = None) -> Floats:
        depth = self.viewpoint.depth if like is None else self.to_screen[side](like)[2]
        return self.to_screen[side].inverse(np.insert(on_screen, 2, depth, axis=-1))

    def pick(self, side: Side, on_screen: Floats) -> Floats:
        """At the depth of the row that is drawn there, or of the brightest voxel behind it."""
        opened = self.workspace.document.project.opened(side)
        if isinstance(opened.source, PointTable):
            points = opened.source.points
            rows = self._in_slab(side, points, np.flatnonzero(np.isfinite(points[:, 0])))
            hit = nearest(self.place(side, points[rows]), on_screen, REACH)
            return self.locate(side, on_screen, None if hit is None else points[rows[hit]])
        assert opened.volume
        (*_, first), (*_, last) = self._box
        step = self.viewpoint.step(self.workspace.document.project.opened(self.seen))
        depths = np.arange(first + step / 2, last, step)
        ray = np.column_stack([np.tile(on_screen, (len(depths), 1)), depths])
        stack = opened.volume.stack(*opened.choice[:2])
        found = brightest_along(stack, self.to_screen[side].inverse(ray))
        return self.locate(side, on_screen) if found is None else found

    def pointed_at(self, side: Side, on_screen: Floats) -> Floats:
        """A projection does not tell the coordinates along which it looks."""
        is_known = self.viewpoint.is_slab | (np.abs(self.viewpoint.axes[2]) < 1e-9)
        return np.where(is_known, self.locate(side, on_screen), np.nan)

    def zoom(self, side: Side, at: Floats) -> float:
        if side == self.seen:
            return abs(float(self.screen.matrix[0, 0]))
        return float(np.linalg.norm(self.to_screen[side].flat.matrix[:2, :3], -2))

    def first_in_view(self, side: Side, points: Floats, rows: Indices, count: int) -> Indices:
        return super().first_in_view(side, points, self._in_slab(side, points, rows), count)

    def _in_slab(self, side: Side, points: Floats, rows: Indices) -> Indices:
        if not self.viewpoint.is_slab:
            return rows
        thickness = max(self.viewpoint.thickness, _THINNEST_MARKED)
        opened = self.workspace.document.project.opened(self.seen)
        first, last = replace(self.viewpoint, thickness=thickness).slab(opened)
        depths = self.to_screen[side](points.take(rows, axis=0))[:, 2]
        return np.asarray(rows[(depths >= first) & (depths <= last)])

    def lines_of_sight(self, on_screen: Floats) -> Floats:
        depths = np.linspace(self._box[0, 2], self._box[1, 2], 2 * _DEPTHS + 1)[1::2]
        return np.array([np.insert(on_screen, 2, depth, axis=-1) for depth in depths])

    def overlaid(self, measures: Measures) -> Frame:
        return self

    def magnified(self, about: Floats, factor: float, size: Floats) -> Frame:
        lens = Projective(affine(factor * np.eye(2), size / 2 - factor * about))
        return self._on(self.screen.then(lens).flat, size)

    def straightened(self, near: Floats | None = None) -> Frame:
        return self

    def from_above(self) -> Frame | None:
        if self.viewpoint.plane != "XY":
            return None
        flat = Projective(without_z(self.to_screen[self.main].flat.matrix))
        return Frame({self.main: flat}, self.size, self.ratio)

    def with_pictures(self, pictures: dict[Side, "Picture"]) -> tuple[Frame, dict[Side, "Picture"]]:
        """Sections in place of the whole stacks' pictures, as far as they are ready."""
        shown, to_screen = {}, dict[Side, Transform]()
        for side, whole in pictures.items():
            above = self.from_above()
            if above and side == self.seen and not self.viewpoint.is_slab:
                shown[side], to_screen[side] = whole, above.to_screen[side]
            elif ready := self.workspace.sections.of(
                f"{self.name} {side}", self._cut(side, whole), whole
            ):
                shown[side], to_screen[side] = ready[0], ready[1].then(self.screen)
        return Frame(to_screen, self.size, self.ratio), shown

    @property
    def _box(self) -> Floats:
        """What a section covers, in the viewpoint's coordinates."""
        opened = self.workspace.document.project.opened(self.seen)
        box = self.viewpoint.bounds(opened)
        box[:, 2] = np.clip(self.viewpoint.slab(opened), *box[:, 2])
        if self.is_close_up:
            box[:, :2] = self.screen.inverse(np.array([(0, 0), self.size]))
        box[1] = np.maximum(box[1], box[0] + 1e-3 * opened.step)
        return box

    def _cut(self, side: Side, whole: "Picture") -> Cut:
        project = self.workspace.document.project
        opened, reference = project.opened(side), project.opened(self.seen)
        assert opened.volume
        if reference.volume and self.viewpoint.plane:
            steps = proportions(reference)[[*PLANES[self.viewpoint.plane]]]
        else:
            steps = np.full(3, self.zoom(side, np.zeros(3)) / self.zoom(self.seen, np.zeros(3)))
        box, channels = tuple(self._box.ravel().tolist()), tuple(whole.renderers)
        return Cut(
            opened.volume, opened.choice.page, channels, self.maps[side], box, (*steps.tolist(),)
        )
