"""Simulate Boolean models: draw germs at random, put a grain on each, and take the union.

The germs are a Poisson process with `intensity` points per square pixel. Pixel (row, column) is the
point with those integer coordinates, and is true if a grain covers that point. Germs are also drawn
around the image, as far out as a grain can reach in, so there is no edge effect (plus sampling).

Every grain is a capsule: the points within `radius` of a segment of some `length`, in a uniformly
random direction. Length 0 gives a disc, or a ball in a volume, and a small radius gives a fibre.
Lengths are in pixels, and `rng` is a NumPy `Generator` or a seed for one.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.geometry.lattice import Spacing, checked_spacing

Size: TypeAlias = float | tuple[float, float]
"""A fixed length, or the range (low, high) of a uniformly random one."""

MAX_SIZE = 100_000
STEPS = 64  # A random size takes this many equally likely values.

Seed: TypeAlias = np.random.Generator | int | None
Shape: TypeAlias = tuple[int, ...]

MAX_PIXELS = 100_000_000
MAX_RUNS = 200_000_000  # A run is the part of one grain in one row: the unit of work.
RUNS_AT_ONCE = 50_000

# The classes of `sample_textures`, models of bright discs: (typical radius in pixels, coverage).
CLASSES = {
    "coarse-dense": (4.0, 0.55),
    "coarse-sparse": (4.0, 0.28),
    "fine-dense": (2.2, 0.55),
    "fine-sparse": (2.2, 0.28),
}


@dataclass(frozen=True, eq=False)
class Grains:
    """Equally likely capsules: a discrete approximation to any distribution of grains.

    >>> grains = Grains(radius=np.array([1.0, 3.0]), length=np.zeros(2))
    >>> round(grains.mean_area / np.pi, 9), round(grains.mean_perimeter / np.pi, 9)
    (5.0, 4.0)
    """

    radius: Floats
    length: Floats

    @property
    def mean_area(self) -> float:
        """A = E[pi r^2 + 2 r l]: two half discs and a rectangle."""
        return float(np.mean(np.pi * self.radius**2 + 2 * self.radius * self.length))

    @property
    def mean_perimeter(self) -> float:
        """U = E[2 pi r + 2 l]."""
        return float(np.mean(2 * np.pi * self.radius + 2 * self.length))

    @property
    def reach(self) -> float:
        """How far from its germ, which is its centre, any grain can extend."""
        return float(np.max(self.radius + self.length / 2))


def capsules(radius: Size, length: Size = 0.0) -> Grains:
    """Grains whose radius and length are each fixed or uniformly random, independently."""
    radii, lengths = np.meshgrid(_size_values("radius", radius), _size_values("length", length))
    return Grains(radii.ravel(), lengths.ravel())


def _size_values(name: str, size: Size) -> Floats:
    """The one value of a fixed size, or the midpoints of equal steps through a range."""
    ends = np.ravel(np.array(size, dtype=object)).tolist()
    for end in ends:
        check_number(name, end, 0, MAX_SIZE)
    if len(ends) == 1:
        return np.array(ends, dtype=float)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise BoolmodelError(f"{name} must be one number or a range (low, high), not {size!r}")
    low, high = map(float, ends)
    return low + (high - low) * (np.arange(STEPS, dtype=np.float64) + 0.5) / STEPS


def simulate_discs(shape: Shape, intensity: float, radius: Size, rng: Seed) -> Bools:
    """A Boolean model of discs, as a binary image of `shape` (height, width).

    `intensity` counts germs per pixel. `radius` is fixed, or the range (low, high) of a uniform
    one, in pixels. `rng` is a seed or a NumPy `Generator`.

    >>> image = simulate_discs((512, 512), intensity=0.01, radius=4, rng=0)
    >>> round(float(image.mean()), 1)  # 1 - exp(-0.01 * pi * 4**2) = 0.395
    0.4
    """
    return simulate_grains(_checked_shape(shape, 2), intensity, capsules(radius), rng)


def simulate_balls(shape: Shape, intensity: float, radius: Size, rng: Seed) -> Bools:
    """A Boolean model of balls, in a volume of `shape` (depth, height, width).

    `intensity` counts germs per voxel. `radius` is fixed, or the range (low, high) of a uniform
    one, in voxels. `rng` is a seed or a NumPy `Generator`.

    >>> volume = simulate_balls((96, 96, 96), intensity=0.002, radius=4, rng=0)
    >>> round(float(volume.mean()), 1)  # 1 - exp(-0.002 * 4 / 3 * pi * 4**3) = 0.415
    0.4
    """
    return simulate_grains(_checked_shape(shape, 3), intensity, capsules(radius), rng)


def simulate_segments(
    shape: Shape, intensity: float, length: Size, rng: Seed, *, radius: Size = 1.0
) -> Bools:
    """A Boolean model of segments in random directions, drawn with a round pen of `radius`."""
    return simulate_grains(_checked_shape(shape, 2), intensity, capsules(radius, length), rng)


def simulate_grains(
    shape: Shape, intensity: float, grains: Grains, rng: Seed, *, spacing: Spacing = 1
) -> Bools:
    """A Boolean model whose grains are drawn from `grains`. In a volume they are balls.

    The pixels lie `spacing` apart, in the unit of the grains and the intensity.
    """
    rng = generator(rng)
    shape = _checked_shape(shape, 3 if np.size(shape) == 3 and not grains.length.any() else 2)
    spacing = checked_spacing(spacing, len(shape))
    germs = _germs(shape, intensity, grains.reach, 1, rng, spacing)
    return _paint(shape, germs, grains, rng, spacing)


def simulate_clusters(
    shape: Shape, intensity: float, radius: Size, rng: Seed, *, members: float, spread: float
) -> Bools:
    """A Boolean model whose grain is a cluster of discs, and so is not convex.

    `intensity` counts clusters. Each has a Poisson number of discs, `members` on average, whose
    centres are uniform within `spread` of the germ (a Matérn cluster process).
    """
    check_number("members", members, 0, 1000)
    check_number("spread", spread, 0, MAX_SIZE)
    rng, discs, shape = generator(rng), capsules(radius), _checked_shape(shape, 2)
    germs = _germs(shape, intensity, spread + discs.reach, max(members, 1), rng)
    return _paint(shape, (_scatter(batch, members, spread, rng) for batch in germs), discs, rng)


def grey_texture(
    layers: Sequence[tuple[Bools, float]], rng: Seed, *, background: float = 0, noise: float = 0
) -> Array:
    """An 8-bit image from several binary ones: each layer (image, grey) adds its grey value.

    `noise` is the standard deviation of Gaussian noise. The sum is clipped to 0..255.

    >>> left, top = np.array([[1, 0], [1, 0]], bool), np.array([[1, 1], [0, 0]], bool)
    >>> grey_texture([(left, 100), (top, -20)], rng=0, background=50).tolist()
    [[130, 30], [150, 50]]
    """
    check_number("background", background, 0, 255)
    check_number("noise", noise, 0, 255)
    if len({np.shape(image) for image, _ in layers}) != 1:
        raise BoolmodelError("a grey texture needs one or more layers, all of the same shape")
    total = generator(rng).normal(background, noise, np.shape(layers[0][0]))
    for image, grey in layers:
        check_number("a layer's grey value", grey, -255, 255)
        total[np.asarray(image, dtype=bool)] += grey
    return np.asarray(total.round().clip(0, 255), dtype=np.uint8)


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
    return [_sample_texture(size, *CLASSES[label], rng) for label in labels], labels


def _sample_texture(size: int, radius: float, coverage: float, rng: np.random.Generator) -> Array:
    radius *= rng.uniform(0.85, 1.15)
    coverage += rng.uniform(-0.05, 0.05)
    contrast, brightness = rng.uniform(70, 100), rng.uniform(110, 140)
    intensity = -math.log(1 - coverage) / (math.pi * radius**2)
    discs = simulate_discs((size, size), intensity, radius, rng)
    background = brightness - contrast * float(discs.mean())
    return grey_texture([(discs, contrast)], rng, background=background, noise=12)


def generator(rng: Seed) -> np.random.Generator:
    """The generator itself, or a new one from a seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise BoolmodelError(f"the seed must be a whole number from 0 up, not {rng!r}") from None


