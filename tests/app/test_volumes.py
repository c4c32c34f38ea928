import json

import numpy as np
import pytest
import tifffile

import tiepoint
from tiepoint.algorithms.arrays import lengths_of
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.options import Settings
from tiepoint.algorithms.point_matching.problems import make_problem
from tiepoint.algorithms.point_matching.spatial import layouts
from tiepoint.algorithms.progress import silent
from tiepoint.cli import main
from tiepoint.formats.matchfiles.json import read_result
from tiepoint.formats.rasters import limits
from tiepoint.project.inputs import open_input
from tiepoint.project.placing import predict_partner
from tiepoint.project.running import find
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project
from tiepoint.resources.examples.stacks import VOXEL, draw_stacks, rendered
from tiepoint.vision.volumes.spots import find_spots

SIZE = 112, 96, 32
STACKS = draw_stacks(1, SIZE, 70, 0.9)
PROBES = np.random.default_rng(0).uniform(0.25, 0.75, (50, 3)) * SIZE


def save_stack(path, pixels, axes="ZYX", voxel=VOXEL):
    if path.name.endswith(".ome.tif"):
        sizes = {f"PhysicalSize{axis}": side for axis, side in zip("XYZ", voxel, strict=True)}
        tifffile.imwrite(path, pixels, metadata={"axes": axes, **sizes}, photometric="minisblack")
    else:
        fields = {"axes": axes, "unit": "um", "spacing": voxel[2]}
        tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / voxel[0],) * 2, metadata=fields)
    return path


def save_table(path, points, header="x,y,z"):
    np.savetxt(path, points, "%.17g", ",", header=header, comments="")
    return path


def error_of(result, matrix=STACKS.matrix):
    return lengths_of(result.transform(PROBES) - apply(matrix, PROBES)).max()


def run(*arguments):
    return main([str(each) for each in arguments])


@pytest.fixture(scope="module")
def matched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacks")
    a, b = save_stack(folder / "a.tif", STACKS.a), save_stack(folder / "b.ome.tif", STACKS.b)
    return tiepoint.match_volumes(a, b), a, b


@pytest.fixture(scope="module")
def bent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    problem = make_problem(0, 150, layout=layouts.uniform, matrix=np.eye(4), noise=0.005)
    a = save_table(folder / "a.csv", problem.a)
    b = save_table(folder / "b.csv", problem.b + 20 * np.sin(problem.b[:, [1, 2, 0]] / 300))
    result = tiepoint.match_points(a, b)
    assert (result.verdict, result.model) == ("reliable", "elastic")
    return result, a, b


@pytest.mark.parametrize(
    ("widths", "sign"), [((1.2, 1.2, 0.9), 1), ((4, 4, 2.5), 1), ((2, 2, 2), -1)]
)
def test_spots_are_located_to_a_fraction_of_a_voxel(widths, sign):
    rng = np.random.default_rng(0)
    centres = (np.indices((3, 3, 2)).reshape(3, -1).T + rng.uniform(0.4, 0.6, (18, 3))) * [
        36,
        36,
        20,
    ]
    light = 600 + sign * rendered(centres, np.full(18, 500), (108, 108, 40), np.array(widths))
    light[:, 7, 30] += 3000  # a hot pixel
    found = find_spots(rng.poisson(light), None, None, silent)[0]
    assert len(found) in (18, 19)  # noise may add a faint one
    errors = lengths_of(found[:18, None] - centres).min(0)
    assert np.median(errors) < 0.12
    assert errors.max() < 0.3


def test_arrays_need_an_affine_map_and_files_with_voxel_sizes_a_rigid_one(matched):
    plain, calibrated = tiepoint.match_volumes(STACKS.a, STACKS.b), matched[0]
    assert [(r.verdict, r.model) for r in (plain, calibrated)] == [
        ("reliable", "affine"),
        ("reliable", "rigid"),
    ]
    assert max(error_of(plain), error_of(calibrated)) < 0.15
    assert calibrated.reading.scales == pytest.approx((1, 1, 1))
    assert calibrated.inverted().reading.scales == pytest.approx((1, 1, 1))


def test_stacks_five_slices_apart_are_told_to_be(tmp_path, capsys):
    a, b = save_stack(tmp_path / "a.tif", STACKS.a[5:]), save_stack(tmp_path / "b.tif", STACKS.a)
    assert run("match", a, b, "--3d", "--json") == 0
    fields = json.loads(capsys.readouterr().out)
    assert fields["model"] == "translation"
    assert np.array(fields["matrix"])[:3, 3] == pytest.approx([0, 0, 5], abs=0.05)


def labels_at(centres):
    stack = np.zeros(SIZE[::-1], np.uint16)
    for label, centre in enumerate(centres, 1):
        stack[rendered(centre[None], [1], SIZE, np.array([3, 3, 1.4])) > 0.5] = label
    return stack


