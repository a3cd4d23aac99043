"""Summary functions of a binary image or volume, each with a closed form in a Boolean model.

Every curve takes the image, a `reach` in pixels up to which it runs, and a mask. Only test sets
that lie wholly inside the mask are counted; where none does, the curve is NaN. Lengths in the
result are in the unit of `pixel_size`, which is the side of a pixel, or its sides along (y, x) or
(z, y, x). If these differ, `reach` counts the shortest, and discs, balls and boxes keep their true
shape. `summarise` measures all curves at once, together with the Minkowski functionals.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.geometry.blocks import slabs
from boolmodel.geometry.lattice import Spacing
from boolmodel.geometry.minkowski import euler_number, minkowski_functionals
from boolmodel.geometry.morphology import near_squared_distance
from boolmodel.germgrain.correlation import along, covariance_map, ring_means
from boolmodel.germgrain.units import Units
from boolmodel.germgrain.window import Window, run_positions

MOST_RADII = 8  # of dilation, and as many of erosion

# Rows count downwards, so a rising diagonal takes a step back in y.
DIRECTIONS: dict[int, dict[str, tuple[int, ...]]] = {
    2: {"x": (0, 1), "y": (1, 0), "rising": (-1, 1), "falling": (1, 1)},
    3: {"x": (0, 0, 1), "y": (0, 1, 0), "z": (1, 0, 0)},
}


class Curve(NamedTuple):
    """The values of a function at some lengths."""

    length: Floats
    value: Floats


def radial_covariance(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """C(r): how often two pixels r apart are both covered, averaged over all directions.

    Point k is the mean over the lags whose length rounds to k, and stands at their mean length.

    >>> radial_covariance([[1, 1, 1, 0, 1]], reach=1, pixel_size=0.5)
    Curve(length=array([0. , 0.5]), value=array([0.8, 0.5]))
    """
    return _radial_mean(covariance_map(binary, reach, mask), Units(np.ndim(binary), pixel_size))


def _radial_mean(covariances: Floats, units: Units) -> Curve:
    reach = len(covariances) // 2
    return _curve(*ring_means(covariances, np.arange(reach + 2) - 0.5, units.sides), units)


def directional_covariance(
    binary: ArrayLike,
    reach: int,
    mask: ArrayLike | None = None,
    pixel_size: Spacing = 1,
    *,
    step: Sequence[int],
) -> Curve:
    """C at the multiples of a `step`: (0, 1) is along the rows, and (1, 0, 0) through the layers.

    >>> directional_covariance([[1, 1, 1, 0, 1]], reach=2, step=(0, 1)).value.round(2).tolist()
    [0.8, 0.5, 0.67]
    """
    if np.shape(step) != (np.ndim(binary),) or not any(step) or np.array(step).dtype.kind != "i":
        raise BoolmodelError(f"step must be a whole number for each axis, not all 0: not {step!r}")
    covariances, units = covariance_map(binary, reach, mask), Units(len(step), pixel_size)
    return _curve(*along(covariances, step, units.sides), units)


def pair_correlation(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """C(r) / p^2, with p the coverage. It is 1 where two pixels are independent; NaN if p = 0."""
    return _normalised(radial_covariance(binary, reach, mask, pixel_size))


def _normalised(covariance: Curve) -> Curve:
    return Curve(covariance.length, covariance.value / (covariance.value[0] ** 2 or math.nan))


def linear_contact(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """How often a segment that starts at a vacant pixel hits a covered one; the mean over the axes.

    Between whole steps along an axis, the chance of a miss is interpolated geometrically, which is
    exact for a Boolean model.

    >>> linear_contact([[0, 0, 0], [0, 0, 0], [0, 0, 1]], reach=1).value.round(4).tolist()
    [0.0, 0.0625]
    """
    window, units = _window(binary, reach, mask, pixel_size)
    lengths, hits = np.arange(reach + 1), []
    for step, side in zip(np.eye(units.dimensions, dtype=int).tolist(), units.sides, strict=True):
        steps = np.arange(math.ceil(reach / side) + 1)
        with np.errstate(divide="ignore"):
            log_missed = np.log1p(-window.contact(step, steps))
        hits.append(-np.expm1(np.interp(lengths, steps * side, log_missed)))
    return _curve(lengths, np.mean(hits, axis=0), units)


def spherical_contact(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """How often a vacant pixel has a covered one within the radius r, measured between centres."""
    window, units = _window(binary, reach, mask, pixel_size)
    radii = range(reach + 1)
    to_edge = _squared_distance_to_edge(window.inside, reach, units.sides)
    to_any = np.minimum(to_edge, near_squared_distance(window.vacant, reach, units.sides))
    places, misses = ([np.count_nonzero(d > r**2) for r in radii] for d in (to_edge, to_any))
    with np.errstate(invalid="ignore"):
        missed = np.divide(misses, places)
        return _curve(radii, 1 - missed / missed[0], units)


def _squared_distance_to_edge(inside: Bools, reach: int, sides: Sequence[float]) -> Array:
    """A ball of radius r lies inside the frame and the mask where this exceeds r^2."""
    return near_squared_distance(np.pad(inside, 1), reach, sides)[(slice(1, -1),) * inside.ndim]


def chord_lengths(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """The distribution function of the covered chords' lengths. Pass `~binary` for vacant chords.

    A chord is a run of covered pixels along an axis. Only those with both ends inside the mask can
    be measured, and a long one fits in fewer places. So the count of each length is divided by its
    number of places (the Miles-Lantuéjoul edge correction), and then by the number of chords of any
    length that begin per place. The axes are pooled by their chords per unit length, and between
    whole steps the counts are interpolated linearly.
    """
    window, units = _window(binary, reach, mask, pixel_size)
    lengths = np.arange(1, reach + 1)
    kinds = window.inside.view(np.uint8) + window.covered  # 0 outside, 1 vacant, 2 covered
    no_longer, chords_per_length = np.zeros(reach), 0.0
    for axis, side in enumerate(units.sides):
        lines = np.moveaxis(kinds, axis, -1)
        kind, length = _runs(lines)
        whole = (kind[:-2] == 1) & (kind[1:-1] == 2) & (kind[2:] == 1)
        chords = np.bincount(length[1:-1][whole], minlength=reach + 1)[: reach + 1]
        ends = np.count_nonzero(kind[:-1] + kind[1:] == 3)
        is_inside, length = _runs(lines > 0)
        places = run_positions(np.bincount(length[is_inside]), np.arange(reach + 1))
        if places[0]:
            per_place = chords[1:] / np.where(places[1:], places[1:], math.nan)
            up_to = np.r_[0, np.cumsum(per_place)]
            no_longer += np.interp(lengths / side, np.arange(reach + 1), up_to) / side
            chords_per_length += ends / 2 / places[0] / side
    return _curve(lengths, no_longer / (chords_per_length or math.nan), units)


def _runs(lines: Array) -> tuple[Array, Ints]:
    """The value and the length of each run along the last axis, with a run of 0 between lines."""
    line = np.pad(lines.reshape(-1, lines.shape[-1]), ((0, 0), (1, 1))).ravel()
    starts = np.flatnonzero(line[1:] != line[:-1]) + 1
    return line[starts[:-1]], np.diff(starts)


def parallel_functionals(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> dict[str, Curve]:
    """Each Minkowski functional of the set dilated by a disc or ball of radius r, by its name.

    A negative radius stands for the erosion. There are at most eight whole radii on either side.
    """
    window, units = _window(binary, reach, mask, pixel_size)
    radii = np.unique(np.linspace(-reach, reach, 2 * MOST_RADII + 1).round()).astype(int)
    to_edge = _squared_distance_to_edge(window.inside, reach, units.sides)
    to_covered = near_squared_distance(window.vacant, reach, units.sides)
    to_vacant = near_squared_distance(window.covered, reach, units.sides)
    rows = []
    for radius in progress(radii.tolist(), "radii", len(radii)):
        grown = to_covered <= radius**2 if radius > 0 else to_vacant > radius**2
        seen = to_edge > radius**2
        densities = units.convert(asdict(minkowski_functionals(grown, seen, spacing=units.sides)))
        is_known = Window.packed(seen, seen).dilated([1] * seen.ndim).bits.any()
        rows.append({name: value if is_known else math.nan for name, value in densities.items()})
    names = [name for name in rows[0] if name != "anisotropy"]
    return {name: _curve(radii, [row[name] for row in rows], units) for name in names}


def lacunarity(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: Spacing = 1
) -> Curve:
    """E[M^2] / E[M]^2, where M counts the covered pixels of a box that glides over the image.

    The box's side doubles from 1 pixel up to `reach`. The curve starts at 1 / coverage, and falls
    to 1 as the boxes come to hold the same (Allain and Cloitre 1991). Along an axis of longer
    steps, the box has the nearest whole number of them, and at least one.

    >>> lacunarity([[1, 0], [0, 1]], reach=2).value.tolist()
    [2.0, 1.0]
    """
    window, units = _window(binary, reach, mask, pixel_size)
    widths, values = 2 ** np.arange(int(reach).bit_length()), []
    covered = window.covered
    for width in widths.tolist():
        box = [max(round(width / side), 1) for side in units.sides]
        masses = _box_sums(covered, box)
        inside = window.dilated([steps - 1 for steps in box]).inside
        mass = masses[inside[tuple(map(slice, masses.shape))]]
        first, second = mass.sum(dtype=float), np.einsum("i,i", mass, mass, dtype=float)
        values.append(second * len(mass) / first**2 if first else math.nan)
    return _curve(widths, values, units)


def _box_sums(binary: Bools, box: Sequence[int]) -> Array:
    """The number of set pixels in a box of this shape, at each place where it fits in the frame."""
    sums: Array = np.pad(binary, (1, 0)).astype(np.min_scalar_type(math.prod(box)))
    for axis, steps in enumerate(box):
        # The running total may overflow, but its differences are still exact.
        totals = sums.cumsum(axis, sums.dtype).swapaxes(0, axis)
        sums = (totals[steps:] - totals[:-steps]).swapaxes(0, axis)
    return sums


def _window(
    binary: ArrayLike, reach: int, mask: ArrayLike | None, pixel_size: Spacing
) -> tuple[Window, Units]:
    window = Window.of(binary, mask)
    check_number("reach", reach, 1, max(window.shape), whole=True)
    return window, Units(len(window.shape), pixel_size)


def _curve(pixels: ArrayLike, values: ArrayLike, units: Units) -> Curve:
    return Curve(np.multiply(pixels, units.pixel_size, dtype=float), np.asarray(values, float))


@dataclass(frozen=True, eq=False)
class Summary:
    """The measures of one image or volume, in its `units`."""

    shape: tuple[int, ...]
    units: Units
    numbers: dict[str, float]
    curves: dict[str, Curve] = field(default_factory=dict)
    covariances: Floats | None = None  # the map of the covariance over the lags within a layer


def coverage(binary: Array, mask: Array | None) -> float:
    """The share of the pixels inside the mask that are not 0."""
    covered = total = 0
    for part in slabs(binary.shape):
        pixels = binary[part] if mask is None else binary[part][mask[part] != 0]
        covered, total = covered + int(np.count_nonzero(pixels)), total + pixels.size
    return covered / total


def summarise(
    binary: Array, mask: Array | None, units: Units, *, with_curves: bool, reach: int | None
) -> Summary:
    """Measure the functionals, the mean chords and the curves of an image or volume.

    Unless `reach` is given, the curves run over two periods of a covered and a vacant chord,
    but at most over a quarter of the image.
    """
    in_pixels = _densities_and_chords(binary, mask, units.sides)
    numbers = units.convert(in_pixels)
    numbers["euler_number"] = euler_number(binary, mask)
    if not with_curves:
        return Summary(binary.shape, units, numbers)
    if reach is None:
        period = in_pixels["mean_covered_chord"] + in_pixels["mean_vacant_chord"]
        reach = max(int(np.fmin(2 * period, longest_reach(binary.shape, units) / 2)), 1)
    curves, covariances = _all_curves(binary, reach, mask, units)
    return Summary(binary.shape, units, numbers, curves, covariances)


def longest_reach(shape: tuple[int, ...], units: Units) -> int:
    """Half the extent, in pixels, that an image or volume has along at least two of its axes."""
    return int(min(sorted(np.multiply(shape, units.sides))[-2] / 2, max(shape)))


def _densities_and_chords(
    binary: Array, mask: Array | None, sides: Sequence[float]
) -> dict[str, float]:
    """The coverage p, the densities of the other functionals and the mean chords, in pixel units.

    A line crosses the boundary P times per unit length, where P is 2 / pi times the boundary
    density, or half the surface density. Covered chords then have the mean length 2 p / P.
    """
    p = coverage(binary, mask)
    densities = asdict(minkowski_functionals(binary, mask, spacing=sides))
    del densities["area" if binary.ndim == 2 else "volume"]
    rate = densities["boundary"] * 2 / math.pi if binary.ndim == 2 else densities["surface"] / 2
    return {
        "coverage": p,
        **densities,
        "mean_covered_chord": 2 * p / (rate or math.nan),
        "mean_vacant_chord": 2 * (1 - p) / (rate or math.nan),
    }


def _all_curves(
    binary: Array, reach: int, mask: Array | None, units: Units
) -> tuple[dict[str, Curve], Floats]:
    """Every curve by its name, and the map of the covariance within the layers, on a square grid.

    A ball extends to all sides, so its radius runs to a quarter of `reach` only.
    """
    covariances, pixel_size = covariance_map(binary, reach, mask), units.spacing
    radial = _radial_mean(covariances, units)
    found = {"covariance": radial, "pair_correlation": _normalised(radial)}
    for name, step in DIRECTIONS[binary.ndim].items():
        found[f"covariance_{name}"] = _curve(*along(covariances, step, units.sides), units)

    radius = math.ceil(reach / 4)
    found["linear_contact"] = linear_contact(binary, reach, mask, pixel_size)
    found["spherical_contact"] = spherical_contact(binary, radius, mask, pixel_size)
    found["covered_chords"] = chord_lengths(binary, reach, mask, pixel_size)
    found["vacant_chords"] = chord_lengths(binary == 0, reach, mask, pixel_size)
    found["lacunarity"] = lacunarity(binary, reach, mask, pixel_size)
    for name, curve in parallel_functionals(binary, radius, mask, pixel_size).items():
        found[f"dilated_{name}"] = curve
    layer = covariances if binary.ndim == 2 else covariances[reach]
    lags = (np.rint(np.arange(-reach, reach + 1) / side).astype(int) for side in units.sides[-2:])
    return found, layer[np.ix_(*(reach + steps for steps in lags))]
