"""An output holds all that its input held, or is refused by name."""

from base64 import b64encode
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from matches import blank, carried, imagej, save
from PIL.PngImagePlugin import PngInfo

from tiepoint import InputError, read_source
from tiepoint.algorithms.matrices import affine, translation
from tiepoint.formats.atomic import write_file
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters.colours import in_colour
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.transparency import with_alpha, with_nodata

TURN = affine([[0.9, -0.3], [0.3, 0.9]] * np.ones(2), [6.3, -2.1])


def noise(*shape, dtype="u2"):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def calibrated(path, microns):
    options = {"resolution": (1 / microns,) * 2, "metadata": {"unit": "um"}}
    tifffile.imwrite(path, noise(25, 35), imagej=True, **options)
    return path


@pytest.fixture
def hyperstack(tmp_path):
    fields = {"axes": "TZCYX", "unit": "um", "spacing": 2.5, "finterval": 3, "tunit": "min"}
    fields |= {"Labels": ["DAPI", "α-tubulin"] * 12, "Info": "63× oil", "mode": "composite"}
    fields["Ranges"] = (0.0, 90.0, 5.0, 70.0)
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise(4, 3, 2, 30, 40), imagej=True, resolution=(5, 5), metadata=fields)
    return path


def test_a_hyperstack_keeps_its_axes_names_and_steps(tmp_path, hyperstack):
    out = carried(hyperstack, calibrated(tmp_path / "b.tif", 0.5), "out.tif")
    with tifffile.TiffFile(out) as after, tifffile.TiffFile(hyperstack) as before:
        assert after.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(after.asarray(), before.asarray()[..., :25, :35])
        assert after.imagej_metadata == before.imagej_metadata


def test_imagej_opens_a_warped_hyperstack_as_it_was(tmp_path, hyperstack):
    out = carried(hyperstack, calibrated(tmp_path / "b.tif", 0.5), "out.tif")
    macro = (
        "open(getArgument()); getDimensions(w, h, c, z, t); getVoxelSize(x, y, step, unit);"
        "print(w, h, c, z, t, x, step, Stack.getFrameInterval(), getInfo('slice.label'));"
    )
    shown = imagej(tmp_path, macro, out)
    assert shown.split()[-9:] == ["35", "25", "2", "3", "4", "0.5", "2.5", "3", "DAPI"]


def test_an_ome_name_gives_ome(tmp_path, hyperstack):
    with tifffile.TiffFile(
        carried(hyperstack, calibrated(tmp_path / "b.tif", 0.5), "out.ome.tif")
    ) as out:
        assert (out.series[0].kind, out.series[0].axes) == ("ome", "TZCYX")
        np.testing.assert_array_equal(out.asarray(), tifffile.imread(hyperstack)[..., :25, :35])
        pixels = ElementTree.fromstring(out.ome_metadata).find(".//{*}Pixels")
        assert "63× oil" in out.ome_metadata
    steps = [float(pixels.get(key)) for key in ("PhysicalSizeX", "PhysicalSizeZ", "TimeIncrement")]
    assert (steps, pixels.get("TimeIncrementUnit")) == ([0.5, 2.5, 3], "min")
    assert [each.get("Name") for each in pixels.findall("{*}Channel")] == ["DAPI", "α-tubulin"]


def test_ome_gives_ome_with_its_scenes_and_all_that_it_said(tmp_path):
    scenes = noise(2, 2, 3, 30, 40, dtype="i1")
    with tifffile.TiffWriter(a := tmp_path / "a.tif", ome=True) as tiff:
        for name, scene in zip(("well A1", "well A2"), scenes, strict=True):
            fields = {"axes": "CZYX", "Name": name, "Channel": {"EmissionWavelength": [460, 520]}}
            tiff.write(scene, photometric="minisblack", metadata=fields)
        tiff.write(noise(8, 9), metadata={"Name": "label"})
    with tifffile.TiffFile(carried(a, blank(tmp_path / "b.png", (35, 25)), "out.tif")) as out:
        assert [(s.name, s.axes) for s in out.series] == [
            ("well A1", "CZYX"),
            ("well A2", "CZYX"),
            ("label", "YX"),
        ]
        np.testing.assert_array_equal([s.asarray() for s in out.series[:2]], scenes[..., :25, :35])
        assert out.ome_metadata.count('EmissionWavelength="520"') == 2