def test_label_stacks_say_which_label_is_which_and_are_warped_unblended(tmp_path):
    order = np.random.default_rng(0).permutation(70)
    a, b = labels_at(STACKS.centres), labels_at(apply(STACKS.matrix, STACKS.centres)[order])
    result = tiepoint.match_volumes(a, b)
    assert result.verdict == "reliable"
    tiepoint.export(result, a, b, tmp_path / "pairs.json")
    fields = json.loads((tmp_path / "pairs.json").read_text())
    ids_a, ids_b = (np.array(fields[name], int) for name in ("id_a", "id_b"))
    assert len(ids_a) > 50
    assert (order[ids_b - 1] == ids_a - 1).all()
    warped = tiepoint.warp(result, a, b)
    both = (warped > 0) & (b > 0)
    assert (order[b[both] - 1] == warped[both] - 1).mean() > 0.95


def test_a_table_in_micrometres_is_matched_against_a_stack(matched, tmp_path):
    table = save_table(tmp_path / "t.csv", STACKS.centres * VOXEL, "X (um),Y (um),Z (um)")
    result = tiepoint.match_volumes(table, matched[2])
    assert (result.verdict, result.model) == ("reliable", "rigid")
    assert error_of(result) < 0.15


@pytest.mark.parametrize(
    "header",
    ["x,y,z", "X [nm],Y [nm],Z [nm]", "pos_x,pos_y,pos_z", "XM,YM,ZM", "axis-2,axis-1,axis-0"],
)
def test_a_z_column_is_found_beside_x_and_y(header, tmp_path):
    table = tiepoint.read_source(save_table(tmp_path / "t.csv", PROBES, header))
    assert np.array_equal(table.z, PROBES[:, 2])


def test_naming_two_columns_asks_for_the_plane_and_three_for_space(tmp_path, capsys):
    a, b = (
        save_table(tmp_path / "a.csv", PROBES),
        save_table(tmp_path / "b.csv", PROBES + 2, "p,q,r"),
    )
    for more, size in ((["--z-b", "r"], 4), (["--columns-a", "x", "y"], 3)):
        assert run("match", a, b, "--columns-b", "p", "q", *more, "--json") == 0
        fields = json.loads(capsys.readouterr().out)
        assert len(fields["matrix"]) == size
        assert "2-D" not in fields["reason"]


