import csv
import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from matches import result_for
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from tiepoint import InputError, apply_map, read_source
from tiepoint.formats.atomic import write_file
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.tables.cells import as_text, from_text
from tiepoint.formats.tables.columns import UnknownColumns
from tiepoint.formats.tables.numeric import numbers_content, read_numbers
from tiepoint.formats.tables.text.layout import parse_table

POINTS = [[1234.5, 20.25], [-7.75, 2048], [300, 0.5]]
finite = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(text, encoding="utf-8", name="points.csv"):
        (folder / name).write_bytes(text.encode(encoding))
        return folder / name

    return write


def rows(template, offset=0):
    lines = (template.format(i=i, x=x + offset, y=y + offset) for i, (x, y) in enumerate(POINTS, 1))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        pytest.param(rows("{x} {y}"), "", id="bare"),
        pytest.param("# y x\n" + rows("{y:.18e} {x:.18e}"), "", id="numpy"),
        pytest.param(",0,1\n" + rows("{i},{x},{y}"), "", id="pandas"),
        pytest.param(rows("{i}\t{x}\t{y}"), "", id="numbered rows"),
        pytest.param("3\n" + rows("{x},{y}"), "", id="count"),
        pytest.param("y [mm]  x [mm]\n" + rows("{y}  {x}"), "mm", id="units set off"),
        pytest.param("bead_y,bead_x\n" + rows("{y},{x}"), "", id="y first"),
        pytest.param("row,col\n" + rows("{y},{x}"), "", id="row and column"),
        pytest.param(" ,X,Y\n" + rows("{i},{x},{y}"), "", id="ImageJ clicks"),
        pytest.param(" ,Area,X,Y\n" + rows("{i},0,{x},{y}"), "", id="ImageJ measured clicks"),
        pytest.param(" ,Area,X,Y\n" + rows("{i},9,{x},{y}", 0.5), "", id="ImageJ particles"),
        pytest.param(" \tXM\tYM\n" + rows("{i}\t{x}\t{y}", 0.5), "", id="ImageJ centres of mass"),
        pytest.param("index,axis-0,axis-1\n" + rows("{i},{y},{x}"), "", id="napari"),
        pytest.param(
            "index,axis-0,axis-1,axis-2\n" + rows("{i},30,{y},{x}"), "", id="napari stack"
        ),
        pytest.param(
            "x\ty\tclass\tcolor\t\n" + rows("{x}\t{y}\t\t-65536", 0.5), "", id="QuPath points"
        ),
        pytest.param("x\ty\t\n" + rows("{x}\t{y}", 0.5), "", id="QuPath plain points"),
        pytest.param("Centroid X px\tCentroid Y px\n" + rows("{x}\t{y}", 0.5), "", id="QuPath px"),
        pytest.param("frame,x [px],y [px]\n" + rows("1,{x},{y}", 0.5), "", id="ThunderSTORM px"),
        pytest.param("x [px],y [px]\n" + rows("{x},{y}"), "", id="pixels"),
        pytest.param("x,y,class\n" + rows("{x},{y},1"), "", id="classes"),
        pytest.param(" ,Mean,X,Y\n" + rows("{i},9,{x},{y}", 0.5), "", id="ImageJ without areas"),
        pytest.param(" ,X,Y\n" + rows("{i},{x:.3f},{y:.3f}", 0.5), "", id="ImageJ centroids alone"),
        pytest.param("  ,Mean ,X ,Y \n" + rows("{i},9,{x},{y}", 0.5), "", id="ImageJ padded"),
        pytest.param(",Area,X,Y\n" + rows("{i},9,{x},{y}", 0.5), "", id="ImageJ trimmed"),
        pytest.param("y,x,area, \n" + rows("{y},{x},9,{i}", 0.5), "", id="ImageJ rearranged"),
        pytest.param(",X,Y,Area\n" + rows("{i},{x},{y},9"), "", id="pandas with areas"),
        pytest.param(
            "index,axis-0,axis-1,axis-2,axis-3,axis-4\n" + rows("{i},1,2,3,{y},{x}"),
            "",
            id="napari with five axes",
        ),
        pytest.param(
            "Name\tCentroid X µm\tCentroid Y µm\n" + rows("cell {i}\t{x}\t{y}"), "µm", id="QuPath"
        ),
        pytest.param('"id","x [nm]","y [nm]"\n' + rows("{i},{x},{y}"), "nm", id="ThunderSTORM"),
        pytest.param(
            '"id,""x [nm]"",""y [nm]"""\n' + rows("{i},{x},{y}"), "nm", id="quoted header"
        ),
        pytest.param(
            "#   1 FLUX_APER  Flux vector\n#   3 X_IMAGE  [pixel]\n#   4 Y_IMAGE\n"
            + rows("  5 6 {x}  {y}", 1),
            "",
            id="SExtractor",
        ),
        pytest.param(
            "POS_X,POS_Y,Q\n(micron),(micron),\n" + rows("{x},{y},3"), "µm", id="units row"
        ),
        pytest.param("x,y,q\n-,-,-\n" + rows("{x},{y},3"), "", id="empty units row"),
        pytest.param("Scale,0.16\nBeads of run 3\n\nx,y\n" + rows("{x},{y}"), "", id="preamble"),
        pytest.param(
            "n,x,y\n" + rows("b{i},{x},{y}") + "Total,1,2\nExported today\n", "", id="footer"
        ),
        pytest.param("x,y\n1234.5,20.25\nx,y\n-7.75,2048\n300,.5", "", id="joined files"),
        pytest.param("x;y\n1.234,5;20,25\n−7,75;2 048\n300;0,5\n", "", id="German"),
        pytest.param('x,y\n"1,234.5",20.25\n-7.75,"2,048"\n300,0.5\n', "", id="thousands"),
    ],
)
def test_each_tools_table_gives_the_same_points(saved, text, unit):
    table = read_source(saved(text))
    np.testing.assert_array_equal(table.points, POINTS)
    assert table.unit == unit


