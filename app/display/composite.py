"""Several channels at once, each in a colour of its own."""

from collections.abc import Sequence

import numpy as np

from tiepoint.display.mixing import Screenful

Colour = tuple[int, int, int]
_BLUE, _GREEN, _RED = (40, 90, 255), (0, 255, 0), (255, 0, 0)
_PALETTE: tuple[Colour, ...] = (
    *(_GREEN, (255, 0, 255), _BLUE),
    *((255, 200, 0), (0, 255, 255), _RED),
)
_CUSTOMARY = {"dapi": _BLUE, "hoechst": _BLUE, "blue": _BLUE, "red": _RED}
_CUSTOMARY |= {"gfp": _GREEN, "fitc": _GREEN, "green": _GREEN}


def channel_colours(names: Sequence[str], chosen: int) -> dict[int, Colour]:
    """For as many channels as the eye can tell apart, from the chosen one on if there are more."""
    first = max(0, min(chosen, len(names) - len(_PALETTE)))
    shown = range(first, min(first + len(_PALETTE), len(names)))
    colours: dict[int, Colour] = {}
    for word, colour in _CUSTOMARY.items():
        for channel in shown:
            if word in names[channel].casefold() and colour not in colours.values():
                colours.setdefault(channel, colour)
    free = (colour for colour in _PALETTE if colour not in colours.values())
    return {channel: colours.get(channel) or next(free) for channel in shown}


def composed(channels: Sequence[tuple[Screenful, Colour]]) -> Screenful:
    """Their light adds up."""
    import cv2

    some = channels[0][0]
    sums, covered = [np.zeros_like(some.covered) for _ in range(3)], np.zeros_like(some.covered)
    for channel, colour in channels:
        shades = cv2.copyTo(channel.shades, channel.covered)
        covered |= channel.covered
        for total, part in zip(sums, colour, strict=True):
            if part:
                cv2.addWeighted(total, 1, shades, part / 255, 0, total)
    return Screenful(cv2.merge(sums), covered, some.background)