def _checked_shape(shape: Shape, dimensions: int) -> Shape:
    names = ("depth", "height", "width")[-dimensions:]
    if np.shape(shape) != (dimensions,):
        raise BoolmodelError(f"shape must be ({', '.join(names)}), not {shape!r}")
    for name, side in zip(names, shape, strict=True):
        check_number(name, side, 1, MAX_PIXELS, whole=True)
    check_number("the number of pixels", math.prod(map(int, shape)), 1, MAX_PIXELS)
    return tuple(map(int, shape))


def _germs(
    shape: Shape,
    intensity: float,
    reach: float,
    members: float,
    rng: np.random.Generator,
    spacing: Sequence[float] = (1, 1),
) -> Iterator[Floats]:
    """Poisson points in the image and within `reach` of it, a row each, in small batches."""
    check_number("intensity (germs per pixel)", intensity, 0, 100 / math.prod(spacing))

    window = (np.array(shape) - 1) * spacing + 2 * reach
    expected = intensity * window.prod()
    runs_per_germ = members * np.minimum(2 * reach / np.array(spacing) + 1, shape)[:-1].prod()
    if expected * runs_per_germ > MAX_RUNS:
        raise BoolmodelError(
            f"about {expected * members:,.0f} grains of this size are too many to draw; lower the "
            "intensity (it counts germs per pixel), the grain size or the image size"
        )
    count, batch = rng.poisson(expected), int(RUNS_AT_ONCE / runs_per_germ) + 1
    sizes = (min(batch, count - done) for done in range(0, count, batch))
    return (rng.random((size, len(shape))) * window - reach for size in sizes)