@given(
    points=st.lists(
        st.tuples(*[st.integers(-(10**8), 10**8).map(lambda n: n / 100)] * 2),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    header=st.sampled_from([("Name", "x", "y"), ("Ø", " X ", "Y")]),
    name=st.sampled_from(["", "å 1", 'a "b", c;d', "two\nlines", "#1"]),
    title=st.booleans(),
    gaps=st.booleans(),
)
def test_how_a_spreadsheet_saves_a_table_changes_nothing(
    saved, points, separator, mark, ending, encoding, quoting, header, name, title, gaps
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([["Beads, round 2 of 5", "", ""], []] * title + [header])
    for point in points:
        row = [name.replace("\n", ending), *(str(value).replace(".", mark) for value in point)]
        writer.writerows([row] + [["", "", ""], []] * gaps)
    np.testing.assert_array_equal(read_source(saved(text.getvalue(), encoding)).points, points)


@given(st.text('xy01.,;\t "#\n\r-e', max_size=60))
def test_any_text_gives_points_or_a_message(saved, text):
    path = saved(text)
    try:
        outcome = read_source(path).path
    except InputError as error:
        outcome = error
    assert path.name in str(outcome)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,abc\n5,6\n", "line 3: “abc” in y is not a number"),
        ("x,y\n#REF!,2\n3,4\n5,6\n", "line 2: “#REF!” in x is not a number"),
        ("1O,2\n3,4\n5,6\n", "line 1: “1O” in column 1 is not a number"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2: 4 values.*decimal mark"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "line 3: 2 values"),
        ("x\ty\n1,234\t20\n15\t2,048\n", "line 2: “1,234” in x may have a decimal mark"),
        ("x;y\n1.234;20\n15;2.048\n", "line 2: “1.234” in x may have a decimal mark"),
        ("x;y\n1,5;2,5\n3.5;4,5\n", "line 3: “3.5” in x lacks the decimal mark"),
        ('x,y,note\n1,2,"open\n3,4,a\n5,6,b\n', "quotation mark"),
        ("y x\n1 5 2\n2 3 4\n", "line 2: 3 values"),
        ("u,v,sigma_x,sigma_y\n1,2,3,4\n", "cannot tell which columns"),
        ("x,y,x\n1,2,3\n", "two columns named x"),
        ("a 12,5 130,25\nb 14,5 131,25\n", "line 1: either the commas or the spaces"),
        ("x,y\n", "no rows of numbers"),
        ("x\n1\n2\n", "two columns"),
    ],
)
def test_an_ambiguous_or_flawed_table_gets_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=f"points.csv.*{cause}"):
        read_source(saved(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n x y\na 12,5 130,25\n", [12.5, 130.25]),
        ("n x y\na 0,5 3,10\n", [0.5, 3.1]),
        ("x,y\n1 234,5 678\n", [1234, 5678]),
    ],
)
def test_the_header_tells_whether_commas_or_spaces_separate(saved, text, expected):
    assert read_source(saved(text)).points.tolist() == [expected]


def test_three_decimals_between_semicolons_are_decimals(saved):
    table = read_source(saved("x;y;%Area\n435.000;4.722;100\n388.087;8.683;101.121\n"))
    assert table.points.tolist() == [[435, 4.722], [388.087, 8.683]]


