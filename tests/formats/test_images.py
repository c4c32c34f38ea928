import gzip
import struct
import sys
import zlib

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from matches import LIT_A, SIZE_A, brightest, lit, run, save

import tiepoint
from tiepoint import InputError, read_source
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.atomic import write_file
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.resources.examples import scenes


def noise(*shape, dtype=np.uint16):
    values = np.random.default_rng(0).uniform(1, 250 if dtype == np.uint8 else 30000, shape)
    return values.astype(dtype)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".png", {}), (".bmp", {}), (".ppm", {}), (".tif", {}), (".webp", {"lossless": True})],
)
def test_colours_come_in_the_order_red_green_blue(tmp_path, suffix, options):
    pixels = noise(6, 9, 3, dtype=np.uint8)
    image = read_source(save(tmp_path / f"a{suffix}", pixels, **options))
    assert image.is_rgb
    np.testing.assert_array_equal(image.plane().pixels, pixels)


def test_a_16_bit_colour_png_keeps_its_depth(tmp_path):
    pixels = noise(6, 9, 3)
    cv2.imencode(".png", pixels[..., ::-1])[1].tofile(tmp_path / "a.png")
    np.testing.assert_array_equal(read_source(tmp_path / "a.png").pixels[0], pixels)


@pytest.mark.parametrize("dtype", ["u2", "i2", "u4", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_any_depth_and_byte_order_keeps_its_values(tmp_path, dtype, order):
    pixels = noise(6, 9, dtype=dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=order, compression="lzw")
    fits.writeto(tmp_path / "a.fits", pixels)
    for name in ("a.tif", "a.fits"):
        read = read_source(tmp_path / name).plane().pixels
        np.testing.assert_array_equal(read, pixels, strict=True)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("SYX", {"photometric": "rgb", "planarconfig": "separate"}),
        ("YXS", {"photometric": "rgb", "tile": (16, 16), "compression": "zlib"}),
        ("CYX", {"imagej": True}),
        ("ZCYX", {"imagej": True}),
        ("CZYX", {"ome": True, "photometric": "minisblack"}),
        ("ZYX", {"bigtiff": True}),
    ],
)
def test_tiff_axes_become_pages_and_channels(tmp_path, axes, options):
    expected = noise(2 if "Z" in axes else 1, 20, 24, 3 if {"C", "S"} & set(axes) else 1)
    stored = np.einsum(f"ZYXC->{axes.replace('S', 'C')}", expected)
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata={"axes": axes}, **options)
    image = read_source(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.pixels, expected)
    assert image.is_rgb == ("S" in axes)


def test_a_stack_written_page_by_page_is_whole(tmp_path):
    pages = noise(5, 6, 9)
    for page in pages:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    np.testing.assert_array_equal(read_source(tmp_path / "a.tif").pixels[..., 0], pages)


@pytest.mark.parametrize("mode", ["P", "1", "CMYK"])
def test_palette_bilevel_and_cmyk_tiffs_look_as_in_a_viewer(tmp_path, mode):
    shown = PIL.Image.fromarray(noise(6, 9, 3, dtype=np.uint8)).convert(mode)
    shown.save(tmp_path / "a.tif")
    expected = np.asarray(shown.convert("L" if mode == "1" else "RGB"))
    np.testing.assert_array_equal(read_source(tmp_path / "a.tif").plane().pixels, expected)


def test_fits_images_are_found_in_extensions_compressed_or_not(tmp_path):
    pixels = noise(6, 9)
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(pixels)]).writeto(tmp_path / "a.fz")
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(pixels)]).writeto(tmp_path / "a.fits")
    (tmp_path / "a.fits.gz").write_bytes(gzip.compress((tmp_path / "a.fits").read_bytes()))
    for name in ("a.fz", "a.fits", "a.fits.gz"):
        np.testing.assert_array_equal(read_source(tmp_path / name).plane().pixels, pixels)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_shown_upright(tmp_path, suffix, orientation):
    image = read_source(save(tmp_path / f"a{suffix}", lit(SIZE_A, LIT_A), orientation))
    assert image.size == SIZE_A
    np.testing.assert_array_equal(brightest(image.pixels), LIT_A)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("channels", [2, 4])
