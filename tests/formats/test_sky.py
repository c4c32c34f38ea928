"""Warped FITS images, with astropy as the judge."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from matches import blank, carried

import tiepoint
from tiepoint import InputError
from tiepoint.algorithms.matrices import affine, apply, translation

SHAPE, STAR = (90, 120), np.array([52.3, 41.8])
TILT = np.array([[1.2, 0.1, -5], [0, 1.1, 2], [2e-3, 1e-3, 1]])


def turn(scale):
    linear = scale * np.array([[0.8, -0.6], [0.6, 0.8]])
    return affine(linear, STAR - linear @ STAR)


def star():
    y, x = np.indices(SHAPE)
    return 3000 * np.exp(-((x - STAR[0]) ** 2 + (y - STAR[1]) ** 2) / 18)


def sky(ra, **more):
    cards = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "CRVAL1": ra, "CRVAL2": 60.0}
    cards |= {"CRPIX1": 50.0, "CRPIX2": 40.0, "CD1_1": -1e-3, "CD1_2": 2e-4, "CD2_1": 2e-4}
    cards |= {"CD2_2": 1e-3, "A_ORDER": 2, "A_2_0": 2e-4, "B_ORDER": 2, "B_1_1": -1e-4}
    return fits.Header(cards | {"RADESYS": "ICRS"} | more)


def write(path, data, header=None):
    fits.writeto(path, data, header)
    return path


@pytest.mark.parametrize("options", [{}, {"extent": "union", "resolution": "moving"}])
def test_the_output_has_as_cards_and_bs_wcs(tmp_path, options):
    header = fits.Header(
        {"CTYPE1": "GLON-CAR", "CRVAL1": 5.0, "CDELT1": 0.1, "PV1_1": 2.0, "EQUINOX": 1950.0}
    )
    header["EXPTIME"], header["OBJECT"], header["HIERARCH ESO DET GAIN"] = (
        (30.0, "seconds"),
        "M" * 90,
        1.5,
    )
    header.add_history("flat-fielded")
    a = write(tmp_path / "a.fits", star().astype("f4"), header)
    b = write(tmp_path / "b.fits", np.zeros(SHAPE), sky(200.0, OBJECT="other"))
    data, out = fits.getdata(carried(a, b, "out.fits", turn(0.6), **options), header=True)
    assert (out["EXPTIME"], out.comments["EXPTIME"], out["OBJECT"]) == (30, "seconds", "M" * 90)
    assert (out["ESO DET GAIN"], list(out["HISTORY"])) == (1.5, ["flat-fielded"])
    assert not {"CDELT1", "PV1_1", "EQUINOX"} & set(out)
    assert np.isnan(data[0, 0])
    light = np.nan_to_num(data)
    centre = [(light * axis).sum() / light.sum() for axis in np.indices(data.shape)[::-1]]
    seen, true = WCS(out).pixel_to_world(*centre), WCS(sky(200.0)).pixel_to_world(*STAR)
    assert seen.separation(true).deg < 1e-5  # a hundredth of a pixel


@pytest.mark.parametrize("matrix", [turn(0.23), turn(0.6), turn(1.003), turn(2), TILT])
@pytest.mark.parametrize("kind", ["f4", "u2"])
def test_flux_is_conserved(tmp_path, matrix, kind):
    a = write(tmp_path / "a.fits", pixels := star().astype(kind))
    out = fits.getdata(carried(a, a, "out.fits", matrix))
    assert np.nansum(out, dtype=float) == pytest.approx(pixels.sum(dtype=float), rel=2e-3)
    assert (out.dtype.kind == "u") == (kind == "u2" and abs(np.linalg.det(matrix) - 1) < 0.01)


@pytest.mark.parametrize(
    ("unit", "gain"),
    [
        ("MJy/sr", 1),
        ("Jy/beam", 1),
        ("erg s-1 arcsec-2", 1),
        ("K", 1),
        ("Jy/pixel", 4),
        ("ADU", 4),
        ("nanomaggy", 4),
    ],
)
def test_a_surface_brightness_keeps_its_level(tmp_path, unit, gain):
    a = write(tmp_path / "a.fits", np.full(SHAPE, 7.0), fits.Header({"BUNIT": unit}))
    assert np.nanmedian(fits.getdata(carried(a, a, "out.fits", turn(0.5)))) == pytest.approx(
        7 * gain
    )


def test_every_extension_is_kept(tmp_path):
    flags = np.random.default_rng(0).choice(np.array([0, 4, 512], "i2"), SHAPE)
    table = fits.BinTableHDU.from_columns([fits.Column("id", "K", array=[2**62 + 1])], name="CAT")
    units = [
        fits.PrimaryHDU(header=fits.Header({"TELESCOP": "ours"})),
        fits.CompImageHDU(
            star().astype("f4"), sky(10.0), name="SCI", quantize_level=0, compression_type="GZIP_1"
        ),
        fits.ImageHDU(np.full(SHAPE, 3.0), name="ERR"),
        fits.ImageHDU(flags, name="DQ"),
        fits.ImageHDU(np.eye(5), name="PSF"),
        fits.ImageHDU(star(), sky(11.0), name="CHIP2"),
        table,
    ]
    fits.HDUList(units).writeto(a := tmp_path / "a.fits")
    b = write(tmp_path / "b.fits", np.zeros((80, 100)), sky(200.0))
    with fits.open(carried(a, b, "out.fits", turn(0.5))) as out:
        out.verify("exception")
        assert [unit.name for unit in out] == [unit.name for unit in units]
        assert out[0].header["TELESCOP"] == "ours"
        assert [(u.shape, u.header["CRVAL1"]) for u in out[1:4]] == [((80, 100), 200)] * 3
        assert np.nanmedian(out["ERR"].data) == pytest.approx(6)
        assert set(out["DQ"].data.flat) == {0, 4, 512}
        for index in (4, 5, 6):
            np.testing.assert_array_equal(out[index].data, units[index].data)
    with pytest.raises(InputError, match=r"out\.tif cannot hold the image's other FITS extensions"):
        carried(a, b, "out.tif")


def test_an_extension_follows_a_primary_image(tmp_path):
    units = [fits.PrimaryHDU(star()), fits.ImageHDU(np.ones(SHAPE, "u1"), name="MASK")]
    fits.HDUList(units).writeto(a := tmp_path / "a.fits")
    with fits.open(carried(a, a, "out.fits")) as out:
        for after, before in zip(out, units, strict=True):
            np.testing.assert_array_equal(after.data, before.data)


def test_a_cube_keeps_its_shape_and_its_spectral_axis(tmp_path):
    spectral = {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CRPIX3": 1.0, "CDELT3": 2e6}
    a = write(tmp_path / "a.fits", np.ones((1, 4, *SHAPE), "f4"), fits.Header(spectral))
    header = sky(200.0, CTYPE1="RA---TAN", CTYPE2="DEC--TAN")
    del header["A_*"], header["B_*"]
    b = write(tmp_path / "b.fits", np.zeros(SHAPE), header)
    data, out = fits.getdata(carried(a, b, "out.fits", translation([1.5, 0])), header=True)
    assert data.shape == (1, 4, *SHAPE)
    assert WCS(out, fix=False).sub([3]).wcs_pix2world([3], 0)[0] == pytest.approx(1.006e9)


@pytest.mark.parametrize("matrix", [translation([1, 0]), translation([2.4, 3.3]), turn(1)])
def test_each_colour_of_a_bayer_mosaic_is_resampled_on_its_own(tmp_path, matrix):
    levels = np.tile([[1000, 4000], [4000, 200]], (45, 60))
    mosaic = (levels + 2 * np.arange(SHAPE[1])).astype("u2")
    a = write(tmp_path / "a.fits", mosaic, fits.Header({"BAYERPAT": "RGGB"}))
    out, header = fits.getdata(carried(a, a, "out.fits", matrix), header=True)
    came_from = apply(np.linalg.inv(matrix), np.dstack(np.indices(SHAPE)[::-1]).astype(float))
    inner = np.s_[25:60, 35:70]
    np.testing.assert_allclose(out[inner], (levels + 2 * came_from[..., 0])[inner], atol=0.6)
    assert header["BAYERPAT"] == "RGGB"


def test_a_header_is_refused_where_it_would_be_lost(tmp_path):
    a = write(tmp_path / "a.fits", star().astype("u2"), fits.Header({"EXPTIME": 30}))
    with pytest.raises(InputError, match=r"out\.png cannot hold the image's FITS header"):
        carried(a, blank(tmp_path / "b.png", (9, 9)), "out.png")
    assert b"EXPTIME" in carried(a, a, "out.tif").read_bytes().replace(b"\0", b"")


def with_tables(path, seed, data):
    rng, wcs = np.random.default_rng(seed), WCS(sky(200.0))
    wcs.cpdis1, wcs.cpdis2, wcs.det2im1, wcs.det2im2 = (
        DistortionLookupTable(rng.normal(0, size, (5, 7)).astype("f4"), (1, 1), (2, 3), (20, 22))
        for size in (1, 1, 0.2, 0.2)
    )
    units = wcs.to_fits(relax=True)
    units[0].data = data
    units.writeto(path)
    return path


def as_plate(path, _, data):
    cards = {"PLTRAH": 14, "PLTRAM": 29, "PLTRAS": 5.0, "PLTDECSN": "-", "PLTDECD": 62}
    cards |= {"PLTDECM": 41, "PLTDECS": 5.0, "XPIXELSZ": 25.0, "YPIXELSZ": 25.0, "EQUINOX": 2000.0}
    cards |= {"CNPIX1": 3000, "CNPIX2": 9000} | {
        f"PPO{i}": 177e3 * (i % 3 == 0) for i in range(1, 7)
    }
    for axis in "XY":
        cards |= {f"AMD{axis}{i}": {1: 67.2, 2: 0.3, 4: 2e-3}.get(i, 0.0) for i in range(1, 21)}
    return write(path, data, fits.Header(cards))


@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
@pytest.mark.parametrize("make", [with_tables, as_plate])
@pytest.mark.parametrize("options", [{}, {"extent": "union", "resolution": "moving"}])
def test_lookup_tables_and_plate_solutions_follow_the_grid(tmp_path, make, options):
    a, b = with_tables(tmp_path / "a.fits", 1, star()), make(tmp_path / "b.fits", 2, star())
    saved = carried(a, b, "map.json", turn(0.6))
    (path,) = tiepoint.apply_map(saved, a, tmp_path / "out.fits", **options)
    with fits.open(path) as out, fits.open(b) as reference:
        light = np.nan_to_num(out[0].data)
        centre = [(light * axis).sum() / light.sum() for axis in np.indices(light.shape)[::-1]]
        seen = WCS(out[0].header, out).pixel_to_world(*centre)
        true = WCS(reference[0].header, reference).pixel_to_world(*STAR)
    assert seen.separation(true).deg < 5e-6


def test_lookup_tables_are_not_doubled_and_only_fits_holds_them(tmp_path):
    b = with_tables(tmp_path / "b.fits", 2, star())
    with fits.open(carried(b, b, "out.fits")) as out:
        assert len(out) == 5
    with pytest.raises(InputError, match=r"out\.tif cannot hold the image's WCS lookup tables"):
        carried(blank(tmp_path / "a.png", (9, 9)), b, "out.tif")


@pytest.mark.parametrize("cube", "ab")
def test_a_cube_and_an_old_flat_frame_take_each_others_wcs(tmp_path, cube):
    flat = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CDELT1": -1e-3, "CDELT2": 2e-3}
    spectral = flat | {"CTYPE3": "FREQ", "CDELT3": 2e6}
    spectral |= {f"PC{i + 1}_{j + 1}": v for (i, j), v in np.ndenumerate(np.eye(3))}
    inputs = [((4, *SHAPE), spectral), (SHAPE, flat | {"CROTA2": 33.0})][
        :: 1 if cube == "a" else -1
    ]
    a, b = (
        write(tmp_path / f"{side}.fits", np.ones(shape, "f4"), fits.Header(cards))
        for side, (shape, cards) in zip("ab", inputs, strict=True)
    )
    paths = carried(a, b, "out.fits", translation([1.5, 0])), b
    out, reference = (WCS(fits.getheader(path), fix=False) for path in paths)
    assert out.naxis == len(inputs[0][0])
    np.testing.assert_allclose(*(x.celestial.wcs_pix2world([STAR], 0) for x in (out, reference)))
