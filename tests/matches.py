"""Matches and files with known answers, for the tests of exports."""

import csv
import importlib
import json
import os
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import tiepoint
from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.elastic.fitting import fit_elastic
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.records import Match
from tiepoint.formats.sources import read_source
from tiepoint.resources.examples.diorama import camera_at

# A mistake of origin cancels under a shift, but not under a quarter turn with unequal scales.
QUARTER_TURN = np.array([[0.0, -2, 90], [3, 0, 7], [0, 0, 1]])
SIZE_A, SIZE_B = (56, 40), (104, 184)
SIZE_OF_VIEWS = (800, 600)
LIT_A, LIT_B = (11, 26), (38, 40)
POINTS_A = np.array([LIT_A, (3, 4), (50, 6), (47.25, 33.5), (20, 15), (8, 37)], float)


def result_for(matrix=QUARTER_TURN, points=POINTS_A, **changes):
    fields = {
        "verdict": Verdict.RELIABLE,
        "reason": "The pairs agree.",
        "route": "hand",
        "points_a": points,
        "points_b": apply(matrix, points),
        "model": Model.HOMOGRAPHY if matrix[2, :2].any() else Model.AFFINE,
        "transform": Projective(matrix),
        "pairs": np.column_stack([np.arange(len(points))] * 2),
    }
    return Result(**fields | changes)


def lit(size, at):
    pixels = np.zeros(size[::-1], np.uint8)
    pixels[at[1], at[0]] = 255
    return pixels


def brightest(pixels):
    """The (x, y) of the centre of the light in an image."""
    pixels = np.atleast_3d(np.squeeze(pixels))[..., 0].astype(float)
    rows, columns = np.nonzero(pixels > pixels.max() / 2)
    return np.array([columns.mean(), rows.mean()])


def save(path, upright, orientation=1, **options):
    """Store pixels so that a viewer that honours the EXIF orientation shows them as given."""
    turns = PIL.Image.Transpose
    undo = {2: turns.FLIP_LEFT_RIGHT, 3: turns.ROTATE_180, 4: turns.FLIP_TOP_BOTTOM}
    undo |= {5: turns.TRANSPOSE, 6: turns.ROTATE_90, 7: turns.TRANSVERSE, 8: turns.ROTATE_270}
    image, exif = PIL.Image.fromarray(upright), PIL.Image.Exif()
    if orientation != 1:
        exif[0x0112] = orientation
        image, options["exif"] = image.transpose(undo[orientation]), exif
    image.save(path, quality=100, **options) if path.suffix == ".jpg" else image.save(
        path, **options
    )
    return path


def lit_match(folder, suffix=".png", orientations=(1, 1), **options):
    """Two image files, each with one lit pixel, and the match that takes one onto the other."""
    a = save(folder / f"a{suffix}", lit(SIZE_A, LIT_A), orientations[0], **options)
    b = save(folder / f"b{suffix}", lit(SIZE_B, LIT_B), orientations[1])
    return Match(result_for(), read_source(a), read_source(b))


def as_stored(source):
    """Where the light lies in the file, for a program that ignores EXIF."""
    with PIL.Image.open(source.path) as image:
        return brightest(np.asarray(image))


def unavailable(what):
    """CI installs every program, so there a missing one is a failure."""
    if os.environ.get("TIEPOINT_REQUIRE_PROGRAMS"):
        pytest.fail(f"{what} is required, but not installed")
    pytest.skip(f"{what} is not installed")


def run(program, *arguments, given="", timeout=None):
    if not shutil.which(program):
        unavailable(program)
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done.stdout


def carried(a, b, name, matrix=None, **options):
    """File A, written beside itself on file B's grid; by default through the identity."""
    result, path = result_for(np.eye(3) if matrix is None else matrix), a.with_name(name)
    tiepoint.export(result, a, b, path, overwrite=True, **options)
    return path


def blank(path, size):
    return save(path, np.zeros(size[::-1], np.uint8))


def as_set(pairs):
    return {*map(tuple, pairs.tolist())}


def bent(points, strength=1.0):
    """A turn, with waves of some 15 pixels on top."""
    return points @ [[0.9, 0.2], [-0.2, 0.9]] + 15 * strength * np.sin(points[..., ::-1] / 130)


def bent_result(count=500, size=(1000, 1000), strength=1.0):
    """As a search would find it, with weights that the result does not keep."""
    rng = np.random.default_rng(0)
    a, precisions = rng.uniform(0, size, (count, 2)), rng.uniform(0.5, 2, count)
    b = bent(a, strength) + rng.normal(0, 0.3, a.shape) / np.sqrt(precisions)[:, None]
    fitted = fit_elastic(a, b, precisions=precisions)
    return result_for(
        points=a,
        points_b=b,
        route="features",
        model=Model.ELASTIC,
        transform=fitted.transform,
        leverages=fitted.leverages,
        probabilities=np.ones(count),
    )


def views(seed, on_plane, off_plane, false, noise=0.3, second=(200, -900, 700)):
    """Pairs in that order, and the true ones without their noise."""
    rng = np.random.default_rng(seed)
    points = rng.uniform((-300, -300, 30, 1), (300, 300, 250, 1), (on_plane + off_plane, 4))
    points[:on_plane, 2] = 0
    seen = [points @ camera_at(np.array(at), SIZE_OF_VIEWS).T for at in ((-100, -900, 800), second)]
    exact = [each[:, :2] / each[:, 2:] for each in seen]
    a, b = (
        np.vstack(
            [each + rng.normal(0, noise, each.shape), rng.uniform(0, SIZE_OF_VIEWS, (false, 2))]
        )
        for each in exact
    )
    return a, b, exact


def imagej(folder, macro, *arguments):
    """What ImageJ prints as it runs a macro."""
    if not (jar := Path("/usr/share/java/ij.jar")).exists() or not shutil.which("java"):
        unavailable("ImageJ")
    (path := folder / "steps.ijm").write_text(macro)
    java = "java", f"-Duser.home={folder}", "-jar", jar
    return run("xvfb-run", "-a", *java, "-batch", path, *arguments, timeout=120)


def simple_itk():
    try:
        with warnings.catch_warnings(action="ignore"):  # its bindings warn as they load
            return importlib.import_module("SimpleITK")
    except ImportError:
        unavailable("SimpleITK")


def gdal_info(path):
    return json.loads(run("gdalinfo", "-json", path))


def csv_rows(path):
    """Each as a dictionary, without the comments above them."""
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))