def test_transparency_becomes_a_mask(tmp_path, name, channels):
    pixels = noise(6, 9, channels, dtype=np.uint8)
    pixels[:2, :, -1] = 0
    image = read_source(save(tmp_path / name, pixels))
    np.testing.assert_array_equal(image.usable, pixels[..., -1] > 0)


def test_a_transparent_grey_level_becomes_a_mask(tmp_path):
    image = read_source(save(tmp_path / "a.png", lit(SIZE_A, LIT_A), transparency=255))
    np.testing.assert_array_equal(image.usable, lit(SIZE_A, LIT_A) == 0)


@pytest.mark.parametrize(
    ("options", "size", "unit"),
    [
        ({"resolution": (300, 150), "resolutionunit": "inch"}, (1 / 300, 1 / 150), "inch"),
        (
            {"imagej": True, "resolution": (6.25, 50), "metadata": {"unit": "micron"}},
            (0.16, 0.02),
            "µm",
        ),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 0.16, "PhysicalSizeY": 0.02}},
            (0.16, 0.02),
            "µm",
        ),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None, ""),
        ({}, None, ""),
    ],
)
def test_the_pixel_size_is_kept(tmp_path, options, size, unit):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 9), **options)
    image = read_source(tmp_path / "a.tif")
    assert (image.pixel_size, image.unit) == (size and pytest.approx(size), unit)


def test_the_content_decides_the_format_not_the_name(tmp_path):
    save(tmp_path / "a.png", lit(SIZE_A, LIT_A)).rename(tmp_path / "a.jpg")
    assert read_source(tmp_path / "a.jpg").size == SIZE_A


