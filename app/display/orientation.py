"""Which way up an input is drawn."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.project.inputs import Input


def screen_directions(opened: Input | None) -> Floats:
    """Of its x and y on the screen: 1 for right or down, and -1 for left or up."""
    world = opened.world if opened else None
    rows_go_north = world is not None and world[1, 1] > 0 and np.linalg.det(world[:2, :2]) > 0
    return np.array([1.0, -1.0 if rows_go_north or (opened and opened.is_y_up) else 1.0])
