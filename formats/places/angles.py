"""Coordinates as people type them: decimal or sexagesimal, with a sign or a hemisphere."""

import re
from typing import NamedTuple

_NUMBER = r"\d+(?:[.,]\d*)?"
_ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+−–])?\s*(?P<whole>{_NUMBER})(?:\s*(?P<mark>[hd°º]))?"
    rf"(?:(?(mark)\s*|(?::|\s+))(?P<minutes>{_NUMBER})(?:\s*(?P<tick>[m'′’]))?"
    rf"(?:(?(tick)\s*|(?::|\s+))(?P<seconds>{_NUMBER})\s*(?:s|\"|″|”|'')?)?)?\s*(?P<after>[NSEW])?"
)


class Angle(NamedTuple):
    value: float
    mark: str
    """The unit that the text states: "h", "d", or nothing."""
    is_sexagesimal: bool
    hemisphere: str


def parse_angle(text: str) -> Angle | None:
    """Such as 12:34:56.7, -00 30 15, 12h34m56s, 48°51′29″N or 2.35 E."""
    if not (found := _ANGLE.fullmatch(text.strip())):
        return None
    written = [each for each in found.group("whole", "minutes", "seconds") if each]
    parts = [float(each.replace(",", ".")) for each in written]
    hemisphere = (found["before"] or "") + (found["after"] or "")
    is_negative = found["sign"] not in (None, "+")
    # Rounding programs do write 60.0 seconds.
    if any(part > 60 for part in parts[1:]) or not all(map(str.isdecimal, written[:-1])):
        return None
    if len(hemisphere) + is_negative > 1:
        return None
    value = sum(part / 60**place for place, part in enumerate(parts))
    mark = {None: "", "h": "h"}.get(found["mark"], "d")
    sign = -1 if is_negative or hemisphere in ("S", "W") else 1
    return Angle(sign * value, mark, len(parts) > 1, hemisphere)


def is_angle(cell: str) -> bool:
    """Whether a cell that is no plain number is a coordinate all the same."""
    return bool((angle := parse_angle(cell)) and (angle.is_sexagesimal or "°" in cell))


def in_degrees(angle: Angle, is_right_ascension: bool) -> float:
    """A right ascension with minutes is in hours, unless it says otherwise."""
    is_hours = angle.mark == "h" or (is_right_ascension and angle.is_sexagesimal and not angle.mark)
    return angle.value * (15 if is_hours else 1)
