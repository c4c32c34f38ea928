import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

from tiepoint.cli import main
from tiepoint.resources.examples import EXAMPLES

SCENE = EXAMPLES["stars"].draw()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", SCENE.a)
    tifffile.imwrite("b.tif", SCENE.b)
    tifffile.imwrite("blank.tif", np.zeros((64, 64), np.uint8))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_summary_gives_the_verdict_and_the_map(run):
    status, out, errors = run("match a.tif b.tif")
    assert (status, errors) == (0, "")
    assert out.startswith("reliable: ")
    assert "° clockwise, scale 0.9" in out


def test_json_alone_goes_to_standard_output(run):
    status, out, errors = run("match a.tif b.tif --json -o pairs.csv --warped warped.tif")
    fields = json.loads(out)
    assert (status, fields["verdict"]) == (0, "reliable")
    assert np.array(fields["linear"]) == pytest.approx(SCENE.matrix[:2, :2], abs=1e-3)
    assert len(fields["pairs"]) == len(fields["residuals"]) > 50
    assert "pairs.csv" in errors
    assert tifffile.imread("warped.tif").dtype == np.uint16


def test_no_match_exits_with_1_and_writes_no_map(run):
    status, out, errors = run("match a.tif blank.tif -o a.tfm")
    assert (status, out.split(":")[0]) == (1, "no-match")
    assert "no map" in errors
    assert not Path("a.tfm").exists()


def test_a_file_is_replaced_only_when_asked(run):
    Path("out.json").write_text("mine")
    assert run("match a.tif b.tif -o out.json")[0] == 2
    assert Path("out.json").read_text() == "mine"
    assert run("match a.tif b.tif -o out.json --overwrite")[0] == 0
    assert run("match a.tif b.tif --pairs out.json")[0] == 0


def test_a_page_and_a_mask_choose_what_is_matched(run):
    tifffile.imwrite("stack.tif", np.stack([0 * SCENE.a, SCENE.a]), metadata={"axes": "TYX"})
    cv2.imwrite("mask.png", np.tile(np.arange(960) < 500, (720, 1)).astype(np.uint8))
    fields = json.loads(run("match stack.tif b.tif --page-a 2 --mask-a mask.png --json")[1])
    assert fields["verdict"] == "reliable"
    assert np.array(fields["points_a"])[:, 0].max() < 500


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("match a.tif missing.png", "missing.png"),
        ("match a.tif b.tif --warped b.tif --overwrite", "b.tif is an input"),
        ("match a.tif b.tif -o out.xyz", "out.xyz does not tell the format"),
        ("match a.tif b.tif --format csv", "add -o FILE"),
        ("match a.tif b.tif --channel-b 2", "b.tif has no such channel"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(run, line, cause):
    status, out, errors = run(line)
    assert (status, out) == (2, "")
    assert cause in errors


@pytest.mark.parametrize("line", ["mach a.tif b.tif", "a.tif b.tif --json", "a.tif b.tif c.tif"])
def test_a_mistyped_command_opens_no_window(run, line):
    with pytest.raises(SystemExit, match="2"):
        run(line)


def test_help_loads_no_numerical_library():
    script = Path(__file__).parents[2] / "main.py"
    command = [sys.executable, "-X", "importtime", script, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "match" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "scipy", "cv2", "PySide6"))
