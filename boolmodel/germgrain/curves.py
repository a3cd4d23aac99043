"""Summary functions of a binary image or volume, each with a closed form in a Boolean model.

Every curve takes the image, a `reach` in pixels up to which it runs, and a mask. Only test sets
that lie wholly inside the mask are counted; where none does, the curve is NaN. Lengths in the
result are in the unit of `pixel_size`, the side of a pixel or of a cubic voxel. `summarise`
measures all curves at once, together with the Minkowski functionals.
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
from boolmodel.geometry.binary import shifted_pair
from boolmodel.geometry.blocks import slabs
from boolmodel.geometry.minkowski import euler_number, minkowski_functionals
from boolmodel.geometry.morphology import near_squared_distance
from boolmodel.germgrain.correlation import along, covariance_map, ring_means
from boolmodel.germgrain.units import Units, check_pixel_size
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
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """C(r): how often two pixels r apart are both covered, averaged over all directions.

    Point k is the mean over the lags whose length rounds to k, and stands at their mean length.

    >>> radial_covariance([[1, 1, 1, 0, 1]], reach=1, pixel_size=0.5)
    Curve(length=array([0. , 0.5]), value=array([0.8, 0.5]))
    """
    return _radial_mean(covariance_map(binary, reach, mask), pixel_size)


def _radial_mean(covariances: Floats, pixel_size: float) -> Curve:
    reach = len(covariances) // 2
    return _curve(*ring_means(covariances, np.arange(reach + 2) - 0.5), pixel_size)


def directional_covariance(
    binary: ArrayLike,
    reach: int,
    mask: ArrayLike | None = None,
    pixel_size: float = 1,
    *,
    step: Sequence[int],
) -> Curve:
    """C at the multiples of a `step`: (0, 1) is along the rows, and (1, 0, 0) through the layers.

    >>> directional_covariance([[1, 1, 1, 0, 1]], reach=2, step=(0, 1)).value.round(2).tolist()
    [0.8, 0.5, 0.67]
    """
    if np.shape(step) != (np.ndim(binary),) or not any(step) or np.array(step).dtype.kind != "i":
        raise BoolmodelError(f"step must be a whole number for each axis, not all 0: not {step!r}")
    return _curve(*along(covariance_map(binary, reach, mask), step), pixel_size)


def pair_correlation(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """C(r) / p^2, with p the coverage. It is 1 where two pixels are independent; NaN if p = 0."""
    return _normalised(radial_covariance(binary, reach, mask, pixel_size))


def _normalised(covariance: Curve) -> Curve:
    return Curve(covariance.length, covariance.value / (covariance.value[0] ** 2 or math.nan))


def linear_contact(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """How often a segment that starts at a vacant pixel hits a covered one; the mean over the axes.

    >>> linear_contact([[0, 0, 0], [0, 0, 0], [0, 0, 1]], reach=1).value.round(4).tolist()
    [0.0, 0.0625]
    """
    window, lengths = _window(binary, reach, mask), np.arange(reach + 1)
    axes = np.eye(len(window.shape), dtype=int).tolist()
    return _curve(lengths, np.mean([window.contact(axis, lengths) for axis in axes], 0), pixel_size)


def spherical_contact(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """How often a vacant pixel has a covered one within the radius r, measured between centres."""
    window, radii = _window(binary, reach, mask), range(reach + 1)
    to_edge = _squared_distance_to_edge(window.inside, reach)
    to_any = np.minimum(to_edge, near_squared_distance(window.vacant, reach))
    places, misses = ([np.count_nonzero(d > r**2) for r in radii] for d in (to_edge, to_any))
    with np.errstate(invalid="ignore"):
        missed = np.divide(misses, places)
        return _curve(radii, 1 - missed / missed[0], pixel_size)


def _squared_distance_to_edge(inside: Bools, reach: int) -> Ints:
    """A ball of radius r lies inside the frame and the mask where this exceeds r^2."""
    return near_squared_distance(np.pad(inside, 1), reach)[(slice(1, -1),) * inside.ndim]


def chord_lengths(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """The distribution function of the covered chords' lengths. Pass `~binary` for vacant chords.

    A chord is a run of covered pixels along an axis. Only those with both ends inside the mask can
    be measured, and a long one fits in fewer places. So the count of each length is divided by its
    number of places (the Miles-Lantuéjoul edge correction), and then by the number of chords of any
    length that begin per place.
    """
    window, lengths = _window(binary, reach, mask), np.arange(1, reach + 1)
    kinds = window.inside.view(np.uint8) + window.covered  # 0 outside, 1 vacant, 2 covered
    per_place, chords_per_place = np.zeros(reach), 0.0
    for axis in range(kinds.ndim):
        lines = np.moveaxis(kinds, axis, -1)
        kind, length = _runs(lines)
        whole = (kind[:-2] == 1) & (kind[1:-1] == 2) & (kind[2:] == 1)
        chords = np.bincount(length[1:-1][whole], minlength=reach + 1)[: reach + 1]
        ends = np.count_nonzero(kind[:-1] + kind[1:] == 3)
        is_inside, length = _runs(lines > 0)
        places = run_positions(np.bincount(length[is_inside]), np.arange(reach + 1))
        if places[0]:
            per_place += chords[1:] / np.where(places[1:], places[1:], math.nan)
            chords_per_place += ends / 2 / places[0]
    return _curve(lengths, np.cumsum(per_place) / (chords_per_place or math.nan), pixel_size)


def _runs(lines: Array) -> tuple[Array, Ints]:
    """The value and the length of each run along the last axis, with a run of 0 between lines."""
    line = np.pad(lines.reshape(-1, lines.shape[-1]), ((0, 0), (1, 1))).ravel()
    starts = np.flatnonzero(line[1:] != line[:-1]) + 1
    return line[starts[:-1]], np.diff(starts)


def parallel_functionals(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> dict[str, Curve]:
    """Each Minkowski functional of the set dilated by a disc or ball of radius r, by its name.

    A negative radius stands for the erosion. There are at most eight whole radii on either side.
    """
    window = _window(binary, reach, mask)
    radii = np.unique(np.linspace(-reach, reach, 2 * MOST_RADII + 1).round()).astype(int)
    to_edge = _squared_distance_to_edge(window.inside, reach)
    to_covered = near_squared_distance(window.vacant, reach)
    to_vacant = near_squared_distance(window.covered, reach)
    rows = []
    for radius in progress(radii.tolist(), "radii", len(radii)):
        grown = to_covered <= radius**2 if radius > 0 else to_vacant > radius**2
        seen = to_edge > radius**2
        densities = Units(seen.ndim, pixel_size).convert(asdict(minkowski_functionals(grown, seen)))
        is_known = Window.packed(seen, seen).dilated([1] * seen.ndim).bits.any()
        rows.append({name: value if is_known else math.nan for name, value in densities.items()})
    names = [name for name in rows[0] if name != "anisotropy"]
    return {name: _curve(radii, [row[name] for row in rows], pixel_size) for name in names}


def lacunarity(
    binary: ArrayLike, reach: int, mask: ArrayLike | None = None, pixel_size: float = 1
) -> Curve:
    """E[M^2] / E[M]^2, where M counts the covered pixels of a box that glides over the image.

    The box's side doubles from 1 pixel up to `reach`. The curve starts at 1 / coverage, and falls
    to 1 as the boxes come to hold the same (Allain and Cloitre 1991).

    >>> lacunarity([[1, 0], [0, 1]], reach=2).value.tolist()
    [2.0, 1.0]
    """
    window = _window(binary, reach, mask)
    sides, values = 2 ** np.arange(int(reach).bit_length()), []
    masses, inside = window.covered.view(np.uint8), window.inside
    for side in sides.tolist():
        if side > 1:  # Along each axis in turn, two boxes of half the side are joined.
            for step in (side // 2 * np.eye(inside.ndim, dtype=int)).tolist():
                kind = np.min_scalar_type(side**inside.ndim)
                masses = np.add(*shifted_pair(masses, step), dtype=kind)
                inside = np.logical_and(*shifted_pair(inside, step))
        mass = masses[inside]
        first, second = mass.sum(dtype=float), np.einsum("i,i", mass, mass, dtype=float)
        values.append(second * len(mass) / first**2 if first else math.nan)
    return _curve(sides, values, pixel_size)


def _window(binary: ArrayLike, reach: int, mask: ArrayLike | None) -> Window:
    window = Window.of(binary, mask)
    check_number("reach", reach, 1, max(window.shape), whole=True)
    return window


def _curve(pixels: ArrayLike, values: ArrayLike, pixel_size: float) -> Curve:
    check_pixel_size(pixel_size)
    return Curve(np.multiply(pixels, pixel_size, dtype=float), np.asarray(values, float))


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
    in_pixels = _densities_and_chords(binary, mask)
    numbers = units.convert(in_pixels)
    numbers["euler_number"] = euler_number(binary, mask)
    if not with_curves:
        return Summary(binary.shape, units, numbers)
    if reach is None:
        period = in_pixels["mean_covered_chord"] + in_pixels["mean_vacant_chord"]
        reach = max(int(np.fmin(2 * period, sorted(binary.shape)[-2] / 4)), 1)
    curves, covariances = _all_curves(binary, reach, mask, units.pixel_size)
    return Summary(binary.shape, units, numbers, curves, covariances)


def _densities_and_chords(binary: Array, mask: Array | None) -> dict[str, float]:
    """The coverage p, the densities of the other functionals and the mean chords, in pixel units.

    A line crosses the boundary P times per unit length, where P is 2 / pi times the boundary
    density, or half the surface density. Covered chords then have the mean length 2 p / P.
    """
    p, densities = coverage(binary, mask), asdict(minkowski_functionals(binary, mask))
    del densities["area" if binary.ndim == 2 else "volume"]
    rate = densities["boundary"] * 2 / math.pi if binary.ndim == 2 else densities["surface"] / 2
    return {
        "coverage": p,
        **densities,
        "mean_covered_chord": 2 * p / (rate or math.nan),
        "mean_vacant_chord": 2 * (1 - p) / (rate or math.nan),
    }


def _all_curves(
    binary: Array, reach: int, mask: Array | None, pixel_size: float
) -> tuple[dict[str, Curve], Floats]:
    """Every curve by its name, and the map of the covariance within the layers.

    A ball extends to all sides, so its radius runs to a quarter of `reach` only.
    """
    covariances = covariance_map(binary, reach, mask)
    radial = _radial_mean(covariances, pixel_size)
    found = {"covariance": radial, "pair_correlation": _normalised(radial)}
    for name, step in DIRECTIONS[binary.ndim].items():
        found[f"covariance_{name}"] = _curve(*along(covariances, step), pixel_size)

    radius = math.ceil(reach / 4)
    found["linear_contact"] = linear_contact(binary, reach, mask, pixel_size)
    found["spherical_contact"] = spherical_contact(binary, radius, mask, pixel_size)
    found["covered_chords"] = chord_lengths(binary, reach, mask, pixel_size)
    found["vacant_chords"] = chord_lengths(binary == 0, reach, mask, pixel_size)
    found["lacunarity"] = lacunarity(binary, reach, mask, pixel_size)
    for name, curve in parallel_functionals(binary, radius, mask, pixel_size).items():
        found[f"dilated_{name}"] = curve
    return found, covariances if binary.ndim == 2 else covariances[reach].copy()
