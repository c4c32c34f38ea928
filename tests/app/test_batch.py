import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from frames import MAIN, NOISE, POINTS, save_frames, save_points, true_points, work_or_fail
from matches import csv_rows, save, unavailable

import tiepoint
from tiepoint import InputError
from tiepoint.algorithms.choices import Method, Model
from tiepoint.algorithms.errors import Cancelled
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Options
from tiepoint.algorithms.progress import silent
from tiepoint.batch.folder import BatchJob
from tiepoint.batch.plan import Task
from tiepoint.batch.reviewing import project_for
from tiepoint.batch.running import executors_for, run_batch
from tiepoint.batch.scheduling import run_jobs
from tiepoint.batch.tracks import write_tracks
from tiepoint.cli import main
from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.exports import export
from tiepoint.formats.matchfiles.json import read_map
from tiepoint.formats.tables.numeric import read_numbers
from tiepoint.parts import Part
from tiepoint.project.running import find
from tiepoint.project.storage import load_project, save_project
from tiepoint.resources.examples import scenes


@contextmanager
def one_thread(jobs):
    with ThreadPoolExecutor(1) as executor:
        yield executor, 1


def run(reference, paths, folder, *, overwrite=False, on_row=lambda row: None, **task):
    return run_batch(
        Task(reference, folder, **task), paths, one_thread, overwrite=overwrite, on_row=on_row
    )


def summary(folder):
    return csv_rows(folder / "summary.csv")


def assert_right(rows):
    for frame, row in enumerate(rows):
        np.testing.assert_allclose(
            apply(np.array(row.matrix), true_points(frame)), POINTS, atol=0.2
        )


def test_the_command_aligns_images_and_carries_on_past_bad_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    town = scenes.town().a[:400, :500]
    save(tmp_path / "reference.png", town)
    for folder, pixels in (("day1", town[20:, 30:]), ("day2", np.rot90(town))):
        Path(folder).mkdir()
        save(tmp_path / folder / "scan.png", pixels.copy())
    Path("=broken.png").write_text("not an image")
    inputs = ["day1", "=broken.png", "day2/scan.png", "absent.png"]
    assert (
        main(["batch", "reference.png", *inputs, "-o", "out", "--aligned", "--workers", "2"]) == 2
    )
    assert "2 reliable, 2 error" in capsys.readouterr().out
    rows = summary(tmp_path / "out")
    assert [row["verdict"] for row in rows] == ["reliable", "error", "reliable", "error"]
    assert "No such file" in rows[3]["reason"]
    assert float(rows[2]["turn"]) == pytest.approx(90, abs=0.1)
    for name in ("day1-scan", "day2-scan"):
        aligned = tifffile.imread(f"out/aligned/{name}.tif")
        assert np.abs(aligned.astype(int) - town)[30:, 40:].mean() < 1


def test_a_crashed_worker_costs_only_its_own_row():
    names = ["one", "crash", "two", "raise", "three"]
    jobs = [BatchJob(None, Path(name), name) for name in names]
    rows = {row.input.name: row for row in run_jobs(work_or_fail, jobs, executors_for(2)) if row}
    assert [rows[name].verdict for name in names] == ["reliable", "error"] * 2 + ["reliable"]
    assert "crashed" in rows["crash"].reason
    assert "a fault" in rows["raise"].reason


def test_an_interrupted_run_resumes_and_redoes_only_what_changed(tmp_path):
    reference, frames = save_frames(tmp_path, 6)
    out = tmp_path / "out"

    def stop(row):
        raise Cancelled

    with pytest.raises(Cancelled):
        run(reference, frames, out, on_row=stop)
    listed = len(summary(out))
    report = run(reference, frames, out)
    assert 1 <= report.resumed == listed < 6
    assert_right(report.rows)

    save_points(frames[1], true_points(1)[:60], seed=9)
    (out / "maps" / "frame2.json").unlink()
    again = run(reference, frames, out)
    assert (again.resumed, again.rows[0]) == (4, report.rows[0])
    assert again.rows[1].pairs <= 60


def test_a_later_input_with_the_same_name_keeps_the_earlier_result(tmp_path):
    reference, (first,) = save_frames(tmp_path, 1)
    second = save_points(tmp_path / "later" / first.name, true_points(1), seed=1)
    rows = [run(reference, [path], tmp_path / "out").rows[0] for path in (first, second)]
    assert [row.result.name for row in rows] == ["frame0.json", "frame0-2.json"]
    assert run(reference, [first, second], tmp_path / "out").resumed == 2


