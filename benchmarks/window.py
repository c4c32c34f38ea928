"""The window's frame times, and the longest that anything holds its interface thread.

    xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/window.py

Two 1-megapixel images with 200 pairs stand beside two of 100 megapixels with 20,000. A frame runs
from a mouse or key event until the views, the table and the plots have all been repainted.
With `--model elastic` both have 500 pairs, and the large one has a field of 100×75 waves.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import tifffile
from bends import tissue_like
from PySide6.QtWidgets import QApplication

from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.elastic.fitting import fit_elastic
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.gui.application import start
from tiepoint.project.inputs import open_input
from tiepoint.project.state import Project
from tiepoint.project.storage import save_project

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from window_driver import SHIFT, Driver

ELASTIC_PAIRS, WAVES = 500, {1_000: (25, 25), 10_000: (100, 75)}
CLOCK = SimpleNamespace(now=time.perf_counter)
FRAMES = 30
BETWEEN_MAPS = "between maps"  # in a drag, whose frames do not wait for each refit
QUICK_FRAME_MS, LONGEST_HOLD_MS = 33, 100


def write_project(folder, side, count, model):
    """A colour image, a turned 16-bit copy of it, and pairs between them."""
    rng = np.random.default_rng(0)
    matrix = np.vstack([cv2.getRotationMatrix2D((side / 2, side / 2), 12, 0.9), (0, 0, 1)])
    matrix[0, 1] += 0.02
    if model == Model.HOMOGRAPHY:
        matrix[2, 0] = 0.05 / side
    coarse = rng.integers(0, 256, (side // 25, side // 25, 3), np.uint8)
    colour = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
    grey = cv2.warpPerspective(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), matrix, (side, side))
    paths = folder / "a.tif", folder / "b.tif"
    for path, pixels in zip(paths, (colour, grey * np.uint16(200)), strict=True):
        tifffile.imwrite(path, pixels)
    transform, leverages = Projective(matrix), None
    if model == Model.ELASTIC:
        count, transform = ELASTIC_PAIRS, tissue_like(matrix, side, WAVES[side])
    a, b = rng.uniform(0.1 * side, 0.9 * side, (2, 2 * count, 2))  # half stay unmatched
    b[:count] = transform(a[:count]) + rng.normal(0, 0.3, (count, 2))
    if model == Model.ELASTIC:
        leverages = fit_elastic(a[:count], b[:count]).leverages
    found = Result(
        verdict=Verdict.RELIABLE,
        reason="Generated.",
        route="features",
        points_a=a,
        points_b=b,
        model=model,
        transform=transform,
        leverages=leverages,
        pairs=np.repeat(np.arange(count)[:, None], 2, axis=1),
        probabilities=np.ones(count),
    )
    save_project(Project(*map(open_input, paths)).with_found(found), folder / "work.tiepoint")
    return folder / "work.tiepoint"


class Stopwatch(Driver):
    """Notes the longest that one event, with the repaint that it causes, kept the thread."""

    longest, _free_since = 0.0, 0.0

    def flush(self):
        super().flush()
        self.longest = max(self.longest, CLOCK.now() - self._free_since)
        self._free_since = CLOCK.now()

    def hold_of(self, action):
        """Until every job that the action starts has ended, in milliseconds."""
        self.longest, self._free_since = 0.0, CLOCK.now()
        action()
        self.settle()
        return 1000 * self.longest


def mean_frame(step):
    """Events come at a display's pace, which gives jobs time to deliver what must be drawn."""
    times = []
    for frame in range(FRAMES):
        time.sleep(max(0, 1 / 60 - (times[-1] / 1000 if times else 0)))
        begun = CLOCK.now()
        step(frame)
        times.append(1000 * (CLOCK.now() - begun))
    return statistics.mean(times)


