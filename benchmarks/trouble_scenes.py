"""Kinds of ordinary trouble.

Each gives two images, and where B shows each pixel of A: None if the scenes are unrelated.
"""

import base64
from itertools import product

import cv2
import numpy as np
from camera_marks import blurred, cells, dust, exposed, hot_pixels, scratches, texture
from image_scenes import SIZE, photo

Y, X = np.indices(SIZE[::-1], np.float32)


def town(rng):
    return np.float32(photo.__wrapped__(int(rng.integers(1 << 30)), SIZE))


def nuclei(rng):
    return 30 + cells(rng, SIZE, int(rng.integers(200, 500)), 2, 150)


def any_scene(rng):
    return (town, nuclei, lambda rng: texture(rng, SIZE))[rng.integers(3)](rng)


def displaced(rng, scene, across, down=0):
    shift = rng.uniform(8, 25, 2)
    in_b = np.dstack([X + across + shift[0], Y + down + shift[1]]).astype(np.float32)
    moved = cv2.remap(scene, in_b, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return exposed(rng, moved), exposed(rng, scene), in_b


def unrelated(rng, draw):
    return exposed(rng, draw()), exposed(rng, draw()), None


def waves(rng, length, shape=X.shape):
    return (field := blurred(rng.normal(size=shape), length)) / field.std()


def cutting(rng, draw):
    height, width = rng.integers(100, 240, 2)
    return draw(rng)[100 : 100 + height, 100 : 100 + width]


def pasted(rng, scenes, thing=None):
    """With one thing at another place in each."""
    if thing is None:
        thing = blurred(cutting(rng, town), rng.uniform(0.5, 2))
    height, width = thing.shape
    for scene in scenes:
        top, left = rng.integers(SIZE[1] - height), rng.integers(SIZE[0] - width)
        scene[top : top + height, left : left + width] = thing
    return scenes


def bidirectional_scan(rng):
    """Odd rows are offset from even ones."""
    return displaced(rng, any_scene(rng), rng.uniform(2, 6) * (Y % 2))


def haze(rng):
    length, size = rng.uniform(4, 9), rng.uniform(0.7, 1.5)
    return displaced(rng, any_scene(rng), size * waves(rng, length), size * waves(rng, length))


def island(rng):
    x, y = rng.uniform(0.25, 0.75, 2) * SIZE
    part = np.hypot(X - x, Y - y) < rng.uniform(45, 80)
    return displaced(rng, any_scene(rng), rng.uniform(3, 9) * part)


def row_jitter(rng):
    jitter = waves(rng, rng.uniform(1, 5), (SIZE[1], 1))
    return displaced(rng, any_scene(rng), rng.uniform(0.7, 2) * jitter)


def rolling_shutter(rng):
    return displaced(rng, any_scene(rng), rng.uniform(3, 8) * np.sin(Y / rng.uniform(40, 120)))


def bend_over_blank(rng):
    """A bent scene fills only a part of the frame."""
    heading = rng.uniform(0, 2 * np.pi)
    along = X * np.cos(heading) + Y * np.sin(heading)
    is_filled = along > np.quantile(along, rng.uniform(0.25, 0.6))
    scene = any_scene(rng)
    scene = np.median(scene) + (scene - np.median(scene)) * blurred(is_filled, 6)
    lengths, phases = rng.uniform(60, 250, 2), rng.uniform(0, 2 * np.pi, 2)
    bend = rng.uniform(2, 7) * np.sin(np.dstack([Y, X]) / lengths + phases)
    return displaced(rng, np.float32(scene), *bend.transpose(2, 0, 1))


def stitching_seam(rng):
    beyond = rng.uniform(0.3, 0.9) * SIZE[0] < X
    return displaced(rng, any_scene(rng), *(rng.uniform(1.5, 4, 2)[:, None, None] * beyond))


def dropped_rows(rng):
    beyond = rng.uniform(0.2, 0.9) * SIZE[1] < Y
    return displaced(rng, any_scene(rng), 0, rng.integers(2, 12) * beyond)


def reflection(rng):
    """A fainter scene in a window pane moves another way."""
    (a, b, in_b), share = displaced(rng, town(rng), 0), rng.uniform(0.2, 0.35)
    ghosts = displaced(rng, town(rng), -45)[:2]
    return *(np.uint8(x + share * (1.0 * y - x)) for x, y in zip((a, b), ghosts, strict=True)), in_b


def drifting_shadows(rng, across=0, down=0):
    a, b, in_b = displaced(rng, town(rng), across, down)
    shade = 1 - 0.6 * blurred(waves(rng, 14) > 0.3, 2)
    return np.uint8(a * shade), np.uint8(b * np.roll(shade, 60, 1)), in_b


def passing_thing(rng):
    a, b, in_b = displaced(rng, any_scene(rng), 0)
    return *pasted(rng, (a, b)), in_b


def still_camera(rng):
    """Only a thing has moved."""
    scene = any_scene(rng)
    return *(exposed(rng, x) for x in pasted(rng, (scene.copy(), scene.copy()))), np.dstack([X, Y])


def dirty_glass(rng):
    """One specimen has moved over a plain ground, and the camera's marks have not."""
    marks = (dust, hot_pixels, scratches)[rng.integers(3)](rng, SIZE)
    ground, places = rng.uniform(30, 220), []
    a, b = pasted(rng, [np.full_like(X, ground) for _ in "ab"])
    for scene in a, b:
        places.append(np.argwhere(scene != np.float32(ground))[0, ::-1])
    return marks(a), marks(b), np.dstack([X, Y]) + places[1] - places[0]


def shared_thing(rng):
    return *(exposed(rng, x) for x in pasted(rng, (any_scene(rng), any_scene(rng)))), None


def faint_thing(rng):
    """One thing on two unrelated grounds, whose detail is barely above the grain."""
    scenes, thing = (any_scene(rng), any_scene(rng)), cutting(rng, any_scene)
    thing = rng.uniform(60, 180) + (thing - thing.mean()) / thing.std() * rng.uniform(2, 8)
    return *(exposed(rng, x) for x in pasted(rng, scenes, thing)), None


def nudged_thing(rng):
    """One thing on two unrelated grounds has moved by a few pixels, and may have bent."""
    ground = (nuclei, town, lambda rng: 20 + cells(rng, SIZE, rng.integers(60, 2000), 1.4, 130))
    draw, thing, cover = ground[rng.integers(3)], town(rng), np.zeros_like(X)
    size = rng.integers(110, 230, 2)
    (left, top), (right, bottom) = (corner := rng.integers(20, SIZE - size - 20)), corner + size
    cover[top:bottom, left:right] = 1
    bend = rng.uniform(1.5, 4) * rng.integers(2) * np.dstack([waves(rng, 40), waves(rng, 40)])
    at = np.float32(np.dstack([X, Y]) + rng.uniform(2, 12, 2) + bend)
    moved = [cv2.remap(each, at, None, cv2.INTER_LINEAR) for each in (thing, cover)]
    a, b = (exposed(rng, x * y + (1 - y) * draw(rng)) for x, y in ((thing, cover), moved))
    return a, b, None


def plates(rng, pitch=None):
    """The same wells, with other contents."""
    pitch = pitch or int(rng.choice([70, 105, 140]))

    def draw():
        wells = np.zeros_like(X)
        for centre in product(*(range(pitch // 2, side, pitch) for side in SIZE)):
            at = rng.normal(centre, 3).round().astype(int).tolist()
            cv2.circle(wells, at, round(0.34 * pitch), 1, cv2.FILLED)
        return 235 + blurred(wells, 1) * (texture(rng, SIZE) - 235)

    return unrelated(rng, draw)


def barcodes(rng):
    """Square ones with other contents. As for two filled forms, their frames give a true map."""
    images, places = [], []
    for _ in "ab":
        code = cv2.QRCodeEncoder.create().encode(base64.b85encode(rng.bytes(60)).decode())
        turn = cv2.getRotationMatrix2D((len(code) / 2,) * 2, rng.uniform(-20, 20), 0.9)
        placed = 8 * turn + [[0, 0, rng.uniform(40, 140)], [0, 0, 20]]
        images.append(exposed(rng, 30 + 0.75 * cv2.warpAffine(code, placed, SIZE, borderValue=255)))
        places.append(np.vstack([placed, [0, 0, 1]]))
    return *images, cv2.transform(np.dstack([X, Y]), (places[1] @ np.linalg.inv(places[0]))[:2])


def field_stop(rng):
    """An endoscope's round view, a little elsewhere in each frame."""

    def draw():
        x, y = rng.normal(np.divide(SIZE, 2), 10)
        return 15 + town(rng) * blurred(np.hypot(X - x, Y - y) < 185, 1.5)

    return unrelated(rng, draw)


def fingerprints(rng):
    def draw():
        rings = np.hypot(X - rng.normal(280, 20), 0.8 * (Y - rng.normal(210, 20)))
        return 130 + 70 * np.sin(rings / 1.6 + 2 * waves(rng, 14))

    return unrelated(rng, draw)


def charts(rng):
    """Other curves on the same grid, cropped differently."""

    def draw():
        paper, (left, top) = np.full_like(X, 250), rng.integers(0, 40, 2)
        paper[top::40], paper[:, left::40] = 170, 170
        for _ in range(3):
            curve = np.c_[X[0], 210 + 60 * waves(rng, 15, (SIZE[0], 1))].astype(np.int32)
            cv2.polylines(paper, [curve], False, 40, 2)
        return blurred(paper, 0.7)

    return unrelated(rng, draw)


def through(change, rng, scene=None):
    """A town that has moved, each view changed alike."""
    *views, in_b = displaced(rng, town(rng) if scene is None else scene, 0)
    return *(np.uint8(np.clip(change(np.float32(each)), 0, 255)) for each in views), in_b


def interlacing(rng):
    return displaced(rng, any_scene(rng), rng.uniform(8, 20) * (Y % 2))


def enlarged(rng):
    """Each pixel repeated, as in a screenshot or a raster that was resampled."""
    small = np.floor_divide(SIZE, rng.choice([4, 7, 10])).tolist()

    def change(view):
        view = cv2.resize(view, small, interpolation=cv2.INTER_AREA)
        return cv2.resize(view, SIZE, interpolation=cv2.INTER_NEAREST_EXACT)

    return through(change, rng)


def halftone(rng, fineness=4):
    y, x = np.indices(np.multiply(SIZE[::-1], fineness)) * 4.44 / fineness / rng.uniform(4, 7)
    screen = 128 + 60 * (np.sin(x + y) + np.sin(x - y))

    def change(view):
        ink = np.float32(20 + 215 * (cv2.resize(view, screen.shape[::-1]) > screen))
        return exposed(rng, blurred(cv2.resize(ink, SIZE, interpolation=cv2.INTER_AREA), 0.8))

    return through(change, rng)


def moire(rng):
    return halftone(rng, fineness=1)


def scan_gaps(rng):
    """Black wedges that no metadata declare, as from a failed scan-line corrector."""
    pitch = rng.uniform(25, 40)
    widths = 0.35 * pitch * X / SIZE[0]
    return through(lambda x: x * ((Y + 0.15 * X + rng.uniform(0, pitch)) % pitch > widths), rng)


def rain(rng, scene=None):
    def change(view):
        ink = np.zeros(X.shape, np.uint8)
        for x, y in rng.uniform(0, SIZE, (500, 2)).astype(int).tolist():
            cv2.line(ink, (x, y), (x + 8, y + 30), 255, 1, cv2.LINE_AA)
        return view + 0.3 * ink

    return through(change, rng, scene)


def ledges(rng):
    """A wall in the rain. A streak that crosses a ledge looks the same all along it."""
    bands = 40 * np.sign(waves(rng, 5, (SIZE[1], 1))) * (waves(rng, 60) > -0.3)
    return rain(rng, np.float32(78 + texture(rng, SIZE) / 4 + blurred(bands, 0.8)))


def railings(rng):
    """Bars before the scene, at other places in each view."""
    pitch = rng.uniform(30, 80)

    def change(view):
        return view + (40 - view) * blurred((X + rng.uniform(0, pitch)) % pitch < pitch / 5, 1.5)

    return through(change, rng)


def blinds(rng):
    """Their shadows, under another sun."""
    return through(
        lambda x: x * (1 - blurred((rng.uniform(0.9, 1.1) * Y + X / 5) % 34 < 14, 2) / 2), rng
    )


def fence(rng):
    """Wire that stays in place."""
    pitch = rng.uniform(25, 60)
    wire = blurred(((X + Y) % pitch < 3) | ((X - Y) % pitch < 3), 1)
    return through(lambda x: x + (200 - x) * wire, rng)


def turning_ground(rng):
    """Under shadows that only drift."""
    turn = cv2.getRotationMatrix2D(np.divide(SIZE, 2), rng.uniform(-12, 12), rng.uniform(0.9, 1.1))
    x, y = cv2.split(cv2.transform(np.dstack([X, Y]), turn))
    return drifting_shadows(rng, x - X, y - Y)


def out_of_focus(rng, view, radius):
    disc = np.float32(np.hypot(*np.mgrid[-10:11, -10:11]) <= radius)
    return exposed(rng, cv2.filter2D(np.float32(view), -1, disc / disc.sum()))


def defocus(rng):
    a, b, in_b = displaced(rng, town(rng), 0)
    return a, out_of_focus(rng, b, rng.uniform(4, 10)), in_b


def clouds(rng, scene=None):
    """They hide other parts of each view."""

    def change(view):
        cover = waves(rng, rng.uniform(20, 45)) > rng.uniform(0, 0.6)
        return exposed(rng, view + (235 - view) * blurred(cover, rng.uniform(4, 12)))

    return through(change, rng, scene)


def hidden_windows(rng):
    """A wall with rows of windows that are much alike, and partly hidden."""
    wall, window = 0.6 * texture(rng, SIZE), town(rng)[:70, :70]
    for top, left in product(range(20, 350, 100), range(10, 480, 80)):
        height = int(50 + left / 30)  # in perspective
        pane = wall[top : top + height, left : left + 60]
        pane[:] = 0.3 * pane + cv2.resize(window, (60, height))
    return clouds(rng, np.float32(wall))


def faint_ground(rng):
    """A third of the scene is barely above the grain, under a rolling shutter."""
    scene = town(rng)
    scene[:, : SIZE[0] // 3] = 120 + rng.uniform(1, 3) * waves(rng, 2)[:, : SIZE[0] // 3]
    return displaced(rng, scene, rng.uniform(3, 8) * np.sin(Y / rng.uniform(40, 120)))


def crystal(rng):
    """Only a few defects tell its maps apart."""
    x, y = np.array([X, Y]) * 6.28 / rng.uniform(9, 16)
    lattice = 100 + 30 * (np.cos(x) + np.cos(x / 2 + 0.866 * y) + np.cos(x / 2 - 0.866 * y))
    return displaced(rng, np.float32(lattice + cells(rng, SIZE, rng.integers(3, 30), 3, 50)), 0)


def bright_star(rng):
    """Other fields, each with the same spikes and ring around its brightest star."""

    def draw():
        x, y = np.array([X, Y]) - (rng.uniform(0.3, 0.7, 2) * SIZE)[:, None, None]
        radius = np.hypot(x, y)
        spikes = 200 * np.exp(-radius / 120) * (np.exp(-x * x / 3) + np.exp(-y * y / 3))
        halo = 4000 / (1 + radius**2 / 9) + 30 * np.exp(-((radius - 45) ** 2) / 12)
        return 20 + cells(rng, SIZE, 40, 1.5, 90) + spikes + halo

    return unrelated(rng, draw)


def captions(rng):
    """The same two lines on other scenes, which were cropped differently."""

    def draw():
        scene, (left, top) = np.uint8(any_scene(rng).clip(0, 255)), rng.integers(0, 60, 2).tolist()
        for down, text in (60, "20 kV  x5,000  WD 9.8 mm"), (320, "Signal A = SE2   10 um"):
            cv2.putText(scene, text, (left, top + down), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
        return np.float32(scene)

    return unrelated(rng, draw)


KINDS = {
    kind.__name__: kind
    for kind in (
        *(bidirectional_scan, haze, island, row_jitter, rolling_shutter, stitching_seam),
        *(dropped_rows, reflection, drifting_shadows, passing_thing, still_camera, dirty_glass),
        *(interlacing, enlarged, halftone, moire, scan_gaps, rain, crystal, bright_star, captions),
        *(ledges, railings, blinds, fence, turning_ground, defocus),
        *(clouds, hidden_windows, faint_ground, bend_over_blank),
        *(shared_thing, faint_thing, nudged_thing),
        *(plates, barcodes, field_stop, fingerprints, charts),
    )
}
