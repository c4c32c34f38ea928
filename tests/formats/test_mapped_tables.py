"""A mapped table holds all that its input held."""

import csv
import io

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from matches import LIT_B, QUARTER_TURN
from roifile import ImagejRoi, roiwrite

from tiepoint import InputError, apply_map, read_source
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.transform import Projective
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.saved_map import SavedMap, Space
from tiepoint.formats.tables.cells import carried

PIXELS = Space(Grid((56, 40), (0.1, 0.1), "µm"), True, "", None)
SHIFT = np.array([[1, 0, 0.125], [0, 1, -3], [0, 0, 1]])
IDS = np.array([5853498713190525696, 5853498713190525697])
positions = st.lists(
    st.tuples(*[st.integers(-(10**5), 10**5).map(lambda n: n / 4)] * 2), min_size=1, max_size=4
)


def mapped(path, name, matrix=QUARTER_TURN, b=PIXELS):
    saved = SavedMap(Projective(matrix), Verdict.RELIABLE, "", PIXELS, b)
    return apply_map(saved, path, path.with_name(name), overwrite=True)[0]


@settings(max_examples=60)
@given(
    points=positions,
    separator=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    names=st.sampled_from([("x", "y"), ("X_IMAGE", "Y_IMAGE"), ("col", "row")]),
    notes=st.lists(
        st.sampled_from(["+/-", "007", "å 1", 'a "b", c;d', "-12:30", str(IDS[1])]),
        min_size=2,
        max_size=2,
    ),
)
def test_a_text_table_changes_in_its_positions_alone(
    tmp_path_factory, points, separator, mark, ending, encoding, quoting, names, notes
):
    def content(rows):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
        text.write(f"# exposure: 3,5 s{ending}{ending}")
        writer.writerow(["Note", *names, "size", "note"])
        for point in rows:
            numbers = [cell.replace(".", mark) for cell in (*map(str, point), "3.10")]
            writer.writerow([notes[0], *numbers, notes[1]])
            text.write(f"# checked{ending}")
        return text.getvalue().encode(encoding)

    path = tmp_path_factory.getbasetemp() / "table.txt"
    path.write_bytes(content(points))
    assert mapped(path, "same.txt", np.eye(3)).read_bytes() == content(points)
    expected = np.add(points, SHIFT[:2, 2]).tolist()
    written = mapped(path, "shifted.txt", SHIFT).read_bytes()
    if quoting == csv.QUOTE_MINIMAL:
        assert written == content(expected)
    assert written.replace(b'"\0', b"").replace(b'"', b"") == content(expected).replace(
        b'"\0', b""
    ).replace(b'"', b"")


@settings(max_examples=20)
@given(
    points=positions,
    kind=st.sampled_from(["f4", "f8", ">f8"]),
    others=st.lists(
        st.sampled_from(["i8", "u8", "u2", "?", "S7", "(3,)f4", "(2,2)i4", "c16"]), max_size=4
    ),
    suffix=st.sampled_from([".fits", ".npy"]),
    seed=st.integers(0, 99),
)
def test_the_identity_gives_a_typed_table_back(
    tmp_path_factory, points, kind, others, suffix, seed
):
    fields = [(f"c{i}", each) for i, each in enumerate(others)]
    records, rng = (
        np.zeros(len(points), [("y", kind), *fields, ("x", kind)]),
        np.random.default_rng(seed),
    )
    records["x"], records["y"] = np.transpose(points)
    for name, _ in fields:
        records[name] = rng.integers(0, 2**63, records[name].shape).astype(records[name].dtype)
    path = tmp_path_factory.getbasetemp() / f"typed{suffix}"
    np.save(path, records) if suffix == ".npy" else fits.writeto(path, records, overwrite=True)
    load = np.load if suffix == ".npy" else fits.getdata
    before, after = load(path), load(mapped(path, f"same{suffix}", np.eye(3)))
    assert after.dtype == before.dtype
    for name in records.dtype.names:
        np.testing.assert_array_equal(after[name], before[name], strict=True)


@pytest.fixture
def catalogue(tmp_path):
    columns = [
        fits.Column("source_id", "K", array=IDS, null=-1),
        fits.Column("X_IMAGE", "I", "pixel", array=[12, 13]),
        fits.Column("Y_IMAGE", "E", "pixel", array=[27, 27.25]),
        fits.Column("name", "8A", array=["Vega", "=1+1"]),
        fits.Column("FLUX_APER", "2E", "count", array=[[1, 2], [3, 4.5]]),
        fits.Column("visits", "PJ()", array=[[1], [2, 3]]),
        fits.Column("flags", "I", bzero=32768, array=np.array([65535, 1], np.uint16)),
    ]
    table = fits.BinTableHDU.from_columns(columns, name="OBJECTS")
    table.header["FILTER"] = "r", "the band"
    table.header.comments["TTYPE4"] = "the common name"
    first = fits.PrimaryHDU(header=fits.Header({"OBSERVER": "Leavitt"}))
    fits.HDUList([first, table]).writeto(tmp_path / "stars.fits", checksum=True)
    return tmp_path / "stars.fits"