@pytest.mark.parametrize(
    "name", ["a.jpg", "a.png", "a.webp", "a.bmp", "a.tif", "stack.tif", "a.fits"]
)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, name, share):
    path, pixels = tmp_path / name, noise(200, 300, dtype=np.uint8)
    if name == "a.fits":
        fits.writeto(path, pixels)
    else:
        pages = {"save_all": True, "append_images": [PIL.Image.fromarray(pixels)] * 3}
        save(path, pixels, **pages if name == "stack.tif" else {})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name} is .*incomplete"):
        read_source(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"", "is empty"),
        ("a.png", b"<html>404</html>", "named like an image"),
        ("a.oir", b"OLYMPUSRAWFORMAT\0\0\0", "nor any other kind"),
        ("a.png", None, "No such file"),
    ],
)
def test_an_empty_mislabelled_or_missing_file_is_refused_by_name(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_source(tmp_path / name)


def test_an_image_over_the_limit_is_refused_from_its_header(tmp_path):
    png = bytearray(save(tmp_path / "a.png", lit(SIZE_A, LIT_A)).read_bytes())
    png[16:24] = struct.pack(">II", 50_000, 40_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    tifffile.imwrite(tmp_path / "a.tif", lit(SIZE_A, LIT_A), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(50_000)
        tiff.pages.first.tags["ImageLength"].overwrite(40_000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(InputError, match="50000 × 40000 pixels, over the limit"):
            read_source(tmp_path / name)


@given(
    st.sampled_from([".png", ".jpg", ".tif", ".bmp"]),
    st.integers(0, 199),
    st.binary(min_size=1, max_size=4),
)
def test_a_damaged_header_gives_an_image_or_a_message(tmp_path_factory, suffix, place, damage):
    path = save(tmp_path_factory.getbasetemp() / f"damaged{suffix}", noise(12, 16, dtype=np.uint8))
    content = path.read_bytes()
    path.write_bytes(content[:place] + damage + content[place + len(damage) :])
    try:
        outcome = read_source(path).path
    except InputError as error:
        outcome = error
    assert path.name in str(outcome)


@given(
    st.integers(1, 3),
    st.integers(1, 5),
    st.sampled_from(["u1", "u2", "i2", "i4", "f4", "f8"]),
    st.booleans(),
    st.sampled_from([(None, ""), ((0.16, 0.02), "µm"), ((1 / 300, 1 / 300), "inch")]),
    st.booleans(),
)
def test_a_written_tiff_reads_back_the_same(
    tmp_path_factory, pages, channels, dtype, rgb, calibration, mapped
):
    path = tmp_path_factory.getbasetemp() / "written.tif"
    world = np.array([[2, 0.5, 5412345.678], [0.25, -3, 900], [0, 0, 1]]) if mapped else None
    pixels, is_rgb = noise(pages, 6, 9, channels, dtype=dtype), rgb and channels in (3, 4)
    image = Raster(
        pixels, Grid(pixels.shape[2:0:-1], *calibration, world, "EPSG:32633" * mapped), is_rgb
    )
    write_file(path, image_content(image, path), overwrite=True)
    read = read_source(path)
    np.testing.assert_array_equal(read.pixels, pixels, strict=True)
    assert (read.is_rgb, read.unit, read.crs) == (is_rgb, image.unit, image.crs)
    assert read.pixel_size == (image.pixel_size and pytest.approx(image.pixel_size))
    assert read.world == (pytest.approx(world, rel=1e-15) if mapped else None)


def test_a_world_file_places_the_upright_image(tmp_path):
    save(tmp_path / "a.jpg", lit(SIZE_A, LIT_A), orientation=3)
    (tmp_path / "a.JGW").write_text("2,5\r\n0\r\n0\r\n-2,5\r\n1000\r\n5000\r\n\r\n")
    last = np.subtract(SIZE_A, 1)
    np.testing.assert_allclose(apply(read_source(tmp_path / "a.jpg").world, last), [1000, 5000])
    (tmp_path / "a.JGW").write_text("2.5\n0\n")
    with pytest.raises(InputError, match="six numbers"):
        read_source(tmp_path / "a.jpg")


@pytest.fixture(scope="module")
def town():
    scene = scenes.town()
    a, b = (cv2.cvtColor(side, cv2.COLOR_RGB2GRAY) for side in (scene.a, scene.b))
    return a, b, scene.matrix


def assert_solved(result, matrix):
    assert result.verdict == "reliable"
    np.testing.assert_allclose(
        apply(result.matrix, result.matched_a), apply(matrix, result.matched_a), atol=1
    )


def test_deep_images_with_a_narrow_range_match_like_8_bit_ones(tmp_path, town):
    a, b, matrix = town
    tifffile.imwrite(tmp_path / "a.tif", a.astype(np.uint16) + 30_000, byteorder=">")
    fits.writeto(tmp_path / "b.fits", b * 1e-9)
    assert_solved(tiepoint.match(tmp_path / "a.tif", tmp_path / "b.fits"), matrix)


def test_missing_pixels_give_no_keypoints(tmp_path, town):
    a, b, matrix = town
    hole = np.zeros(a.shape, bool)
    hole[200:350, 300:500] = True
    tifffile.imwrite(tmp_path / "a.tif", np.where(hole, np.nan, a).astype(np.float32))
    save(tmp_path / "b.png", np.dstack([b * ~hole, ~hole * np.uint8(255)]))
    result = tiepoint.match(tmp_path / "a.tif", tmp_path / "b.png")
    assert_solved(result, matrix)
    with_edge = cv2.dilate(hole.view(np.uint8), np.ones((3, 3))) > 0
    for points in (result.points_a, result.points_b):
        columns, rows = points.round().astype(int).T
        assert not with_edge[rows, columns].any()


def test_a_slide_has_the_pixel_size_in_its_description(tmp_path):
    about = "Aperio Image Library v11\r\n90x60 JPEG/RGB Q=30|AppMag = 20|MPP = 0.4990|Left = 25.6"
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        for shape in ((60, 90, 3), (20, 30, 3)):
            tiff.write(noise(*shape, dtype=np.uint8), description=about, metadata=None)
    image = read_source(tmp_path / "a.svs")
    assert (image.size, image.pixel_size, image.unit) == ((90, 60), (0.499, 0.499), "µm")
    assert "unread" not in image.metadata


@pytest.mark.parametrize(
    ("first", "size", "unit"),
    [
        ({}, None, ""),
        ({"PhysicalSizeX": 0.2, "PhysicalSizeY": 300, "PhysicalSizeYUnit": "nm"}, (0.2, 0.3), "µm"),
        ({"PhysicalSizeX": 4, "PhysicalSizeXUnit": "Å"}, (4, 4), "Å"),
    ],
)
def test_an_ome_pixel_size_is_the_images_own(tmp_path, first, size, unit):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as tiff:
        tiff.write(noise(60, 90), metadata=first)
        tiff.write(noise(6, 9), metadata={"PhysicalSizeX": 50})
    image = read_source(tmp_path / "a.tif")
    assert (image.pixel_size, image.unit) == (size and pytest.approx(size), unit)


def test_imagejs_origin_is_on_the_grid(tmp_path):
    fields = {"unit": "um", "xorigin": 20, "yorigin": 30}
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 9), imagej=True, metadata=fields)
    assert read_source(tmp_path / "a.tif").grid.origin == (20, 30)


def test_a_thumbnail_is_never_taken_for_the_image(tmp_path):
    for name, options in (("a.tif", {}), ("a.nef", {"subifds": 1})):
        with tifffile.TiffWriter(tmp_path / name, shaped=False) as tiff:
            make = [(271, "s", 0, "Maker", True)]
            tiff.write(noise(6, 9, 3, dtype=np.uint8), subfiletype=1, extratags=make, **options)
            tiff.write(noise(60, 90))
    assert read_source(tmp_path / "a.tif").size == (90, 60)
    with pytest.raises(InputError, match=r"a\.nef is a camera raw file.*Develop it"):
        read_source(tmp_path / "a.nef")


def test_heic_is_named_with_what_to_do(tmp_path):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(InputError, match=r"a\.heic is a HEIC file.*Export it as JPEG"):
        read_source(tmp_path / "a.heic")


def test_exif_after_a_pngs_pixels_turns_it_upright(tmp_path):
    data = save(tmp_path / "a.png", lit(SIZE_A, LIT_A), 6).read_bytes()
    start = data.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(data[start : start + 4])
    (tmp_path / "a.png").write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    np.testing.assert_array_equal(brightest(read_source(tmp_path / "a.png").pixels), LIT_A)


def test_a_12_bit_jpeg_keeps_its_depth(tmp_path):
    ramp = np.tile(np.arange(0, 4000, 50, np.uint16), (16, 1))
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(ramp, level=99, bitspersample=12))
    np.testing.assert_allclose(read_source(tmp_path / "a.jpg").plane().pixels, ramp, atol=4)


def test_a_ycbcr_tiff_has_its_true_colours(tmp_path):
    pixels = noise(6, 9, 3, dtype=np.uint8)
    PIL.Image.fromarray(pixels).convert("YCbCr").save(tmp_path / "a.tif")
    np.testing.assert_allclose(read_source(tmp_path / "a.tif").plane().pixels, pixels, atol=3)


def test_a_gifs_frames_are_pages(tmp_path):
    frames = [PIL.Image.new("RGB", (9, 6), colour) for colour in ("red", "blue")]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    assert read_source(tmp_path / "a.gif").pixels[:, 0, 0].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_a_plain_image_loads_no_map_or_sky_library(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 9))
    code = "import sys, tiepoint; tiepoint.read_source(sys.argv[1]); print(*sys.modules)"
    assert not {"rasterio", "astropy"} & set(
        run(sys.executable, "-c", code, tmp_path / "a.tif").split()
    )