@pytest.mark.parametrize("name", ["w.tif", "w.ome.tif"])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_saved_map_warps_every_channel_of_a_stack(matched, tmp_path, monkeypatch, name, is_large):
    result, a, _ = matched
    b = save_stack(tmp_path / "b.tif", STACKS.b[:-4], voxel=(0.5, 0.5, 2))
    tiepoint.export(result, a, b, tmp_path / "map.json")
    two = save_stack(tmp_path / f"in-{name}", np.stack([STACKS.a, STACKS.a // 2], 1), "ZCYX")
    if is_large:
        monkeypatch.setattr(limits, "SMALL_BYTES", 1000)
    assert run("apply", tmp_path / "map.json", two, "-o", tmp_path / name) == 0
    warped = tifffile.imread(tmp_path / name)
    assert warped.shape == (28, 2, 96, 112)
    assert np.array_equal(warped[:, 0], tiepoint.warp(result, STACKS.a, STACKS.b)[:-4])
    assert np.abs(warped[:, 0] / 2 - warped[:, 1]).max() <= 1.5
    assert tiepoint.read_source(tmp_path / name).page_axes == (("Z", 28, 2, "µm"),)


def test_warping_is_exact_on_a_ramp_and_can_cover_the_whole_stack(matched):
    result, _, b = matched
    z, y, x = np.indices(SIZE[::-1])
    ramp = (1 + x + 2 * y + 3 * z).astype(np.float32)
    source = result.transform.inverse(np.stack([x, y, z], -1))
    inside = ((source > 0) & (source < np.array(SIZE) - 1)).all(-1)
    warped = tiepoint.warp(result, ramp, b)
    assert np.abs(warped - (1 + source @ [1, 2, 3]))[inside].max() < 1e-3
    whole = tiepoint.warp(result, ramp, b, extent="moving")
    assert np.count_nonzero(whole) == pytest.approx(ramp.size, rel=0.01)


def test_a_saved_map_moves_tables_both_ways_and_refuses_flat_ones(bent, tmp_path):
    result, a, b = bent
    saved = tiepoint.export(result, a, b, tmp_path / "map.json")[0]
    assert np.allclose(read_result(saved).transform(PROBES), result.transform(PROBES))
    table = save_table(tmp_path / "t.csv", np.c_[PROBES[:, ::-1], np.arange(50)], "z,y,x,area")
    there = tiepoint.apply_map(saved, table, tmp_path / "there.csv")[0]
    values = np.loadtxt(there, delimiter=",", skiprows=1)
    assert np.allclose(values, np.c_[result.transform(PROBES)[:, ::-1], np.arange(50)])
    back = tiepoint.apply_map(saved, there, tmp_path / "back.csv", inverse=True)[0]
    assert np.allclose(np.loadtxt(back, delimiter=",", skiprows=1)[:, 2::-1], PROBES, atol=1e-3)
    with pytest.raises(tiepoint.InputError, match="no z column"):
        tiepoint.apply_map(saved, save_table(table, PROBES[:, :2], "x,y"), tmp_path / "no.csv")


def test_a_table_in_micrometres_follows_a_map_between_stacks(matched, tmp_path):
    saved = tiepoint.export(*matched, tmp_path / "map.json")[0]
    table = save_table(tmp_path / "t.csv", PROBES * VOXEL, "X (um),Y (um),Z (um)")
    moved = tiepoint.apply_map(saved, table, tmp_path / "moved.csv")[0]
    assert moved.read_text().startswith("x [px],y [px],z [px]")
    assert np.allclose(np.loadtxt(moved, delimiter=",", skiprows=1), matched[0].transform(PROBES))


@pytest.mark.parametrize(
    ("name", "format"), [("p.csv", "csv"), ("p.json", None), ("p.npz", None), ("p.csv", "bigwarp")]
)
def test_pairs_come_back_as_they_went(matched, tmp_path, name, format):
    result, a, b = matched
    path = tiepoint.export(result, a, b, tmp_path / name, format)[0]
    again = tiepoint.judge_pairs(a, b, path, volumes=True)
    assert (again.verdict, again.model) == ("reliable", "rigid")
    assert np.allclose(again.matched_b, result.matched_b)


def test_bigwarp_gets_micrometres_and_napari_z_first(matched, tmp_path):
    result = matched[0]
    landmarks = tiepoint.export(*matched, tmp_path / "l.csv", "bigwarp")[0]
    values = np.loadtxt(landmarks, delimiter=",", usecols=range(2, 8), quotechar='"')
    assert np.allclose(values, np.hstack([result.matched_a * VOXEL, result.matched_b * VOXEL]))
    layers = tiepoint.export(*matched, tmp_path / "n.csv", "napari")
    assert np.allclose(np.loadtxt(layers[0], delimiter=",", skiprows=1)[:, :0:-1], result.matched_a)
    assert error_of(tiepoint.match_points(*layers)) < 0.15


def test_bigwarp_landmarks_follow_an_elastic_map(bent, tmp_path):
    from scipy.interpolate import RBFInterpolator

    pairs = tiepoint.read_pairs(tiepoint.export(*bent, tmp_path / "l.csv", "bigwarp")[0])
    at = bent[0].matched_a
    assert lengths_of(RBFInterpolator(pairs.a, pairs.b)(at) - bent[0].transform(at)).max() < 1.5


def test_itk_resamples_a_stack_as_we_do(matched, tmp_path):
    sitk = pytest.importorskip("SimpleITK")
    result, a, b = matched
    transform = sitk.ReadTransform(tiepoint.export(result, a, b, tmp_path / "t.tfm")[0])
    theirs = sitk.GetArrayFromImage(sitk.Resample(sitk.ReadImage(a), sitk.ReadImage(b), transform))
    assert np.mean(np.abs(theirs - tiepoint.warp(result, a, b).astype(int)) <= 1) > 0.99


def test_itk_holds_an_elastic_map_and_gives_it_back(bent, tmp_path):
    sitk = pytest.importorskip("SimpleITK")
    result, a, b = bent
    path = tiepoint.export(result, a, b, tmp_path / "t.tfm")[0]
    transform, at = sitk.ReadTransform(path), result.matched_b
    theirs = np.array([transform.TransformPoint(each) for each in at.tolist()])
    assert lengths_of(theirs - result.transform.inverse(at)).max() < 0.3
    again = tiepoint.judge_pairs(a, b, path)
    assert lengths_of(result.transform(again.matched_a) - again.matched_b).max() < 0.3


@pytest.mark.parametrize(
    "kind", ["Euler3DTransform", "VersorRigid3DTransform", "Similarity3DTransform"]
)
def test_itk_rigid_transforms_are_imported(bent, tmp_path, kind):
    sitk = pytest.importorskip("SimpleITK")
    transform = getattr(sitk, kind)()
    transform.SetCenter((400, 500, 600))
    transform.SetParameters((0.1, -0.2, 0.3, 10, 20, 30, 1.1)[: transform.GetNumberOfParameters()])
    sitk.WriteTransform(transform, tmp_path / "t.tfm")
    result = tiepoint.judge_pairs(*bent[1:], tmp_path / "t.tfm")
    assert np.allclose(result.transform.inverse([1, 2, 3]), transform.TransformPoint((1, 2, 3)))


def test_the_report_is_written_and_flat_formats_refuse(matched, tmp_path):
    page = tiepoint.export(*matched, tmp_path / "r.html")[0].read_text(encoding="utf-8")
    assert "z in A" in page
    assert "112 × 96 × 32 voxels" in page
    with pytest.raises(tiepoint.InputError, match="no place for z"):
        tiepoint.export(*matched, tmp_path / "p.points")


def test_a_plane_or_a_flat_table_is_refused_with_the_cause(matched, tmp_path, capsys):
    tifffile.imwrite(tmp_path / "flat.tif", STACKS.a[0])
    table = save_table(tmp_path / "t.csv", PROBES[:, :2], "x,y")
    for other, cause in ((tmp_path / "flat.tif", "no z-stack"), (table, "no z column")):
        assert run("match", matched[1], other, "--3d") == 2
        assert cause in capsys.readouterr().err
    assert "no spots" in tiepoint.match_volumes(np.zeros((8, 40, 40)), STACKS.b).reason


def test_a_project_is_edited_saved_and_opened_in_3d(matched, tmp_path):
    project = Project.of(*map(open_input, matched[1:]), Settings()).in_3d(True)
    project = project.with_found(find(project))
    at, partner = project.pairs.a[0], project.pairs.b[0]
    project = project.without([0])
    guess = predict_partner(project, "a", at)
    assert guess.snapped
    assert np.allclose(guess.position, partner, atol=0.2)
    project = project.with_pair(at, guess.position).swapped()
    assert (project.result.verdict, project.result.model) == ("reliable", "rigid")
    save_project(project, tmp_path / "p.tiepoint")
    again = load_project(tmp_path / "p.tiepoint")
    assert np.allclose(again.result.matrix, project.result.matrix)
    assert again.expected_error < 0.1
    assert again.in_3d(False).dimensions == 2


def test_an_edit_amends_an_elastic_map_in_space(bent):
    project = Project.of(*map(open_input, bent[1:]), Settings()).with_found(bent[0])
    at, partner = project.pairs.a[0], project.pairs.b[0]
    moved = project.with_moved(0, "b", partner + np.array([0, 0, 30]))
    assert moved.result.model == "elastic"
    assert 5 < (moved.transform(at) - project.transform(at))[2] < 30
    assert 0 in moved.suspects


def test_a_project_from_before_z_counted_stays_in_the_plane(tmp_path):
    tables = [save_table(tmp_path / name, PROBES) for name in ("a.csv", "b.csv")]
    flat = Project.of(*(open_input(each, ("x", "y")) for each in tables), Settings())
    save_project(flat.with_found(find(flat)), path := tmp_path / "p.tiepoint")
    fields = json.loads(path.read_text())
    for side in "ab":
        fields[side]["columns"] = None
        del fields[side]["reads_z"]
    path.write_text(json.dumps(fields))
    assert load_project(path).result.matrix.shape == (3, 3)


def test_a_batch_of_tables_lists_their_whole_matrices(tmp_path):
    a, b = save_table(tmp_path / "a.csv", PROBES), save_table(tmp_path / "b.csv", PROBES + 3)
    assert run("batch", b, a, "-o", tmp_path / "out", "--workers", "1") == 0
    header, row = (
        line.split(",") for line in (tmp_path / "out/summary.csv").read_text().splitlines()
    )
    assert float(row[header.index("m23")]) == pytest.approx(3)


def test_a_bent_specimen_gets_an_elastic_map_in_voxels_and_is_warped_by_it(tmp_path):
    size, widths = (160, 144, 40), np.array([1.5, 1.5, 1])
    rng = np.random.default_rng(0)
    centres = rng.random((220, 3)) * size

    def bent(points):
        return points + np.sin(points[..., [1, 2, 0]] / [40, 14, 45]) * [3, 3, 1.5]

    a, b = (
        rng.poisson(100 + rendered(at, np.full(220, 600), size, widths))
        for at in (centres, bent(centres))
    )
    paths = [
        save_stack(tmp_path / f"{n}.tif", each.astype(np.uint16)) for n, each in enumerate((a, b))
    ]
    result = tiepoint.match_volumes(*paths)
    assert (result.verdict, result.model) == ("reliable", "elastic")
    assert np.median(lengths_of(result.transform(PROBES) - bent(PROBES))) < 0.15
    back = read_result(tiepoint.export(result, *paths, tmp_path / "map.json")[0]).inverted()
    assert np.allclose(
        back.in_physical_units().transform(result.transform(PROBES) * VOXEL),
        PROBES * VOXEL,
        atol=1e-3,
    )
    warped = tiepoint.warp(result, *paths)
    assert np.corrcoef(warped[warped > 0], b[warped > 0])[0, 1] > 0.9
