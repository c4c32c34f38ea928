"""Tiled files, small here, treated as those are that are too large to hold."""

import io
import re
import struct
import weakref

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from slides import b_to_a, write_slide

import tiepoint
from tiepoint.algorithms.errors import Cancelled, InputError
from tiepoint.algorithms.transform import IDENTITY, Projective
from tiepoint.display.rendering import Renderer
from tiepoint.formats.atomic import write_file
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters import limits, on_demand
from tiepoint.formats.rasters.labels import find_labels
from tiepoint.formats.rasters.tiles import Tiles, as_lazy, window_of
from tiepoint.formats.saved_map import Space
from tiepoint.formats.sources import read_source
from tiepoint.formats.warping.framed import warped
from tiepoint.formats.warping.framing import Framing
from tiepoint.project.regions import Region, box_outline, restricted

TURN = Projective(np.array([[0.99, -0.1, 40.3], [0.1, 0.99, -25.6], [0, 0, 1]]))
NOISE = np.random.default_rng(0).integers(1, 255, (2, 3, 530, 1027), np.uint8)
LAYOUTS = {
    "colour": (np.moveaxis(NOISE[0], 0, 2), {"photometric": "rgb", "compression": "zlib"}),
    "planar": (NOISE[0], {"photometric": "rgb", "planarconfig": "separate"}),
    "alpha": (np.dstack([*NOISE[0], 255 * (NOISE[1, 0] > 9).view("u1")]), {"photometric": "rgb"}),
    "channels first": (NOISE * np.uint16(9), {"ome": True, "metadata": {"axes": "CZYX"}}),
    "floats": (NOISE[:, 0].astype(">f4"), {"metadata": {"axes": "TYX"}}),
}


def read_lazily(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "SMALL_BYTES", 0)
        patch.setattr(on_demand, "_COARSEST_SIDE", 300)
        image = read_source(path)
    assert as_lazy(image.pixels)
    return image


def write_warped(image, path, progress=lambda _: None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "SMALL_BYTES", 0)
        moved = warped(image, TURN, Space.of(image), Framing())
    write_file(path, image_content(moved, path, progress), overwrite=False)
    return read_source(path)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.builds(slice, *[st.integers(0, 30)] * 2, st.integers(1, 9)), min_size=4, max_size=4)
)
def test_lazy_pixels_slice_as_an_array_does(cuts):
    array = np.arange(2 * 23 * 29 * 4).reshape(2, 23, 29, 4)

    def load(page, box, channel):
        return array[page, *window_of(box), channel : channel + 2]

    lazy, index = Tiles(array.shape, array.dtype, (5, 7, 2), load).pixels, np.s_[..., 1:]
    once, twice = (
        (1, *cuts[:2]),
        (slice(cuts[2].start // 9, None, 2), slice(None, None, cuts[3].step)),
    )
    assert np.array_equal(lazy[once][index][twice], array[once][index][twice])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tiles_give_what_the_whole_image_does(tmp_path, layout):
    pixels, fields = LAYOUTS[layout]
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        pixels,
        tile=(128, 256),
        **{"photometric": "minisblack"} | fields,
    )
    whole, lazy = read_source(path), read_lazily(path)
    assert np.array_equal(lazy.pixels, whole.pixels)
    expected, written = (
        write_warped(whole, tmp_path / "b.tif"),
        write_warped(lazy, tmp_path / "c.tif"),
    )
    assert (written.axes, written.is_rgb) == (expected.axes, expected.is_rgb)
    differences = np.abs(written.pixels.astype(float) - expected.pixels)
    assert differences.mean() < 0.05  # positions are in single precision, from each tile's corner
    with tifffile.TiffFile(tmp_path / "c.tif") as tiff:
        assert [level.keyframe.imagewidth for level in tiff.series[0].levels] == [1027, 256]
    stored = read_lazily(tmp_path / "c.tif").overviews[1]
    quarter = on_demand.halved(on_demand.halved(written.pixels[-1]))
    np.testing.assert_allclose(np.asarray(stored[-1], float), quarter, atol=2)


def write_ndpi(path, pictures):
    """Hamamatsu's layout: 64-bit links, and for each magnification one JPEG with restart marks."""
    content, link = bytearray(b"II*\0" + bytes(8)), 4
    for magnification, picture in pictures.items():
        picture.save(file := io.BytesIO(), "JPEG", subsampling=0, restart_marker_blocks=16)
        jpeg, (width, height) = file.getvalue(), picture.size
        starts = [each.end() for each in re.finditer(rb"\xff\xda.{12}|\xff[\xd0-\xd7]", jpeg, re.S)]
        numbers = {256: width, 257: height, 259: 7, 262: 6, 273: len(content), 277: 3, 278: height}
        numbers |= {279: len(jpeg), 296: 3, 65420: 1}
        tags = {code: (4, 1, struct.pack("<I", value)) for code, value in numbers.items()}
        tags |= {code: (5, 1, struct.pack("<II", 40_000, 1)) for code in (282, 283)}
        tags |= {258: (3, 3, struct.pack("<3H", 8, 8, 8)), 271: (2, 10, b"Hamamatsu\0")}
        tags[65421] = 11, 1, struct.pack("<f", magnification)
        if magnification > 0:
            tags[65426] = 4, len(starts), np.array(starts, "<u4").tobytes()
        content += jpeg
        entries = b""
        for code, (kind, count, value) in sorted(tags.items()):
            if len(value) > 4:
                content += value
                value = struct.pack("<I", len(content) - len(value))
            entries += struct.pack("<HHI", code, kind, count) + value
        struct.pack_into("<Q", content, link, len(content))
        content += struct.pack("<H", len(tags)) + entries
        link = len(content)
        content += bytes(8 + 4 * len(tags))
    path.write_bytes(content)


def test_an_ndpi_slide_is_read_between_its_restart_marks(tmp_path):
    full = PIL.Image.fromarray(LAYOUTS["colour"][0][:48, :64]).resize((1024, 768))
    write_ndpi(
        path := tmp_path / "a.ndpi", {40: full, 10: full.reduce(4), -1: full.resize((90, 30))}
    )
    whole, lazy = read_source(path), read_lazily(path)
    assert (lazy.pixels.tiles.tile, lazy.is_rgb) == ((8, 128, 3), True)
    assert lazy.grid.pitch == pytest.approx(0.25e-6)
    assert np.array_equal(lazy.pixels, whole.pixels)
    for level, expected in (lazy.pixels, full), (lazy.overviews[1], full.reduce(4)):
        assert np.abs(np.asarray(level[0], float) - np.asarray(expected)).mean() < 8
    assert lazy.overviews[1].tiles.tile == (8, 128, 3)  # the file's own
    macro = write_warped(lazy, tmp_path / "b.tif").metadata["further"]()[0]
    assert (macro.size, macro.metadata["name"]) == ((90, 30), "Macro")


def test_a_map_keeps_its_place_and_mask_and_gains_overviews(tmp_path):
    place = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(2, 0, 5e5, 0, -2, 4e6),
        "tiled": True,
    }
    with rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 1027, 530, 3, dtype="uint8", **place
    ) as file:
        file.write(NOISE[0])
        file.write_mask(np.indices((530, 1027))[1] > 300)
    expected = write_warped(read_source(tmp_path / "a.tif"), tmp_path / "b.tif")
    write_warped(read_lazily(tmp_path / "a.tif"), tmp_path / "c.tif")
    with rasterio.open(tmp_path / "c.tif") as file:
        assert (file.transform, file.overviews(1)) == (place["transform"], [4])
        assert ((file.read_masks(1) > 0) != expected.usable).mean() < 1e-4


