"""Sky and map coordinates as tables hold them, and as people type them."""

import gzip

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import FK4, FK5, ICRS, SkyCoord
from astropy.table import MaskedColumn, Table

from tiepoint import InputError, read_source
from tiepoint.formats.places.place import system_named
from tiepoint.formats.places.typed import halves, typed_coordinates

STARS = np.array([(187.5, -0.5125), (187.7625, 0.25), (187.125, -1.0)])
TEXTS = {
    "degrees": "id,ra,dec,z\n1,187.5,-0.5125,2\n2,187.7625,0.25,3\n3,187.125,-1,1",
    "colons": "RA,Dec\n12:30:00,-00:30:45\n12:31:03.0,+00:15:00\n12:28:30,-01:00:00",
    "blanks": "name RA DEC\na 12:30:00 -00:30:45\nb 12:31:03 00:15:00\nc 12:28:30 -1:00:00",
    "letters": "Dec;RA\n-0d30m45s;12h30m00s\n0°15′00″;12h 31m 03,0s\n−1°00'00\";12h28.5m",
    "hours": "RA [h],Dec [deg]\n12.5,-0.5125\n12.5175,0.25\n12.475,-1",
    "in degrees": "RA (deg),DEC\n187:30:00,-0:30:45\n187:45:45,0:15:00\n187:07:30,-1:00:00",
    "VizieR": '#Title: stars\n\nRAJ2000\tDEJ2000\tVmag\n"h:m:s"\t"d:m:s"\tmag\n----\t----\t--\n'
    "12 30 00.0\t-00 30 45\t9.1\n12 31 03.0\t+00 15 00\t8.0\n12 28 30.0\t-01 00 00\t7.5\n",
    "SExtractor": "# 1 ALPHA_J2000\n# 2 DELTA_J2000\n# 3 MAG_AUTO\n"
    "187.5 -0.5125 9\n187.7625 0.25 8\n187.125 -1 7",
}


def read(tmp_path, text, **options):
    (path := tmp_path / "stars.txt").write_text(text, "utf-8")
    return read_source(path, **options)


@pytest.mark.parametrize("name", TEXTS)
def test_each_spelling_gives_the_same_stars_at_their_true_distances(tmp_path, name):
    table = read(tmp_path, TEXTS[name])
    np.testing.assert_allclose(table.coordinates.values, STARS)
    stars = SkyCoord(*STARS.T, unit="deg")
    apart = np.hypot(*(table.points - table.points[0]).T)
    np.testing.assert_allclose(apart, stars.separation(stars[0]).arcsec, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.fits", None), ("a.xml", "votable"), ("a.tbl", "ascii.ipac"), ("a.ecsv", None)],
)
def test_astropys_tables_keep_their_units_ids_and_gaps(tmp_path, name, format):
    ra, dec = np.radians(STARS.T) * units.rad
    columns = {"source_id": 2**62 + np.arange(3), "ra": ra, "dec": dec}
    columns["Gmag"] = MaskedColumn([9.0, 7, 0], mask=[False, False, True])
    Table(columns).write(path := tmp_path / name, format=format)
    table = read_source(path)
    np.testing.assert_allclose(table.coordinates.values, STARS)
    assert table.identify().values[1] == str(2**62 + 1)
    assert table.strength.tolist() == [-9, -7, -9]


@pytest.mark.parametrize(
    ("header", "options", "system"),
    [
        ("GLON,GLAT", {}, "Galactic"),
        ("RA_B1950,DE_B1950", {}, "FK4 B1950"),
        ("u,v", {"crs": "fk5"}, "FK5 J2000"),
        ("ra,dec", {"crs": "none"}, None),
        ("lon,lat", {}, None),
        ("alpha,delta", {}, None),
    ],
)
def test_names_tell_the_system_only_on_the_sky(tmp_path, header, options, system):
    table = read(tmp_path, f"{header}\n10.5,20\n11,21", **options)
    assert (table.coordinates and table.coordinates.system.name) == system


def test_pixels_come_before_coordinates_unless_those_are_asked_for(tmp_path):
    text = "x,y,ra,dec\n1,2,10.5,20\n3,4,11,21"
    assert read(tmp_path, text).points.tolist() == [[1, 2], [3, 4]]
    for options in {"columns": ("ra", "dec")}, {"crs": "icrs"}:
        assert read(tmp_path, text, **options).coordinates.values[0].tolist() == [10.5, 20]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ra,dec\n10,95\n11,20", "Dec 95, but ICRS is in degrees"),
        ("ra,dec\n12:30:00,1:00:00\n12:75:00,2:00:00\n12:31:00,2:00:00", "line 3: “12:75:00”"),
        ("ra,dec\n12:30:00,1:00:00\n187.5,2:00:00\n12:31:00,2:00:00", "line 3: “187.5”"),
        ("RAh,RAm,DEd,DEm\n12,30,1,5\n12,31,2,7", "splits RA"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "system", "expected"),
    [
        ("500123.5, 5400000", "EPSG:32633", (500123.5, 5400000)),
        ("500123.5,-54.25", "EPSG:32633", (500123.5, -54.25)),
        ("500 123,5; 5 400 000", "EPSG:32633", (500123.5, 5400000)),
        ("(-2.25 48.5)", "EPSG:4326", (-2.25, 48.5)),
        ("48°30'00\"N 2°15'00\"W", "EPSG:4326", (-2.25, 48.5)),
        ("S 48 30 E 2 15", "EPSG:4326", (2.25, -48.5)),
        ("12 30 00 -00 30 45", "icrs", (187.5, -0.5125)),
        ("12:30:00\t+10:00:00", "galactic", (12.5, 10)),
    ],
)
def test_a_pasted_place_is_split_and_read(text, system, expected):
    assert typed_coordinates(halves(text), system_named(system)) == pytest.approx(expected)


def test_one_number_is_no_pair_and_a_doubtful_one_is_refused():
    assert [halves(text) for text in ("500123,5", "48 30 15", "5 400 000")] == [None] * 3
    for texts, cause in (
        (("500,123", "1"), "decimal comma"),
        (("", "1"), "Easting must be a number"),
    ):
        with pytest.raises(InputError, match=cause):
            typed_coordinates(texts, system_named("EPSG:32633"))


@pytest.mark.parametrize("name", ["stars.ecsv", "stars.fits", "stars.ecsv.gz"])
@pytest.mark.parametrize("frame", [FK4(), FK4(equinox="B1900"), FK5(equinox="J1975"), ICRS()])
def test_a_catalogues_frame_and_equinox_are_followed(tmp_path, name, frame):
    stars = SkyCoord(*STARS.T, unit="deg").transform_to(frame)
    table = Table({"sky_centroid": stars})
    if name.endswith("fits"):
        year = round(frame.equinox.jyear) if frame.name != "icrs" else 2016
        cards = {"RADESYS": frame.name.upper(), "EQUINOX": year}
        table = Table({"RA": stars.ra, "DEC": stars.dec}, meta=cards)
    table.write(plain := tmp_path / name.removesuffix(".gz"))
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(plain.read_bytes()))
    values, system, _ = read_source(tmp_path / name).coordinates
    found = system_named(system.text).convert(values, system_named("icrs"))
    np.testing.assert_allclose(found, STARS, atol=1e-6)