def _scatter(germs: Floats, members: float, spread: float, rng: np.random.Generator) -> Floats:
    """Replace each germ by a Poisson number of points, uniform in a disc around it."""
    centres = np.repeat(germs, rng.poisson(members, len(germs)), axis=0)
    distance = spread * np.sqrt(rng.random(len(centres)))  # Area grows as distance squared.
    angle = 2 * np.pi * rng.random(len(centres))
    offsets: Floats = np.column_stack([distance * np.sin(angle), distance * np.cos(angle)])
    return centres + offsets


def _paint(
    shape: Shape,
    germs: Iterable[Floats],
    grains: Grains,
    rng: np.random.Generator,
    spacing: Sequence[float] = (1, 1),
) -> Bools:
    """Put a random grain on each germ, and return the union.

    Each run adds 1 at its first pixel and takes 1 off after its last, so that the running sum
    along a row counts the grains over each pixel. A long run costs no more than a short one.
    """
    *rows, width = shape
    steps = np.zeros(math.prod(rows) * (width + 1), dtype=np.int32)
    for centres in germs:
        pick = rng.integers(len(grains.radius), size=len(centres))
        radius, length = grains.radius[pick], grains.length[pick]
        if len(shape) == 3:
            row, start, stop = _ball_runs(shape, centres, radius, spacing)
        else:
            angle = np.pi * (1 - rng.random(len(centres)))
            row, start, stop = capsule_runs(shape, centres, radius, length, angle, spacing)
        np.add.at(steps, row * (width + 1) + start, np.int32(1))
        np.add.at(steps, row * (width + 1) + stop, np.int32(-1))
    return np.cumsum(steps, out=steps).reshape(*rows, width + 1)[..., :width] > 0


def _ball_runs(
    shape: Shape, centres: Floats, radius: Floats, spacing: Sequence[float]
) -> tuple[Ints, Ints, Ints]:
    """The voxels of balls as runs (row, start, stop), where rows are counted through all layers."""
    depth, height, width = shape
    (z, y, x), (dz, dy, dx) = centres.T, spacing
    ball, layer = _integers_within(z / dz, radius / dz, depth)
    disc_radius = np.sqrt(np.maximum(radius[ball] ** 2 - (layer * dz - z[ball]) ** 2, 0))
    disc, row = _integers_within(y[ball] / dy, disc_radius / dy, height)
    ball = ball[disc]
    half_chord = np.sqrt(np.maximum(disc_radius[disc] ** 2 - (row * dy - y[ball]) ** 2, 0))
    left, right = (x[ball] - half_chord) / dx, (x[ball] + half_chord) / dx
    return layer[disc] * height + row, *_run(left, right, width)


def _run(low: Floats, high: Floats, end: int) -> tuple[Ints, Ints]:
    """The (start, stop) of the integers from `low` to `high` that lie in range(end)."""
    return np.ceil(low).clip(0, end).astype(int), np.floor(high + 1).clip(0, end).astype(int)


def _integers_within(centre: Floats, reach: Floats, end: int) -> tuple[Ints, Ints]:
    """All pairs (k, n) of an index and a number in range(end) within reach[k] of centre[k]."""
    start, stop = _run(centre - reach, centre + reach, end)
    index = np.repeat(np.arange(len(centre)), stop - start)
    return index, np.arange(len(index)) + (stop - np.cumsum(stop - start))[index]


def capsule_runs(
    shape: Shape,
    centres: Floats,
    radius: Floats,
    length: Floats,
    angle: Floats,
    spacing: Sequence[float] = (1, 1),
) -> tuple[Ints, Ints, Ints]:
    """The pixels of capsules as runs (row, start, stop). Being convex, each has one run a row.

    `centres` holds (y, x); `angle`, in (0, pi], turns from along a row to down a column.

    >>> one, centre = np.ones(1), np.array([[1.0, 2.0]])
    >>> np.transpose(capsule_runs((3, 5), centre, 1.2 * one, 0 * one, one)).tolist()
    [[0, 2, 3], [1, 1, 4], [2, 2, 3]]
    """
    (height, width), (dy, dx) = shape, spacing
    sin, cos = np.sin(angle), np.cos(angle)
    grain, row = _integers_within(centres[:, 0] / dy, (radius + length / 2 * sin) / dy, height)

    y, x = row * dy - centres[grain, 0], centres[grain, 1]
    r, half_length, sin, cos = radius[grain], length[grain] / 2, sin[grain], cos[grain]

    def edge(side: int) -> Floats:
        # A capsule is swept out by a disc whose centre moves by t along the segment. The disc
        # that reaches furthest to this side touches the straight edge here, or is an end disc.
        t = np.clip((y + side * r * cos) / sin, -half_length, half_length)
        half_chord = np.sqrt(np.maximum(r**2 - (y - t * sin) ** 2, 0))
        return np.asarray((x + t * cos + side * half_chord) / dx)

    return row, *_run(edge(-1), edge(+1), width)
