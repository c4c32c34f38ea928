"""Each feature through Python, the command line and the window, at the usual size and ten times it.

    xvfb-run python benchmarks/interfaces.py [--scales 1 10] [--fronts Python command window]

Every time is one run, from files to files. The command line's includes starting the process, and
its exports include the match. The window's runs from the last click until all is drawn.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from interface_inputs import write_inputs
from PySide6.QtWidgets import QApplication

import tiepoint
from tiepoint.algorithms import denoise, duo_landmark, permutation_mle
from tiepoint.formats.exports import FORMATS
from tiepoint.gui.analysis.tools import DenoiseDialog, EmbedDialog, RegressDialog
from tiepoint.gui.application import start
from tiepoint.gui.batch.dialog import BatchDialog

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from window_driver import Driver

FLAT = [name for name in FORMATS if name not in ("placed", "wcs")]
PAIRS = {  # each with its exports
    "point tables": ("a.csv", "b.csv", []),
    "star fields": ("a.tif", "b.tif", []),
    "bent": ("bent.jpg", "a.jpg", ["json", "warped", "displacement", "itk", "bigwarp"]),
    "depth": ("left.jpg", "right.jpg", ["colmap"]),
    "maps": ("survey.tif", "map.tif", ["placed", "warped"]),
    "sky": ("sky.fits", "stars.csv", ["wcs"]),
    "tables in 3-D": ("a-z.csv", "b-z.csv", []),
    "stacks in 3-D": ("a-z.tif", "b-z.tif", ["warped"]),
    "slides": ("a.ome.tif", "b.ome.tif", ["warped"]),
    "photographs": ("a.jpg", "b.jpg", FLAT),
}
VOLUMES = "stacks in 3-D"
APPLIED = {"image": "a.tif", "table": "cells.csv", "annotations": "cells.geojson"}
TOOLS = {
    "regress": (permutation_mle, RegressDialog, {"A": "design.npy", "Y": "shuffled.npy"}),
    "denoise": (denoise, DenoiseDialog, {"Y": "tracks.npy"}),
    "embed": (duo_landmark, EmbedDialog, {"X": "x.npy", "Y": "y.npy"}),
}


def target(out, kind, format):
    return out / f"{kind.replace(' ', '-')}-{format}{FORMATS[format].suffixes[0]}"


def through_python(clock, out):
    for kind, (*paths, formats) in PAIRS.items():
        with clock(f"match {kind}"):
            sources = list(map(tiepoint.read_source, paths))
            result = (tiepoint.match_volumes if kind == VOLUMES else tiepoint.match)(*sources)
        assert result.verdict == "reliable", (kind, result.reason)
        for name in formats:
            with clock(f"{kind}: {name}"):
                tiepoint.export(result, *sources, target(out, kind, name), name)
    for kind, path in APPLIED.items():
        with clock(f"apply to {kind}"):
            tiepoint.apply_map(target(out, "bent", "json"), path, out)
    with clock("batch"):
        tiepoint.match_batch("reference.jpg", "frames", out / "batch", aligned=True)
    with clock("stabilize"):
        assert not tiepoint.stabilize("film.tif", out / "steady.tif").unplaced
    for name, (estimator, _, tables) in TOOLS.items():
        with clock(name):
            estimator(*map(np.load, tables.values()))


def through_command_line(clock, out):
    jobs = {}
    for kind, (*paths, formats) in PAIRS.items():
        jobs[f"match {kind}"] = match = ["match", *paths, *["--3d"] * (kind == VOLUMES)]
        for name in formats:
            jobs[f"{kind}: {name}"] = [*match, "--format", name, "-o", target(out, kind, name)]
    for kind, path in APPLIED.items():
        jobs[f"apply to {kind}"] = ["apply", target(out, "bent", "json"), path, "-o", out]
    jobs["batch"] = ["batch", "reference.jpg", "frames", "-o", out / "batch", "--aligned"]
    jobs["stabilize"] = ["stabilize", "film.tif", "-o", out / "steady.tif"]
    jobs |= {name: [name, *tables.values()] for name, (*_, tables) in TOOLS.items()}
    for job, words in jobs.items():
        with clock(job):
            command = [sys.executable, Path(__file__).parents[1] / "main.py", *words]
            subprocess.run(command, check=True, capture_output=True)


def through_window(clock, out):
    app = Driver(start(out / "home"))
    app.wait_for(lambda: app.window.docks.plots.built)  # it gets ready while files are chosen
    app.settle()

    def timed(job, action, *arguments):
        with clock(job):
            action(*arguments)
            app.settle()

    for kind, (*paths, formats) in PAIRS.items():
        app.begin(type(app.project)())
        timed(f"match {kind}", app.open, *map(Path.cwd().joinpath, paths))
        if kind == VOLUMES:
            timed(f"match {kind}", app.choose, "in_3d")
            assert app.project.result.dimensions == 3
        assert app.verdict == "Reliable", kind
        for name in formats:
            app.press("Ctrl+E")
            app.dialog.formats.setCurrentItem(app.dialog.items[name])
            app.push(app.dialog.go)
            timed(f"{kind}: {name}", app.give_file, path := target(out, kind, name))
            assert list(out.glob(f"{path.stem}*")), app.notice
    timed("overlay", app.press, "2")
    app.press("O", "Ctrl+A", "Del")
    timed("undo", app.press, "Ctrl+Z")
    app.press("Ctrl+S")
    timed("save", app.give_file, out / "work.tiepoint")
    app.begin(type(app.project)())
    through_dialogs(app, timed, out)
    app.dispose()


def through_dialogs(app, timed, out):
    here = Path.cwd()
    for kind, path in APPLIED.items():
        app.choose("apply_map")
        app.dialog.map.show_path(target(out, "bent", "json"))
        app.dialog.files.extend([here / path])
        app.dialog.folder.show_path(out / kind)
        timed(f"apply to {kind}", app.push, app.dialog.go)
        assert any((out / kind).iterdir()), app.notice
    app.choose("batch")
    dialog = app.window.findChild(BatchDialog)
    dialog.form.reference.show_path(here / "reference.jpg")
    dialog.form.files.extend(sorted(here.glob("frames/*")))
    dialog.form.folder.show_path(out / "batch")
    dialog.form.aligned.setChecked(True)
    timed("batch", app.push, dialog.start)
    assert any((out / "batch/aligned").iterdir())
    dialog.reject()
    app.choose("stabilize")
    app.dialog.stack.show_path(here / "film.tif")
    app.dialog.output.show_path(out / "steady.tif")
    timed("stabilize", app.push, app.dialog.start)
    assert (out / "steady.tif").exists()
    app.dialog.reject()
    for name, (_, kind, tables) in TOOLS.items():
        app.choose(name)
        dialog = app.window.findChild(kind)
        for letter, path in tables.items():
            app.push(dialog.choosers[letter])
            timed(name, app.give_file, here / path)
        assert dialog.report
        dialog.reject()


FRONTS = {"Python": through_python, "command": through_command_line, "window": through_window}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--fronts", choices=FRONTS, nargs="+", default=FRONTS)
    parser.add_argument("--inputs", type=Path, help="keep the inputs here for the next run")
    chosen, seconds, columns = parser.parse_args(), defaultdict(dict), []

    @contextmanager
    def clock(job):
        begun = time.perf_counter()
        yield
        seconds[job][columns[-1]] = time.perf_counter() - begun

    QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        for scale in chosen.scales:
            if is_new := not (inputs := Path(chosen.inputs or scratch, str(scale))).exists():
                inputs.mkdir(parents=True)
            with chdir(inputs):
                if is_new:
                    write_inputs(scale)
                for front in chosen.fronts:
                    columns.append(f"{front} {scale}×")
                    with tempfile.TemporaryDirectory() as out:
                        FRONTS[front](clock, Path(out))
    print(f"{'seconds':28}" + "".join(f"{column:>13}" for column in columns))
    for job, row in seconds.items():
        print(f"{job:28}" + "".join(f"{row[c]:13.3f}" if c in row else 13 * " " for c in columns))


if __name__ == "__main__":
    main()
