import csv

import cv2
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from drifting import cells, drift_error, drifting_stack, texture

from tiepoint import InputError, read_source, stabilize
from tiepoint.cli import main

SIDE = 160
INNER = np.s_[..., 25:-25, 25:-25]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frames, axes="TYX"):
    tifffile.imwrite("in.tif", np.asarray(frames, np.uint16), imagej=True, metadata={"axes": axes})
    return "in.tif"


def error(done, truth, reference=0):
    placed = [each for each in done.drift if each.transform]
    wanted = [truth[each.frame] @ np.linalg.inv(truth[reference]) for each in placed]
    return drift_error([each.transform.inverse.matrix for each in placed], wanted, SIDE)


@pytest.mark.parametrize(
    ("reference", "model", "limit"),
    [
        ("first", "rigid", 0.02),
        ("previous", "similarity", 0.04),
        (3, "affine", 0.03),
        ("first", "homography", 0.04),
    ],
)
def test_drift_is_measured_and_undone(reference, model, limit):
    frames, truth = drifting_stack(texture, SIDE, 5, pace=4)
    done = stabilize(save(frames, "ZYX"), "out.tif", reference=reference, model=model)
    fixed = 3 if reference == 3 else 0
    assert not done.unplaced
    assert error(done, truth, fixed) < limit
    steady = tifffile.imread("out.tif")
    np.testing.assert_array_equal(steady[fixed], frames[fixed])
    assert np.corrcoef(steady[INNER].reshape(5, -1)).min() > 0.95


