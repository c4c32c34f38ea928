import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from frames import MAIN, save_frames
from matches import result_for

import tiepoint
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.result import Attempt
from tiepoint.cli import main
from tiepoint.project.inputs import open_input
from tiepoint.project.running import find
from tiepoint.project.state import Project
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
    command = [sys.executable, "-X", "importtime", MAIN, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "match" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "scipy", "cv2", "PySide6"))


def test_verbose_lists_what_was_tried_and_the_summary_gives_the_evidence(run, monkeypatch):
    attempts = Attempt("spots", "too few"), Attempt("features", "verified")
    found = result_for(attempts=attempts, evidence=12.34)
    monkeypatch.setattr("tiepoint.matching.match_sources", lambda *_: found)
    out = run("match a.tif b.tif --verbose")[1]
    assert out.startswith("tried    spots: too few\ntried    features: verified\nreliable")
    assert "evidence 12.3 " in out
    _, out, errors = run("match a.tif b.tif --verbose --json")
    assert (json.loads(out)["evidence"], errors.count("tried")) == (12.34, 2)


@pytest.mark.parametrize("b", ["b.tif", "noise.tif"])
def test_pairs_that_stand_alone_give_the_same_result_on_every_front(run, b):
    tifffile.imwrite("noise.tif", np.full_like(SCENE.b, 7))
    at = np.random.default_rng(0).uniform((250, 200), (700, 500), (30, 2))
    known = np.hstack([at, apply(SCENE.matrix, at)])
    rows = "".join(f"{','.join(map(str, row))},p{i}\n" for i, row in enumerate(known))
    Path("known.csv").write_text(f"xa,ya,xb,yb,name\n{rows}")
    status, _, errors = run(f"match a.tif {b} --pairs known.csv -o out.csv")
    assert status == 0
    assert "Kept the 30 pairs" in errors
    exported = tiepoint.read_pairs("out.csv")
    assert exported.names[:30] == tuple(f"p{i}" for i in range(30))

    project = Project(open_input(Path("a.tif")), open_input(Path(b)))
    project = project.with_imported(tiepoint.read_pairs("known.csv"))
    window = project.with_found(find(project)).result
    for result in window, tiepoint.match("a.tif", b, known_pairs=known):
        assert result.verdict == "reliable"
        np.testing.assert_array_equal(result.matched_b, exported.b)
        np.testing.assert_allclose(result.matrix, window.matrix, rtol=1e-12)


def test_too_few_pairs_only_guide_and_the_command_says_so(run):
    Path("known.csv").write_text("xa,ya,xb,yb\n5,5,6,6\n")
    status, _, errors = run("match a.tif blank.tif --pairs known.csv")
    assert status == 1
    assert "only guided the search" in errors


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("redirection", "status", "cause"),
    [("", 0, ""), (">/dev/full", 2, "No space left"), (">&-", 2, "it is closed")],
)
def test_the_export_is_written_whatever_becomes_of_the_summary(
    tmp_path, redirection, status, cause
):
    reference, (frame,) = save_frames(tmp_path, 1)
    command = [sys.executable, MAIN, "match", frame, reference, "-o", tmp_path / "out.json"]
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shell = ["/bin/sh", "-c", f'"$@" {redirection}', "sh"]
    done = subprocess.run([*shell, *command], env=plain, capture_output=True, text=True)
    assert done.returncode == status
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "reliable"


def test_an_unexpected_error_does_not_pass_for_a_verdict(run, monkeypatch):
    monkeypatch.setattr("tiepoint.matching.match_sources", lambda *_: 1 / 0)
    assert run("match a.tif b.tif")[0] == 2


def test_a_z_column_is_not_passed_over_in_silence(run):
    points = np.random.default_rng(0).uniform(0, 99, (40, 3))
    np.savetxt("a.csv", points, delimiter=",", header="x,y,depth", comments="")
    status, _, errors = run("match a.csv a.csv --z-a depth --z-b depth")
    assert (status, "name its x and y too" in errors) == (2, True)


def test_no_mirror_rules_out_a_mirror_image(tmp_path):
    points, files = (
        np.random.default_rng(0).random((60, 2)),
        [str(tmp_path / f"{x}.npy") for x in "ab"],
    )
    np.save(files[0], points)
    np.save(files[1], points[:, ::-1])
    assert (main(["match", *files]), main(["match", *files, "--no-mirror"])) == (0, 1)