@pytest.mark.parametrize("values", [100, 150**2])
def test_a_slide_is_read_whole_for_its_labels_only_if_a_part_of_it_has_some(tmp_path, values):
    squares = 1 + np.random.default_rng(0).permutation(150**2).reshape(150, 150) % values
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for side, place in (16, {"subifds": 1}), (4, {"subfiletype": 1}):
            level = np.kron(squares, np.ones((side, side))).astype(np.uint16)
            tiff.write(level, tile=(256, 256), **place)
    image, are_labels = read_lazily(tmp_path / "a.tif"), values == squares.size
    assert (find_labels(image) is not None) == are_labels
    assert bool(as_lazy(image.pixels).missing()) != are_labels


def test_labels_are_copied_at_every_level(tmp_path):
    names = np.random.default_rng(1).permutation(27 * 52).astype(np.uint16).reshape(27, 52) * 7
    names[::3] = 0
    tifffile.imwrite(tmp_path / "a.tif", names.repeat(20, 0).repeat(20, 1), tile=(128, 128))
    write_warped(read_lazily(tmp_path / "a.tif"), tmp_path / "b.tif")
    for level in range(2):
        assert np.isin(tifffile.imread(tmp_path / "b.tif", level=level), names).all()


def test_writing_reports_its_share_and_stops_cleanly(tmp_path):
    def progress(stage):
        if stage == "Warping, 50%":
            raise Cancelled

    tifffile.imwrite(tmp_path / "a.tif", NOISE[0, 0], tile=(128, 128))
    with pytest.raises(Cancelled):
        write_warped(read_lazily(tmp_path / "a.tif"), tmp_path / "b.tif", progress)
    assert [each.name for each in tmp_path.iterdir()] == ["a.tif"]


def test_a_view_is_drawn_coarsely_until_its_tiles_are_loaded(tmp_path):
    write_slide(tmp_path / "a.tif", 3600, np.eye(3))
    renderer, view = Renderer(read_lazily(tmp_path / "a.tif").plane()), (IDENTITY, (200, 200))
    rough = renderer.shade(*view, renderer.contrast, waits=False).bgra()
    assert len([load() for load in renderer.loaders(*view)]) == 4
    sharp = renderer.shade(*view, renderer.contrast, waits=False).bgra()
    assert np.array_equal(sharp, renderer.shade(*view, renderer.contrast).bgra())
    assert sharp[..., :3].std() > rough[..., :3].std() > 0
    (tmp_path / "cut.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-9999])
    with pytest.raises(InputError, match="incomplete"):
        read_lazily(tmp_path / "cut.tif")


def test_slides_are_matched_within_a_region(tmp_path):
    for name, to_scene in ("a.tif", np.eye(3)), ("b.tif", b_to_a(2200)):
        write_slide(tmp_path / name, 2200, to_scene)
    region = Region("a", box_outline(np.array([[200, 300], [1500, 1900]])))
    a, b = restricted(read_lazily(tmp_path / "a.tif"), [region]), read_lazily(tmp_path / "b.tif")
    result = tiepoint.match(a, b)
    points = result.points_a[result.pairs[:, 0]]
    assert result.verdict == "reliable"
    assert region.contains(points).all()
    assert np.abs(Projective(b_to_a(2200))(result.transform(points)) - points).max() < 0.1


def test_a_closed_image_leaves_no_tiles_in_the_shared_cache():
    loaded = []

    def load(*_):
        loaded.append(weakref.ref(tile := np.zeros((8, 8, 1), np.uint8)))
        return tile

    tiles = Tiles((1, 16, 16, 1), np.dtype(np.uint8), (8, 8, 1), load)
    np.asarray(tiles.pixels)
    assert [each() is None for each in loaded] == [False] * 4
    del tiles
    assert [each() is None for each in loaded] == [True] * 4
