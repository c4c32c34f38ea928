"""The astronomer's jobs on generated fields, with astropy as the judge."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from matches import csv_rows, save
from star_fields import catalogue, frame, pixel_errors, true_wcs, write_catalogue

import tiepoint
from tiepoint import InputError
from tiepoint.cli import main

SIZE = 560, 420
FIELDS = {
    "across RA 0": {"ra": 0.02, "dec": -12},
    "at Dec 89": {"ra": 200, "dec": 89, "arcseconds": 20},
    "on the pole": {"ra": 0, "dec": -89.99},
    "wide": {"ra": 120, "dec": 60, "arcseconds": 150},
    "distorted": {"ra": 310, "dec": 45, "barrel": 4},
}


def field(folder, header=None, **where):
    wcs = true_wcs(size=SIZE, **where)
    stars = catalogue(wcs, SIZE, 900, 3)
    fits.writeto(image := folder / "a.fits", frame(wcs, SIZE, stars), header, checksum=True)
    return wcs, stars, image, write_catalogue(folder / "stars.csv", stars)


def wcs_in(path):
    return WCS(fits.getheader(path), fix=False)


def run(*words):
    return main(list(map(str, words)))


@pytest.mark.filterwarnings("ignore:The WCS transformation has more axes")  # it has no image
@pytest.mark.parametrize("name", FIELDS)
def test_an_image_is_solved_against_a_catalogue(tmp_path, capsys, name):
    wcs, _, image, listed = field(tmp_path, **FIELDS[name])
    out = tmp_path / "a.wcs"
    assert run("match", image, listed, "-o", out) == 0
    assert "mirrored" not in capsys.readouterr().out
    solved = wcs_in(out)
    assert pixel_errors(solved, wcs, SIZE).max() < 0.1
    assert (solved.sip is not None) == (name in ("distorted", "wide"))  # whose axis is off centre
    if solved.sip:  # other programs go back by AP and BP
        corners = np.array([(0, 0), SIZE], float)
        np.testing.assert_allclose(
            solved.sip_foc2pix(solved.sip_pix2foc(corners, 1), 1), corners, atol=0.02
        )


def test_a_solved_copy_keeps_all_else_and_the_pair_table_has_the_ids(tmp_path):
    stale = true_wcs(10, 10, SIZE, barrel=9).to_header(relax=True)
    stale.update(EXPTIME=30.0, CRVAL1A=7.0)
    wcs, stars, image, listed = field(tmp_path, stale, **FIELDS["across RA 0"])
    fits.append(image, np.ones(SIZE[::-1], "u1"), fits.Header({"EXTNAME": "DQ"}))
    fits.append(image, np.eye(3), fits.Header({"EXTNAME": "PSF"}))
    result = tiepoint.match(image, listed)
    for name in ("solved.fits", "pairs.csv"):
        tiepoint.export(result, image, listed, tmp_path / name)
    with fits.open(tmp_path / "solved.fits") as solved, fits.open(image) as before:
        words = np.fromfile(solved.filename(), ">u4", solved[1].fileinfo()["hdrLoc"] // 4)
        assert words.sum(dtype=np.uint64) % (2**32 - 1) == 0  # as CHECKSUM promises
        for after, unit in zip(solved, before, strict=True):
            np.testing.assert_array_equal(after.data, unit.data, strict=True)
        assert (solved[0].header["EXPTIME"], solved[0].header["CRVAL1A"]) == (30, 7)
        assert all(
            pixel_errors(WCS(u.header, fix=False), wcs, SIZE).max() < 0.1 for u in solved[:2]
        )
        assert "CRVAL1" not in solved["PSF"].header
    rows = csv_rows(tmp_path / "pairs.csv")
    true = stars[[int(row["id_b"]) - 2**60 for row in rows], :2]
    written = np.array([[row[k] for k in ("xa", "ya", "ra_b", "dec_b")] for row in rows], float)
    assert len(rows) > 200
    assert np.abs(wcs.all_world2pix(true, 0) - written[:, :2]).max() < 2
    np.testing.assert_allclose(written[:, 2:], true, atol=1e-9)


def test_a_picture_is_solved_and_can_be_drawn_north_up(tmp_path):
    wcs = true_wcs(150, 2, SIZE)
    stars = catalogue(wcs, SIZE, 600)
    image = save(tmp_path / "a.png", frame(wcs, SIZE, stars))
    listed = write_catalogue(tmp_path / "stars.csv", stars)
    solved, upright = tmp_path / "solved.fits", tmp_path / "upright.fits"
    assert run("match", image, listed, "--placed", solved, "--warped", upright) == 0
    assert pixel_errors(wcs_in(solved), wcs, SIZE).max() < 0.1
    np.testing.assert_allclose(wcs_in(upright).wcs.cd * 3600, np.diag([-2, 2]), atol=1e-3)
    assert tiepoint.locate(tiepoint.match(upright, listed), upright, listed).offset.length < 0.2


@pytest.mark.parametrize("barrel", [0, 4])
def test_a_frame_takes_its_wcs_from_a_solved_neighbour(tmp_path, barrel):
    wcs, stars, image, _ = field(tmp_path, ra=359.99, dec=30, barrel=barrel)
    other = true_wcs(0.0, 30.005, SIZE, turn=27, barrel=barrel)
    fits.writeto(
        b := tmp_path / "b.fits", frame(other, SIZE, stars, 5), other.to_header(relax=True)
    )
    errors = pixel_errors(tiepoint.locate(tiepoint.match(image, b), image, b).wcs, wcs, SIZE)
    assert np.quantile(errors, 0.9) < 0.1


def test_two_wcs_guide_the_search_and_give_the_offset_in_arcseconds(tmp_path, capsys):
    said = true_wcs(80, 60 + 30 / 3600, SIZE, barrel=5).to_header(relax=True)
    _, stars, image, _ = field(tmp_path, said, ra=80, dec=60, barrel=5)
    other = true_wcs(80.05, 60, SIZE, 2.6, turn=140)
    fits.writeto(b := tmp_path / "b.fits", frame(other, SIZE, stars, 5), other.to_header())
    result = tiepoint.match(image, b)
    assert result.verdict == "reliable"
    assert result.model != "elastic"
    assert tiepoint.locate(result, image, b).offset[:2] == pytest.approx((0, -30), abs=0.1)
    assert run("match", image, b) == 0
    assert "″ south of where it says" in capsys.readouterr().out


def test_a_rough_wcs_finds_its_field_in_a_list_of_the_whole_sky(tmp_path):
    rough = true_wcs(40.03, -70.01, SIZE, turn=24).to_header()
    wcs, stars, image, listed = field(tmp_path, rough, ra=40, dec=-70)
    rng = np.random.default_rng(0)
    ra, dec = rng.uniform(0, 360, 20_000), np.degrees(np.arcsin(rng.uniform(-0.9, 1, 20_000)))
    write_catalogue(listed, np.vstack([np.column_stack([ra, dec, 0 * ra]), stars]))
    location = tiepoint.locate(tiepoint.match(image, listed), image, listed)
    assert pixel_errors(location.wcs, wcs, SIZE).max() < 0.1


@pytest.mark.parametrize(("ra", "dec"), [(100, 60), (0.1, 5), (250, 89.5)])
def test_two_catalogues_are_matched_on_the_tangent_plane(tmp_path, ra, dec):
    rng, wcs = np.random.default_rng(1), true_wcs(ra, dec, SIZE, 14)
    true = SkyCoord(*catalogue(wcs, SIZE, 400, 1)[:, :2].T, unit="deg")
    centre = SkyCoord(ra, dec, unit="deg")
    seen = SkyCoord(
        true.cartesian
        + (centre.spherical_offsets_by(*[3, 4] * true.ra.unit / 3600).cartesian - centre.cartesian)
    )
    order = rng.permutation(400)[:300]
    a, b = tmp_path / "a.csv", tmp_path / "b.vot"
    Table({"ra": seen.ra.deg, "dec": seen.dec.deg}).write(a)
    Table({"l": true.galactic.l[order], "b": true.galactic.b[order]}).write(b, format="votable")
    result = tiepoint.match_points(a, b)
    assert (result.verdict, len(result.pairs)) == ("reliable", 300)
    assert (result.pairs[:, 0] == order[result.pairs[:, 1]]).all()
    assert result.rms < 0.01
    assert tiepoint.locate(result, a, b).offset.length == pytest.approx(5, abs=0.01)
    tiepoint.export(result, a, b, saved := tmp_path / "map.json")
    moved = Table.read(tiepoint.apply_map(saved, a, tmp_path / "moved.csv")[0])
    assert SkyCoord(moved["ra"], moved["dec"], unit="deg").separation(true).arcsec.max() < 0.01


def test_apply_gives_sources_their_coordinates_and_stars_their_pixels(tmp_path):
    wcs, _, image, listed = field(tmp_path, **FIELDS["distorted"])
    tiepoint.export(tiepoint.match(image, listed), image, listed, saved := tmp_path / "map.json")
    (sources := tmp_path / "sources.csv").write_text("x,y,flux\n100,200,5\n400.5,80,6\n")
    found = Table.read(tiepoint.apply_map(saved, sources, tmp_path / "sky.csv")[0])
    true = wcs.pixel_to_world([100, 400.5], [200, 80])
    assert SkyCoord(found["RA"], found["Dec"], unit="deg").separation(true).arcsec.max() < 0.2
    spelled = [each.split() for each in true.to_string("hmsdms", sep=":", precision=4)]
    for name in ("targets.csv", "targets.fits"):
        Table(rows=spelled, names=("RA", "DEC")).write(tmp_path / name)
        back = Table.read(
            tiepoint.apply_map(saved, tmp_path / name, tmp_path / "out", inverse=True)[0]
        )
        np.testing.assert_allclose(
            [back["x [px]"], back["y [px]"]], [[100, 400.5], [200, 80]], atol=0.1
        )


def test_a_wcs_is_refused_where_b_is_not_on_the_sky(tmp_path):
    points = np.random.default_rng(0).uniform(0, 100, (30, 2))
    with pytest.raises(InputError, match="B has no map or sky coordinates"):
        tiepoint.export(tiepoint.match(points, points + 3), points, points + 3, tmp_path / "a.wcs")


@pytest.mark.parametrize("spelling", ["PC{}_{}", "PC0{}_0{}", "PC00{}00{}"])
def test_a_radio_cube_is_solved_and_keeps_its_further_axes(tmp_path, spelling):
    header = fits.Header({"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CDELT3": 1e6, "CTYPE4": "STOKES"})
    header.update({spelling.format(i + 1, j + 1): v for (i, j), v in np.ndenumerate(np.eye(4))})
    header[spelling.format(3, 3)] = 2.0
    wcs, _, image, listed = field(tmp_path, ra=40, dec=10)
    fits.writeto(image, fits.getdata(image)[None, None], header, overwrite=True)
    out = tmp_path / "solved.fits"
    assert run("match", image, listed, "--placed", out) == 0
    assert pixel_errors(wcs_in(out).celestial, wcs, SIZE).max() < 0.1
    np.testing.assert_array_equal(wcs_in(out).wcs.cd[2:, 2:], [[2e6, 0], [0, 1]])


def test_the_other_chips_of_an_unsolved_mosaic_do_not_get_the_first_ones_wcs(tmp_path):
    _, _, image, listed = field(tmp_path, ra=40, dec=10)
    names = [("SCI", 1), ("ERR", 1), ("SCI", 2), ("ERR", 2)]
    chips = [fits.ImageHDU(fits.getdata(image), name=name, ver=ver) for name, ver in names]
    fits.HDUList([fits.PrimaryHDU(), *chips]).writeto(image, overwrite=True)
    out = tmp_path / "solved.fits"
    assert run("match", image, listed, "--placed", out) == 0
    assert ["CRVAL1" in fits.getheader(out, name) for name in names] == [True, True, False, False]


@pytest.mark.filterwarnings("ignore:The WCS transformation has more axes")
def test_a_source_list_of_astrometry_net_counts_from_one(tmp_path, capsys):
    wcs, _, _, listed = field(tmp_path, ra=40, dec=10)
    at = wcs.all_world2pix(tiepoint.read_source(listed).coordinates.values, 1)
    inside = at[((at > 0) & (at < SIZE)).all(1)]
    Table(inside, names=("X", "Y")).write(sources := tmp_path / "a.xyls", format="fits")
    out = tmp_path / "a.wcs"
    assert run("match", sources, listed, "-o", out) == 0
    assert "mirrored" not in capsys.readouterr().out
    assert pixel_errors(wcs_in(out), wcs, SIZE).max() < 0.1


def test_a_batch_of_pictures_is_solved_into_fits_files(tmp_path):
    wcs, _, image, listed = field(tmp_path, ra=40, dec=10)
    picture = save(tmp_path / "a.png", fits.getdata(image).clip(0, 65535).astype(np.uint16))
    tiepoint.match_batch(listed, [picture], tmp_path / "out", formats="placed", workers=1)
    assert pixel_errors(wcs_in(tmp_path / "out/placed/a.fits"), wcs, SIZE).max() < 0.1
