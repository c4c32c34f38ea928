"""Each feature through Python, the command line and the window, at the usual size and ten times it.

    xvfb-run python benchmarks/interfaces.py

Every time is one run, from files to files. The command line's includes starting the process, and
its exports include the match. The window's runs from the last click until all is drawn.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, contextmanager
from pathlib import Path

import cv2
import numpy as np
import tifffile
from image_scenes import grainy, photo, stars, view
from PySide6.QtWidgets import QApplication

import tiepoint
from tiepoint.algorithms import denoise, duo_landmark, permutation_mle
from tiepoint.algorithms.point_matching.problems import make_problem
from tiepoint.formats.exports import FORMATS
from tiepoint.gui.analysis.tools import DenoiseDialog, EmbedDialog, RegressDialog
from tiepoint.gui.application import start
from tiepoint.resources.simulations import affine_tracks, shuffled_model

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from window_driver import Driver

SEED = 77
FRONTS, SCALES = ("Python", "command", "window"), (1, 10)
MATCHES = {
    "point tables": ("a.csv", "b.csv"),
    "star fields": ("a.tif", "b.tif"),
    "photographs": ("a.jpg", "b.jpg"),  # last, since the exports are of this pair
}
TOOLS = {
    "regress": (permutation_mle, RegressDialog, {"A": "design.npy", "Y": "shuffled.npy"}),
    "denoise": (denoise, DenoiseDialog, {"Y": "tracks.npy"}),
    "embed": (duo_landmark, EmbedDialog, {"X": "x.npy", "Y": "y.npy"}),
}
seconds = defaultdict(dict)


def write_inputs(scale):
    """At scale 1: 2.4 megapixels, 3,000 points, and tables of 1,000 rows."""
    size = round(1800 * scale**0.5), round(1350 * scale**0.5)
    matrix = view(turn=31, scale=0.9, tilt=1.1, size=size)
    a = cv2.resize(photo(SEED, (1800, 1350)), size, interpolation=cv2.INTER_CUBIC)
    cv2.imwrite("a.jpg", grainy(a, 1))
    cv2.imwrite("b.jpg", grainy(cv2.warpAffine(a, matrix[:2], size), 2))
    sky, points = stars(matrix, SEED, size, count=1500), make_problem(SEED, 3000 * scale)
    for side in "ab":
        tifffile.imwrite(f"{side}.tif", getattr(sky, side))
        np.savetxt(f"{side}.csv", getattr(points, side), "%.5f", ",", header="x,y", comments="")
    rows, rng = 1000 * scale, np.random.default_rng(SEED)
    design, shuffled, *_ = shuffled_model(rows, 2, 2, sigma=1e-4)
    tracks = rng.normal(affine_tracks(rows, 20), 0.3)
    tables = {"design": design, "shuffled": shuffled, "tracks": tracks}
    for name, table in (
        tables | dict(zip("xy", rng.normal(size=(2, rows, 50)), strict=True))
    ).items():
        np.save(name, table)


def through_python(clock):
    for kind, paths in MATCHES.items():
        with clock(f"match {kind}"):
            result = tiepoint.match(*paths)
        assert result.verdict == "reliable"
    a, b = map(tiepoint.read_source, paths)
    for name, format in FORMATS.items():
        with clock(f"export {name}"):
            tiepoint.export(result, a, b, f"Python/{name}{format.suffixes[0]}", name)
    with clock("apply"):
        tiepoint.apply_map("Python/json.json", "a.tif", "Python/applied.tif")
    for name, (estimator, _, tables) in TOOLS.items():
        with clock(name):
            estimator(*map(np.load, tables.values()))


def through_command_line(clock):
    jobs = {f"match {kind}": ["match", *paths] for kind, paths in MATCHES.items()}
    for name, format in FORMATS.items():
        output = ["--format", name, "-o", f"command/{name}{format.suffixes[0]}"]
        jobs[f"export {name}"] = [*jobs["match photographs"], *output]
    jobs["apply"] = ["apply", "command/json.json", "a.tif", "-o", "command/applied.tif"]
    jobs |= {name: [name, *tables.values()] for name, (*_, tables) in TOOLS.items()}
    for job, words in jobs.items():
        with clock(job):
            command = [sys.executable, Path(__file__).parents[1] / "main.py", *words]
            subprocess.run(command, check=True, capture_output=True)


def through_window(clock):
    here = Path.cwd()
    app = Driver(start(here / "home"))
    app.settle()

    def timed(job, action, *arguments):
        with clock(job):
            action(*arguments)
            app.settle()

    for kind, paths in MATCHES.items():
        timed(f"match {kind}", app.open, *(here / path for path in paths))
    timed("overlay", app.press, "2")
    app.press("O", "Ctrl+A", "Del")
    timed("undo", app.press, "Ctrl+Z")
    app.press("Ctrl+S")
    timed("save", app.give_file, here / "work.tiepoint")
    for name, format in FORMATS.items():
        app.press("Ctrl+E")
        app.dialog.formats.setCurrentItem(app.dialog.items[name])
        app.push(app.dialog.go)
        timed(f"export {name}", app.give_file, here / f"window/{name}{format.suffixes[0]}")
        assert list(here.glob(f"window/{name}*")), app.notice
    for name, (_, kind, tables) in TOOLS.items():
        app.choose(name)
        dialog = app.window.findChild(kind)
        for letter, path in tables.items():
            app.push(dialog.choosers[letter])
            timed(name, app.give_file, here / path)
        assert dialog.report
        dialog.reject()
    app.dispose()


def clock_for(column):
    @contextmanager
    def clock(job):
        begun = time.perf_counter()
        yield
        seconds[job][column] = time.perf_counter() - begun

    return clock


def main():
    QApplication([])
    fronts = through_python, through_command_line, through_window
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(scale)
            for name, front in zip(FRONTS, fronts, strict=True):
                Path(name).mkdir()
                front(clock_for((name, scale)))
    columns = [(name, scale) for name in FRONTS for scale in SCALES]
    print(f"{'seconds':20}" + "".join(f"{f'{name} {scale}×':>13}" for name, scale in columns))
    for job, row in seconds.items():
        print(f"{job:20}" + "".join(f"{row[c]:13.3f}" if c in row else 13 * " " for c in columns))


if __name__ == "__main__":
    main()
