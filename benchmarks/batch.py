"""A batch on two cores against one worker on one core, and its memory against the count.

Linux only: it pins the command to cores. Run `python benchmarks/batch.py [PAIRS]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import psutil
from image_scenes import grainy, photo, view, warped

MOST_RATIO = 0.6
MOST_GROWTH = 1.1


def write_images(folder, count):
    reference = photo()
    cv2.imwrite(str(folder / "reference.jpg"), grainy(reference, count))
    paths = [folder / f"frame{i:04}.jpg" for i in range(count)]
    for i, path in enumerate(paths):
        matrix = view(turn=37 * i, scale=0.85 + i % 7 / 20, shift=(i % 11 * 4, i % 5 * -6))
        cv2.imwrite(str(path), grainy(warped(reference, matrix), i))
    return paths


def run(folder, paths, cores):
    """Seconds for the whole command, and the peak megabytes of all its processes together."""
    command = [sys.executable, "-c", "import sys, tiepoint.cli; sys.exit(tiepoint.cli.main())"]
    command += ["batch", folder / "reference.jpg", *paths, "-o", tempfile.mkdtemp(dir=folder)]
    pinned = sorted(os.sched_getaffinity(0))[:cores]
    start, peak, worked = time.perf_counter(), 0, {}
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, pinned)
    )
    while not has_finished(process):
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            worked |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
    seconds, megabytes = time.perf_counter() - start, peak / 2**20
    share = sum(worked.values()) / seconds / cores  # well under 100% on a busy computer
    print(f"{len(paths)} pairs, {cores} cores at {share:.0%}: {seconds:.1f} s, {megabytes:.0f} MB")
    return seconds, megabytes


def has_finished(process):
    try:
        if process.wait(0.2):
            sys.exit("Not every frame was matched.")
    except psutil.TimeoutExpired:
        return False
    return True


def main(count=100):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = write_images(folder, 3 * count)
        one, _ = run(folder, paths[:count], cores=1)
        two, memory = run(folder, paths[:count], cores=2)
        _, more = run(folder, paths, cores=2)
    print(f"Two cores take {two / one:.2f}× the time of one.")
    print(f"Three times the pairs take {more / memory:.2f}× the memory.")
    return two / one > MOST_RATIO or more / memory > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