def test_no_export_outlives_its_verdict(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    run(reference, frames, tmp_path / "out", formats=("itk",))
    assert (tmp_path / "out" / "itk" / "frame0.tfm").exists()
    save_points(frames[0], np.random.default_rng(5).uniform(0, 500, (12, 2)), seed=0)
    assert run(reference, frames, tmp_path / "out").rows[0].verdict == "no-match"
    assert not (tmp_path / "out" / "itk" / "frame0.tfm").exists()


def test_a_format_that_cannot_hold_the_map_is_noted(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    options = Options(model=Model.HOMOGRAPHY)
    (row,) = run(reference, frames, tmp_path / "out", formats=("world",), options=options).rows
    assert row.verdict == "reliable"
    assert "homography" in row.note


def test_other_work_in_the_folder_is_replaced_only_when_told(tmp_path):
    reference, frames = save_frames(tmp_path, 2)
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(AlreadyExists, match=r"summary\.csv"):
        run(reference, frames, tmp_path)
    assert run(reference, frames, tmp_path, overwrite=True).resumed == 0
    with pytest.raises(AlreadyExists, match="another reference"):
        run(frames[0], frames, tmp_path)
    assert run(frames[0], frames, tmp_path, overwrite=True).resumed == 0
    with pytest.raises(InputError, match="is an input"):
        run(reference, [tmp_path / "summary.csv"], tmp_path, overwrite=True)


def test_a_bad_reference_stops_the_batch_before_it_starts(tmp_path):
    with pytest.raises(InputError, match=r"absent\.png"):
        tiepoint.match_batch(tmp_path / "absent.png", [tmp_path / "a.png"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_tracks_come_raw_and_denoised_with_the_noise_level(tmp_path):
    reference, frames = save_frames(tmp_path, 8)
    save_points(frames[3], true_points(3)[10:], seed=3)
    report = run(reference, [reference, *frames], tmp_path / "out", tracks=True)
    raw, denoised = (
        read_numbers(tmp_path / "out" / f"tracks{end}.csv") for end in ("", "-denoised")
    )
    assert raw.names[:4] == ("x (reference)", "y (reference)", "x frame0", "y frame0")
    which = np.linalg.norm(raw.values[:, None, :2] - POINTS, axis=2).argmin(1)
    assert 60 < len(which) <= 70
    truth = np.hstack([POINTS, *map(true_points, range(8))])[which]
    assert (raw.values - truth).std() == pytest.approx(NOISE, rel=0.1)
    assert (denoised.values - truth).std() < NOISE / 2
    assert float(report.tracks.split("noise of ")[1].split()[0]) == pytest.approx(NOISE, rel=0.15)


def test_tracks_in_three_dimensions_name_their_z_columns(tmp_path):
    points, paths = np.random.default_rng(0).uniform(0, 99, (40, 3)), []
    for shift, names in enumerate(["x,y,z"] * 3 + ["x,y,size"]):
        paths.append(tmp_path / f"{shift}.csv")
        np.savetxt(paths[-1], points + shift, delimiter=",", header=names, comments="")
    run(paths[0], paths[1:3], tmp_path / "out", tracks=True)
    table = read_numbers(tmp_path / "out" / "tracks.csv")
    assert table.names[2:6] == ("z (reference)", "x 1", "y 1", "z 1")
    np.testing.assert_allclose(table.values[:, 6:], table.values[:, :3] + 2)
    assert "some frames were matched in 3-D" in run(paths[0], paths[1:], tmp_path / "out").tracks


def test_no_system_outlives_its_world_file(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    out = tmp_path / "out"
    for crs, names in ("EPSG:32633", {".prj", ".cvw"}), (None, {".cvw"}):
        run(
            reference, frames, out, overwrite=True, formats=("world",), reference_part=Part(crs=crs)
        )
        assert {path.suffix for path in (out / "world").iterdir()} == names


def test_tracks_that_cannot_be_denoised_say_so(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    frames.append(Path(shutil.copy(frames[0], tmp_path / "copy.csv")))
    message = run(reference, frames, tmp_path / "out", tracks=True).tracks
    assert "not denoised" in message
    assert not re.search(r"\bY\b|give the noise level", message)
    assert [path.name for path in (tmp_path / "out").glob("tracks*")] == ["tracks.csv"]


def test_a_dask_cluster_runs_the_same_jobs(tmp_path):
    try:
        from distributed import LocalCluster
    except ImportError:
        unavailable("Dask")
    reference, frames = save_frames(tmp_path, 3)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its status page: any port
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as cluster:
        inputs, address = [*frames, tmp_path / "absent.csv"], cluster.scheduler_address
        report = tiepoint.match_batch(reference, inputs, tmp_path / "out", scheduler=address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 4
    assert_right(report.rows[:3])
    assert report.rows[3].verdict == "error"


@pytest.mark.parametrize("scene", [scenes.stars, scenes.town])
def test_images_give_tracks_whichever_route_matched_each_frame(tmp_path, scene):
    pixels, rng, size = scene().a, np.random.default_rng(0), (480, 400)
    views = [cv2.getRotationMatrix2D((240, 200), 7 * i, 1 + i / 20) for i in range(4)]
    reference, *frames = (tmp_path / f"{i}.tif" for i in range(4))
    for path, view in zip((reference, *frames), views, strict=True):
        seen = cv2.warpAffine(pixels, view, size, flags=cv2.INTER_CUBIC)
        tifffile.imwrite(path, (seen + rng.normal(0, 2, seen.shape)).clip(0).astype(np.uint16))
    tasks = [
        Task(reference, tmp_path / method, Options(Method(method)))
        for method in ("auto", "features", "clustering")
    ]
    rows = [run_batch(t, [f], one_thread).rows[0] for t, f in zip(tasks, frames, strict=True)]
    assert "all 3 reliable frames" in write_tracks(tasks[0], rows, silent)
    table = read_numbers(tmp_path / "auto" / "tracks.csv").values
    truth = np.hstack([table[:, :2] @ view[:, :2].T + view[:, 2] for view in views])
    assert len(table) >= 30
    assert np.abs(table - truth).max() < 0.5


def test_reports_show_the_page_and_channel_that_were_matched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town = cv2.cvtColor(scenes.town().a, cv2.COLOR_RGB2GRAY)
    for name, pixels in (("a", town[20:320, 30:430]), ("b", town[:300, :400])):
        stack = np.zeros((3, 2, *pixels.shape), np.uint8)
        stack[2, 1] = pixels
        tifffile.imwrite(f"{name}.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    planes = ["--page-a=3", "--page-b=3", "--channel-a=2", "--channel-b=2"]
    assert main(["match", "a.tif", "b.tif", "-o", "command.html", *planes]) == 0
    parts = {"input_part": Part(2, 1), "reference_part": Part(2, 1)}
    (row,) = run(Path("b.tif"), [Path("a.tif")], Path("out"), formats=("html",), **parts).rows
    export(project_for(Task(Path("b.tif"), Path("out"), **parts), row).as_match(), "window.html")
    chosen = {"page_a": 2, "page_b": 2, "channel_a": 1, "channel_b": 1}
    tiepoint.export(
        tiepoint.match("a.tif", "b.tif", **chosen), "a.tif", "b.tif", "python.html", **chosen
    )
    assert tiepoint.match_batch("b.tif", "a.tif", "out", **chosen).resumed == 1
    for path in ("python.html", "command.html", "out/html/a.html", "window.html"):
        page = Path(path).read_text(encoding="utf-8")
        assert "a.tif, z 3, channel 2" in page
        pictures = re.findall(r'base64,([^"]+)', page)[:2]
        greys = [cv2.imdecode(np.frombuffer(b64decode(each), np.uint8), 0) for each in pictures]
        assert [grey.std() > 20 for grey in greys] == [True, True]


def test_a_reference_that_is_replaced_in_mid_run_stops_the_batch(tmp_path):
    reference, frames = save_frames(tmp_path, 6)

    def replace_it(row):
        save_points(reference, POINTS + 40, seed=0)

    with pytest.raises(InputError, match=r"reference\.csv changed while the batch ran"):
        run(reference, frames, tmp_path / "out", on_row=replace_it)
    assert 1 <= len(summary(tmp_path / "out")) <= 2
    for path in (tmp_path / "out" / "maps").iterdir():
        moved = read_map(path).transform(true_points(int(path.stem[-1])))
        np.testing.assert_allclose(moved, POINTS, atol=0.2)


def test_more_inputs_add_to_the_summary_and_the_tracks(tmp_path):
    reference, frames = save_frames(tmp_path, 4)
    run(reference, [*frames[:2], tmp_path / "absent.csv"], tmp_path / "out", tracks=True)
    earlier = summary(tmp_path / "out")
    frames[0].unlink()
    report = run(reference, frames[2:], tmp_path / "out")
    assert [row.input for row in report.rows] == frames[2:]
    rows = summary(tmp_path / "out")
    assert rows[:3] == earlier
    assert [row["verdict"] for row in rows] == ["reliable"] * 2 + ["error"] + ["reliable"] * 2
    names = read_numbers(tmp_path / "out" / "tracks.csv").names
    assert names[2::2] == tuple(f"x frame{i}" for i in range(4))


def test_a_masked_row_keeps_its_mask_as_a_project(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    mask = save(tmp_path / "left.png", np.full((600, 250), 255, np.uint8))
    task = Task(reference, tmp_path / "out", reference_part=Part(mask=mask))
    (row,) = run_batch(task, frames, one_thread).rows
    save_project(project_for(task, row), tmp_path / "row.tiepoint")
    project = load_project(tmp_path / "row.tiepoint")
    assert 200 < find(project).matched_b[:, 0].max() < 250
    assert find(project.unrestricted()).matched_b[:, 0].max() > 450


def test_a_version_1_folder_resumes_and_its_map_applies(tmp_path):
    shutil.copytree(Path(__file__).parent / "version-1", tmp_path, dirs_exist_ok=True)
    for path in (tmp_path / "batch").rglob("*.json"):
        path.write_text(path.read_text().replace("FOLDER", tmp_path.resolve().as_posix()))
    a, b, out = (tmp_path / name for name in ("a.csv", "b.csv", "batch"))
    for path in a, b:
        os.utime(path, (1_700_000_000,) * 2)
    report = run(b, [a, Path(shutil.copy(a, tmp_path / "more.csv"))], out)
    assert (report.resumed, [row.verdict for row in report.rows]) == (1, ["reliable"] * 2)
    assert (out / "napari" / "more-a.csv").exists()
    result = project_for(Task(b, out), report.rows[0]).result
    (path,) = tiepoint.apply_map(out / "maps" / "a.json", a, tmp_path / "mapped.csv")
    mapped = tiepoint.read_source(path).points[result.pairs[:, 0]]
    np.testing.assert_allclose(mapped, tiepoint.read_pairs(out / "maps" / "a.json").b, atol=1)


def test_a_setting_that_a_claim_lacks_had_its_default(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    run(reference, frames, tmp_path / "out")
    claim = tmp_path / "out" / ".progress" / "batch.json"
    claim.write_text(claim.read_text().replace(r"\"model\": \"auto\", ", ""))
    assert "model" not in claim.read_text()
    with pytest.raises(AlreadyExists, match="other settings"):
        run(reference, frames, tmp_path / "out", options=Options(model=Model.AFFINE))
    assert run(reference, frames, tmp_path / "out").resumed == 1


def test_a_batch_ends_with_no_other_program_to_call(tmp_path):
    reference, frames = save_frames(tmp_path, 1)
    command = [sys.executable, MAIN, "batch", reference, *frames, "-o", tmp_path / "out"]
    done = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_lost_scheduler_gives_one_message_and_the_batch_resumes(tmp_path, caplog, monkeypatch):
    try:
        from distributed.client import logger
    except ImportError:
        unavailable("Dask")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    reference, frames = save_frames(tmp_path, 3)
    serve = (
        "import distributed, time\n"
        "cluster = distributed.LocalCluster(n_workers=0, processes=False, host='127.0.0.1',"
        " protocol='tcp://', dashboard_address=None,"
        " scheduler_kwargs={'dashboard_address': '127.0.0.1:0'})\n"
        "print(cluster.scheduler_address, flush=True)\n"
        "time.sleep(120)"
    )
    monkeypatch.setattr("tiepoint.batch.executors._CONNECT_SECONDS", 2)
    with subprocess.Popen([sys.executable, "-c", serve], stdout=subprocess.PIPE) as scheduler:
        where = {"scheduler": scheduler.stdout.readline().decode().strip()}
        with pytest.raises(InputError, match=r"scheduler at .* was lost"):
            tiepoint.match_batch(
                reference, frames, tmp_path / "out", progress=lambda _: scheduler.kill(), **where
            )
    assert not caplog.records
    assert summary(tmp_path / "out") == []
    assert_right(run(reference, frames, tmp_path / "out").rows)
