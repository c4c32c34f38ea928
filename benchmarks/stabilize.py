"""`stabilize` beside pystackreg on generated drift, file to file. Needs the `benchmarks` extra.

Fails if it takes over half the processor time, or has more error, on any kind of stack.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from drifting import SCENES, drift_error, drifting_stack
from pystackreg import StackReg

import tiepoint

CASES = [
    ("cells", 512, 0.02, 1.5, "first"),
    ("cells", 512, 0.15, 1.5, "first"),
    ("texture", 512, 0.02, 1.5, "first"),
    ("texture", 512, 0.05, 1.5, "previous"),
    ("texture", 512, 0.02, 8, "first"),
    ("cells", 256, 0.05, 1.5, "first"),
    ("texture", 256, 0.3, 1.5, "first"),
]
"""Scene, side, noise, pixels of drift from frame to frame, and reference."""
FRAMES = 20


def ours(source, target, reference):
    done = tiepoint.stabilize(source, target, reference=reference, overwrite=True)
    if done.unplaced:
        sys.exit(str(done))
    return [each.transform.inverse.matrix for each in done.drift]


def theirs(source, target, reference):
    stack, registration = tifffile.imread(source), StackReg(StackReg.RIGID_BODY)
    matrices = registration.register_stack(stack, reference=reference)
    tifffile.imwrite(target, registration.transform_stack(stack).clip(0).astype(stack.dtype))
    return matrices


def main():
    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "stack.tif"), Path(folder, "steady.tif")
        tifffile.imwrite(source, drifting_stack(SCENES["texture"], 128, 2)[0])
        ours(source, target, "first")  # loads the libraries
        print(f"{'':48}Tiepoint            pystackreg")
        for scene, side, noise, pace, reference in CASES:
            stack, truth = drifting_stack(SCENES[scene], side, FRAMES, noise=noise, pace=pace)
            tifffile.imwrite(source, stack, imagej=True, metadata={"axes": "TYX"})
            figures = []
            for run in ours, theirs:
                start = time.process_time()
                matrices = run(source, target, reference)
                figures.append((time.process_time() - start, drift_error(matrices, truth, side)))
            name = f"{scene}, {side} px, noise {noise}, {pace} px, {reference}"
            print(f"{name:46}", *(f"{t:5.2f} s {error:7.4f} px " for t, error in figures))
            is_met &= bool((np.divide(*figures) <= (0.5, 1)).all())
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