@pytest.mark.parametrize(("kind", "name"), [("u2", "a.tif"), ("i8", "a.tif"), ("u1", "a.png")])
def test_labels_are_copied_without_being_asked(tmp_path, kind, name):
    labels = np.pad(np.kron([[7, 90, 0], [31, 0, 2]], np.ones((11, 11))), 4).astype(kind)
    (tifffile.imwrite if name == "a.tif" else save)(a := tmp_path / name, labels)
    assert set(read_source(carried(a, a, "out.tif", TURN)).pixels.flat) == {0, 2, 7, 31, 90}


def test_a_label_channel_is_copied_beside_an_interpolated_one(tmp_path):
    labels = np.kron([[7, 90, 0], [31, 0, 2]], np.ones((11, 11)))
    channels = np.array([np.indices(labels.shape)[1] * 10, labels], "u2")
    tifffile.imwrite(a := tmp_path / "a.tif", channels, imagej=True)
    ramp, copied = tifffile.imread(carried(a, a, "out.tif", translation([0.3, 0])))
    assert (ramp[0, 5], set(copied.flat)) == (47, {0, 2, 7, 31, 90})


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
@pytest.mark.parametrize("name", ["out.png", "out.tif"])
def test_a_palette_stays(tmp_path, suffix, name):
    picture, colours = PIL.Image.fromarray(noise(30, 40, dtype="u1") % 3 * 4), noise(27, dtype="u1")
    picture.putpalette(colours.tobytes())
    picture.save(a := tmp_path / f"a{suffix}", optimize=False)
    with PIL.Image.open(carried(a, a, name, TURN)) as out:
        assert (out.mode, set(np.asarray(out).flat)) == ("P", {0, 4, 8})
        assert out.getpalette()[:27] == colours.tolist()
    with pytest.raises(InputError, match=r"out\.jpg cannot hold the image's palette"):
        carried(a, a, "out.jpg")


@pytest.mark.parametrize("later", [[noise(20, 20)], [noise(30, 40, dtype="f4"), noise(30, 40)]])
def test_a_page_of_another_size_or_out_of_turn_is_not_dropped_in_silence(tmp_path, later):
    for page in (noise(30, 40), *later):
        tifffile.imwrite(a := tmp_path / "a.tif", page, append=True)
    with pytest.raises(InputError, match=f"cannot hold the image's page 2 .*{later[0].dtype}"):
        carried(a, a, "out.tif")


@pytest.mark.parametrize("style", [{"metadata": None}, {}, {"ome": True}])
@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_pages_of_other_depths_are_each_warped_as_they_need(tmp_path, style, name):
    ramp = np.indices((30, 40))[1]
    pages = ramp.astype("u2") * 10, ramp.astype("f4"), (ramp > 9) * np.uint8(255)
    pages += (np.dstack([ramp * 4] * 3).astype("u1"),)
    with tifffile.TiffWriter(a := tmp_path / "a.tif", ome="ome" in style) as tiff:
        for page in pages:
            tiff.write(page, metadata=style.get("metadata", {}))
    with tifffile.TiffFile(carried(a, a, name, translation([0.25, 0]))) as out:
        after = [each.asarray() for each in out.series]
    assert [(x.shape, x.dtype) for x in after] == [(x.shape, x.dtype) for x in pages]
    assert [x[0, 10].tolist() for x in after] == [98, 9.75, 255, [39] * 3]
    with pytest.raises(InputError, match="further pages"):
        carried(a, a, "out.png")


def test_a_slide_keeps_its_label_as_it_is(tmp_path):
    label, start = noise(12, 14, 3, dtype="u1"), "Aperio Image Library\n"
    with tifffile.TiffWriter(a := tmp_path / "a.svs") as tiff:
        for pixels, fields in (
            (noise(32, 48, 3, dtype="u1"), {"description": start + "|MPP = 0.5", "tile": (16, 16)}),
            (noise(8, 12, 3, dtype="u1"), {"description": start + "thumbnail"}),
            (label, {"description": start + "label 14x12", "subfiletype": 1}),
        ):
            tiff.write(pixels, metadata=None, **fields)
    for source in a, carried(a, a, "once.tif", TURN):
        with tifffile.TiffFile(carried(source, a, "out.tif", TURN)) as out:
            assert [each.name for each in out.series] == ["Image0", "Label"]
            np.testing.assert_array_equal(out.series[1].asarray(), label)


