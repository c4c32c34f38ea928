import gc
import weakref

from window_walk import Walk


def test_a_short_random_walk_meets_no_error(app, tmp_path):
    walk = Walk(app, tmp_path, seed=1)
    for _ in range(200):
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
