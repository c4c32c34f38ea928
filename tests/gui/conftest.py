from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from window_driver import Driver

from tiepoint.algorithms.matrices import apply
from tiepoint.project.examples import open_example
from tiepoint.project.inputs import open_input
from tiepoint.project.running import find
from tiepoint.project.state import Project
from tiepoint.resources.examples import EXAMPLES, scenes


@pytest.fixture
def app(qtbot, tmp_path):
    """A driver on an empty window. qtbot turns an exception in any slot into a failure."""
    driver = Driver.on_new_window(tmp_path / "home")
    yield driver
    driver.dispose()


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Two photographs as files and as a project, with their true map."""
    scene, folder = scenes.town(), tmp_path_factory.mktemp("town")
    paths = folder / "a.png", folder / "b.png"
    for path, pixels in zip(paths, (scene.a, scene.b), strict=True):
        cv2.imwrite(str(path), pixels[..., ::-1])
    project = Project(*map(open_input, paths))
    return SimpleNamespace(
        paths=paths,
        project=project,
        matched=project.with_found(find(project)),
        matrix=scene.matrix,
        in_b=lambda points: apply(scene.matrix, np.asarray(points, float)),
    )


@pytest.fixture
def matched(app, town):
    """The window with the photographs matched."""
    app.begin(town.matched)
    return app


@pytest.fixture
def unmatched(app, town):
    """The window with the photographs open and no result."""
    app.begin(town.project)
    return app


@pytest.fixture
def write_table(tmp_path):
    def write(name, rows, header="x,y"):
        np.savetxt(tmp_path / name, rows, delimiter=",", header=header, comments="")
        return tmp_path / name

    return write


@pytest.fixture
def tables(write_table):
    """Two tables of the same 80 points under an affine map, with 10 strays in B."""
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 500, (80, 2))
    b = a @ [[0.9, 0.3], [-0.2, 1.1]] + (40, -15) + rng.normal(0, 0.1, a.shape)
    return write_table("a.csv", a), write_table("b.csv", [*b, *rng.uniform(0, 500, (10, 2))])


@pytest.fixture
def scene_twice(write_table):
    """Two tables, of which B holds A's points twice, 400 apart."""
    points = np.random.default_rng(0).uniform(0, 300, (60, 2))
    return write_table("a.csv", points), write_table(
        "b.csv", [*points, *points + np.array([400, 0])]
    )


@pytest.fixture(scope="session")
def solve_example(tmp_path_factory):
    def solve(name):
        project = open_example(EXAMPLES[name], tmp_path_factory.mktemp(name))
        return project.with_found(find(project))

    return solve
