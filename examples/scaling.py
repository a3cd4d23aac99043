"""How time grows with ten times the work, and how much memory the largest jobs take.

    python examples/scaling.py [--quick]

All inputs are simulated. Memory is the peak size of a fresh process, on Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import boolmodel as bm
from boolmodel.files.images import write_image

DESCRIPTORS = {"random-set": bm.RandomSet, "haralick": bm.Haralick, "minkowski": bm.MinkowskiCurves}
rng = np.random.default_rng(0)


def noise(side):
    return rng.integers(0, 256, (side, side), np.uint8)


def checkerboard(side):
    return (np.indices((side, side)).sum(axis=0) % 2).astype(np.uint8)


def spiral(side):
    """One object a pixel wide, wound round the centre."""
    y, x = np.indices((side, side)) - side / 2
    return ((np.hypot(y, x) + np.arctan2(y, x) * 3 / (2 * np.pi)) % 3 < 1.5).astype(np.uint8)


def table(rows):
    y = rng.integers(0, 6, rows)
    return rng.normal(size=(rows, 16)) + np.eye(6, 16)[y] * 3, y


def growth(name, job, size):
    """`job(size)` prepares the work and returns it as a function."""
    small, large = (min(timeit.repeat(job(n), number=1, repeat=3)) for n in (size, 10 * size))
    print(f"{name:42} {small:8.3f} s {large:8.3f} s {large / small:6.1f} times", flush=True)


def times(share):
    for name, kind in DESCRIPTORS.items():
        measure = kind().transform
        growth(
            f"{name}, images",
            lambda n, measure=measure: partial(measure, [noise(64) for _ in range(n)]),
            int(300 * share),
        )
        for draw in noise, checkerboard, spiral:
            growth(
                f"{name}, pixels of {draw.__name__}",
                lambda n, measure=measure, draw=draw: partial(measure, [draw(int(n**0.5))]),
                int(10**6 * share),
            )
    for rows in 2000, 20_000:
        size = int(rows * share)
        growth(f"C45, from {size:,} rows", lambda n: partial(bm.C45().fit, *table(n)), size)


def peak_megabytes(*words):
    command = [sys.executable, "-m", "boolmodel", *map(str, words)]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_maxrss * 1024 / 1e6


def memory(folder, share):
    side, cells = int(8000 * share), int(100_000 * share**2)
    write_image(folder / "large.npy", noise(side))
    for name in DESCRIPTORS:
        words = "features", folder / "large.npy", "-o", folder / "out.csv", "--descriptor", name
        print(f"{name}, {side} x {side} of noise: {peak_megabytes(*words):,.0f} MB", flush=True)
    for k in range(100):
        write_image(folder / f"{k}.png", noise(68))
    write_image(folder / "mask.png", np.uint8(np.hypot(*np.mgrid[-34:34, -34:34]) < 24))
    rows = (f"{k % 100}.png,mask.png,class {k % 6}\n" for k in range(cells))
    (folder / "cells.csv").write_text("image,mask,label\n" + "".join(rows))
    peak = peak_megabytes("features", folder / "cells.csv", "-o", folder / "out.csv")
    own = 8 * cells * len(bm.MinkowskiCurves().get_feature_names_out()) / 1e6
    print(f"minkowski, {cells:,} cells: {peak - own:,.0f} MB beyond the table's {own:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="small inputs")
    share = 0.02 if parser.parse_args().quick else 1
    # Memory first: a new process starts with the peak of the one that it was forked from.
    if sys.platform == "linux":
        with tempfile.TemporaryDirectory() as scratch:
            memory(Path(scratch), share)
    times(share)
