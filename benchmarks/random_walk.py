"""Thousands of random window actions, watching for errors, hangs and growth in memory.

    xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/random_walk.py

The actions are seeded. Jobs race with them, as they do with a person, so runs differ in detail.
"""

import argparse
import faulthandler
import gc
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import psutil
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from tiepoint.project.state import Project

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from window_driver import Driver
from window_walk import Walk, write_deep_inputs, write_placed_inputs, write_slow_inputs

ROUNDS = 10
HANG_SECONDS = 90
ALLOWED_GROWTH = 1.05  # over the second half, by when every library and cache is loaded


def usage(app):
    """With nothing open: resident megabytes, Python objects and Qt objects."""
    app.settle()
    while app.dialog:
        app.dialog.reject()
        app.flush()
    app.begin(Project())
    gc.collect()
    resident = psutil.Process().memory_info().rss // 2**20
    return resident, len(gc.get_objects()), len(app.window.findChildren(QObject))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("error")
    QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        app = Driver.on_new_window(Path(folder) / "home")
        sys.excepthook = lambda _kind, error, _trace: app.workspace.notices.report(error)
        walk, history = Walk(app, Path(folder), arguments.seed), []
        walk.inputs += 2 * write_slow_inputs(Path(folder))
        walk.inputs += write_deep_inputs(Path(folder)) + 2 * write_placed_inputs(Path(folder))
        walk.weights[walk.use_depth] = 3
        walk.weights[walk.drop] *= 2
        seen = Counter()
        print(f"{'Actions':>8}{'MB':>8}{'Objects':>10}{'Qt objects':>12}")
        for done in range(1, arguments.steps + 1):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            walk.step()
            seen[app.project.result.model if app.project.result else None] += 1
            if done % (arguments.steps // ROUNDS) == 0:
                history.append(usage(app))
                print("{:8}{:8}{:10}{:12}".format(done, *history[-1]), flush=True)
        print("Actions under each model:", ", ".join(f"{m or 'none'} {n}" for m, n in seen.items()))
        app.dispose()
    halfway, last = history[ROUNDS // 2 - 1], history[-1]
    return int(any(end > ALLOWED_GROWTH * mid for mid, end in zip(halfway, last, strict=True)))


if __name__ == "__main__":
    sys.exit(main())