@pytest.mark.parametrize("kind", ["u1", "u2"])
def test_imagejs_lookup_table_stays(tmp_path, kind):
    table = noise(3, 256) * 257
    tifffile.imwrite(
        a := tmp_path / "a.tif", noise(30, 40, dtype=kind), imagej=True, colormap=table
    )
    with tifffile.TiffFile(carried(a, a, "out.tif", TURN)) as out:
        assert out.is_imagej
        np.testing.assert_array_equal(out.pages.first.colormap, table)


def test_a_jpeg_keeps_its_inks_and_their_profile(tmp_path):
    PIL.Image.new("CMYK", (40, 30), (10, 90, 200, 40)).save(
        a := tmp_path / "a.jpg", icc_profile=b"inks"
    )
    for name in "out.jpg", "out.tif":
        with PIL.Image.open(carried(a, a, name)) as out:
            assert (out.getpixel((5, 5)), out.info["icc_profile"]) == ((10, 90, 200, 40), b"inks")
    for name in "out.png", "out.fits":
        with pytest.raises(InputError, match="CMYK inks"):
            carried(a, a, name)


@pytest.mark.parametrize("name", ["out.fits", "out.webp", "out.ome.tif"])
def test_what_a_format_has_no_field_for_is_kept_as_text(tmp_path, name):
    options = {"iccprofile": b"profile", "extratags": [(65001, "s", 0, "HV=5 kV", True)]}
    table = np.arange(768, dtype="u2").reshape(3, 256) % 256 * 257
    tifffile.imwrite(
        a := tmp_path / "a.tif", noise(30, 40, dtype="u1"), imagej=True, colormap=table, **options
    )
    fields = {"resolution": (2, 2), "metadata": {"unit": "nm", "xorigin": 7}}
    tifffile.imwrite(b := tmp_path / "b.tif", noise(25, 35), imagej=True, **fields)
    text = carried(a, b, name).read_bytes()
    assert all(each in text for each in (b"HV=5 kV", b"Origin in pixels: 7.0", b"colormap: 000102"))
    assert (b64encode(b"profile") if name == "out.fits" else b"profile") in text
    assert (b'PhysicalSizeX="0.5"' if name == "out.ome.tif" else b"0.5 x 0.5 nm") in text


@pytest.mark.parametrize(
    ("photometric", "samples", "name"), [("cielab", 3, "Lab colours"), ("separated", 4, "inks")]
)
def test_colours_that_an_output_would_not_name_are_refused(tmp_path, photometric, samples, name):
    tifffile.imwrite(a := tmp_path / "a.tif", noise(30, 40, samples), photometric=photometric)
    with pytest.raises(InputError, match=f"cannot hold the image's {name}"):
        carried(a, a, "out.tif")


def test_inks_stay_inks(tmp_path):
    tifffile.imwrite(
        a := tmp_path / "a.tif", inks := noise(30, 40, 4, dtype="u1"), photometric="separated"
    )
    with PIL.Image.open(carried(a, a, "out.tif")) as out:
        assert out.mode == "CMYK"
        np.testing.assert_array_equal(out, inks)


@pytest.mark.parametrize("name", ["out.jpg", "out.png", "out.webp", "out.tif"])
def test_a_photograph_keeps_its_profile_and_exif_but_is_not_turned_twice(tmp_path, name):
    exif = PIL.Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Maker"})
    PIL.Image.fromarray(noise(30, 40, 3, dtype="u1")).save(
        a := tmp_path / "a.jpg", exif=exif, icc_profile=b"profile", xmp=b'<x tiff:Orientation="6"/>'
    )
    out = read_source(carried(a, a, name))
    assert (out.size, out.orientation, out.metadata["icc"]) == ((30, 40), 1, b"profile")
    assert '<x tiff:Orientation="1"/>' in as_notes(out)
    assert b"Maker" in out.metadata.get("exif", b"") or "Make: Maker" in out.metadata["notes"]


