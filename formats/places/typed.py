"""One place, typed or pasted."""

import re

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.angles import in_degrees, parse_angle
from tiepoint.formats.places.place import System
from tiepoint.formats.tables.cells import marks_that_fit, to_number


def halves(text: str) -> tuple[str, str] | None:
    """Two coordinates that were pasted together, with the eastward one first if they say which."""
    text = text.strip().strip("()[]")
    words = text.split()
    cuts = [
        re.split(r"\s*[;\t]\s*|,\s+", text),
        re.split(r"(?<=[NSEW])\s+(?=\d)" if text[:1].isdecimal() else r"\s+(?=[NSEW])", text),
        [" ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])]
        if len(words) in (2, 6)
        else [],
        text.split(",") if "." in text else [],
    ]
    for first, second in (cut for cut in cuts if len(cut) == 2):
        angles = [parse_angle(first), parse_angle(second)]
        if all(
            angle or marks_that_fit(half)
            for angle, half in zip(angles, (first, second), strict=True)
        ):
            is_reversed = angles[0] and angles[0].hemisphere in ("N", "S")
            return (second, first) if is_reversed else (first, second)
    return None


def typed_coordinates(texts: tuple[str, str], system: System) -> Floats:
    values = np.array([[_value(text, axis, system) for axis, text in enumerate(texts)]])
    check_coordinates(values, system, "That")
    return np.asarray(values[0])


def _value(text: str, axis: int, system: System) -> float:
    name = system.axes[axis]
    if system.is_angular and (angle := parse_angle(text)):
        if angle.hemisphere and angle.hemisphere not in ("EW", "NS")[axis]:
            raise InputError(f"“{text}” is no {name}. Give {' before '.join(system.axes)}.")
        return in_degrees(angle, name == "RA")
    marks = marks_that_fit(text)
    if len(marks) == 2 and "," in text:
        raise InputError(f"{name} “{text}” may have a decimal comma or not. Use a decimal point.")
    if not marks or not np.isfinite(value := to_number(text, marks[0])):
        unit = "an angle" if system.is_angular else f"a number in {system.unit}"
        raise InputError(f"{name} must be {unit}, not “{text[:40]}”.")
    return value


def check_coordinates(coordinates: Floats, system: System, name: str) -> None:
    beyond = (np.abs(coordinates) > (360, 90)).any(1) & system.is_angular
    if beyond.any():
        x, y = coordinates[beyond.argmax()]
        raise InputError(
            f"{name} gives {system.axes[0]} {x:.10g} and {system.axes[1]} {y:.10g}, but "
            f"{system.name} is in degrees. Check the order, the unit and the coordinate system."
        )
