"""Labelled grey textures whose truth is known, to try a classifier on."""

import math

from boolmodel.core.arrays import Array
from boolmodel.errors import check_number
from boolmodel.germgrain.simulate import MAX_PIXELS, Seed, generator, grey_texture, simulate_discs

# Each class is a Boolean model of bright discs: (typical radius in pixels, coverage).
CLASSES = {
    "coarse-dense": (4.0, 0.55),
    "coarse-sparse": (4.0, 0.28),
    "fine-dense": (2.2, 0.55),
    "fine-sparse": (2.2, 0.28),
}


def sample_textures(per_class: int, size: int = 64, rng: Seed = 0) -> tuple[list[Array], list[str]]:
    """Noisy 8-bit images of size x size pixels, `per_class` of each class, and their labels.

    As real specimens do, images of one class vary in grain size, coverage, contrast and brightness,
    so the classes overlap a little. Mean brightness says nothing of the class. `rng` is a seed or a
    NumPy `Generator`.

    >>> images, labels = sample_textures(per_class=1, size=32)
    >>> images[0].shape, labels
    ((32, 32), ['coarse-dense', 'coarse-sparse', 'fine-dense', 'fine-sparse'])
    """
    check_number("size", size, 1, 4096, whole=True)
    most = min(MAX_PIXELS // size**2, 100_000)
    check_number(f"the number of images per class at size {size}", per_class, 1, most, whole=True)
    rng = generator(rng)
    labels = [label for label in CLASSES for _ in range(per_class)]
    return [_specimen(size, *CLASSES[label], rng) for label in labels], labels


def _specimen(size: int, radius: float, coverage: float, rng: Seed) -> Array:
    rng = generator(rng)
    radius *= rng.uniform(0.85, 1.15)
    coverage += rng.uniform(-0.05, 0.05)
    contrast, brightness = rng.uniform(70, 100), rng.uniform(110, 140)
    intensity = -math.log(1 - coverage) / (math.pi * radius**2)
    discs = simulate_discs((size, size), intensity, radius, rng)
    background = brightness - contrast * float(discs.mean())
    return grey_texture([(discs, contrast)], rng, background=background, noise=12)
