import json

import numpy as np
import pytest
from PIL import Image

from tiepoint.algorithms import duo_landmark, joint_kernel_pca, joint_pca, sqrt_lasso, svt
from tiepoint.cli import main
from tiepoint.resources.simulations import affine_tracks, shuffled_model


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def saved(name, values, header=""):
    np.savetxt(name, values, delimiter=",", header=header, comments="")
    return name


@pytest.fixture
def result(capsys):
    def run(*words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    def run(*words):
        assert main(words) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return run


@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize(
    ("sigma", "drawn", "method"),
    [
        (0, None, "levsort"),
        (1e-3, None, "permutation"),
        (1e-3, 70, "clustering"),
        (0, 50, "clustering"),
    ],
)
def test_regress_picks_the_estimator_that_applies(result, sigma, drawn, method, shift):
    a, y, rows, truth = shuffled_model(50, 3, 4, sigma, drawn=drawn)
    flags = ["--shift"] * shift
    found = result("regress", saved("a.csv", a), saved("y.csv", y + 40 * shift), *flags)
    assert (found["method"], found["warnings"]) == (method, [])
    assert found["rows"] == rows.tolist()
    assert found["certified"] == (sigma == 0)
    assert a[rows] @ found["coefficients"][:3] == pytest.approx(truth, abs=0.01)
    assert np.ravel(found["coefficients"][3:]) == pytest.approx([40] * 4 * shift, abs=0.01)


def test_regress_prints_a_summary_and_writes_the_pairs(capsys, tmp_path):
    a, y, rows, _ = shuffled_model(30, 2, 2, 1e-3)
    assert (
        main(["regress", saved("a.csv", a, "u,v"), saved("y.csv", y, "p,=q"), "-o", "o.csv"]) == 0
    )
    assert "the optimum is not certified" in capsys.readouterr().out
    header, first, *rest = (tmp_path / "o.csv").read_text().splitlines()
    assert header == "y_index,a_index,clear,residual p,residual =q"
    assert first.startswith(f"0,{rows[0]},1,")
    assert len(rest) == 29


@pytest.mark.parametrize(("n", "d"), [(4, 2), (6, 3), (60, 1), (60, 2), (12, 4)])
@pytest.mark.parametrize("flags", [[], ["--shift"]])
def test_regress_does_not_vouch_for_unrelated_tables(result, rng, n, d, flags):
    a, y = rng.normal(size=(2, n, d))
    found = result("regress", saved("a.csv", a), saved("y.csv", y), *flags)
    assert "Do not trust" in found["warnings"][0]


@pytest.mark.parametrize("stretch", [np.diag([100, 1]), np.arange(12).reshape(2, 6)])
def test_a_thin_or_wide_y_does_not_make_chance_look_like_a_fit(result, rng, stretch):
    for a, y in rng.normal(size=(5, 2, 5, 2)):
        assert result("regress", saved("a.csv", a), saved("y.csv", y @ stretch))["warnings"]


def test_regress_names_the_ties_of_a_grid(result, refusal):
    grid = np.mgrid[:4, :5].reshape(2, -1).T
    words = "regress", saved("a.csv", grid), saved("y.csv", grid @ [[2, 1], [0, 3]]), "--shift"
    assert "tied leverage scores" in result(*words)["warnings"][0]
    assert "a.csv (A), y.csv (Y): LevSort needs distinct" in refusal(*words, "--method", "levsort")


def test_regress_refuses_rows_too_few_to_check(refusal, rng):
    a, y = rng.normal(size=(2, 3, 3))
    assert "every pairing fits" in refusal("regress", saved("a.csv", a), saved("y.csv", y))


def test_denoise_finds_the_noise_level_and_keeps_the_header(result, rng, tmp_path):
    truth = affine_tracks(200, 5)
    header = ",".join(f"{axis}{frame}" for frame in range(5) for axis in "xy")
    found = result("denoise", saved("y.csv", rng.normal(truth, 0.3), header), "-o", "clean.csv")
    assert found["sigma"] == pytest.approx(0.3, rel=0.05)
    assert (tmp_path / "clean.csv").read_text().startswith(header + "\n")
    clean = np.loadtxt("clean.csv", delimiter=",", skiprows=1)
    assert clean.tolist() == found["table"]
    assert np.std(clean - truth) < 0.15


def test_denoise_runs_the_papers_estimators_on_request(result):
    y = shuffled_model(90, 2, 90, 0.5).y
    result("denoise", saved("y.csv", y), "--sigma", "0.5", "-o", "clean.npy")
    assert np.load("clean.npy") == pytest.approx(svt(y, 0.5))
    assert result("denoise", "y.csv", "--method", "sqrt-lasso")["table"] == pytest.approx(
        sqrt_lasso(y)
    )


@pytest.mark.parametrize(
    ("frames", "flags", "cause"),
    [
        (1, [], "needs at least 3"),
        (5, ["--method", "sqrt-lasso"], "more signal than noise"),
        (5, ["--method", "sqrt-lasso", "--sigma", "1"], "takes no noise level"),
        (5, ["--sigma", "1e-6"], "remove nothing"),
        (5, ["--sigma", "1e6"], "remove everything"),
    ],
)
def test_denoise_refuses_with_the_reason(refusal, rng, tmp_path, frames, flags, cause):
    y = saved("y.csv", rng.normal(affine_tracks(200, frames), 0.3))
    message = refusal("denoise", y, "-o", "clean.csv", *flags)
    assert "y.csv" in message
    assert cause in message
    assert not (tmp_path / "clean.csv").exists()


def test_no_file_is_replaced_unasked_and_no_input_ever(refusal, result, rng):
    y = saved("y.csv", rng.normal(affine_tracks(50, 4), 0.3))
    assert "is an input" in refusal("denoise", y, "-o", y, "--overwrite")
    assert "already exists" in refusal("denoise", y, "-o", saved("old.csv", [1]))
    result("denoise", y, "-o", "old.csv", "--overwrite")
    assert np.loadtxt("old.csv", delimiter=",", skiprows=0).shape == (50, 8)


@pytest.mark.parametrize(
    ("flags", "embed"),
    [
        (["--quantile", "0.3"], lambda x, y: duo_landmark(x, y, 2, 0.3)),
        (["--method", "pca"], lambda x, y: joint_pca(x, y, 2)),
        (["--method", "kernel-pca"], lambda x, y: joint_kernel_pca(x, y, 2)),
    ],
)
def test_embed_pairs_the_columns_by_name(result, rng, flags, embed):
    x, y = rng.normal(size=(60, 3)) * [3, 2, 1], rng.normal(size=(80, 3)) * [3, 2, 1]
    files = saved("x.csv", x, "v,u,w"), saved("y.csv", y[:, [1, 2, 0]], "U,W,V")
    found = result("embed", *files, "--components", "2", "-o", "both.csv", *flags)
    assert found["y"] == pytest.approx(embed(x, y).y)
    written = np.loadtxt("both.csv", delimiter=",", skiprows=1)
    assert written[60].tolist() == [1, 0, *found["y"][0]]


def test_embed_reports_mismatched_columns(result, refusal, rng):
    x = saved("x.csv", rng.normal(size=(60, 3)), "u,v,w")
    y = rng.normal(size=(60, 3))
    assert "only X has “w”" in refusal("embed", x, saved("y.csv", y, "u,v,z"))
    assert "X has 3 and Y has 2" in refusal("embed", x, saved("y.csv", y[:, :2]))
    assert "paired in order" in result("embed", x, saved("y.csv", y, "p,q,r"))["warnings"][0]


def test_embed_warns_of_tables_that_lie_apart(capsys, rng):
    x, y = rng.normal(size=(2, 200, 4))
    shell = 100 * y / np.linalg.norm(y, axis=1, keepdims=True)
    assert main(["embed", saved("x.csv", x), saved("y.csv", shell)]) == 0
    printed = capsys.readouterr()
    assert "Separation before embedding: 1.00" in printed.out
    assert "may not be alignable" in printed.err


def test_a_name_that_promises_another_format_is_refused_before_the_work(rng, tmp_path, capsys):
    table = saved("x.csv", rng.normal(size=(40, 4)))
    assert main(["embed", table, table, "-o", "out.xlsx"]) == 2
    out, errors = capsys.readouterr()
    assert (out, (tmp_path / "out.xlsx").exists()) == ("", False)
    assert "name a table .csv or .npy" in errors


def test_an_image_given_as_a_table_is_named_as_one(capsys):
    Image.new("L", (8, 8)).save("scan.png")
    assert main(["denoise", "scan.png"]) == 2
    assert "scan.png is in the PNG format" in capsys.readouterr().err
