"""Measure the fit and its test on simulated images: the tables of spec/boolean-model.md.

python examples/fit_accuracy.py [REPEATS]      default 8; the tables have 200
"""

import math
import sys
from dataclasses import astuple

import numpy as np

from boolmodel.geometry.minkowski import minkowski_functionals
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.goodness import assess_fit
from boolmodel.germgrain.grains import capsules
from boolmodel.germgrain.simulate import simulate_clusters, simulate_grains

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 8
GRAINS = {
    "discs, radius 4": capsules(4),
    "discs, radius 8": capsules(8),
    "discs, radius 16": capsules(16),
    "discs, radius 2 to 14": capsules((2, 14)),
    "segments 20 long, radius 2": capsules(2, 20),
    "segments 30 long, radius 1": capsules(1, 30),
}
rng = np.random.default_rng(0)


def draw(side, grains, coverage):
    """An image, and its true intensity, mean area and mean perimeter."""
    intensity = -math.log(1 - coverage) / grains.mean_area
    truth = np.array([intensity, grains.mean_area, grains.mean_perimeter])
    return simulate_grains((side, side), intensity, grains, rng), truth


def textbook_intensity(image):
    """Solve the closed forms of coverage, boundary length and Euler number for the intensity."""
    measured = minkowski_functionals(image)
    q = 1 - measured.area
    return measured.euler / q + (measured.boundary / q) ** 2 / (4 * math.pi)


def jittered_lattice(side, spacing=16, radius=6):
    """One disc in each cell of a grid, up to 2 pixels off its centre."""
    cells = (side // spacing, 1, side // spacing, 1)
    y = np.arange(spacing).reshape(-1, 1, 1) - spacing / 2 + rng.uniform(-1.5, 2, cells)
    x = np.arange(spacing) - spacing / 2 + rng.uniform(-1.5, 2, cells)
    return (np.hypot(y, x) <= radius).reshape(side, side)


print("| grains | coverage | intensity | mean area | mean perimeter | textbook intensity |")
print("| --- " * 6 + "|")
for name, grains in GRAINS.items():
    for coverage in (0.2, 0.7):
        errors = []
        for _ in range(REPEATS):
            image, truth = draw(1024, grains, coverage)
            estimates = [*astuple(fit_boolean_model(image)), textbook_intensity(image)]
            errors.append(100 * (estimates / truth[[0, 1, 2, 0]] - 1))
        cells = [f"{np.mean(e):+.1f} ± {np.std(e, ddof=1):.1f}" for e in np.transpose(errors)]
        print("|", " | ".join([name, str(coverage), *cells]), "|")

print("\n| image | rejected | intervals that hold intensity, area, perimeter |")
print("| --- " * 3 + "|")
for name in ("discs, radius 4", "discs, radius 2 to 14", "segments 20 long, radius 2"):
    rejected, held = 0, np.zeros(3)
    for _ in range(REPEATS):
        image, truth = draw(256, GRAINS[name], 0.5)
        test = assess_fit(image, simulations=19, rng=rng)
        rejected += test.rejected
        held += (astuple(test.low) <= truth) & (truth <= astuple(test.high))
    shares = ", ".join(f"{count / REPEATS:.1%}" for count in held)
    print(f"| {name} | {rejected / REPEATS:.1%} | {shares} |")
for name, other in {
    "discs on a jittered lattice": lambda: jittered_lattice(256),
    "clusters of 4 discs": lambda: simulate_clusters(
        (256, 256), 0.003, 4, rng, members=4, spread=12
    ),
}.items():
    verdicts = [assess_fit(other(), simulations=19, rng=rng).rejected for _ in range(REPEATS)]
    print(f"| {name} | {np.mean(verdicts):.1%} | |")