def test_a_row_with_no_position_keeps_its_place(saved):
    table = read_source(saved("x,y,flux\n1,2,10\n,5,30\n3,4,n/a\n"))
    np.testing.assert_array_equal(table.points, [[1, 2], [np.nan, np.nan], [3, 4]])
    np.testing.assert_array_equal(table.strength, [10, 30, 10])


def test_a_smaller_magnitude_is_stronger(saved):
    assert read_source(saved("x,y,mag\n1,2,9\n3,4,7\n")).strength.argmax() == 1


def test_unknown_columns_are_offered_and_can_be_chosen(saved):
    path = saved("label,p,q,r\n" + rows("spot,{y},7,{x}"))
    with pytest.raises(UnknownColumns) as raised:
        read_source(path)
    assert raised.value.names == ("p", "q", "r")
    for columns in (("R", "p"), ("4", "2")):
        np.testing.assert_array_equal(read_source(path, columns).points, POINTS)
    with pytest.raises(UnknownColumns, match="no column “s”"):
        read_source(path, ("s", "p"))


def test_numpy_and_fits_tables(tmp_path):
    x, y = np.transpose(POINTS)
    np.save(tmp_path / "plain.npy", POINTS)
    np.savez(tmp_path / "packed.npz", beads=POINTS)
    np.save(tmp_path / "named.npy", np.rec.fromarrays([y, x, x], names="y,flux,x"))
    fits.writeto(tmp_path / "list.cat", np.rec.fromarrays([x + 1, y + 1], names="X_IMAGE,Y_IMAGE"))
    for name in ("plain.npy", "packed.npz", "named.npy", "list.cat"):
        np.testing.assert_array_equal(read_source(tmp_path / name).points, POINTS)
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match=r"objects\.npy"):
        read_source(tmp_path / "objects.npy")


def test_a_roi_set_gives_its_points_and_the_centres_of_its_outlines(tmp_path):
    clicks = ImagejRoi.frompoints(POINTS, name="beads")
    clicks.roitype = ROI_TYPE.POINT
    cell = ImagejRoi.frompoints([(10, 10), (11, 10), (16, 10), (16, 14), (10, 14)], name="cell")
    box = ImagejRoi(roitype=ROI_TYPE.OVAL, left=2, top=4, right=5, bottom=9, name="oval")
    roiwrite(tmp_path / "RoiSet.zip", [clicks, cell, box])
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "a") as archive:
        archive.writestr("__MACOSX/._cell.roi", "what Finder adds")
    table = read_source(tmp_path / "RoiSet.zip")
    np.testing.assert_array_equal(table.points, [*POINTS, (12.5, 11.5), (3, 6)])
    assert table.identify().values == ["beads"] * 3 + ["cell", "oval"]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("x,y,area,source_id", "{x},{y},{i},585349871319052572{i}", "585349871319052572{i}"),
        (" ,Label,Area,X,Y", "{i},cells.tif,{i},{x},{y}", "{i}"),
        (",HIP,x,y", "{i},00{i},{x},{y}", "00{i}"),
        ("index,axis-0,axis-1,label", "{i},{y},{x},7{i}", "7{i}"),
        ("time,x,y,count", "0.{i},{x},{y},{i}", None),
    ],
)
def test_the_column_that_names_the_rows_is_found(saved, header, row, expected):
    found = read_source(saved(f"{header}\n{rows(row)}")).identify()
    assert (found and found.values) == (expected and rows(expected).split())


