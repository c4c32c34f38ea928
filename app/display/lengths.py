"""Lengths in the units of the specimen or the ground, where an input tells its scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.units import METRES
from tiepoint.project.inputs import Input
from tiepoint.project.state import Project

_LENGTHS = {name: METRES[name] for name in ("pm", "nm", "µm", "mm", "m")} | {"km": 1e3}
_ANGLES = {"mas": 1e-3, "″": 1.0, "′": 60.0, "°": 3600.0}
_FINEST_PRINT = 1e-5  # metres: coarser dots per inch tell the size of a print, not of the scene
_LEAST_FIGURE = 0.1  # so 0.3 µm, but 30 nm


@dataclass(frozen=True)
class Scale:
    """What one of an input's own units, such as a pixel, measures."""

    width: float
    height: float
    units: Mapping[str, float]
    """Their names, and their sizes in the terms of `width`, from the smallest up."""

    def in_words(self, length: float) -> str:
        """Of a length in no particular direction, to two digits."""
        size = length * math.sqrt(self.width * self.height)
        figure, unit = self._in_unit(size, _LEAST_FIGURE)
        return _spelled(float(f"{figure:.2g}"), unit)

    def bar(self, longest: float) -> tuple[float, str]:
        """A round length along x, of at most so many of the input's units, and its name."""
        figure, unit = self._in_unit(longest * self.width, 1)
        power = 10 ** math.floor(math.log10(figure))
        figure = power * max(step for step in (1, 2, 5) if step == 1 or step * power <= figure)
        return figure * self.units[unit] / self.width, _spelled(figure, unit)

    def _in_unit(self, size: float, least: float) -> tuple[float, str]:
        fitting = [name for name, each in self.units.items() if size >= least * each]
        unit = fitting[-1] if fitting else next(iter(self.units))
        return size / self.units[unit], unit


def _spelled(figure: float, unit: str) -> str:
    return f"{figure:g}{' ' * unit.isalpha()}{unit}"


def scale_of(opened: Input | None) -> Scale | None:
    if opened is None:
        return None
    if opened.steps is not None and opened.system:
        width, height = np.hypot(*opened.steps.T).tolist()
        return Scale(width, height, _ANGLES if opened.system.is_sky else _LENGTHS)
    source = opened.source
    if isinstance(source, Raster):
        size, unit = None if _is_print_size(source) else source.pixel_size, source.unit
    else:
        size, unit = source.converted_by or ((1.0, 1.0), source.unit)
    if not size or unit not in METRES or not 0 < abs(math.prod(size)) < math.inf:
        return None
    return Scale(abs(size[0]) * METRES[unit], abs(size[1]) * METRES[unit], _LENGTHS)


def scale_of_errors(project: Project) -> Scale | None:
    """B's own or, failing that, A's as the map carries it over."""
    if (scale := scale_of(project.b)) and (voxels := project.voxels):  # an error is along z too
        side = scale.width / voxels.b[0] * math.sqrt(np.mean(np.square(voxels.b)))
        return replace(scale, width=side, height=side)
    if (scale := scale_of(project.b)) or not (scale := scale_of(project.a)):
        return scale
    if not (times := magnification(project)):
        return None
    return replace(scale, width=scale.width / times, height=scale.height / times)


def magnification(project: Project) -> float | None:
    """How many of B's units one of A's covers, if there is a map."""
    linear = project.result.linear if project.result and project.transform else None
    if linear is None:
        return None
    return float(abs(np.linalg.det(linear)) ** (1 / len(linear)))


def coarser_pixel(project: Project) -> tuple[float, Input] | None:
    """The larger of the images' pixels, in B's units, and whose it is. None for two tables."""
    a, b = project.both()
    sides = (1.0, b), ((magnification(project) if project.map_is_usable else None) or 1.0, a)
    return max((side for side in sides if side[1].image), key=lambda side: side[0], default=None)


def _is_print_size(image: Raster) -> bool:
    is_calibrated = image.unit == "cm" and bool({"imagej", "ome"} & image.metadata.keys())
    is_coarse = (image.grid.pitch or 0) > _FINEST_PRINT
    return image.unit in ("inch", "cm") and is_coarse and not is_calibrated