def frame_times(app, name):
    view, times = app.views[name], {}
    middle, side = view.extent / 2, view.sides[0]
    times["zoom"] = mean_frame(lambda n: app.scroll(view, middle, 1 if n < FRAMES * 0.6 else -1))
    app.press("Esc")
    app.hold(view, (2, 2))
    times["pan"] = mean_frame(lambda n: app.pull(view, (10 + 2 * n, 10 + n)))
    app.release(view, (2, 2))
    app.press("F")
    times["selection"] = mean_frame(lambda _: app.press("N"))
    grip = app.pair_place(side, app.selection.single, name)
    app.hold(view, grip)
    maps = []
    counting = app.document.changed.connect(lambda: maps.append(time.perf_counter()))
    times["drag"] = mean_frame(lambda n: app.pull(view, grip + 5 + n))
    app.document.disconnect(counting)
    times[BETWEEN_MAPS] = 1000 * float(np.diff(maps).mean())
    assert app.document.previewing
    app.release(view, grip)
    app.press("Ctrl+Z")
    return times


def holds(app):
    view, header = app.views["b"], app.table.horizontalHeader()
    actions = {
        "select a box": lambda: app.drag(view, (9, 9), view.extent * 0.6, keys=SHIFT),
        "disable them": lambda: app.press("D"),
        "delete every pair": lambda: app.press("Ctrl+A", "Del"),
        "undo and redo": lambda: app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Ctrl+Z"),
        "nudge": lambda: app.press("N", "Left", "Up"),
        "add a pair": lambda: (
            app.press("A"),
            app.click(view, view.extent / 2),
            app.press("Return", "V"),
        ),
        "sort the table": lambda: app.click(header.viewport(), (header.sectionPosition(3) + 15, 8)),
        "arrows and error map": lambda: app.press("W", "E", "W", "E"),
        "every overlay": lambda: app.press("1", "2", "3", "4", "5", "6", "7", "O"),
        "leverage plots": lambda: app.show_tab("Leverage"),
        "change theme": lambda: app.choose("theme_dark"),
        "save": lambda: app.press("Ctrl+S"),
        "swap": lambda: app.press("Ctrl+Shift+W", "Ctrl+Z"),
        "match again": lambda: app.press("F5"),
    }
    return {name: app.hold_of(action) for name, action in actions.items()}


def measure(side, count, model):
    with tempfile.TemporaryDirectory() as folder:
        path = write_project(Path(folder), side, count, model)
        app = Stopwatch(start(Path(folder) / "home"))
        app.wait_for(lambda: app.window.docks.plots.built)  # done while a user chooses files
        app.settle()
        held = {"open": app.hold_of(lambda: app.drop(path))}
        frames = frame_times(app, "a")
        app.press("O")
        frames |= {f"{name}, overlay": ms for name, ms in frame_times(app, "overlay").items()}
        app.press("B")
        frames |= {f"{name}, overlay, grid": ms for name, ms in frame_times(app, "overlay").items()}
        app.press("B", "O")
        held |= holds(app)
        assert not app.notice, app.notice
        app.dispose()
    return frames, held


def report(title, small, large, passes):
    print(f"\n{title:<28}{'small':>8}{'large':>8}")
    slow = [n for n in small if BETWEEN_MAPS not in n and not passes(small[n], large[n])]
    for name in small:
        mark = "  too slow" if name in slow else ""
        print(f"{name:<28}{small[name]:8.1f}{large[name]:8.1f}{mark}")
    return not slow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    models = ["affine", "homography", "elastic"]
    parser.add_argument("--model", type=Model, choices=models, default="affine")
    about = "count the interface thread's processor time, which a busy computer affects less"
    parser.add_argument("--cpu", action="store_true", help=about)
    parser.add_argument("--pairs", type=int, default=20_000, help="for the large images")
    arguments = parser.parse_args()
    model, CLOCK.now = arguments.model, time.thread_time if arguments.cpu else time.perf_counter
    QApplication([])
    cases = (1_000, 200), (10_000, arguments.pairs)  # the images' side, and the pairs
    frames, held = zip(*(measure(*case, model) for case in cases), strict=True)

    def is_quick(small, large):
        if model == Model.ELASTIC:
            return max(small, large) < QUICK_FRAME_MS
        return large < QUICK_FRAME_MS or large <= 2 * small

    quick = report("Mean frame, ms", *frames, is_quick)
    free = report("Longest hold, ms", *held, lambda s, x: max(s, x) <= LONGEST_HOLD_MS)
    return 0 if quick and free else 1


if __name__ == "__main__":
    sys.exit(main())