def test_a_fits_table_keeps_every_other_column_and_card(catalogue):
    with (
        fits.open(catalogue) as old,
        fits.open(mapped(catalogue, "out.fits"), checksum=True) as new,
    ):
        assert (new[1].data["X_IMAGE"].tolist(), new[1].data["Y_IMAGE"].tolist()) == (
            [39, 38.5],
            [41, 44],
        )
        for name in ("source_id", "name", "FLUX_APER", "flags"):
            np.testing.assert_array_equal(new[1].data[name], old[1].data[name], strict=True)
        assert [list(each) for each in new[1].data["visits"]] == [[1], [2, 3]]
        assert new[1].columns.units == old[1].columns.units
        assert (new[0].header["OBSERVER"], new["OBJECTS"].header["FILTER"]) == ("Leavitt", "r")
        assert new[1].header.comments["TTYPE4"] == "the common name"


def test_scaled_and_ascii_fits_columns_keep_their_values(tmp_path):
    x, y, mag = (
        fits.Column(name, "F4.1", array=[v]) for name, v in (("x", 11), ("y", 26), ("m", 2.5))
    )
    fits.TableHDU.from_columns([x, y, mag]).writeto(tmp_path / "ascii.fits")
    fits.writeto(tmp_path / "scaled.fits", np.rec.fromarrays([[11], [26], [5]], names="x,y,m"))
    fits.setval(tmp_path / "scaled.fits", "TSCAL3", value=0.5, ext=1)
    for name in ("ascii.fits", "scaled.fits"):
        rows = fits.getdata(mapped(tmp_path / name, "out.fits", SHIFT))
        assert [rows[column][0] for column in "xym"] == [11.125, 23, 2.5]


def test_a_fits_table_as_text_keeps_every_digit_and_card(catalogue):
    lines = mapped(catalogue, "out.csv").read_text().splitlines()
    assert [" ".join(line.split()) for line in lines[:-3]] == [
        "# OBSERVER= 'Leavitt '",
        "# FILTER = 'r ' / the band",
        "# source_id: missing if -1",
        "# X_IMAGE: pixel",
        "# Y_IMAGE: pixel",
        "# name: the common name",
        "# FLUX_APER: count",
    ]
    assert read_source(catalogue.with_name("out.csv")).points.tolist() == [[38, 40], [37.5, 43]]
    assert lines[-2:] == [
        f"{IDS[0]},39.0,41.0,Vega,1.0 2.0,1,65535",
        f"{IDS[1]},38.5,44.0,'=1+1,3.0 4.5,2 3,1",
    ]


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("Run 3\nx  y  note\n11  26  a,b\n", "out.csv", 'Run 3\nx,y,note\n38.0,40.0,"a,b"\n'),
        ("x,y\n11,26\n5,\nTotal,9\n", "out.tsv", "x\ty\n38.0\t40.0\n\t\nTotal\t9\n"),
        (
            "# 1 X_IMAGE\n# 2 Y_IMAGE\n  12   27\n",
            "out.cat",
            "# 1 X_IMAGE\n# 2 Y_IMAGE\n  39.0   41.0\n",
        ),
        (
            "# 1 X_IMAGE\n# 2 Y_IMAGE\n12 27\n",
            "out.csv",
            "# 1 X_IMAGE\n# 2 Y_IMAGE\nX_IMAGE,Y_IMAGE\n39.0,41.0\n",
        ),
        ("n,x (µm),y (µm)\n1,1.1,2.6\n", "out.txt", "n,x [px],y [px]\n1,38.0,40.0\n"),
        ("# x_um y_um\n1.1 2.6\n", "out.txt", '# x_um y_um\n"x [px]" "y [px]"\n38.0 40.0\n'),
        ("frame,x [nm],y [nm]\n1,1150,2650\n", "out.txt", "frame,x [px],y [px]\n1,38.5,40.5\n"),
    ],
)
def test_a_new_separator_or_unit_keeps_the_table_readable(tmp_path, text, name, expected):
    (tmp_path / "in.txt").write_text(text, encoding="utf-8")
    path = mapped(tmp_path / "in.txt", name)
    assert path.read_text(encoding="utf-8") == expected
    np.testing.assert_allclose(read_source(path).points[0], LIT_B)