def test_channels_slices_scenes_and_metadata_follow(capsys):
    scene = drifting_stack(cells, 2 * SIDE, 1)[0][0]
    shifts = [[(0, 0), (3, -2), (7, 1)], [(0, 0), (-4, 4), (-5, 9)]]
    fields = {"axes": "TZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 30}
    with tifffile.TiffWriter("in.ome.tif") as tiff:
        for each in shifts:
            frames = np.stack([scene[20 - y :, 20 - x :][:SIDE, :SIDE] for x, y in each])
            stack = np.full((3, 2, 2, SIDE, SIDE), 9, np.uint16)
            stack[:, 1, 1] = frames  # the first slice and channel show nothing
            stack[:, 0, 0] += frames > 13_000
            tiff.write(stack, metadata=fields | {"Channel": {"Name": ["mask", "GFP"]}})
    assert main(["stabilize", "in.ome.tif", "-o", "out.ome.tif", "--channel", "GFP"]) == 0
    assert "Placed 6 of 6" in capsys.readouterr().out
    before, after = read_source("in.ome.tif"), read_source("out.ome.tif")
    assert (after.page_axes, after.pixel_size) == (before.page_axes, (0.5, 0.5))
    assert after.metadata["channel_names"] == ("mask", "GFP")
    for series in range(2):
        steady = tifffile.imread("out.ome.tif", series=series)[INNER].astype(int)
        assert np.abs(steady - steady[0]).max() < 15
        assert (steady[:, 0, 0] == steady[0, 0, 0]).all()
    with open("out-drift.csv", encoding="utf-8-sig") as file:  # noqa: PTH123
        rows = [[row[k] for k in ("dx [px]", "dy [µm]", "t [s]")] for row in csv.DictReader(file)]
    wanted = [(x, y / 2, 30 * t) for each in shifts for t, (x, y) in enumerate(each)]
    np.testing.assert_allclose(np.array(rows, float), wanted, atol=0.01)


@pytest.mark.parametrize("reference", ["first", "previous"])
def test_frames_that_cannot_be_placed_are_named_and_kept(reference, capsys):
    frames, _ = drifting_stack(texture, SIDE, 5)
    frames[1], frames[3] = 7, drifting_stack(texture, SIDE, 1, seed=1)[0][0]
    assert main(["stabilize", save(frames), "-o", "out.tif", "--reference", reference]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert [line[:12] for line in lines[:3]] == ["Placed 3 of ", "Frame 2 is l", "Frame 4 is l"]
    steady = tifffile.imread("out.tif")
    np.testing.assert_array_equal(steady[[1, 3]], frames[[1, 3]])
    assert np.corrcoef(steady[::2][INNER].reshape(3, -1)).min() > 0.95


def test_faint_frames_are_placed_on_larger_pixels():
    frames, truth = drifting_stack(texture, 256, 5, noise=0.4)
    done = stabilize(save(frames), "out.tif")
    assert not done.unplaced
    assert error(done, truth) < 0.4


def test_frames_of_one_blob_are_refused_for_their_lack_of_detail():
    y, x = np.indices((31, 38))
    frames = [999 * np.exp(-((x - at) ** 2 + (y - 15) ** 2) / 20) for at in (17, 18)]
    (missed,) = stabilize(save(frames), "out.tif").unplaced
    assert "38 × 31 pixels hold too little detail" in missed.reason


@pytest.mark.parametrize(("name", "planes"), [("out.tif", 1), ("out.ome.tif", 1), ("out.tif", 0)])
def test_a_large_stack_is_written_as_it_is_warped(monkeypatch, name, planes):
    frames = drifting_stack(texture, SIDE, 3, pace=4)[0]
    frames = np.stack([frames, frames // 2, frames > 15_000, frames // 3], 1)
    source = save(frames.reshape(3, 2, 2, SIDE, SIDE), "TZCYX")
    stabilize(source, f"whole-{name}")
    monkeypatch.setattr("tiepoint.formats.rasters.limits.SMALL_BYTES", planes * 2 * SIDE**2)
    stages = []
    stabilize(source, name, progress=stages.append)
    assert "Warping, 50%" in stages
    with tifffile.TiffFile(name) as out, tifffile.TiffFile(f"whole-{name}") as whole:
        np.testing.assert_array_equal(out.asarray(), whole.asarray())
        assert out.series[0].kind == (whole.series[0].kind if planes else "ome")


def test_a_sudden_turn_is_found_by_the_full_search():
    frames, truth = drifting_stack(texture, SIDE, 3, turn=25)
    done = stabilize(save(frames), "out.tif")
    assert not done.unplaced
    assert error(done, truth) < 0.05


def test_a_scene_that_changes_entirely_is_followed_by_neighbours():
    (old, truth), (new, _) = (
        drifting_stack(lambda side, _, k=k: texture(side, np.random.default_rng(k)), SIDE, 7)
        for k in (1, 2)
    )
    fade = np.linspace(0, 1, 7)[:, None, None]
    done = stabilize(save(old * (1 - fade) + new * fade), "out.tif")
    assert [done.drift[k].matched_to for k in (1, 6)] == [0, 5]
    assert error(done, truth) < 0.3


def test_a_grid_that_jumps_is_not_guessed_at():
    y, x = np.indices((SIDE, SIDE))
    noise = np.random.default_rng(0).normal(0, 20, (2, SIDE, SIDE))
    frames = [
        2000 + 500 * (np.sin((x + jump) * np.pi / 8) + np.sin(y * np.pi / 8)) for jump in (0, 14)
    ]
    assert len(stabilize(save(frames + noise), "out.tif").unplaced) == 1


def test_dust_on_the_sensor_does_not_hold_the_frames_still():
    frames, truth = drifting_stack(cells, SIDE, 4, pace=5, noise=0.01)
    dust = cv2.GaussianBlur(
        np.float32(np.random.default_rng(0).random((SIDE, SIDE)) < 0.003), (0, 0), 1
    )
    done = stabilize(save(frames + 30_000 * dust), "out.tif")
    assert error(done, truth) < 0.3


def test_bright_things_that_move_by_themselves_do_not_pull_the_map():
    frames, truth = drifting_stack(texture, SIDE, 4, noise=0.01)
    rng, (y, x) = np.random.default_rng(0), np.indices((SIDE, SIDE))
    places, speeds, frames = rng.uniform(20, 140, (5, 2)), rng.normal(0, 2, (5, 2)), frames / 4
    for count, frame in enumerate(frames):
        for across, down in places + count * speeds:
            frame += 8000 * np.exp(-((x - across) ** 2 + (y - down) ** 2) / 50)
    done = stabilize(save(frames), "out.tif")
    assert not done.unplaced
    assert error(done, truth) < 0.15


def test_a_model_that_is_too_stiff_is_named():
    first = drifting_stack(texture, SIDE, 1)[0][0]
    zoomed = cv2.resize(first, None, fx=1.1, fy=1.1)[8:, 8:][:SIDE, :SIDE]
    (missed,) = stabilize(save([first, zoomed]), "out.tif").unplaced
    assert "rigid model misses" in missed.reason
    assert not stabilize("in.tif", "bent.tif", model="elastic").unplaced
    assert np.corrcoef(tifffile.imread("bent.tif")[INNER].reshape(2, -1)).min() > 0.95


def test_a_fits_cube_keeps_its_header_and_moves_its_extension():
    cube = drifting_stack(texture, SIDE, 4, pace=4)[0].astype(np.float32)
    units = [fits.PrimaryHDU(cube, fits.Header({"OBJECT": "M1"})), fits.ImageHDU(cube, name="ERR")]
    fits.HDUList(units).writeto("in.fits")
    stabilize("in.fits", "out.fits")
    assert fits.getval("out.fits", "OBJECT") == "M1"
    for unit in 0, "ERR":
        assert np.corrcoef(fits.getdata("out.fits", unit)[INNER].reshape(4, -1)).min() > 0.95


@pytest.mark.parametrize(
    ("count", "output", "options", "cause"),
    [
        (1, "out.tif", {}, "one frame only"),
        (2, "out.tif", {}, "Frame 1 is blank"),
        (2, "out.tif", {"reference": 2}, "no such frame"),
        (2, "out.tif", {"reference": "last"}, "first, previous or"),
        (2, "out.tif", {"channel": 1}, "no such channel"),
        (2, "out.tif", {"model": "epipolar"}, "Choose from"),
        (2, "out.jpg", {}, "out.jpg"),
        (2, "in.tif", {"overwrite": True}, "input"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(count, output, options, cause):
    with pytest.raises(InputError, match=cause):
        stabilize(save(np.zeros((count, 40, 40))), output, **options)
