"""A flat map states the error of what it does not follow, though no listed pair shows it."""

import cv2
import numpy as np
import pytest
from camera_marks import blurred, cells, exposed, texture
from image_scenes import SIZE, dots

import tiepoint
from tiepoint.project.inputs import open_input
from tiepoint.project.running import find
from tiepoint.project.state import Project
from tiepoint.project.storage import load_project, save_project

Y, X = np.indices(SIZE[::-1], np.float32)
CENTRE, CORNER = [280, 210], [60, 60]
FROM_CENTRE = np.hypot(X - 280, Y - 210)


def displaced(scene, across, down=0):
    """Two exposures. The first shows the scene displaced, and both ways by 9 px more."""
    rng = np.random.default_rng(1)
    at = np.float32(X + across + 9), np.float32(Y + down + 9)
    moved = cv2.remap(scene, *at, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return exposed(rng, moved), exposed(rng, scene)


def clouds():
    return texture(np.random.default_rng(0), SIZE)


def nuclei():
    return 30 + cells(np.random.default_rng(0), SIZE, 400, 2, 150)


@pytest.mark.parametrize("scene", [clouds, nuclei])
@pytest.mark.parametrize(
    "part", [FROM_CENTRE < 65, np.exp(-((FROM_CENTRE / 60) ** 4))], ids=["island", "swelling"]
)
def test_the_error_is_large_on_a_small_part_that_moved_and_only_there(scene, part):
    result = tiepoint.match_images(*displaced(scene(), 7 * part))
    assert (result.verdict, result.model) == ("reliable", "translation")
    on_it, elsewhere = result.predicted_error([CENTRE, CORNER])
    assert on_it == pytest.approx(7, rel=0.3)
    assert elsewhere < 0.3
    assert "a smaller part moves" in result.reason


def test_a_second_map_all_among_the_pairs_is_a_rival():
    result = tiepoint.match_images(*displaced(clouds(), 5 * ((X // 20 + Y // 20) % 3 == 0)))
    assert result.verdict == "ambiguous"
    shifts = sorted(each.transform(CENTRE)[0] - CENTRE[0] for each in (result, *result.rivals))
    assert shifts == pytest.approx([9, 14], abs=0.5)


def test_a_heat_haze_is_in_the_stated_error():
    rng = np.random.default_rng(2)
    haze = [(waves := blurred(rng.normal(size=X.shape), 6)) / waves.std() for _ in "xy"]
    result = tiepoint.match_images(*displaced(clouds(), *haze))
    assert result.predicted_error(CORNER) == pytest.approx(2**0.5, rel=0.25)
    assert "which the pairs hide" in result.reason


def test_a_ripple_that_the_pairs_average_away_is_in_the_stated_error():
    result = tiepoint.match_images(*displaced(clouds(), 2 * np.sin(Y / 3.5)))
    assert result.rms < 0.7
    assert result.predicted_error(CORNER) == pytest.approx(2**0.5, rel=0.25)


def test_the_jitter_of_a_scan_s_rows_is_in_the_stated_error():
    rng = np.random.default_rng(0)
    field, jitter = rng.random((500, 2)) * SIZE, blurred(rng.normal(0, 7, (SIZE[1], 1)), 4)
    scanned = field + jitter[field[:, 1].astype(int)] * [1, 0]
    result = tiepoint.match_images(dots(field, 900, 2, 0), dots(scanned + 20, 900, 2, 1))
    assert result.predicted_error([280, 210]) == pytest.approx(jitter.std(), rel=0.3)


@pytest.mark.parametrize("blur", [0.5, 3])
def test_noise_is_no_wobble(blur):
    rng = np.random.default_rng(3)
    images = (exposed(rng, each, 20) for each in displaced(blurred(clouds(), blur), 1.5, -3.5))
    result = tiepoint.match_images(*images)
    assert result.rms > 0.15
    assert result.predicted_error([CENTRE, CORNER]).max() < result.rms / 3


def test_these_errors_outlast_an_edit_a_swap_and_the_project_file(tmp_path):
    paths = tmp_path / "a.png", tmp_path / "b.png"
    images = displaced(clouds(), 12 * (FROM_CENTRE < 65), np.sin(Y / 3.5))
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    project = Project(*map(open_input, paths))
    project = project.with_found(find(project))
    stated = project.result.predicted_error([CENTRE, CORNER])
    assert stated == pytest.approx([12, 0.7], rel=0.3)

    save_project(project.without([0]).swapped(), tmp_path / "p.tiepoint")
    result = load_project(tmp_path / "p.tiepoint").result
    assert result.predicted_error(np.add([CENTRE, CORNER], [[21, 9], [9, 9]])) == pytest.approx(
        stated, rel=0.1
    )
