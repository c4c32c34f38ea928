import gc
import weakref

from window_walk import Walk, write_deep_inputs


def test_a_short_random_walk_meets_no_error(app, tmp_path):
    walk = Walk(app, tmp_path, seed=1)
    for _ in range(200):
        walk.step()


def test_a_short_random_walk_in_3d_meets_no_error(app, tmp_path):
    walk = Walk(app, tmp_path, seed=1)
    walk.inputs, walk.weights[walk.use_depth] = write_deep_inputs(tmp_path), 12
    for _ in range(100):
        walk.step()


def test_closing_lets_go_of_the_images(app, town):
    app.open(*town.paths)
    app.press("N", "A", "O")
    app.hover(app.views["overlay"], (200, 200))
    images = [weakref.ref(opened.source) for opened in app.project.both()]
    app.press("Ctrl+W")
    app.settle()
    gc.collect()
    assert [image() for image in images] == [None, None]
