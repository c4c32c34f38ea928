"""Hugin's project file."""

import os
import re
from pathlib import Path, PureWindowsPath

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import as_stored, converted, image_files, stored_pairs
from tiepoint.formats.opening import read_text
from tiepoint.formats.rasters.orientation import stored_size
from tiepoint.formats.records import ControlPoints, Match, Source

_FIELD = re.compile(r'\s([A-Za-z]+)("[^"]*"|\S*)')
_VIEW = 50  # degrees: Hugin's own guess for an unknown lens


def files(match: Match, path: Path) -> Files:
    images = image_files(match, "Hugin")
    width, height = stored_size(images[1][0])
    lines = ["# hugin project file", "#hugin_ptoversion 2"]
    lines.append(f'p f0 w{width} h{height} v{_VIEW} n"TIFF_m"')
    for image, image_path in images:
        width, height = stored_size(image)
        lines.append(f'i w{width} h{height} f0 v{_VIEW} r0 p0 y0 n"{_name(image_path, path)}"')
    lines += ["v r0 p0 y0", "v"]
    for xa, ya, xb, yb in np.hstack(stored_pairs(match, path)):
        numbers = [np.format_float_positional(value, trim="-") for value in (xa, ya, xb, yb)]
        lines.append("c n0 N1 x{} y{} X{} Y{} t0".format(*numbers))
    lines.append("#hugin_optimizeReferenceImage 1")
    return {path: "\n".join(lines) + "\n"}


def read(path: Path, a: Source | None, b: Source | None) -> ControlPoints:
    lines = list(enumerate((line.strip() for line in read_text(path).splitlines()), 1))
    names = [_fields(line).get("n", "").strip('"') for _, line in lines if re.match(r"i\s", line)]
    first, second = _image_numbers(names, path, a, b)
    rows = []
    for number, line in lines:
        if not re.match(r"c\s", line) or (fields := _fields(line)).get("t", "0") != "0":
            continue  # other types of control point mark lines, not places
        try:
            ends = {
                int(fields["n"]): [float(fields["x"]), float(fields["y"])],
                int(fields["N"]): [float(fields["X"]), float(fields["Y"])],
            }
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}, line {number}: this control point is damaged.") from error
        if ends.keys() == {first, second}:
            rows.append(ends[first] + ends[second])
    pairs = ControlPoints.of(*np.hsplit(np.reshape(rows, (-1, 4)), 2))
    return converted(pairs, np.linalg.inv(as_stored(a)), np.linalg.inv(as_stored(b)))


def _fields(line: str) -> dict[str, str]:
    return dict(_FIELD.findall(line))


def _name(image: Path, project: Path) -> str:
    """Relative to the project where it can be, so that the folder can move."""
    image, folder = image.resolve(), project.resolve().parent
    name = os.path.relpath(image, folder) if image.drive == folder.drive else str(image)
    if re.search(r'["\r\n]', name):
        raise InputError(f"Hugin cannot open {image}: its path holds a quotation mark. Rename it.")
    return name


def _image_numbers(
    names: list[str], path: Path, a: Source | None, b: Source | None
) -> tuple[int, int]:
    """Which of the project's images A and B are. In a project of two, they may have new names."""
    first, second = (_image_number(names, path, source) for source in (a, b))
    if first is not None and second is not None and first != second:
        return first, second
    if len(names) == 2:
        return (1, 0) if first != second and (first == 1 or second == 0) else (0, 1)
    shown = ", ".join(PureWindowsPath(name).name for name in names[:8]) + ", …" * (len(names) > 8)
    raise InputError(f"{path} has {len(names)} images ({shown}). Open two of them as A and B.")


def _image_number(names: list[str], project: Path, source: Source | None) -> int | None:
    if source is None or source.path is None:
        return None
    here, name = source.path.resolve(), source.path.name.casefold()
    found = [i for i, each in enumerate(names) if PureWindowsPath(each).name.casefold() == name]
    if len(found) > 1:
        found = [i for i in found if (project.parent / names[i]).resolve() == here]
    return found[0] if found else None