def test_a_png_with_much_text_is_read_and_keeps_it(tmp_path):
    text, pixels = PngInfo(), noise(30, 40, dtype="u1")
    text.add_text("workflow", "node " * 2_000_000, zip=True)
    PIL.Image.fromarray(pixels).save(a := tmp_path / "a.png", pnginfo=text)
    out = read_source(carried(a, a, "out.png"))
    np.testing.assert_array_equal(out.plane().pixels, pixels)
    assert text.chunks[0][1] in out.path.read_bytes()


@st.composite
def rasters(draw):
    """With the name of a file that may be able to hold one."""

    def one(*options):
        return draw(st.sampled_from(options))

    name = one("a.tif", "a.tif", "a.ome.tif", "a.fits", "a.png", "a.webp", "a.bmp")
    is_tiff, is_fits = name.endswith(".tif"), name.endswith(".fits")
    kind = (
        one("u1", "i1", "u2", "i2", "u4", "i8", "f4", "f8")
        if is_tiff or is_fits
        else one("u1", "u1", "u2")
    )
    time, depth = Axis("T", 2, 0.25, "s"), Axis("Z", 4, 1.5, "µm")
    axes = one((), (time,), (depth,), (time, depth), (depth, time)) if is_tiff else ()
    axes = one((), (Axis("I", 2),), (Axis("I", 1), Axis("I", 4))) if is_fits else axes
    colour = (
        "grey"
        if is_fits
        else one("grey", "rgb", "rgba", "channels" if is_tiff else "grey", "palette")
    )
    colour = "rgb" if (name, colour) == ("a.webp", "grey") else colour  # WebP has no grey
    channels = {"rgb": 3, "rgba": 4, "channels": one(2, 3, 5)}.get(colour, 1)
    pixels = noise(
        int(np.prod([a.length for a in axes])),
        6,
        9,
        channels,
        dtype="u1" if colour == "palette" else kind,
    )
    pixels[:, :2, :3] = np.nan if pixels.dtype.kind == "f" and colour == "grey" else 0
    image = Raster.of(pixels, is_rgb=colour in ("rgb", "rgba"), page_axes=axes)
    image = with_alpha(described(image, alpha=colour == "rgba"))
    if colour == "channels":
        image = described(image, channel_names=tuple(f"<dye {n}> µ" for n in range(channels)))
    if colour == "palette":
        image = described(image, palette=np.c_[noise(256, 3, dtype="u1"), np.full(256, 255, "u1")])
    if is_fits:
        image = described(image, cards="EXPTIME =                   30".ljust(80))
        return image.placed(wcs=one("", "CRVAL1  =                 10.5".ljust(80))), name
    if is_tiff:
        image = with_nodata(image, None if colour == "rgba" else one(None, 0))
        image = described(
            image, scaling=one((), ((0.5, -3.0),) * channels), tiff_tags=one({}, {315: "Ada"})
        )
        world = np.array([[2, 0.5, 5412345.678], [0.25, -3, 900], [0, 0, 1]])
        image = image.placed(**one({}, {"world": world, "crs": "EPSG:32633"}))
        image = image.placed(**one({}, {"pixel_size": (0.16, 0.02), "unit": "µm"}))
    return in_colour(image), name


def assert_holds(after, before):
    np.testing.assert_array_equal(after.pixels, before.pixels, strict=True)
    np.testing.assert_array_equal(after.usable, before.usable)
    for name in ("page_axes", "is_rgb", "nodata"):
        assert getattr(after, name) == getattr(before, name)
    for name, value in vars(before.grid).items():
        is_exact = value is None or isinstance(value, str)
        assert getattr(after.grid, name) == (value if is_exact else pytest.approx(value, rel=1e-9))
    for key, value in before.metadata.items():
        if key == "stored":
            assert_holds(after.metadata[key], value)
        else:
            np.testing.assert_equal(after.metadata[key], value)


@settings(max_examples=150)
@given(rasters())
def test_the_identity_map_gives_back_values_axes_mask_and_metadata(tmp_path_factory, drawn):
    image, name = drawn
    path = tmp_path_factory.getbasetemp() / name
    try:
        write_file(path, image_content(image, path), overwrite=True)
    except InputError as error:
        refusal = str(error)
    else:
        assert_holds(before := read_source(path), image)
        assert_holds(read_source(carried(path, path, f"same-{name}")), before)
        return
    assert name != "a.tif"
    assert f"{name} cannot hold the image's" in refusal