@pytest.mark.parametrize("names", [["Beads"], ["Beads", "Cells"]])
def test_a_spreadsheets_own_file(tmp_path, names):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    body = "".join(
        f"<table:table-row>{cell.format(x)}{cell.format(y)}</table:table-row>" for x, y in POINTS
    )
    with zipfile.ZipFile(tmp_path / "points.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        title = 'office:value-type="string" office:string-value="Run 7"'
        body = f"<table:table-row><table:table-cell {title}/></table:table-row>{body}"
        sheets = (f'<table:table table:name="{name}">{body}</table:table>' for name in names)
        book.writestr("content.xml", "".join(sheets))
    np.testing.assert_array_equal((table := read_source(tmp_path / "points.ods")).points, POINTS)
    saved = SavedMap.of(Match(result_for(), table, table))
    if len(names) > 1:
        with pytest.raises(InputError, match="cannot hold the sheet “Cells”"):
            apply_map(saved, table.path, tmp_path / "out.csv")
    else:
        (out,) = apply_map(saved, table.path, tmp_path / "out.csv")
        assert out.read_text().startswith("Run 7")
        np.testing.assert_allclose(read_source(out).points, saved.transform(POINTS))


def test_a_physical_unit_needs_the_images_pixel_size(saved):
    table = read_source(saved("x (nm),y (nm)\n320,100\n"))
    converted = table.in_pixels(Grid((4, 4), (0.16, 0.02), "µm"), None)
    np.testing.assert_allclose(converted.points, [[2, 5]])
    with pytest.raises(InputError, match=r"in nm.*pixel size"):
        table.in_pixels(Grid((4, 4)), None)


@given(
    st.integers(1, 4).flatmap(lambda d: st.lists(st.tuples(*[finite] * d), min_size=1, max_size=5)),
    st.booleans(),
    st.sampled_from([".csv", ".npy"]),
)
def test_numbers_survive_writing_and_reading_exactly(tmp_path_factory, values, named, suffix):
    path, values = tmp_path_factory.getbasetemp() / f"numbers{suffix}", np.array(values)
    names = ("=1+1", "b, c", "<b>", "d")[: values.shape[1]] if named and suffix == ".csv" else ()
    write_file(path, numbers_content(path, names, values), overwrite=True)
    table = read_numbers(path)
    np.testing.assert_array_equal(table.values, values)
    assert table.names == names


@given(
    st.lists(
        st.sampled_from(
            ["a,1,2.5", '"b,c",3,-4e1', "# c,5,6", "#7,7,8", "Total,9,9", "n,x,y", "", "d,,1"]
        ),
        max_size=5,
    )
)
def test_reading_in_bulk_agrees_with_reading_by_row(lines):
    table = parse_table("\n".join(["n,x,y", "a,0.5,1", *lines]), Path())
    if table.values is not None:
        np.testing.assert_array_equal(
            table.values, replace(table, values=None).numbers(table.numeric)
        )


def test_a_very_wide_table_is_read(saved):
    values = np.random.default_rng(0).normal(size=(2, 8000))
    text = "\n".join(",".join(map(str, row)) for row in values)
    np.testing.assert_array_equal(read_numbers(saved(text)).values, values)


def test_numeric_tables_drop_labels_and_row_numbers_but_no_gap(saved):
    table = read_numbers(saved(",name,p,q\n0,a,1.5,2\n1,b,3,4\n"))
    assert (table.names, table.values.tolist()) == (("p", "q"), [[1.5, 2], [3, 4]])
    with pytest.raises(InputError, match="line 4: the value in q is missing"):
        read_numbers(saved("p,q\n1,2\n\n3,\n"))


@given(st.text("'= +-@\ta1", max_size=5))
def test_text_is_kept_from_being_a_formula_reversibly(text):
    assert not as_text(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t"))
    assert from_text(as_text(text)) == text


@pytest.mark.parametrize(
    ("ending", "points"),
    [
        ("Max,5,6", 3),
        ("Min,5,6\nSaved today", 3),
        ("SD,5,6", 3),
        ("Mean,2,3", 2),
        ("Min,1,2\nMax,3,4", 2),
        ("Mean,2,3\nSD,1,1\nMin,1,2\nMax,3,4" + "\n,," * 99, 2),
    ],
)
def test_a_last_point_named_like_a_statistic_is_kept(saved, ending, points):
    assert len(read_source(saved(f"name,x,y\nA,1,2\nB,3,4\n{ending}\n")).points) == points


@pytest.mark.parametrize(
    ("names", "points"),
    [("A B Total", 2), ("A B Mean SD", 2), ("A B Max", 3), ("Sum Max Sum", 3), ("Min Max Sum", 3)],
)
def test_a_summary_is_known_by_a_label_in_any_column_but_one_of_categories(saved, names, points):
    rows = "".join(f"{row},{row * row},{name}\n" for row, name in enumerate(names.split()))
    assert len(read_source(saved(f"x,y,name\n{rows}")).points) == points


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_blank_cells_and_totals_are_read_in_bulk_as_they_are_row_by_row(marks):
    text = "id,x,y\na,1.5,2\nb,,4\n,,\nc,NA,\n\nd,1 234.5,6\nTotal,1236,12\nSaved today\n\n"
    table = parse_table(text.translate(str.maketrans(",.", marks)), Path("points.csv"))
    np.testing.assert_array_equal(table.values, [[1.5, 2], [np.nan, 4], [np.nan] * 2, [1234.5, 6]])
    np.testing.assert_array_equal(table.values, replace(table, values=None).numbers([1, 2]))
