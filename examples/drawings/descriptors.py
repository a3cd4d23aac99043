"""The gallery of spec/descriptors.md: a low and a high texture for each of Haralick's features."""

from pathlib import Path

import numpy as np

from boolmodel import Haralick, simulate_discs
from boolmodel.geometry.resampling import blur
from boolmodel.report.pictures import sheet
from drawings import save_png

SIDE = 58


def textures():
    """Simulated textures, as 8-bit images."""
    rng = np.random.default_rng(0)

    def clouds(sigma, mean, spread):
        field = blur(rng.normal(size=(SIDE, SIDE)), sigma)
        return mean + spread * field / field.std()

    def discs(intensity, radius):
        return simulate_discs((SIDE, SIDE), intensity, radius, rng)

    found = {
        "noise": rng.uniform(0, 256, (SIDE, SIDE)),
        "faint noise": clouds(0.1, 128, 9),
        "clouds": clouds(4, 128, 50),
        "grain": clouds(0.9, 128, 45),
        "dark": clouds(1.5, 45, 15),
        "bright": clouds(1.5, 205, 15),
        "specks": 70 + 150 * discs(0.004, 1.5),
        "discs": 20 + 215 * discs(0.004, 7),
    }
    return {name: image.clip(0, 255).astype(np.uint8) for name, image in found.items()}


PAIRS = [
    ("noise", "specks"),
    ("clouds", "noise"),
    ("noise", "clouds"),
    ("faint noise", "discs"),
    ("grain", "discs"),
    ("dark", "bright"),
    ("faint noise", "discs"),
    ("specks", "clouds"),
    ("discs", "noise"),
    ("clouds", "discs"),
    ("discs", "noise"),
    ("clouds", "faint noise"),
    ("faint noise", "clouds"),
    ("faint noise", "clouds"),
]
"""For f1 to f14, a texture with a low value and one with a high value."""


def draw(folder: Path) -> None:
    images, tiles = textures(), []
    descriptor = Haralick(levels=16, normalize="none", aggregate="merged")
    for k, (feature, pair) in enumerate(zip(descriptor.describe_features(), PAIRS, strict=True)):
        low, high = descriptor.transform([images[name] for name in pair])[:, k]
        assert low < high, feature.name
        left, right = (images[name].repeat(2, axis=0).repeat(2, axis=1) for name in pair)
        both = np.hstack([left, np.full((2 * SIDE, 4), 255, np.uint8), right])
        name = feature.name.removesuffix("_d1_merged")
        tiles.append((np.dstack([both] * 3), f"f{k + 1} {name}\n{low:.3g} and {high:.3g}"))
    save_png(folder / "haralick.png", sheet([tiles], 1010))
