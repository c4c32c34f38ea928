from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from drifting import drifting_stack, texture
from scipy.ndimage import gaussian_filter

from tiepoint import InputError, match_batch, read_source
from tiepoint.cli import main
from tiepoint.formats.atomic import AlreadyExists
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.warping.merging import merged


def test_rounds_are_merged_named_and_resumed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frames, other = (drifting_stack(texture, 200, 3, pace=5, seed=seed)[0] for seed in (0, 1))
    fields = {"axes": "CYX", "PhysicalSizeX": 0.5, "Channel": {"Name": ["DAPI", "CD3 <µ>"]}}
    Path("rounds").mkdir()
    tifffile.imwrite("rounds/1.ome.tif", np.stack([frames[0], other[0]]), metadata=fields)
    tifffile.imwrite("rounds/2.tif", (frames[1] // 100).astype(np.uint8))
    tifffile.imwrite("rounds/stray.tif", other[0])
    words = ["batch", "rounds/1.ome.tif", "rounds", "-o", "out", "--workers", "1"]
    assert main([*words, "--merged", "rounds/all.ome.tif"]) == 1
    assert "stray.tif is left out" in capsys.readouterr().out
    assert tifffile.imread("rounds/all.ome.tif").dtype == np.uint16

    tifffile.imwrite("rounds/3.tif", frames[2].astype(np.float32) / -1e5)
    again = {"merged": "rounds/all.ome.tif", "workers": 1}
    report = match_batch("rounds/1.ome.tif", "rounds", "out", **again)
    assert (report.resumed, [path.name for path in report.merged.left_out]) == (3, ["stray.tif"])
    stack, pixels = read_source(report.merged.path), tifffile.imread(report.merged.path)
    assert stack.metadata["channel_names"] == ("1: DAPI", "1: CD3 <µ>", "2", "3")
    assert (stack.pixel_size, stack.unit) == ((0.5, 0.5), "µm")
    np.testing.assert_array_equal(pixels[:2], [frames[0], other[0]])
    inner = pixels[[0, 2, 3], 30:-30, 30:-30].reshape(3, -1)
    assert np.abs(np.corrcoef(inner)).min() > 0.95
    np.testing.assert_allclose(inner.mean(1) / inner[0].mean(), [1, 1e-2, -1e-5], rtol=0.02)

    report.merged.path.write_text("mine")
    with pytest.raises(AlreadyExists):
        match_batch("rounds/1.ome.tif", "rounds/2.tif", "out", **again)
    with pytest.raises(InputError, match=r"name the merged stack \.ome\.tif"):
        match_batch("rounds/1.ome.tif", "rounds/2.tif", "out", merged="all.png")


@pytest.mark.parametrize("tile", [(128, 128), None])
def test_large_rounds_are_merged_tile_by_tile_to_the_same_pixels(tmp_path, monkeypatch, tile):
    paths = [tmp_path / f"{name}.tif" for name in "ab"]
    for path, frame in zip(paths, drifting_stack(texture, 600, 2)[0], strict=True):
        tifffile.imwrite(path, frame, tile=tile)
    whole, tiled = tmp_path / "whole.ome.tif", tmp_path / "tiled.ome.tif"
    match_batch(*paths, tmp_path / "out", merged=whole, workers=1)
    monkeypatch.setattr("tiepoint.formats.rasters.limits.SMALL_BYTES", 0)
    match_batch(*paths, tmp_path / "out", merged=tiled, workers=1)
    with tifffile.TiffFile(tiled) as tiff:
        assert [level.shape for level in tiff.series[0].levels] == [(2, 600, 600), (2, 150, 150)]
        np.testing.assert_allclose(tiff.asarray(), tifffile.imread(whole), atol=1)


def test_no_value_slice_page_or_colour_is_lost():
    deep = np.full((3, 4, 5, 1), 2**32 - 1, np.uint32)
    images = {
        "rgb": Raster.of(np.ones((1, 4, 5, 3), np.uint8), is_rgb=True),
        "deep": Raster.of(deep, page_axes=(Axis("Z", 3, 2.0, "µm"),)),
        "pages": Raster.of(np.arange(-2, 0, dtype=np.int8).repeat(20).reshape(2, 4, 5, 1)),
    }
    whole = merged(images, "")
    assert whole.page_axes == images["deep"].page_axes
    assert whole.metadata["channel_names"][2:5] == ("rgb: Blue", "deep", "pages: page 1")
    assert whole.pixels.dtype == np.float64
    assert whole.pixels[:2, 0, 0].tolist() == [
        [1, 1, 1, 2**32 - 1, -2, -1],
        [0, 0, 0, 2**32 - 1, 0, 0],
    ]


def test_stacks_that_were_matched_in_three_dimensions_are_merged_and_tracked(tmp_path):
    spots = np.zeros((30, 90, 90))
    spots[*np.random.default_rng(0).integers((6, 10, 10), (24, 80, 80), (60, 3)).T] = 1e5
    stack, paths = gaussian_filter(spots, 1.3).astype("u2"), [tmp_path / f"{x}.tif" for x in "ba"]
    for path, shift in zip(paths, [0, (2, 3, -4)], strict=True):
        tifffile.imwrite(path, np.roll(stack, shift, (0, 1, 2)))
    asked = {"z_a": "all", "z_b": "all", "tracks": True, "merged": tmp_path / "m.ome.tif"}
    assert (
        "points seen in all 1" in match_batch(*paths, tmp_path / "out", workers=1, **asked).tracks
    )
    pixels = read_source(asked["merged"]).pixels
    assert pixels.shape == (*stack.shape, 2)
    assert np.corrcoef(pixels.reshape(-1, 2).T)[0, 1] > 0.999


def test_a_fits_files_extensions_are_not_dropped_from_a_merge(tmp_path):
    frames, paths = drifting_stack(texture, 200, 2)[0], [tmp_path / f"{x}.fits" for x in "ba"]
    for path, frame in zip(paths, frames, strict=True):
        fits.writeto(path, frame)
    fits.append(paths[1], frames[1])
    report = match_batch(*paths, tmp_path / "out", merged=tmp_path / "m.ome.tif", workers=1)
    assert "other FITS extensions" in report.merged.left_out[paths[1]]