def test_only_what_could_be_a_formula_is_guarded():
    plain = [
        "+/-",
        "-",
        "--",
        "+",
        "=",
        "-1e-5",
        "-3,5",
        "-inf",
        "+12:30:45",
        "+12d30m",
        "a=b",
        "'=1",
    ]
    formulas = ["=1+1", " =A1", "+1+1", "-2+3", "@SUM(A1)", "+cmd|' /C calc'!A0", "-A1", "--(1)"]
    assert list(map(carried, plain)) == plain
    assert list(map(carried, formulas)) == [f"'{cell}" for cell in formulas]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("# seen on Monday\nx,y\n1,2\n", "out.npy", "such as “# seen on Monday”"),
        ("x,y\n1,2\n", "out.fits", "name this table .csv"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_by_name(tmp_path, text, name, cause):
    (tmp_path / "in.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        mapped(tmp_path / "in.csv", name)


def test_a_row_beyond_the_horizon_gets_no_mirrored_place(tmp_path):
    tilt, path = np.array([[1, 0, 0], [0, 1, 0], [0, -0.05, 1]]), tmp_path / "in.csv"
    path.write_text("x,y\n5,10\n,\n7,\n6,0\n")
    assert read_source(mapped(path, "out.csv", tilt)).points[0].tolist() == [10, 20]
    path.write_text("x,y\n5,10\n5,30\n")
    with pytest.raises(InputError, match=r"beyond the horizon.*: 5, 30"):
        mapped(path, "out.csv", tilt)


def test_outlines_are_not_reduced_to_points_without_a_word(tmp_path):
    roiwrite(tmp_path / "RoiSet.zip", [ImagejRoi.frompoints([(1, 1), (5, 1), (5, 5)], name="cell")])
    with pytest.raises(InputError, match="cannot hold the outlines"):
        mapped(tmp_path / "RoiSet.zip", "out.csv")


def test_a_catalogues_other_tables_and_cards_are_kept_or_refused(catalogue):
    with pytest.raises(InputError, match=r"such as “OBSERVER.*Name it \.fits"):
        mapped(catalogue, "out.npy")
    cards = np.array([["EXPTIME = 30", 'OBJECT  = a,"=1",=2']])
    column = fits.Column("Field Header Card", "160A", dim="(80,2)", array=cards)
    with fits.open(catalogue, "update") as units:
        units.insert(1, fits.BinTableHDU.from_columns([column], name="LDAC_IMHEAD"))
    assert mapped(catalogue, "out.csv").read_text().splitlines()[1:3] == [
        "# EXPTIME = 30",
        "# OBJECT  = a,''=1'','=2",
    ]
    fits.setval(catalogue, "EXTNAME", value="GTI", ext=1)
    with pytest.raises(InputError, match=r"other tables .*\(GTI\)\. Name it \.fits"):
        mapped(catalogue, "out.csv")


@pytest.mark.parametrize(("name", "kind"), [("in.vot", "votable"), ("in.tbl", "ipac")])
def test_other_catalogues_keep_their_units_as_text(tmp_path, name, kind):
    table = Table({"x": [11.0], "y": [26.0], "flux": [2.5]}, units={"flux": "mJy"})
    table.write(tmp_path / name, format=kind)
    lines = mapped(tmp_path / name, "out.csv").read_text().splitlines()
    assert lines == ["# flux: mJy", "x,y,flux", "38.0,40.0,2.5"]


def test_a_text_table_as_an_array_keeps_its_names_and_values(tmp_path):
    (path := tmp_path / "in.csv").write_text(f"id,y,x,kind,code,m\n{IDS[1]},26,11,star,007,2.5\n")
    records = np.load(mapped(path, "out.npy"))
    assert records.dtype.names == ("id", "y", "x", "kind", "code", "m")
    assert records.tolist() == [(IDS[1], 40, 38, "star", "007", 2.5)]
    np.testing.assert_allclose(read_source(tmp_path / "out.npy").points[0], LIT_B)
    path.write_text(" ,Mean,X,Y\n1,255,11.500,26.500\n")  # ImageJ's, from the pixel's corner
    np.testing.assert_allclose(read_source(mapped(path, "out.npy")).points[0], LIT_B)
    for text in "X,Y\n11,26\n", "11,26\n":
        path.write_text(text)
        assert np.load(mapped(path, "out.npy")).tolist() == [[38, 40]]
