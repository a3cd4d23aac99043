"""Time the functionals and the covariance of a volume beside scikit-image and PoreSpy.

python examples/benchmark_volumes.py [--quick]

The volume is Berea sandstone if BOOLMODEL_DATA names a folder that holds rocks/berea.tif, and
simulated balls otherwise. Times are processor seconds, the best of several turns. Each line says
whether the results agree. A peer that is not installed is left out.
"""

import argparse
import os
import time
import tracemalloc
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from boolmodel import minkowski_functionals, simulate_balls
from boolmodel.files.images import read_volume
from boolmodel.geometry.minkowski import euler_number
from boolmodel.germgrain.correlation import covariance_map, ring_means


def race(ours, theirs, turns):
    """Both results, and both least times, from taking turns."""
    results, seconds = [None, None], [np.inf, np.inf]
    for _ in range(turns):
        for side, work in enumerate((ours, theirs)):
            start = time.process_time()
            results[side] = work()
            seconds[side] = min(seconds[side], time.process_time() - start)
    return results, seconds


def show(work, peer, seconds, agree):
    ours, theirs = seconds
    print(f"| {work} | {peer} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} | {agree} |")


def against_scikit_image(volume, turns):
    theirs = partial(import_module("skimage.measure").euler_number, volume, connectivity=3)
    (_, euler), seconds = race(partial(minkowski_functionals, volume), theirs, turns)
    agree = euler_number(volume) == euler
    show("all four functionals", "scikit-image's Euler number", seconds, agree)


def against_porespy(volume, turns):
    """Both find the covariance up to half the side, in the rings that PoreSpy chooses."""
    porespy = import_module("porespy")
    porespy.settings.ncores = 1
    theirs = partial(porespy.metrics.two_point_correlation, bins=100)
    theirs(volume[:8, :8, :8])  # It is compiled on first use, which is not timed.
    half = min(volume.shape) // 2
    width = -(-half // 100)
    edges = np.arange(0, half + width, width)

    def ours():
        return ring_means(covariance_map(volume, int(edges[-1])), edges)[1]

    (found, peer), seconds = race(ours, partial(theirs, volume), turns)
    agree = np.allclose(found, peer.probability_scaled, rtol=0, atol=1e-9)
    show(f"covariance of {len(volume)}^3", "PoreSpy", seconds, agree)


def memory(side):
    """The functionals of a large volume, for which one block of balls is repeated."""
    block = simulate_balls((50, 50, 50), 0.001, 4, rng=0)
    volume = np.tile(block, [side // 50] * 3)
    tracemalloc.start()
    start = time.process_time()
    minkowski_functionals(volume)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"\nFunctionals of {side}^3 voxels: {seconds:.1f} s, {peak / 1e6:.0f} MB beyond the input"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a small simulated volume")
    quick = parser.parse_args().quick
    berea = Path(os.environ.get("BOOLMODEL_DATA", ""), "rocks", "berea.tif")
    if berea.exists() and not quick:
        name, volume = "Berea sandstone", read_volume(berea) != 0
    else:
        name, volume = "simulated balls", simulate_balls((64 if quick else 400,) * 3, 0.001, 4, 0)
    print(f"{name}, {len(volume)}^3 voxels\n")
    print("| work | peer | ours (s) | peer (s) | times as fast | results agree |")
    print("| --- " * 6 + "|")
    if find_spec("skimage"):
        against_scikit_image(volume, turns=3)
    if find_spec("porespy"):
        # PoreSpy holds several arrays of eight times the volume, so it gets a corner only.
        against_porespy(volume[:200, :200, :200], turns=1)
    memory(100 if quick else 1000)


if __name__ == "__main__":
    main()
