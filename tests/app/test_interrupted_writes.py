"""A full disk or a kill, in the middle of each kind of output. A limit on file size makes both."""

import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from matches import result_for
from roifile import ImagejRoi, roiwrite

import tiepoint
from tiepoint.algorithms.matrices import translation
from tiepoint.cli import main
from tiepoint.formats.rasters import limits

resource = pytest.importorskip("resource")
MATCH = "match a.tif map.tif --model translation --overwrite"
JOBS = {
    "pyramid": "apply map.json slide.tif -o out/slide.ome.tif --overwrite",
    "annotations": "apply map.json cells.geojson RoiSet.zip -o out --overwrite",
    "stabilize": "stabilize stack.tif -o out/steady.tif --overwrite",
    "merged": "batch b.tif a.tif -o batch --merged out/all.ome.tif --workers 1",
    "displacement": f"{MATCH} --format displacement -o out/field.tif",
    "placed": f"{MATCH} --placed out/placed.tif",
    "colmap": f"{MATCH} -o out/matches.txt",
    "world": f"{MATCH} -o out/a.tfw",
}
KILLED_AT_THE_LIMIT = """
import resource, signal, sys
from tiepoint.cli import main
from tiepoint.formats.rasters import limits
limits.SMALL_BYTES = 0
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
main(sys.argv[2:])
"""
NEXT_WRITE = (
    "import pathlib; from tiepoint.formats.atomic import write_file; "
    "write_file(pathlib.Path('out/next'), '', overwrite=True)"
)


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "SMALL_BYTES", 0)
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(220, 620)), (0, 0), 2)
    b, a = (np.uint8(128 + 150 * noise[at : at + 200, at : at + 600]) for at in (0, 5))
    for name, pixels in ("a.tif", a), ("b.tif", b):
        tifffile.imwrite(name, pixels)
    tifffile.imwrite("slide.tif", a, tile=(64, 64))
    tifffile.imwrite("stack.tif", np.array([a, b]), imagej=True, metadata={"axes": "TYX"})
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 5e6)}
    with rasterio.open("map.tif", "w", "GTiff", 600, 200, 1, dtype="uint8", **place) as file:
        file.write(b, 1)
    ring = [[10, 10], [90, 10], [90, 70], [10, 10]]
    (tmp_path / "cells.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    roiwrite("RoiSet.zip", [ImagejRoi.frompoints(ring, name=name) for name in "abc"])
    tiepoint.export(result_for(translation([5.5, 5])), "a.tif", "b.tif", "map.json")
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk_is_named_and_changes_nothing(out, capsys, job):
    words = JOBS[job].split()
    assert main(words) == 0
    before, usual = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    largest = max(map(len, before.values()))
    for room in largest // 30, largest // 2, largest - 150, largest - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            status = main(words)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert (status, contents(out)) == (2, before)
        assert capsys.readouterr().err.endswith(": File too large.\n")
        while before:  # and then with no earlier output
            (out / before.popitem()[0]).unlink()


@pytest.mark.parametrize("job", ["pyramid", "stabilize", "placed"])
def test_a_kill_leaves_the_earlier_output_and_the_next_write_clears_the_rest(out, job):
    words = JOBS[job].split()
    assert main(words) == 0
    before = contents(out)
    room = max(map(len, before.values())) * 3 // 4
    killed = subprocess.run([sys.executable, "-Bc", KILLED_AT_THE_LIMIT, str(room), *words])
    assert killed.returncode == -signal.SIGXFSZ
    assert {name: x for name, x in contents(out).items() if name[0] != "."} == before
    subprocess.run([sys.executable, "-c", NEXT_WRITE], check=True)
    assert contents(out) == before | {"next": b""}
